package io.lancetier.lake.sort;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.schema.KeyBuffer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Sorts entries within a memory budget, spilling sorted runs to local disk. */
public final class KeySorter {
  private static final int HEADER_BYTES = Integer.BYTES + Long.BYTES;

  /** A prefix and a position for each entry, twice while sorting. */
  private static final int BYTES_PER_ENTRY = 2 * (Long.BYTES + Integer.BYTES);

  private static final long MOST_BYTES = 1L << 29;

  private final Scratch scratch;
  private final long budget;
  private final List<RunFile> runs = new ArrayList<>();
  private ByteBuffer pool = ByteBuffer.allocate(1 << 12);

  /** The first eight bytes of each value decide most comparisons without a visit to the pool. */
  private long[] prefixes = new long[256];

  private int[] positions = new int[256];
  private int size;
  private final KeyBuffer marked = new KeyBuffer();

  public KeySorter(Scratch scratch, long budget) {
    this.scratch = scratch;
    // The arrays double, so they can be twice as large as their contents.
    this.budget = Math.min(budget / 2, MOST_BYTES);
  }

  /** Adds any bytes, behind a first one like that of an index's keys. */
  public void addBytes(KeyBuffer bytes, long address) {
    marked.clear();
    marked.append(1, 1);
    int start = marked.extend(bytes.length());
    System.arraycopy(bytes.bytes(), 0, marked.bytes(), start, bytes.length());
    add(marked, address);
  }

  /** The first byte of a key takes no part in the order. */
  public void add(KeyBuffer key, long address) {
    if (pool.remaining() < HEADER_BYTES + key.length()) {
      pool = ByteBuffer.allocate(2 * pool.capacity() + key.length()).put(pool.flip());
    }
    if (size == prefixes.length) {
      prefixes = Arrays.copyOf(prefixes, 2 * size);
      positions = Arrays.copyOf(positions, 2 * size);
    }
    prefixes[size] = key.word(1);
    positions[size++] = pool.position();
    pool.putInt(key.length()).putLong(address).put(key.bytes(), 0, key.length());
    if (pool.position() + (long) size * BYTES_PER_ENTRY >= budget) {
      runs.add(new RunFile(scratch, sortInMemory()));
      pool.clear();
      size = 0;
    }
  }

  /** Adds every entry to {@code merge}, as sorted cursors. */
  public void drainTo(MergeCursor merge) {
    runs.forEach(run -> merge.add(run.open()));
    merge.add(sortInMemory());
  }

  public boolean isEmpty() {
    return size == 0 && runs.isEmpty();
  }

  public int spills() {
    return runs.size();
  }

  private KeyCursor sortInMemory() {
    RadixSort.sort(prefixes, positions, size, -1);
    int[] spare = new int[size];
    for (int start = 0, end = 1; start < size; start = end++) {
      while (end < size && prefixes[end] == prefixes[start]) {
        end++;
      }
      mergeSort(start, end, spare);
    }
    return new MemoryCursor();
  }

  /** Sorts entries whose prefixes are equal. */
  private void mergeSort(int start, int end, int[] spare) {
    if (end - start < 2) {
      return;
    }
    int middle = (start + end) >>> 1;
    mergeSort(start, middle, spare);
    mergeSort(middle, end, spare);
    if (!inOrder(middle - 1, middle)) {
      for (int to = start, left = start, right = middle; to < end; to++) {
        spare[to] =
            positions[right == end || (left < middle && inOrder(left, right)) ? left++ : right++];
      }
      System.arraycopy(spare, start, positions, start, end - start);
    }
  }

  private boolean inOrder(int a, int b) {
    int startA = positions[a] + HEADER_BYTES;
    int startB = positions[b] + HEADER_BYTES;
    return Arrays.compareUnsigned(
            pool.array(),
            startA,
            startA + pool.getInt(positions[a]),
            pool.array(),
            startB,
            startB + pool.getInt(positions[b]))
        <= 0;
  }

  private final class MemoryCursor implements KeyCursor {
    private final KeyBuffer key = new KeyBuffer();
    private int index = -1;

    @Override
    public boolean next() {
      if (++index >= size) {
        return false;
      }
      key.set(pool.array(), positions[index] + HEADER_BYTES, pool.getInt(positions[index]));
      return true;
    }

    @Override
    public KeyBuffer key() {
      return key;
    }

    @Override
    public long address() {
      return pool.getLong(positions[index] + Integer.BYTES);
    }

    @Override
    public void close() {}
  }
}
