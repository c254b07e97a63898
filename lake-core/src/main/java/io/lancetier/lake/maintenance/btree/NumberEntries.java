package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyRange;
import io.lancetier.lake.sort.NumberSorter;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.function.LongPredicate;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;

/** Entries of numbers that are all read from the table. They move a batch at a time. */
final class NumberEntries implements SortedEntries {
  private static final byte[] NULL_KEY = {0};

  private final KeyCodec codec;
  private final NumberSorter nulls;
  private final NumberSorter numbers;
  private final long[] words = new long[BATCH_ROWS];
  private final long[] places = new long[BATCH_ROWS];
  private final boolean hasNulls;
  private final boolean hasNumbers;
  private long nullRows;
  private long numberRows;
  private long first;
  private long last;

  NumberEntries(
      BTreeSource source, Snapshot snapshot, KeyRange range, Scratch scratch, long memory) {
    codec = new KeyCodec(source.field(snapshot));
    nulls = new NumberSorter(scratch, memory / 8);
    numbers = new NumberSorter(scratch, memory - memory / 8);
    LongPredicate inRange = range.numbers();
    source.scanBatches(snapshot, batch -> add(batch, inRange, range.takesNulls()));
    try {
      hasNulls = nulls.finish();
      hasNumbers = numbers.finish();
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private void add(VectorSchemaRoot batch, LongPredicate inRange, boolean takesNulls) {
    FieldVector values = batch.getVector(0);
    long[] keys = codec.toWords(values);
    long[] addresses = new long[keys.length];
    longsOf(batch.getVector(1), keys.length).get(addresses);
    boolean anyNull = values.getNullCount() > 0;
    for (int row = 0; row < keys.length; row++) {
      if (anyNull && values.isNull(row)) {
        if (takesNulls) {
          nulls.add(0, addresses[row]);
        }
      } else if (inRange.test(keys[row])) {
        numbers.add(keys[row], addresses[row]);
      }
    }
  }

  private static LongBuffer longsOf(FieldVector vector, int rows) {
    return vector
        .getDataBuffer()
        .nioBuffer(0, rows * Long.BYTES)
        .order(ByteOrder.LITTLE_ENDIAN)
        .asLongBuffer();
  }

  @Override
  public boolean isEmpty() {
    return !hasNulls && !hasNumbers;
  }

  @Override
  public int fill(FieldVector values, UInt8Vector addresses) {
    // A new vector has nothing but nulls.
    int count = nulls.read(words, places);
    nullRows += count;
    if (count == 0) {
      count = numbers.read(words, places);
      checkOrder(count);
      codec.fromWords(words, count, values);
    }
    longsOf(addresses, count).put(places, 0, count);
    addresses.getValidityBuffer().setOne(0L, BitVectorHelper.getValidityBufferSize(count));
    return count;
  }

  /** The engine would index unsorted input without a word. */
  private void checkOrder(int count) {
    first = numberRows == 0 ? words[0] : first;
    for (int i = 0; i < count; i++) {
      if (Long.compareUnsigned(words[i], last) < 0) {
        throw new UnusableIndexException("its entries are not sorted");
      }
      last = words[i];
    }
    numberRows += count;
  }

  @Override
  public long rows() {
    return nullRows + numberRows;
  }

  @Override
  public byte[] firstKey() {
    return hasNulls ? NULL_KEY : codec.keyOf(first);
  }

  @Override
  public byte[] lastKey() {
    return hasNumbers ? codec.keyOf(last) : NULL_KEY;
  }

  @Override
  public void close() {
    try (nulls) {
      numbers.close();
    }
  }
}
