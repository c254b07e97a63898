package io.lancetier.lake.upsert;

import io.lancetier.lake.schema.Fields;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.table.Batches;
import io.lancetier.lake.table.LanceFile;
import io.lancetier.lake.table.LanceTable;
import io.lancetier.lake.table.PendingFiles;
import io.lancetier.lake.table.WrittenFile;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.jspecify.annotations.Nullable;

/**
 * Reads primary keys as bytes. Keys are compared as bytes only, and never become part of a filter.
 */
final class KeyReader {
  static final int BATCH_ROWS = 16_384;

  /** Gets each key, with its row's position in the stream and the value of the extra column. */
  interface Visitor {
    void visit(KeyBuffer key, int position, long extra);
  }

  private KeyReader() {}

  static void readFile(
      LanceTable table,
      WrittenFile file,
      List<String> key,
      @Nullable String extra,
      Visitor visitor) {
    List<String> columns = Stream.concat(key.stream(), Stream.ofNullable(extra)).toList();
    try (LanceFile opened = PendingFiles.open(table, file);
        Batches batches = opened.read(columns, BATCH_ROWS)) {
      read(batches, key, extra, visitor);
    }
  }

  /** Reads every key. {@code extra} names a column of 64-bit integers. */
  static void read(Batches batches, List<String> columns, @Nullable String extra, Visitor visitor) {
    KeyBuffer key = new KeyBuffer();
    int position = 0;
    while (batches.next()) {
      VectorSchemaRoot batch = batches.batch();
      FieldVector[] vectors = columns.stream().map(batch::getVector).toArray(FieldVector[]::new);
      ArrowBuf extras = extra == null ? null : batch.getVector(extra).getDataBuffer();
      int width = Fields.width(vectors[0].getField().getType());
      if (vectors.length == 1 && (width == Long.BYTES || width == Integer.BYTES)) {
        readNumbers(vectors[0], width, extras, position, visitor);
        position += batch.getRowCount();
        continue;
      }
      KeyCodec[] codecs =
          Arrays.stream(vectors)
              .map(vector -> new KeyCodec(vector.getField()))
              .toArray(KeyCodec[]::new);
      for (int row = 0; row < batch.getRowCount(); row++) {
        key.clear();
        for (int i = 0; i < vectors.length; i++) {
          codecs[i].encode(vectors[i], row, key);
          if (i + 1 < vectors.length) {
            // Keeps ("ab", "c") apart from ("a", "bc").
            key.append(key.length(), Integer.BYTES);
          }
        }
        visitor.visit(
            key, position++, extras == null ? 0 : extras.getLong((long) row * Long.BYTES));
      }
    }
  }

  /**
   * The commonest key, one number, is its own bytes. A null in another writer's row matches no key,
   * and is left out.
   */
  private static void readNumbers(
      FieldVector vector,
      int width,
      @Nullable ArrowBuf extras,
      int firstPosition,
      Visitor visitor) {
    KeyBuffer key = new KeyBuffer();
    long values = vector.getDataBuffer().memoryAddress();
    long extraValues = extras == null ? 0 : extras.memoryAddress();
    boolean hasNulls = vector.getNullCount() > 0;
    for (int row = 0, rows = vector.getValueCount(); row < rows; row++) {
      if (!hasNulls || !vector.isNull(row)) {
        long at = values + (long) row * width;
        key.clear();
        key.append(
            width == Long.BYTES ? MemoryUtil.getLong(at) : MemoryUtil.getInt(at), Long.BYTES);
        visitor.visit(
            key,
            firstPosition + row,
            extras == null ? 0 : MemoryUtil.getLong(extraValues + (long) row * Long.BYTES));
      }
    }
  }
}
