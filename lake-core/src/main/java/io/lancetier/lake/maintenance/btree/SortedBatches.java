package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyCursor;
import java.io.IOException;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Presents sorted entries to the engine. The engine calls this from its own threads, so the cursor
 * must not call the engine.
 */
final class SortedBatches extends ArrowReader {
  private static final int BATCH_ROWS = 4096;

  private final KeyCursor cursor;
  private final Schema schema;
  private final KeyCodec codec;

  SortedBatches(KeyCursor cursor, ArrowType type) {
    super(Allocators.SHARED);
    this.cursor = cursor;
    this.schema = BTreeFiles.sortedEntries(type);
    this.codec = new KeyCodec(schema.getFields().get(0));
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    VectorSchemaRoot root = getVectorSchemaRoot();
    // The engine may still hold the last batch's buffers.
    root.getFieldVectors().forEach(vector -> vector.setInitialCapacity(BATCH_ROWS));
    root.allocateNew();
    int rows = 0;
    while (rows < BATCH_ROWS && cursor.next()) {
      codec.decode(cursor.key(), root.getVector(0), rows);
      ((UInt8Vector) root.getVector(1)).set(rows++, cursor.address());
    }
    root.setRowCount(rows);
    return rows > 0;
  }

  @Override
  public long bytesRead() {
    return 0;
  }

  @Override
  protected void closeReadSource() {
    cursor.close();
  }

  @Override
  protected Schema readSchema() {
    return schema;
  }
}
