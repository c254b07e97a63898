package io.lancetier.lake.sort;

import io.lancetier.engine.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import java.util.UUID;

/**
 * Sorts unsigned numbers, each with a value, within a memory budget. Beside {@link KeySorter} it
 * needs no bytes, lengths or calls for an entry, which makes it several times as fast.
 */
public final class NumberSorter implements AutoCloseable {
  /** A key, a value and a position, and then either the sort's copies or the sorted run. */
  private static final int BYTES_PER_ENTRY = 4 * Long.BYTES + Integer.BYTES;

  private static final int MOST_ENTRIES = 1 << 24;
  private static final int BLOCK_BYTES = 1 << 16;

  private final Scratch scratch;
  private final int mostEntries;
  private final List<Path> spilled = new ArrayList<>();
  private final List<Run> runs = new ArrayList<>();
  private final PriorityQueue<Run> waiting = new PriorityQueue<>();
  private long[] keys = new long[1];
  private long[] values = new long[1];
  private int size;

  public NumberSorter(Scratch scratch, long budget) {
    this.scratch = scratch;
    this.mostEntries = (int) Math.max(1, Math.min(budget / BYTES_PER_ENTRY, MOST_ENTRIES));
  }

  public void add(long key, long value) {
    if (size == keys.length) {
      makeRoom();
    }
    keys[size] = key;
    values[size++] = value;
  }

  private void makeRoom() {
    if (size < mostEntries) {
      keys = Arrays.copyOf(keys, Math.min(4 * size, mostEntries));
      values = Arrays.copyOf(values, keys.length);
      return;
    }
    long[] pairs = takeSorted();
    Path path = scratch.path().resolve(UUID.randomUUID() + ".run");
    byte[] block = new byte[BLOCK_BYTES];
    try (OutputStream file = Files.newOutputStream(path)) {
      for (int from = 0; from < pairs.length; from += BLOCK_BYTES / Long.BYTES) {
        int count = Math.min(BLOCK_BYTES / Long.BYTES, pairs.length - from);
        longsOf(block).put(pairs, from, count);
        file.write(block, 0, count * Long.BYTES);
      }
    } catch (IOException e) {
      throw RunFile.failure(path, e);
    }
    spilled.add(path);
  }

  private static LongBuffer longsOf(byte[] block) {
    return ByteBuffer.wrap(block).order(ByteOrder.nativeOrder()).asLongBuffer();
  }

  /** The entries in memory, as keys and values by turns. */
  private long[] takeSorted() {
    int[] positions = new int[size];
    Arrays.setAll(positions, position -> position);
    RadixSort.sort(keys, positions, size, -1);
    long[] pairs = new long[2 * size];
    for (int i = 0; i < size; i++) {
      pairs[2 * i] = keys[i];
      pairs[2 * i + 1] = values[positions[i]];
    }
    size = 0;
    return pairs;
  }

  /** Must follow the last {@link #add}. Returns whether there is any entry. */
  public boolean finish() {
    runs.add(new Run(takeSorted()));
    keys = new long[1];
    values = new long[1];
    spilled.forEach(path -> runs.add(new SpilledRun(path)));
    runs.stream().filter(Run::hasEntry).forEach(waiting::add);
    return !waiting.isEmpty();
  }

  /** Fills the arrays with the next entries, and returns how many those are. */
  public int read(long[] nextKeys, long[] nextValues) {
    int count = 0;
    while (count < nextKeys.length && !waiting.isEmpty()) {
      Run run = waiting.remove();
      long until = waiting.isEmpty() ? -1 : waiting.element().key();
      boolean more;
      do {
        nextKeys[count] = run.key();
        nextValues[count++] = run.pairs[run.at + 1];
        run.at += 2;
        more = run.hasEntry();
      } while (more && count < nextKeys.length && Long.compareUnsigned(run.key(), until) <= 0);
      if (more) {
        waiting.add(run);
      }
    }
    return count;
  }

  public int spills() {
    return spilled.size();
  }

  @Override
  public void close() {
    runs.forEach(Run::close);
  }

  private static class Run implements Comparable<Run> {
    final long[] pairs;
    int at;
    int end;

    Run(long[] pairs) {
      this.pairs = pairs;
      this.end = pairs.length;
    }

    final long key() {
      return pairs[at];
    }

    final boolean hasEntry() {
      return at < end || refill();
    }

    boolean refill() {
      return false;
    }

    void close() {}

    @Override
    public final int compareTo(Run other) {
      return Long.compareUnsigned(key(), other.key());
    }
  }

  private static final class SpilledRun extends Run {
    private final Path path;
    private final InputStream file;
    private final byte[] block = new byte[BLOCK_BYTES];

    SpilledRun(Path path) {
      super(new long[BLOCK_BYTES / Long.BYTES]);
      this.end = 0;
      this.path = path;
      try {
        this.file = Files.newInputStream(path);
      } catch (IOException e) {
        throw RunFile.failure(path, e);
      }
    }

    @Override
    boolean refill() {
      try {
        end = file.readNBytes(block, 0, BLOCK_BYTES) / Long.BYTES;
      } catch (IOException e) {
        throw RunFile.failure(path, e);
      }
      longsOf(block).get(pairs, 0, end);
      at = 0;
      return end > 0;
    }

    @Override
    void close() {
      try {
        file.close();
      } catch (IOException e) {
        throw RunFile.failure(path, e);
      }
    }
  }
}
