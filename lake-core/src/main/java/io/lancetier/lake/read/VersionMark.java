package io.lancetier.lake.read;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.Thinned;
import java.io.Serializable;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

/**
 * A version of one table. Its time tells it from that of a table which was dropped and made again.
 */
public record VersionMark(
    @JsonProperty("version") long version, @JsonProperty("made_at") long madeAt)
    implements Serializable {
  public static VersionMark of(Snapshot snapshot) {
    return new VersionMark(
        snapshot.version(), ChronoUnit.MICROS.between(Instant.EPOCH, snapshot.time()));
  }

  /** Opens the version, or says why that can no longer be done. */
  public Snapshot open(LanceTable table) {
    return table.withLatest(
        latest -> {
          Snapshot found = Thinned.open(latest, version).orElse(null);
          if (found == null && version < latest.version()) {
            throw new LakeException(
                "Version "
                    + version
                    + " of "
                    + table
                    + " has been cleaned up, and the query has not finished with it. Start the"
                    + " query without its state; to let a reader fall further behind, raise"
                    + " 'cleanup.retain_for'.");
          }
          if (found != null && equals(of(found))) {
            return found;
          }
          if (found != null) {
            found.close();
          }
          throw new LakeException(
              "The table "
                  + table
                  + " was dropped and made again while the query read it. Start the query without"
                  + " its state.");
        });
  }
}
