package io.lancetier.lake.upsert;

import io.lancetier.lake.schema.KeyBuffer;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Optional;
import java.util.UUID;
import java.util.function.IntConsumer;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keys of one fragment with their rows' offsets, in a file that is mapped into memory.
 *
 * <p>Keys are dealt by hash into buckets of about four. The file holds a 64-bit Bloom filter for
 * each bucket, then where each bucket starts, then the whole keys, so that a hit is certain. It
 * ends with its format, its number of buckets, whether it is its fragment's last, and a checksum.
 *
 * <p>It has no name once it is open, unless a {@link LookupFolder} keeps it. There it is never
 * written again, so the mapping stays right.
 */
final class LookupFile implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LookupFile.class);
  private static final int KEYS_PER_BUCKET = 4;
  private static final int FILTER_BITS = 5;
  private static final int LONG_KEY = 0xFF;
  private static final int FORMAT = 1;
  private static final int FOOTER_BYTES = 4 * Integer.BYTES;

  private final MappedByteBuffer bytes;
  private final int buckets;
  private final boolean last;

  /** Collects keys on the heap. It can be used again after {@link #write}. */
  static final class Builder {
    /** A hash, an end, and two shares of a bucket's filter and start. */
    private static final int BYTES_PER_KEY = Long.BYTES + 3 * Integer.BYTES;

    /** The keys are put in order a part at a time, so that they are not on the heap twice. */
    private static final int PARTS = 4;

    private static final int WRITE_BYTES = 1 << 18;

    private ByteBuffer pool = ByteBuffer.allocate(1 << 12);
    private long[] hashes = new long[256];
    private int[] ends = new int[256];
    private int size;

    void add(KeyBuffer key, int offset) {
      int most = key.length() + 1 + 2 * Integer.BYTES;
      if (pool.remaining() < most) {
        pool = ByteBuffer.allocate(pool.capacity() + pool.capacity() / 2 + most).put(pool.flip());
      }
      if (size == hashes.length) {
        hashes = Arrays.copyOf(hashes, size + size / 2);
        ends = Arrays.copyOf(ends, hashes.length);
      }
      pool.putInt(offset).put((byte) Math.min(key.length(), LONG_KEY));
      if (key.length() >= LONG_KEY) {
        pool.putInt(key.length());
      }
      pool.put(key.bytes(), 0, key.length());
      hashes[size] = key.hash();
      ends[size++] = pool.position();
    }

    long heapBytes() {
      return pool.position() + pool.position() / PARTS + (long) size * BYTES_PER_KEY;
    }

    /** Writes the file in {@code folder}, and leaves it at {@code place} if there is one. */
    LookupFile write(Path folder, Optional<Path> place, boolean last) throws IOException {
      int buckets = size / KEYS_PER_BUCKET + 1;
      long[] filters = new long[buckets];
      int[] starts = new int[buckets + 1];
      for (int i = 0; i < size; i++) {
        int bucket = bucket(hashes[i], buckets);
        filters[bucket] |= bits(hashes[i]);
        starts[bucket + 1] += ends[i] - start(i);
      }
      ByteBuffer directory =
          ByteBuffer.allocate(buckets * Long.BYTES + starts.length * Integer.BYTES);
      starts[0] = directory.capacity();
      for (int bucket = 1; bucket <= buckets; bucket++) {
        starts[bucket] += starts[bucket - 1];
      }
      directory.asLongBuffer().put(filters);
      directory
          .slice(buckets * Long.BYTES, starts.length * Integer.BYTES)
          .asIntBuffer()
          .put(starts);
      Path file =
          Files.createDirectories(place.map(Path::getParent).orElse(folder))
              .resolve("lance-tier-keys-" + UUID.randomUUID());
      // Plain writes, since a store through the mapping would meet a full disk as a signal.
      try (FileChannel channel =
          FileChannel.open(
              file,
              EnumSet.of(
                  StandardOpenOption.CREATE_NEW, StandardOpenOption.READ, StandardOpenOption.WRITE),
              PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))) {
        if (place.isEmpty()) {
          Files.delete(file);
        }
        CheckedOutputStream out =
            new CheckedOutputStream(Channels.newOutputStream(channel), new CRC32C());
        writeAll(directory.array(), out);
        for (int part = 0; part < PARTS; part++) {
          writeAll(keysOf(buckets * part / PARTS, buckets * (part + 1) / PARTS, starts), out);
        }
        out.write(
            ByteBuffer.allocate(FOOTER_BYTES - Integer.BYTES)
                .putInt(FORMAT)
                .putInt(buckets)
                .putInt(last ? 1 : 0)
                .array());
        out.write(
            ByteBuffer.allocate(Integer.BYTES).putInt((int) out.getChecksum().getValue()).array());
        if (place.isPresent()) {
          Files.move(file, place.get(), StandardCopyOption.ATOMIC_MOVE);
        }
        return new LookupFile(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()));
      } finally {
        Files.deleteIfExists(file);
        pool.clear();
        size = 0;
      }
    }

    /** The keys of some buckets, whose {@code starts} this uses up. */
    private byte[] keysOf(int from, int until, int[] starts) {
      int first = starts[from];
      byte[] keys = new byte[starts[until] - first];
      for (int i = 0; i < size; i++) {
        int bucket = bucket(hashes[i], starts.length - 1);
        if (bucket >= from && bucket < until) {
          System.arraycopy(
              pool.array(), start(i), keys, starts[bucket] - first, ends[i] - start(i));
          starts[bucket] += ends[i] - start(i);
        }
      }
      return keys;
    }

    /** In pieces, since the JDK keeps a native buffer as large as the largest write. */
    private static void writeAll(byte[] bytes, OutputStream out) throws IOException {
      for (int at = 0; at < bytes.length; at += WRITE_BYTES) {
        out.write(bytes, at, Math.min(WRITE_BYTES, bytes.length - at));
      }
    }

    private int start(int entry) {
      return entry == 0 ? 0 : ends[entry - 1];
    }
  }

  /**
   * Opens a file that an earlier process has left, or fails if it is not whole and of this format.
   */
  static LookupFile open(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path)) {
      if (channel.size() < FOOTER_BYTES || channel.size() > Integer.MAX_VALUE) {
        throw new IOException("it is cut short");
      }
      LookupFile file =
          new LookupFile(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()));
      CRC32C checksum = new CRC32C();
      checksum.update(file.bytes.slice(0, file.bytes.capacity() - Integer.BYTES));
      if (file.footer(0) != FORMAT || file.footer(3) != (int) checksum.getValue()) {
        file.close();
        throw new IOException("it is damaged, or of another format");
      }
      return file;
    }
  }

  private int footer(int field) {
    return bytes.getInt(bytes.capacity() - FOOTER_BYTES + field * Integer.BYTES);
  }

  boolean isLast() {
    return last;
  }

  private LookupFile(MappedByteBuffer bytes) {
    // Faulting the pages in one by one would cost the first commits more than their work.
    this.bytes = bytes.load();
    this.buckets = footer(1);
    this.last = footer(2) == 1;
  }

  /** Ascends with the hash, so that sorted probes go through the file once. */
  private static int bucket(long hash, int buckets) {
    return (int) (((hash >>> Integer.SIZE) * buckets) >>> Integer.SIZE);
  }

  static long bits(long hash) {
    long bits = 0;
    for (int i = 0; i < FILTER_BITS; i++) {
      bits |= 1L << (hash >>> (6 * i));
    }
    return bits;
  }

  /** False for all but about one in 200 of the keys that are not here. */
  boolean mayHold(long hash, long bits) {
    return (bytes.getLong(bucket(hash, buckets) * Long.BYTES) & bits) == bits;
  }

  /** Hands over the offset of each row with this key. */
  void find(KeyBuffer key, long hash, IntConsumer offsets) {
    int directory = buckets * Long.BYTES + bucket(hash, buckets) * Integer.BYTES;
    for (int at = bytes.getInt(directory), end = bytes.getInt(directory + Integer.BYTES);
        at < end; ) {
      int offset = bytes.getInt(at);
      int length = Byte.toUnsignedInt(bytes.get(at + Integer.BYTES));
      at += Integer.BYTES + 1;
      if (length == LONG_KEY) {
        length = bytes.getInt(at);
        at += Integer.BYTES;
      }
      if (length == key.length() && holdsAt(at, key)) {
        offsets.accept(offset);
      }
      at += length;
    }
  }

  private boolean holdsAt(int at, KeyBuffer key) {
    for (int i = key.length() - 1; i >= 0; i--) {
      if (bytes.get(at + i) != key.bytes()[i]) {
        return false;
      }
    }
    return true;
  }

  long size() {
    return bytes.capacity();
  }

  /** Frees the disk now. Java 17 has no public way to unmap, and would wait for a collection. */
  @Override
  public void close() {
    try {
      Class<?> unsafe = Class.forName("sun.misc.Unsafe");
      unsafe
          .getMethod("invokeCleaner", ByteBuffer.class)
          .invoke(FieldUtils.readDeclaredStaticField(unsafe, "theUnsafe", true), bytes);
    } catch (ReflectiveOperationException | RuntimeException e) {
      LOG.debug("A lookup file stays until it is collected", e);
    }
  }
}
