package io.lancetier.lake.maintenance;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import java.util.List;

/**
 * How maintenance has gone, kept in the table's metadata for {@code inspect}. The counts run over
 * the table's life.
 *
 * @param lastSuccess the end of the last cycle that had work and no failure, in milliseconds since
 *     the epoch; 0 if none
 * @param lastFailure the latest cycle's failure; empty if it had none
 * @param lastGroups the groups of the latest cycle that compacted any
 */
public record MaintenanceStatus(
    @JsonProperty("last_success") long lastSuccess,
    @JsonProperty("rows_rewritten") long rowsRewritten,
    @JsonProperty("bytes_rewritten") long bytesRewritten,
    @JsonProperty("conflicts") long conflicts,
    @JsonProperty("failures") long failures,
    @JsonProperty("last_failure") String lastFailure,
    @JsonProperty("last_groups") List<CycleListener.Compacted> lastGroups) {
  public static final String KEY = ReuseStatus.MAINTAINED_KEY;
  public static final StoredJson<MaintenanceStatus> JSON =
      new StoredJson<>("status of maintenance", MaintenanceStatus.class, 1);

  public MaintenanceStatus {
    // A newer release may know more ways to remap.
    lastGroups = lastGroups.stream().filter(group -> group.remap() != null).toList();
  }

  static MaintenanceStatus of(Snapshot snapshot) {
    return JSON.findUnlessNewer(snapshot.metadata(), KEY)
        .orElse(new MaintenanceStatus(0, 0, 0, 0, 0, "", List.of()));
  }
}
