package io.lancetier.lake.upsert;

import io.lancetier.lake.schema.KeyBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/**
 * The keys of one slice of the hash space, each with the largest number that was put for it.
 *
 * <p>When all keys do not fit in memory, the caller's input is read once for each slice.
 */
final class KeyTable {
  private static final int BYTES_PER_KEY_GUESS = 64;
  private static final int MOST_SLICE_BITS = 24;
  private static final long MOST_BYTES = 1L << 30;

  /** A key costs a few cache misses, and those of a block of keys overlap. */
  private static final int BLOCK = 32;

  /** The keys whose hash starts with the {@code bits} bits of {@code prefix}. */
  private record Slice(int bits, long prefix) {
    boolean holds(long hash) {
      return bits == 0 || hash >>> (Long.SIZE - bits) == prefix;
    }
  }

  private final Slice slice;
  private final long budget;

  /** A slot holds the low half of a hash above an entry's number plus one, or 0. */
  private long[] slots;

  private int[] ends;
  private long[] values;
  private byte[] pool = new byte[4096];
  private int size;
  private boolean overflowed;

  /** Keys that have been put, and wait for their block to fill. */
  private final KeyBuffer[] waiting = new KeyBuffer[BLOCK];

  private final long[] waitingHashes = new long[BLOCK];
  private final long[] waitingValues = new long[BLOCK];
  private int waitingCount;

  /** Keeps the compiler from dropping the reads that fetch a block's memory. */
  @SuppressWarnings("UnusedVariable")
  private long fetched;

  private KeyTable(Slice slice, long budget, long keys) {
    int capacity =
        (int)
            Math.max(
                512,
                Long.highestOneBit(Math.min(keys >>> slice.bits, budget / BYTES_PER_KEY_GUESS)));
    slots = new long[2 * capacity];
    ends = new int[capacity];
    values = new long[capacity];
    this.slice = slice;
    this.budget = budget;
    Arrays.setAll(waiting, i -> new KeyBuffer());
  }

  /**
   * For each slice, lets {@code fill} put all keys and then hands the table to {@code use}. A slice
   * that overflows is split.
   */
  static void inSlices(long keys, long memory, Consumer<KeyTable> fill, Consumer<KeyTable> use) {
    long budget = Math.min(memory, MOST_BYTES);
    int bits = sliceBits(keys, memory);
    Deque<Slice> slices = new ArrayDeque<>();
    LongStream.range(0, 1L << bits).forEach(prefix -> slices.add(new Slice(bits, prefix)));
    while (!slices.isEmpty()) {
      KeyTable table = new KeyTable(slices.pop(), budget, keys);
      fill.accept(table);
      table.settle();
      if (table.overflowed) {
        slices.push(new Slice(table.slice.bits + 1, table.slice.prefix * 2));
        slices.push(new Slice(table.slice.bits + 1, table.slice.prefix * 2 + 1));
      } else if (table.size > 0) {
        use.accept(table);
      }
    }
  }

  /** How many bits of a hash tell the slices apart, until one is split. */
  static int sliceBits(long keys, long memory) {
    return Math.min(
        MOST_SLICE_BITS,
        Long.SIZE
            - Long.numberOfLeadingZeros(keys * BYTES_PER_KEY_GUESS / Math.min(memory, MOST_BYTES)));
  }

  /** The first bits of the hashes in this slice; at most as many as {@link #sliceBits}. */
  int prefix(int bits) {
    return (int) (slice.prefix >>> (slice.bits - bits));
  }

  /** The key can be found once all have been put. */
  void putMax(KeyBuffer key, long value) {
    long hash = key.hash();
    if (!overflowed && slice.holds(hash)) {
      waiting[waitingCount].set(key.bytes(), 0, key.length());
      waitingHashes[waitingCount] = hash;
      waitingValues[waitingCount++] = value;
      if (waitingCount == BLOCK) {
        settle();
      }
    }
  }

  private void settle() {
    int mask = slots.length - 1;
    for (int i = 0; i < waitingCount; i++) {
      fetched += slots[(int) waitingHashes[i] & mask];
    }
    for (int i = 0; i < waitingCount; i++) {
      long found = slots[(int) waitingHashes[i] & mask];
      if (found != 0 && (int) (found >>> Integer.SIZE) == (int) waitingHashes[i]) {
        fetched += values[(int) found - 1] + pool[Math.max(0, ends[(int) found - 1] - 1)];
      }
    }
    for (int i = 0; i < waitingCount && !overflowed; i++) {
      insert(waiting[i], waitingHashes[i], waitingValues[i]);
    }
    waitingCount = 0;
  }

  private void insert(KeyBuffer key, long hash, long value) {
    int slot = find(key, hash);
    if (slots[slot] != 0) {
      int entry = (int) slots[slot] - 1;
      values[entry] = Math.max(values[entry], value);
      return;
    }
    int start = start(size);
    if (start + key.length() > pool.length) {
      pool = Arrays.copyOf(pool, Math.max(start + key.length(), pool.length + pool.length / 2));
    }
    System.arraycopy(key.bytes(), 0, pool, start, key.length());
    ends[size] = start + key.length();
    values[size] = value;
    size++;
    slots[slot] = hash << Integer.SIZE | size;
    // A full table is about to double.
    long slotCount = size == ends.length ? 2L * slots.length : slots.length;
    overflowed =
        size > 1
            && slice.bits < MOST_SLICE_BITS
            && pool.length + slotCount * (Long.BYTES + (Integer.BYTES + Long.BYTES) / 2) > budget;
    if (size == ends.length && !overflowed) {
      grow();
    }
  }

  /** The key's number, or -1 if the key is absent or in another slice. */
  long get(KeyBuffer key) {
    int entry = entry(key);
    return entry < 0 ? -1 : values[entry];
  }

  /** The key's place in the order of arrival, or -1 if it is absent or in another slice. */
  int entry(KeyBuffer key) {
    long hash = key.hash();
    return slice.holds(hash) ? (int) slots[find(key, hash)] - 1 : -1;
  }

  long valueAt(int entry) {
    return values[entry];
  }

  int size() {
    return size;
  }

  void read(int entry, KeyBuffer key) {
    key.set(pool, start(entry), ends[entry] - start(entry));
  }

  LongStream values() {
    return Arrays.stream(values, 0, size);
  }

  private int find(KeyBuffer key, long hash) {
    int mask = slots.length - 1;
    for (int slot = (int) hash & mask; ; slot = (slot + 1) & mask) {
      long found = slots[slot];
      int entry = (int) found - 1;
      if (found == 0
          || ((int) (found >>> Integer.SIZE) == (int) hash
              && Arrays.equals(pool, start(entry), ends[entry], key.bytes(), 0, key.length()))) {
        return slot;
      }
    }
  }

  private int start(int entry) {
    return entry == 0 ? 0 : ends[entry - 1];
  }

  private void grow() {
    ends = Arrays.copyOf(ends, size * 2);
    values = Arrays.copyOf(values, size * 2);
    long[] old = slots;
    slots = new long[old.length * 2];
    int mask = slots.length - 1;
    for (long found : old) {
      if (found != 0) {
        int slot = (int) (found >>> Integer.SIZE) & mask;
        while (slots[slot] != 0) {
          slot = (slot + 1) & mask;
        }
        slots[slot] = found;
      }
    }
  }
}
