package io.lancetier.lake.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Steps through the primary keys in a stream of batches, as bytes. Keys are compared as bytes only,
 * and never become part of a filter.
 */
final class KeyReader implements AutoCloseable {
  static final int BATCH_ROWS = 16_384;

  private final Batches batches;
  private final List<String> columns;
  private final @Nullable String extra;
  private final @Nullable LanceFile file;
  private final KeyBuffer key = new KeyBuffer();
  private VectorSchemaRoot batch = VectorSchemaRoot.of();
  private FieldVector[] vectors = {};
  private KeyCodec[] codecs = {};
  private int rows;
  private int row;
  private int rowsBefore;
  private long extras;

  /** The commonest key, one number, is its own bytes. This is its width, or else 0. */
  private int width;

  private long numbers;
  private boolean hasNulls;

  /** Takes over {@code batches}. {@code extra} names a column of 64-bit integers. */
  KeyReader(Batches batches, List<String> columns, @Nullable String extra) {
    this(batches, columns, extra, null);
  }

  private KeyReader(
      Batches batches, List<String> columns, @Nullable String extra, @Nullable LanceFile file) {
    this.batches = batches;
    this.columns = columns;
    this.extra = extra;
    this.file = file;
  }

  /** Reads a pending file, with those of the columns {@code also} that it has. */
  static KeyReader of(
      LanceTable table,
      WrittenFile written,
      List<String> key,
      @Nullable String extra,
      String... also) {
    return of(PendingFiles.open(table, written), key, extra, also);
  }

  /** The same for an open file, which it takes over. */
  static KeyReader of(LanceFile file, List<String> key, @Nullable String extra, String... also) {
    try {
      List<String> columns =
          Stream.of(
                  key.stream(),
                  Stream.ofNullable(extra),
                  Stream.of(also).filter(Fields.names(file.schema().getFields())::contains))
              .flatMap(names -> names)
              .distinct()
              .toList();
      return new KeyReader(file.read(columns, BATCH_ROWS), key, extra, file);
    } catch (RuntimeException e) {
      file.close();
      throw e;
    }
  }

  /**
   * A null in a key of one column, as another writer's rows can have it, matches no key, and is
   * left out.
   */
  boolean next() {
    do {
      row++;
      while (row >= rows) {
        if (!batches.next()) {
          return false;
        }
        load(batches.batch());
      }
    } while (hasNulls && vectors[0].isNull(row));
    key.clear();
    if (width > 0) {
      long at = numbers + (long) row * width;
      key.append(width == Long.BYTES ? MemoryUtil.getLong(at) : MemoryUtil.getInt(at), Long.BYTES);
      return true;
    }
    for (int i = 0; i < vectors.length; i++) {
      codecs[i].encode(vectors[i], row, key, i + 1 < vectors.length);
    }
    return true;
  }

  private void load(VectorSchemaRoot next) {
    batch = next;
    rowsBefore += rows;
    rows = batch.getRowCount();
    row = 0;
    vectors = columns.stream().map(batch::getVector).toArray(FieldVector[]::new);
    codecs =
        Arrays.stream(vectors)
            .map(vector -> new KeyCodec(vector.getField()))
            .toArray(KeyCodec[]::new);
    if (file != null && Arrays.stream(vectors).anyMatch(vector -> vector.getNullCount() > 0)) {
      // Writers refuse such rows, unless the table got its key after they had started.
      throw new LakeException(
          "The table has been given the primary key (%s), and a pending row has a null in it. Start the job without its state, or from before that row."
              .formatted(String.join(", ", columns)));
    }
    extras = extra == null ? 0 : batch.getVector(extra).getDataBufferAddress();
    int first = Fields.width(vectors[0].getField().getType());
    width = vectors.length == 1 && (first == Long.BYTES || first == Integer.BYTES) ? first : 0;
    numbers = vectors[0].getDataBufferAddress();
    hasNulls = vectors.length == 1 && vectors[0].getNullCount() > 0;
  }

  /**
   * Equal keys have equal bytes only while their types are equal. It needs a row to have been read.
   */
  boolean hasTypesOf(Schema table) {
    return Arrays.stream(vectors)
        .map(FieldVector::getField)
        .allMatch(
            field ->
                Fields.named(table.getFields(), field.getName())
                    .filter(column -> column.getType().equals(field.getType()))
                    .isPresent());
  }

  /** Valid until the next call of {@link #next}. */
  KeyBuffer key() {
    return key;
  }

  /** The row's number in the stream. */
  int position() {
    return rowsBefore + row;
  }

  long extra() {
    return extra == null ? 0 : MemoryUtil.getLong(extras + (long) row * Long.BYTES);
  }

  /** The row's value in a column of text, or null, also if there is no such column. */
  @Nullable String text(String column) {
    return batch.getVector(column) instanceof VarCharVector texts && !texts.isNull(row)
        ? new String(texts.get(row), UTF_8)
        : null;
  }

  /** The current batch's column, if it has been read. The row is at {@link #row} in it. */
  @Nullable FieldVector vector(String column) {
    return batch.getVector(column);
  }

  int row() {
    return row;
  }

  boolean hasText(String column) {
    return batch.getVector(column) instanceof VarCharVector texts && !texts.isNull(row);
  }

  /** Hands this reader to {@code visitor} at each row, and closes it. */
  void forEach(Consumer<KeyReader> visitor) {
    try {
      while (next()) {
        visitor.accept(this);
      }
    } finally {
      close();
    }
  }

  @Override
  public void close() {
    try (LanceFile opened = file) {
      batches.close();
    }
  }
}
