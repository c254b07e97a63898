package io.lancetier.engine.table;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import java.io.IOException;
import java.util.List;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Validate;

/** Puts the places of blobs into batches that have their rows' ids, as a scan would give them. */
final class BlobPlaces extends ArrowReader {
  private final Snapshot snapshot;
  private final Batches others;
  private final Schema schema;
  private final List<String> blobs;

  /** {@code others} has those of {@code columns} that are no blobs, and is closed with this. */
  BlobPlaces(Snapshot snapshot, Batches others, List<Field> columns) {
    super(Allocators.SHARED);
    this.snapshot = snapshot;
    this.others = others;
    this.blobs = Fields.names(columns.stream().filter(ColumnKind::isBlob).toList());
    try (Batches described =
        snapshot.scanAsNamed(new Scan().columns(blobs).withoutBlobContents().limit(1))) {
      List<Field> places = described.batch().getSchema().getFields();
      this.schema =
          new Schema(
              columns.stream()
                  .map(column -> Fields.named(places, column.getName()).orElse(column))
                  .toList());
    }
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    List<Long> ids = List.of();
    while (ids.isEmpty()) {
      if (!others.next()) {
        return false;
      }
      ids = Scan.idsOf(others.batch());
    }
    List<Long> wanted = ids;
    VectorSchemaRoot batch = getVectorSchemaRoot();
    try (Batches places =
        new Batches(
            snapshot.table(),
            snapshot.read(() -> snapshot.dataset().takeRows(wanted, blobs)),
            () -> {})) {
      Validate.validState(
          places.next() && places.batch().getRowCount() == ids.size(),
          "The engine described fewer blobs than were asked for");
      for (FieldVector column : batch.getFieldVectors()) {
        (blobs.contains(column.getName()) ? places : others)
            .batch()
            .getVector(column.getName())
            .makeTransferPair(column)
            .transfer();
      }
    }
    batch.setRowCount(ids.size());
    return true;
  }

  @Override
  public long bytesRead() {
    return 0;
  }

  @Override
  protected void closeReadSource() {
    others.close();
  }

  @Override
  protected Schema readSchema() {
    return schema;
  }
}
