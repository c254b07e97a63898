package io.lancetier.lake.maintenance.cleanup;

import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.history.SpentFiles;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.metadata.Retention;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;

/**
 * Removes the versions that were replaced more than {@code cleanup.retain_for} ago. Tagged versions
 * stay, and so does the one that Fluss points at.
 */
public final class Cleanup {

  /**
   * Cleanup reads every manifest, so a running job lets this share of the retention pile up between
   * two runs.
   */
  private static final int SLACK_DIVISOR = 10;

  private record RemoveVersions(long before) implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      try (Snapshot latest = table.retry(table::latest)) {
        OldVersions old = new OldVersions(latest);
        // The engine passes over all files that are younger than a tagged version.
        if (old.tags().values().stream().anyMatch(version -> version < before)) {
          Set<Long> tagged = Set.copyOf(old.tags().values());
          List<Long> spent =
              old.below(before).stream().filter(version -> !tagged.contains(version)).toList();
          new TableFiles(latest)
              .free(
                  spent.stream()
                      .flatMap(version -> latest.historyAt(version).stream())
                      .flatMap(SpentFiles::of)
                      .toList());
          old.freeFiles(spent, List.of(), before);
        }
        return old.removeBefore(before);
      }
    }
  }

  private Cleanup() {}

  private static Optional<Duration> retention(Snapshot snapshot, TableOptions options) {
    return Retention.of(snapshot, options).map(Retention::some);
  }

  /**
   * Whether enough has expired. Versions that hold bookkeeping alone do not count, or an idle table
   * would never come to rest.
   */
  public static boolean isDue(
      Snapshot snapshot, TableOptions options, boolean thorough, Instant now) {
    return retention(snapshot, options)
        .filter(
            retain -> {
              long horizon =
                  horizon(
                      snapshot,
                      now.minus(retain)
                          .minus(thorough ? Duration.ZERO : retain.dividedBy(SLACK_DIVISOR)));
              long floor = Math.max(1, CleanupRecord.of(snapshot.metadata()).removedBelow());
              return lastChange(snapshot, floor, horizon) > floor;
            })
        .isPresent();
  }

  /**
   * The newest version up to {@code limit} that is more than bookkeeping; {@code floor} at least.
   */
  static long lastChange(Snapshot snapshot, long floor, long limit) {
    for (long version = limit; version > floor; version--) {
      Optional<HistoryEntry> entry = snapshot.historyAt(version);
      if (entry.isEmpty() || entry.get().kind() != HistoryEntry.Kind.METADATA) {
        return entry.isPresent() ? version : floor;
      }
    }
    return floor;
  }

  static long horizon(Snapshot snapshot, Instant time) {
    return Math.min(snapshot.versionAt(time), TieredVersions.oldestInUse(snapshot));
  }

  public static void run(Cycle cycle, Instant now) {
    // The version that was current when the retention began stays, since a reader may have opened
    // it then.
    removeBefore(
        cycle,
        latest -> horizon(latest, now.minus(retention(latest, cycle.options()).orElseThrow())));
  }

  /** Removes the untagged versions below the one that {@code oldestKept} picks. */
  public static void removeBefore(Cycle cycle, ToLongFunction<Snapshot> oldestKept) {
    // The long read comes first: the commit below conflicts with any renewal or position that
    // lands while it is prepared.
    Lineage unrecorded = cycle.fresh(CleanupRecord::unrecorded);
    cycle.listener().progress("cleanup: read " + unrecorded.entries().size() + " versions");
    long horizon =
        cycle
            .table()
            .withLatest(
                latest -> {
                  cycle.lease().check(latest);
                  long keepFrom = oldestKept.applyAsLong(latest);
                  CleanupRecord.Update update = CleanupRecord.before(latest, unrecorded, keepFrom);
                  cycle
                      .lease()
                      .write("store positions", latest, update.values(), update.removals());
                  return keepFrom;
                });
    long bytes = cycle.fresh(fresh -> cycle.run(new RemoveVersions(horizon)));
    cycle
        .listener()
        .progress(
            "cleanup: removed the versions before %d, freeing %,d bytes".formatted(horizon, bytes));
  }

  /**
   * Removes abandoned files, and what an interrupted cleanup left. It commits nothing, so it needs
   * no lease.
   */
  public static void collectLeftovers(Snapshot snapshot, TableOptions options) {
    if (retention(snapshot, options).isPresent()) {
      new OldVersions(snapshot)
          .removeBefore(Math.max(1, CleanupRecord.of(snapshot.metadata()).removedBelow()));
    }
  }
}
