package io.lancetier.lake.admin.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.commit.WrittenChanges;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.ingest.DeadLetterWriter;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.upsert.RowLocator;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.TableTarget;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Some letters of a replay. What becomes of each is decided for the version that the commit builds
 * on.
 */
final class Round<R> implements FencedCommit.Changes {
  private static final String OPEN_ORDER =
      "its key has changed at about the same time, or the history that would tell is gone; force"
          + " the replay to write it over the present row";

  private static final int SHOWN_CHARACTERS = 120;

  private final Replay<R> replay;
  private final AdminContext context;
  private final Snapshot letters;
  private final List<Reading<R>> readings;
  private final String run;
  private final String id;
  private final RowLocator locator;

  /** For earlier versions. */
  private final RowLocator past;

  private final List<Reading<R>> landing = new ArrayList<>();
  private final List<Reading<R>> superseded = new ArrayList<>();
  private final IdentityHashMap<Reading<R>, String> staying = new IdentityHashMap<>();
  private final Set<String> touched = new HashSet<>();
  private @Nullable WrittenChanges changes;
  private @Nullable ReplayNote note;
  private long after;

  Round(
      Replay<R> replay,
      Snapshot letters,
      List<Reading<R>> readings,
      String run,
      RowLocator locator,
      RowLocator past) {
    this.replay = replay;
    this.context = replay.context();
    this.letters = letters;
    this.readings = readings;
    this.run = run;
    this.id = run + " " + UUID.randomUUID();
    this.locator = locator;
    this.past = past;
  }

  Replayed.Table run() {
    LanceTable table = context.table();
    after = table.withLatest(this::judge);
    if (!replay.dryRun() && (!landing.isEmpty() || !superseded.isEmpty())) {
      landing.stream()
          .flatMap(reading -> reading.rows().stream())
          .map(Reading.Row::schema)
          .distinct()
          .forEach(schema -> new SchemaEvolution(context.options()).admit(schema, List.of()));
      new FencedCommit(FencedCommit.UPSERT_FENCE, this, false)
          .land(
              table,
              after,
              Map.of(CommitNote.COMMAND_KEY, id),
              CommitNote.COMMAND_KEY,
              latest -> {
                TieredVersions.refuseChanges(latest);
                return true;
              });
      requireNonNull(note).removeLetters(letters.table());
      ReplayNote.clear(letters.table());
    }
    return new Replayed.Table(
        "",
        landing.stream().filter(reading -> !reading.rows().isEmpty()).count(),
        superseded.size(),
        staying.size(),
        readings.stream().map(staying::get).filter(Objects::nonNull).toList());
  }

  private long judge(Snapshot latest) {
    Stream.of(landing, superseded).forEach(List::clear);
    staying.clear();
    Trial<R> trial = new Trial<>(latest, context.options(), readings);
    IdentityHashMap<Reading<R>, KeyHistory.Since> since = sinceEach(latest, trial);
    for (Reading<R> reading : readings) {
      KeyHistory.Since change = since.getOrDefault(reading, KeyHistory.Since.NOTHING);
      Optional<String> problem =
          trial
              .problemOf(reading)
              .or(
                  () ->
                      change == KeyHistory.Since.UNKNOWN && !replay.force()
                          ? Optional.of(OPEN_ORDER + example(reading))
                          : Optional.empty());
      problem.ifPresentOrElse(
          why -> staying.put(reading, why),
          () -> (change == KeyHistory.Since.NEWER ? superseded : landing).add(reading));
    }
    return latest.version();
  }

  private String example(Reading<R> reading) {
    Letter letter = reading.letter();
    return letter == null ? "" : ": " + StringUtils.abbreviate(letter.row(), SHOWN_CHARACTERS);
  }

  /** With a sequence column, the commit itself puts the changes in order. */
  private IdentityHashMap<Reading<R>, KeyHistory.Since> sinceEach(Snapshot latest, Trial<R> trial) {
    IdentityHashMap<Reading<R>, KeyHistory.Since> since = new IdentityHashMap<>();
    List<Reading<R>> keyed =
        readings.stream().filter(reading -> !trial.keysOf(reading).isEmpty()).toList();
    if (!keyed.isEmpty() && SequenceRule.of(latest).isEmpty()) {
      KeyHistory history = new KeyHistory(latest, letters, past, run);
      Map<Optional<Instant>, KeyHistory.Span> spans = new HashMap<>();
      keyed.stream()
          .collect(
              Collectors.groupingBy(
                  reading ->
                      spans.computeIfAbsent(
                          Optional.ofNullable(reading.time()),
                          time -> history.spanOf(reading.time())),
                  LinkedHashMap::new,
                  Collectors.toList()))
          .forEach(
              (span, some) -> {
                Map<ByteBuffer, KeyHistory.Since> byKey =
                    history.since(
                        span,
                        some.stream()
                            .flatMap(reading -> trial.keysOf(reading).stream())
                            .collect(toSet()));
                for (Reading<R> reading : some) {
                  // A change of key has two, of which one alone may have been overtaken.
                  Set<KeyHistory.Since> all =
                      trial.keysOf(reading).stream().map(byKey::get).collect(toSet());
                  since.put(
                      reading, all.size() == 1 ? all.iterator().next() : KeyHistory.Since.UNKNOWN);
                }
              });
    }
    return since;
  }

  @Override
  public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
    if (base.version() != after) {
      judge(base);
    }
    touched.addAll(touched());
    try (Writers<R> writers =
        new Writers<>(schema -> TableTarget.of(base, context.options(), schema))) {
      landing.forEach(reading -> reading.rows().forEach(writers::write));
      changes =
          new WrittenChanges(
              context.options(), locator, PrimaryKey.of(base), writers.finish(), true, false);
    }
    FencedCommit.Effect effect = changes.applyTo(base, update);
    note =
        new ReplayNote(
            id,
            base.table().location().uri(),
            after,
            letters.table().withLatest(Snapshot::version),
            changes.files(),
            Stream.concat(landing.stream(), superseded.stream())
                .map(Reading::letter)
                .filter(Objects::nonNull)
                .map(Letter::identity)
                .toList(),
            newLetters());
    note.store(letters.table());
    return effect;
  }

  private List<WrittenFile> newLetters() {
    try (DeadLetterWriter writer = DeadLetterWriter.into(replay.deadLetters())) {
      readings.stream()
          .filter(reading -> reading.letter() == null && staying.containsKey(reading))
          .forEach(
              reading ->
                  reading
                      .rows()
                      .forEach(
                          row ->
                              writer.write(
                                  context.table().location().uri(),
                                  row.format().json(row.value()),
                                  row.format().kind(row.value()).name().toLowerCase(Locale.ROOT),
                                  new BadRowException("", requireNonNull(staying.get(reading))),
                                  reading.time())));
      return writer.finish();
    }
  }

  @Override
  public List<WrittenFile> files() {
    return changes == null ? List.of() : changes.files();
  }

  @Override
  public boolean isKeyed() {
    return changes != null && changes.isKeyed();
  }

  @Override
  public Set<String> touched() {
    return changes == null
        ? Set.of()
        : Stream.concat(touched.stream(), changes.touched().stream()).collect(toSet());
  }
}
