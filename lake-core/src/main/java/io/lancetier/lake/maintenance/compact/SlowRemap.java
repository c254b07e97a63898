package io.lancetier.lake.maintenance.compact;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.metadata.PrimaryKey;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;

/**
 * Notes in the table's metadata that an inline remap took too long for a pause of upserts. A remap
 * rewrites whole indexes, so it is not tried again until the table has shrunk or the pause has
 * grown.
 *
 * @param rows the table's rows at that time
 * @param millis how long the remap was given
 */
public record SlowRemap(@JsonProperty("rows") long rows, @JsonProperty("millis") long millis) {
  public static final String KEY = "lance_tier.slow_remap";
  public static final StoredJson<SlowRemap> JSON =
      new StoredJson<>("note of a slow remap", SlowRemap.class, 1);

  /** Sinks that have committed nothing for this long are not kept waiting by a remap. */
  private static final Duration QUIET = Duration.ofMinutes(10);

  static boolean isExpected(Snapshot snapshot, Duration limit) {
    return JSON.findUnlessNewer(snapshot.metadata(), KEY)
        .filter(slow -> limit.toMillis() <= slow.millis && 2 * snapshot.countRows() > slow.rows)
        .isPresent();
  }

  static void note(Cycle cycle, Duration limit) {
    cycle
        .lease()
        .store(
            "note slow remap",
            Map.of(
                KEY, JSON.write(new SlowRemap(cycle.fresh(Snapshot::countRows), limit.toMillis()))),
            Set.of());
  }

  /** Whether a sink has upserted lately. With stable row ids, a remap costs nothing. */
  static boolean wouldHoldUpserts(Snapshot snapshot) {
    if (snapshot.hasStableRowIds() || PrimaryKey.of(snapshot).isEmpty()) {
      return false;
    }
    for (long version = snapshot.version(), floor = snapshot.versionAt(Instant.now().minus(QUIET));
        version > floor;
        version--) {
      if (snapshot
          .historyAt(version)
          .filter(entry -> entry.properties().containsKey(CommitNote.KEY))
          .isPresent()) {
        return true;
      }
    }
    return false;
  }
}
