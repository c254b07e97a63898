package io.lancetier.lake.maintenance.cleanup;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.metadata.Retention;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.Pins;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Frees the files of most versions that were replaced more than {@code cleanup.retain_all_for} ago,
 * so that short-lived files do not pile up for the whole retention.
 *
 * <p>It notes those versions first. If it dies then, their files wait for {@link Cleanup}.
 */
public final class Thinning {
  /** A run reads every recent manifest, so a job lets this share of them pile up between two. */
  private static final int SLACK_DIVISOR = 4;

  private final Snapshot latest;
  private final Retention retention;
  private final Instant now;
  private final Thinned last;
  private final long removedBelow;
  private @Nullable Map<String, Pins.Pin> pins;

  private Thinning(Snapshot latest, Retention retention, Instant now) {
    this.latest = latest;
    this.retention = retention;
    this.now = now;
    this.last = Thinned.of(latest.table());
    this.removedBelow = CleanupRecord.of(latest.metadata()).removedBelow();
  }

  private static Optional<Thinning> of(Snapshot latest, TableOptions options, Instant now) {
    return Retention.of(latest, options)
        .filter(Retention::thins)
        .map(retention -> new Thinning(latest, retention, now));
  }

  public static boolean isDue(
      Snapshot latest, TableOptions options, boolean thorough, Instant now) {
    return of(latest, options, now).filter(thinning -> thinning.isDue(thorough)).isPresent();
  }

  private boolean isDue(boolean thorough) {
    return (horizon(thorough ? Duration.ZERO : retention.all().dividedBy(SLACK_DIVISOR)) > floor()
            || keep(stillThere()).size() < stillThere().size())
        && !new OldVersions(latest).hasBranches()
        && !Thinned.isNewer(latest.table());
  }

  public static void run(Cycle cycle, Instant now) {
    cycle.onFresh(
        fresh -> of(fresh, cycle.options(), now).ifPresent(thinning -> thinning.run(cycle)));
  }

  private void run(Cycle cycle) {
    long horizon = horizon(Duration.ZERO);
    List<Thinned.Kept> candidates =
        Stream.concat(stillThere().stream(), between(floor(), horizon).stream()).toList();
    Thinned next = new Thinned(horizon, keep(candidates));
    List<Long> kept = next.kept().stream().map(Thinned.Kept::version).toList();
    cycle.onFresh(stillHeld -> next.store(cycle.table()));
    List<Long> spent =
        candidates.stream()
            .map(Thinned.Kept::version)
            .filter(version -> !kept.contains(version))
            .toList();
    int files = cycle.run(new FreeFiles(spent, kept, horizon));
    cycle
        .listener()
        .progress(
            "cleanup: %s thinned out, which freed %s; below version %d, %,d can still be read"
                .formatted(
                    Spelling.count(spent.size(), "version", "versions"),
                    Spelling.count(files, "file", "files"),
                    horizon,
                    kept.size()));
    new Pins(cycle.table())
        .remove(
            pins().entrySet().stream()
                .filter(pin -> !isAlive(pin.getValue()))
                .map(Map.Entry::getKey)
                .collect(toSet()));
  }

  /** The oldest version that has all its files, like each after it. */
  private long floor() {
    return Math.max(1, Math.max(last.below(), removedBelow));
  }

  private List<Thinned.Kept> stillThere() {
    return last.kept().stream().filter(each -> each.version() >= removedBelow).toList();
  }

  /**
   * The same after this run. Bookkeeping alone does not move it, or no table would come to rest.
   */
  private long horizon(Duration slack) {
    long limit = Cleanup.horizon(latest, now.minus(retention.all()).minus(slack));
    if (limit > floor()) {
      limit =
          pins().values().stream()
              .filter(pin -> pin.follows() && isAlive(pin))
              .mapToLong(Pins.Pin::version)
              .reduce(limit, Math::min);
    }
    return Cleanup.lastChange(latest, floor(), limit);
  }

  /** A reader whose version is gone fails anyway. */
  private boolean isAlive(Pins.Pin pin) {
    return pin.equals(Pins.Pin.ALL) || pin.version() >= (pin.follows() ? floor() : removedBelow);
  }

  private Map<String, Pins.Pin> pins() {
    pins = pins != null ? pins : new Pins(latest.table()).all();
    return pins;
  }

  private List<Thinned.Kept> keep(List<Thinned.Kept> candidates) {
    List<Thinned.Kept> byAge = ThinningPolicy.keep(candidates, Set.of(), retention.all(), now);
    return byAge.size() == candidates.size()
        ? byAge
        : ThinningPolicy.keep(
            candidates,
            pins().values().stream().map(Pins.Pin::version).collect(toSet()),
            retention.all(),
            now);
  }

  /** The versions from {@code from} on and below {@code to} that are still there, oldest first. */
  private List<Thinned.Kept> between(long from, long to) {
    Deque<Thinned.Kept> versions = new ArrayDeque<>();
    Optional<HistoryEntry> next = latest.historyAt(to);
    for (long version = to - 1; version >= from && next.isPresent(); version--) {
      HistoryEntry later = next.get();
      next = latest.historyAt(version);
      next.ifPresent(
          entry ->
              versions.addFirst(
                  new Thinned.Kept(
                      entry.version(),
                      entry.time().toEpochMilli(),
                      later.time().toEpochMilli(),
                      // A restore may have gone to a version without its files, and then needs
                      // undoing.
                      later.kind() == HistoryEntry.Kind.RESTORE
                          || Stream.of(entry, later)
                              .anyMatch(
                                  each ->
                                      each.properties().containsKey(CommitNote.SAVEPOINT_KEY)))));
    }
    return List.copyOf(versions);
  }
}
