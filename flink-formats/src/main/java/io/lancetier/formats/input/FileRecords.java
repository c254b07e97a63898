package io.lancetier.formats.input;

import java.io.Closeable;
import java.io.IOException;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** The rows of one file. */
public interface FileRecords extends Closeable {
  /** The next row, or null at the end. */
  @Nullable RowData read() throws IOException;

  /** About how many bytes the last row took in the file. */
  int size();

  /**
   * A hash of the text behind the last row read. Checkpoints store it, so it must never change for
   * the same text, nor depend on the declared columns, the encoding or the line ends.
   */
  int textHash();

  /** The text behind the last row read, if it is meant to be a JSON object. */
  default @Nullable String json() {
    return null;
  }

  /** Says that only the hashes of the first {@code count} rows are wanted, and not their values. */
  default void spare(long count) {}
}
