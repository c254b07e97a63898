package io.lancetier.lake.table;

import java.util.concurrent.CancellationException;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.lance.ipc.LanceScanner;

/** A stream of Arrow batches. Each is valid until the next is read. */
public final class Batches implements AutoCloseable {
  private final LanceTable table;
  private final ArrowReader reader;
  private final AutoCloseable source;

  Batches(LanceTable table, ArrowReader reader, AutoCloseable source) {
    this.table = table;
    this.reader = reader;
    this.source = source;
  }

  /**
   * Moves to the next batch, if there is one. An interrupt ends the stream with a {@link
   * CancellationException}.
   */
  public boolean next() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("Interrupted");
    }
    return table.call("read", reader::loadNextBatch);
  }

  public VectorSchemaRoot batch() {
    return table.call("read", reader::getVectorSchemaRoot);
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

  @Override
  public void close() {
    table.callVoid(
        "read",
        () -> {
          try (source) {
            reader.close();
          }
        });
  }

  /** How many rows of {@code rowBytes} each fit {@code bytes}, from one to {@code mostRows}. */
  public static int rowsWithin(long bytes, double rowBytes, long mostRows) {
    return (int) Math.max(1, Math.min((double) mostRows, bytes / Math.max(1, rowBytes)));
  }
}
