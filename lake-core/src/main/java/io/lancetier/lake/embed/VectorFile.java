package io.lancetier.lake.embed;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Writes one file of an embedded column's vectors and hashes. */
final class VectorFile implements AutoCloseable {
  /** The vector of a blank or refused text, which is stored as null beside its hash. */
  static final float[] NONE = {};

  private static final int BATCH_BYTES = 4 << 20;
  private static final int MOST_BATCH_ROWS = 8192;

  private final EmbeddedColumn column;
  private final FileAppender appender;
  private final VectorSchemaRoot batch;
  private final int batchRows;
  private int rows;

  VectorFile(Snapshot table, EmbeddedColumn column, String ending) {
    this.column = column;
    this.appender = new FileAppender(table.table(), table.format(), Allocators.SHARED, ending);
    this.batch =
        VectorSchemaRoot.create(
            new Schema(List.of(column.vectors(), column.hashes())), Allocators.SHARED);
    this.batchRows = batchRows(column);
  }

  /** How many of the column's vectors to hold at once. */
  static int batchRows(EmbeddedColumn column) {
    return Batches.rowsWithin(BATCH_BYTES, column.length() * (double) Float.BYTES, MOST_BATCH_ROWS);
  }

  /** Appends a row, which waits if it has no hash. */
  void append(@Nullable UUID hash, float[] vector) {
    FixedSizeListVector lists = (FixedSizeListVector) batch.getVector(0);
    Float4Vector values = (Float4Vector) lists.getDataVector();
    if (rows == 0) {
      lists.setInitialCapacity(batchRows);
      batch.getVector(1).setInitialCapacity(batchRows);
      batch.allocateNew();
    }
    // As in every other file of vectors, the elements of a null are NaN.
    for (int i = 0; i < column.length(); i++) {
      values.set(rows * column.length() + i, vector.length == 0 ? Float.NaN : vector[i]);
    }
    if (vector.length > 0) {
      lists.setNotNull(rows);
    }
    if (hash != null) {
      ((FixedSizeBinaryVector) batch.getVector(1)).set(rows, EmbeddedColumn.toBytes(hash));
    }
    if (++rows == batchRows) {
      flush();
    }
  }

  private void flush() {
    if (rows > 0) {
      batch.setRowCount(rows);
      appender.append(
          batch, rows * ((long) column.length() * Float.BYTES + EmbeddedColumn.HASH_BYTES));
      rows = 0;
    }
  }

  /** There must be a row. */
  WrittenFile finish() {
    flush();
    return appender.finish().get(0);
  }

  @Override
  public void close() {
    appender.abandon();
    batch.close();
  }
}
