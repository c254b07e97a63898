package io.lancetier.lake.maintenance.btree;

import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyRange;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.arrow.vector.FieldVector;

/**
 * A uniform random sample of all the keys offered to it, however many there are, and their exact
 * count.
 */
public final class KeySample implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final int MOST_KEYS = 100_000;

  /** A range's size is then off by about a fiftieth. */
  private static final int KEYS_PER_RANGE = 4096;

  /** A sample travels from a worker to the planner. */
  private static final long MOST_BYTES = 16L << 20;

  private static final int BYTES_PER_ARRAY = 24;

  private final long budget;
  private final int mostKeys;

  /** Seeded, so that the same keys give the same ranges. */
  private final Random random = new Random(1);

  private final ArrayList<byte[]> keys = new ArrayList<>();
  private long bytes;
  private long oneIn = 1;
  private long skipped;
  private long count;

  /** For one of {@code parts} samples, which share the memory once they are joined. */
  KeySample(long memory, int parts, int ranges) {
    this.budget = Math.min(memory, MOST_BYTES) / parts;
    this.mostKeys = (int) Math.min(MOST_KEYS, (long) KEYS_PER_RANGE * ranges) / parts;
  }

  /** Offers each value. Only those that are kept are looked at. */
  void offer(FieldVector values) {
    KeyCodec codec = new KeyCodec(values.getField());
    KeyBuffer key = new KeyBuffer();
    for (int row = 0; row < values.getValueCount(); row++) {
      int passed = (int) Math.min(skipped, values.getValueCount() - row);
      skipped -= passed;
      count += passed;
      row += passed;
      if (row < values.getValueCount()) {
        key.clear();
        codec.encode(values, row, key);
        offer(key);
      }
    }
  }

  void offer(KeyBuffer key) {
    count++;
    if (skipped-- > 0) {
      return;
    }
    keys.add(key.copy());
    bytes += key.length() + BYTES_PER_ARRAY;
    if (keys.size() > mostKeys || (bytes > budget && keys.size() > 1)) {
      halve();
    }
    skipped = random.nextLong(2 * oneIn - 1);
  }

  private void halve() {
    keys.removeIf(kept -> random.nextBoolean());
    bytes = keys.stream().mapToLong(kept -> kept.length + BYTES_PER_ARRAY).sum();
    oneIn *= 2;
  }

  /** Becomes a sample of the other's keys too, and uses that one up. */
  public KeySample join(KeySample other) {
    while (oneIn != other.oneIn) {
      (oneIn < other.oneIn ? this : other).halve();
    }
    keys.addAll(other.keys);
    count += other.count;
    return this;
  }

  public long count() {
    return count;
  }

  /**
   * At most {@code wanted} ranges of about equal size. Each boundary is a real key above the
   * smallest one, so no range is empty: a query on a BTree with an empty range aborts the JVM.
   */
  public List<KeyRange> ranges(int wanted) {
    keys.sort(Arrays::compareUnsigned);
    List<byte[]> boundaries = new ArrayList<>();
    int previous = 0;
    for (int i = 1; i < wanted && !keys.isEmpty(); i++) {
      int next = Math.max(previous, (int) ((long) i * keys.size() / wanted));
      // A key that fills several quantiles ends its range, and the next key starts another.
      while (next < keys.size() && Arrays.equals(keys.get(next), keys.get(previous))) {
        next++;
      }
      if (next == keys.size()) {
        break;
      }
      boundaries.add(keys.get(next));
      previous = next;
    }
    return KeyRange.between(boundaries);
  }
}
