package io.lancetier.lake.admin.replay;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.Checkpointed;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.ComparedColumns;
import io.lancetier.lake.upsert.Keys;
import io.lancetier.lake.upsert.RowLocator;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Tells from a table's versions whether a key has had a newer change than a letter.
 *
 * <p>The versions around the letter's own checkpoint hold changes from both sides of it, in an
 * order that nothing records. A change among those leaves the question open.
 */
final class KeyHistory {
  /**
   * A letter that came while one commit of dead letters was on its way is in the next, which
   * follows within this time.
   */
  private static final Duration LONGEST_CHECKPOINT = Duration.ofMinutes(10);

  /** What has happened to a key since a letter, from the least to the most. */
  enum Since {
    NOTHING,
    UNKNOWN,
    NEWER
  }

  /**
   * No change in {@code before} is newer than a letter, and each after {@code after} is. They are 0
   * if that version is gone.
   */
  record Span(long before, long after) {}

  /** A key's rows in one version, by their addresses and the sum of their hashes. */
  private record Rows(Set<Long> addresses, long values) {
    static final Rows NONE = new Rows(Set.of(), 0);

    Rows plus(Rows more) {
      return new Rows(
          Stream.concat(addresses.stream(), more.addresses.stream()).collect(toSet()),
          values + more.values);
    }
  }

  private final Snapshot latest;
  private final RowLocator locator;
  private final String run;
  private final NavigableMap<Instant, HistoryEntry> entries = new TreeMap<>();
  private final NavigableMap<Instant, String> lettersLanded = new TreeMap<>();
  private final NavigableSet<Long> whole;
  private final Map<Integer, Optional<HistoryEntry>> births = new HashMap<>();

  /** {@code run} starts the ids of this replay's own commits. */
  KeyHistory(Snapshot latest, Snapshot letters, RowLocator locator, String run) {
    this.latest = latest;
    this.locator = locator;
    this.run = run;
    this.whole = new TreeSet<>(Thinned.wholeVersions(latest));
    Lineage.after(latest, 0).entries().forEach(entry -> entries.put(entry.time(), entry));
    Lineage.after(letters, 0)
        .entries()
        .forEach(
            entry ->
                CommitNote.of(entry)
                    .ifPresent(note -> lettersLanded.put(entry.time(), note.id().attempt())));
  }

  Span spanOf(@Nullable Instant time) {
    if (time == null) {
      return new Span(0, 0);
    }
    long before =
        Optional.ofNullable(entries.floorEntry(time))
            .map(entry -> whole.floor(entry.getValue().version()))
            .orElse(0L);
    Map.Entry<Instant, String> own = lettersLanded.ceilingEntry(time);
    if (own == null) {
      return new Span(before, 0);
    }
    Instant landed =
        Optional.ofNullable(lettersLanded.higherEntry(own.getKey()))
            .filter(
                next ->
                    next.getValue().equals(own.getValue())
                        && next.getKey().isBefore(own.getKey().plus(LONGEST_CHECKPOINT)))
            .orElse(own)
            .getKey();
    long after =
        Optional.ofNullable(entries.floorEntry(landed))
            .map(entry -> entry.getValue().version())
            .orElse(before);
    for (HistoryEntry entry : entries.tailMap(landed, false).values()) {
      if (Checkpointed.of(entry)
          .filter(commit -> commit.preparedAt() > landed.toEpochMilli())
          .isPresent()) {
        break;
      }
      after = CommitNote.of(entry).isPresent() ? entry.version() : after;
    }
    long last = after;
    // An earlier replay may have landed an older letter of the key.
    long replayed =
        entries.values().stream()
            .filter(
                entry -> commandOf(entry).startsWith("replay") && !commandOf(entry).startsWith(run))
            .mapToLong(HistoryEntry::version)
            .filter(version -> version > last)
            .max()
            .orElse(last);
    return new Span(
        before, replayed == 0 ? 0 : Objects.requireNonNullElse(whole.ceiling(replayed), 0L));
  }

