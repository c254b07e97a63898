package io.lancetier.lake.admin.replay;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.ArrowJson;
import java.time.Instant;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.jspecify.annotations.Nullable;

/**
 * One row of a dead-letter table.
 *
 * @param kind which change it was; empty for a record that could not be read
 * @param time null if it is not known when it came
 */
public record Letter(
    long address, String table, String row, String kind, String reason, @Nullable Instant time) {
  private static final int BATCH_ROWS = 256;

  /** Gives the letters of one version, in the order of their addresses. */
  public static void forEach(Snapshot letters, Consumer<Letter> visitor) {
    try (Batches batches = letters.scan(new Scan().withAddresses().batchRows(BATCH_ROWS))) {
      while (batches.next()) {
        VectorSchemaRoot batch = batches.batch();
        for (int row = 0; row < batch.getRowCount(); row++) {
          FieldVector times = batch.getVector("time");
          visitor.accept(
              new Letter(
                  ((UInt8Vector) batch.getVector(Scan.ADDRESS)).get(row),
                  text(batch, "table", row),
                  text(batch, "row", row),
                  text(batch, "kind", row),
                  text(batch, "reason", row),
                  times.isNull(row)
                      ? null
                      : ArrowJson.instant(
                          ArrowJson.bits(times, row),
                          ((ArrowType.Timestamp) times.getField().getType()).getUnit())));
        }
      }
    }
  }

  /** The first dead-letter tables had no {@code kind}. */
  private static String text(VectorSchemaRoot batch, String column, int row) {
    return batch.getVector(column) == null
        ? ""
        : Objects.toString(batch.getVector(column).getObject(row), "");
  }

  /** Tells it from other letters wherever a compaction has put it. */
  String identity() {
    return UUID.nameUUIDFromBytes((table + time + kind + reason + row).getBytes(UTF_8)).toString();
  }
}
