package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.index.BTreeFiles;
import java.io.IOException;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Schema;

/** Presents sorted entries to the engine. */
final class SortedBatches extends ArrowReader {
  private final SortedEntries entries;
  private final Schema schema;

  /** The caller closes {@code entries}. */
  SortedBatches(SortedEntries entries, ArrowType type) {
    super(Allocators.SHARED);
    this.entries = entries;
    this.schema = BTreeFiles.sortedEntries(type);
  }

  @Override
  public boolean loadNextBatch() throws IOException {
    VectorSchemaRoot root = getVectorSchemaRoot();
    // The engine may still hold the last batch's buffers.
    root.getFieldVectors().forEach(vector -> vector.setInitialCapacity(SortedEntries.BATCH_ROWS));
    root.allocateNew();
    root.setRowCount(entries.fill(root.getVector(0), (UInt8Vector) root.getVector(1)));
    return root.getRowCount() > 0;
  }

  @Override
  public long bytesRead() {
    return 0;
  }

  @Override
  protected void closeReadSource() {}

  @Override
  protected Schema readSchema() {
    return schema;
  }
}