  private static String commandOf(HistoryEntry entry) {
    return entry.properties().getOrDefault(CommitNote.COMMAND_KEY, "");
  }

  /** For letters of one span. */
  Map<ByteBuffer, Since> since(Span span, Set<ByteBuffer> keys) {
    Map<ByteBuffer, Rows> now = rowsIn(latest.version(), keys);
    Map<ByteBuffer, Rows> before = rowsIn(span.before, keys);
    Map<ByteBuffer, Rows> after = rowsIn(span.after, keys);
    Map<ByteBuffer, Since> answers = new HashMap<>();
    for (ByteBuffer key : keys) {
      Rows rows = now.getOrDefault(key, Rows.NONE);
      boolean own =
          !rows.addresses.isEmpty()
              && rows.addresses.stream()
                  .allMatch(
                      address ->
                          birthOf(address)
                              .filter(entry -> commandOf(entry).startsWith(run))
                              .isPresent());
      answers.put(
          key,
          own
              ? Since.NOTHING
              : span.after > 0 && differ(after.getOrDefault(key, Rows.NONE), span.after, rows)
                  ? Since.NEWER
                  : differ(before.getOrDefault(key, Rows.NONE), span.before, rows)
                      ? Since.UNKNOWN
                      : Since.NOTHING);
    }
    return answers;
  }

  /** A row that has been written again with the same values has changed too. */
  private boolean differ(Rows then, long version, Rows now) {
    return then.values != now.values
        || (!then.addresses.equals(now.addresses)
            && (then.addresses.stream()
                    .map(RowAccess::fragment)
                    .anyMatch(latest.fragmentIds()::contains)
                || now.addresses.stream()
                    .anyMatch(
                        address ->
                            birthOf(address)
                                .filter(
                                    entry ->
                                        entry.version() > version
                                            && entry.kind() == HistoryEntry.Kind.ROWS)
                                .isPresent())));
  }

  /** The version that added the fragment of a live row. */
  private Optional<HistoryEntry> birthOf(long address) {
    return births.computeIfAbsent(
        RowAccess.fragment(address),
        id -> {
          long without = 0;
          long with = latest.version();
          while (with - without > 1) {
            long middle = (with + without) >>> 1;
            if (latest.withVersion(middle, then -> then.fragmentIds().contains(id)).orElse(false)) {
              with = middle;
            } else {
              without = middle;
            }
          }
          return latest.withVersion(without, Snapshot::version).isPresent()
              ? latest.historyAt(with)
              : Optional.empty();
        });
  }

  private Map<ByteBuffer, Rows> rowsIn(long number, Set<ByteBuffer> keys) {
    Map<ByteBuffer, Rows> rows = new HashMap<>();
    if (number > 0) {
      latest
          .table()
          .withVersion(
              number,
              version -> {
                ComparedColumns columns =
                    ComparedColumns.of(version, latest, ComparedColumns.written(latest));
                List<String> key =
                    PrimaryKey.of(latest).stream()
                        .map(name -> columns.names().get(name))
                        .filter(Objects::nonNull)
                        .toList();
                Map<Long, ByteBuffer> found =
                    key.size() < PrimaryKey.of(latest).size()
                        ? Map.of()
                        : Keys.locate(
                            requireNonNull(
                                locator
                                    .others(Set.of("now", "then"))
                                    .get(number == latest.version() ? "now" : "then")),
                            version,
                            key,
                            keys);
                Map<Integer, RoaringBitmap> offsets = new HashMap<>();
                found.keySet().forEach(address -> AddressedRows.add(offsets, address));
                columns.hash(
                    offsets,
                    (hash, address) ->
                        rows.merge(
                            requireNonNull(found.get(address)),
                            new Rows(Set.of(address), hash.word(0)),
                            Rows::plus));
                return true;
              });
    }
    return rows;
  }
}
