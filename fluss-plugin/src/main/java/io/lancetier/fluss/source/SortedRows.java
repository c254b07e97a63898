package io.lancetier.fluss.source;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.KeySorter;
import io.lancetier.lake.sort.MergeCursor;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.fluss.metadata.KvFormat;
import org.apache.fluss.row.BinaryRow;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.row.InternalRow;
import org.apache.fluss.row.decode.RowDecoder;
import org.apache.fluss.row.encode.RowEncoder;
import org.apache.fluss.types.DataType;
import org.apache.fluss.types.RowType;
import org.apache.fluss.utils.CloseableIterator;
import org.jspecify.annotations.Nullable;

/**
 * Rows in {@link KeyOrder}. What does not fit {@code max_key_memory} is sorted through {@code
 * spill_dir}. It closes itself at their end.
 */
final class SortedRows implements CloseableIterator<InternalRow> {
  private final Scratch scratch;
  private final MergeCursor sorted = new MergeCursor();
  private final RowDecoder decoder;
  private @Nullable InternalRow next;
  private boolean closed;

  /** Reads all of {@code rows}, and closes them. */
  SortedRows(
      CloseableIterator<InternalRow> rows, RowType type, List<String> key, TableOptions options) {
    DataType[] types = type.getChildren().toArray(DataType[]::new);
    decoder = RowDecoder.create(KvFormat.COMPACTED, types);
    scratch = new Scratch(options.find(Property.SPILL_DIR).orElse(null));
    try (rows) {
      KeySorter sorter = new KeySorter(scratch, options.get(Property.MAX_KEY_MEMORY));
      KeyOrder order = new KeyOrder(type, key);
      RowEncoder encoder = RowEncoder.create(KvFormat.COMPACTED, types);
      KeyBuffer entry = new KeyBuffer();
      while (rows.hasNext()) {
        GenericRow row = (GenericRow) rows.next();
        encoder.startNewRow();
        IntStream.range(0, types.length).forEach(i -> encoder.encodeField(i, row.getField(i)));
        BinaryRow encoded = encoder.finishRow();
        order.encode(row, entry);
        int start = entry.extend(encoded.getSizeInBytes());
        encoded.copyTo(entry.bytes(), start);
        sorter.add(entry, start);
      }
      sorter.drainTo(sorted);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  @Override
  public boolean hasNext() {
    if (next == null && !closed && sorted.next()) {
      next =
          decoder.decode(
              Arrays.copyOfRange(
                  sorted.key().bytes(), (int) sorted.address(), sorted.key().length()));
    } else if (next == null) {
      close();
    }
    return next != null;
  }

  @Override
  public InternalRow next() {
    InternalRow row = hasNext() ? next : null;
    if (row == null) {
      throw new NoSuchElementException();
    }
    next = null;
    return row;
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      try (scratch) {
        sorted.close();
      }
    }
  }
}
