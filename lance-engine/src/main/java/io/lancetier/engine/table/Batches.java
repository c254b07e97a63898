package io.lancetier.engine.table;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.schema.Aliases;
import java.util.concurrent.CancellationException;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.VectorUnloader;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.lance.ipc.LanceScanner;
import org.lance.ipc.ScanStats;

/** A stream of Arrow batches. Each is valid until the next is read. */
public final class Batches implements AutoCloseable {
  private final LanceTable table;
  private final ArrowReader reader;
  private final AutoCloseable source;
  private @Nullable Snapshot aliased;
  private @Nullable VectorSchemaRoot renamed;

  public Batches(LanceTable table, ArrowReader reader, AutoCloseable source) {
    this.table = table;
    this.reader = reader;
    this.source = source;
  }

  /**
   * Takes over the view that these batches are read from, and gives their columns their own names
   * back.
   */
  public Batches from(Snapshot view) {
    renamed =
        VectorSchemaRoot.create(
            new Schema(batch().getSchema().getFields().stream().map(Aliases::restore).toList()),
            Allocators.SHARED);
    aliased = view;
    return this;
  }

  /**
   * Moves to the next batch, if there is one. An interrupt ends the stream with a {@link
   * CancellationException}.
   */
  public boolean next() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("Interrupted");
    }
    boolean more = table.call("read", reader::loadNextBatch);
    if (more && renamed != null) {
      try (ArrowRecordBatch buffers =
          new VectorUnloader(table.call("read", reader::getVectorSchemaRoot)).getRecordBatch()) {
        new VectorLoader(renamed).load(buffers);
      }
    }
    return more;
  }

  public VectorSchemaRoot batch() {
    return renamed != null ? renamed : table.call("read", reader::getVectorSchemaRoot);
  }

  /** The current batch in a root of its own, which outlasts this stream. The caller closes it. */
  public VectorSchemaRoot keep() {
    VectorSchemaRoot kept = VectorSchemaRoot.create(batch().getSchema(), Allocators.SHARED);
    try (ArrowRecordBatch buffers = new VectorUnloader(batch()).getRecordBatch()) {
      new VectorLoader(kept).load(buffers);
    }
    return kept;
  }

  /** The mean size of a row in the current batch. */
  public double rowBytes() {
    return batch().getFieldVectors().stream().mapToLong(FieldVector::getBufferSize).sum()
        / Math.max(1.0, batch().getRowCount());
  }

  /** Where the values of dictionary columns are looked up. */
  public org.apache.arrow.vector.dictionary.DictionaryProvider dictionaries() {
    return reader;
  }

  /** After the last batch of a scan: whether the engine consulted an index for it. */
  public boolean usedIndex() {
    return source instanceof LanceScanner scanner
        && scanner
            .getStats()
            .filter(
                stats ->
                    stats.getIndicesLoaded() + stats.getPartsLoaded() + stats.getIndexComparisons()
                        > 0)
            .isPresent();
  }

  /** How many bytes a scan has read from the store, once it has ended. */
  public long bytesRead() {
    return source instanceof LanceScanner scanner
        ? scanner.getStats().map(ScanStats::getBytesRead).orElse(0L)
        : 0;
  }

  @Override
  public void close() {
    table.callVoid(
        "read",
        () -> {
          try (Snapshot view = aliased;
              source;
              VectorSchemaRoot copy = renamed) {
            reader.close();
          }
        });
  }

  /** How many rows of {@code rowBytes} each fit {@code bytes}, from one to {@code mostRows}. */
  public static int rowsWithin(long bytes, double rowBytes, long mostRows) {
    return (int) Math.max(1, Math.min((double) mostRows, bytes / Math.max(1, rowBytes)));
  }
}
