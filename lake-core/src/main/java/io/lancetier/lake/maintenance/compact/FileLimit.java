package io.lancetier.lake.maintenance.compact;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.maintenance.cycle.Cycle;
import java.util.Map;
import java.util.Set;

/**
 * The most rows that a rewrite found to fit one file, kept in the table's metadata. Only lists
 * within lists make for such a limit. Without it the planner would merge the same files again in
 * every cycle.
 */
public record FileLimit(@JsonProperty("rows") long rows) {
  public static final String KEY = "lance_tier.file_limit";
  public static final StoredJson<FileLimit> JSON =
      new StoredJson<>("limit of rows in a file", FileLimit.class, 1);

  static long of(Snapshot snapshot) {
    return JSON.findUnlessNewer(snapshot.metadata(), KEY)
        .map(FileLimit::rows)
        .orElse(Long.MAX_VALUE);
  }

  static void lower(Cycle cycle, long rows) {
    if (rows < Long.MAX_VALUE && rows < cycle.fresh(FileLimit::of)) {
      cycle
          .lease()
          .store("record file limit", Map.of(KEY, JSON.write(new FileLimit(rows))), Set.of());
    }
  }
}
