package io.lancetier.lake.write;

import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.MemoryUtil;

/**
 * Where each value of a variable-length column ends, as 32-bit or 64-bit offsets after a leading
 * zero.
 */
final class Offsets {
  private final GrowingBuffer buffer;
  private final int width;

  Offsets(BufferAllocator allocator, boolean large) {
    buffer = new GrowingBuffer(allocator);
    width = large ? Long.BYTES : Integer.BYTES;
  }

  int bits() {
    return width * Byte.SIZE;
  }

  void append(long end) {
    if (buffer.size() == 0) {
      put(0);
    }
    put(end);
  }

  /** Keeps the first {@code count} values and returns where they end. */
  long truncate(int count) {
    buffer.truncate(count == 0 ? 0 : (count + 1L) * width);
    if (count == 0) {
      return 0;
    }
    long address = buffer.address() + (long) count * width;
    return width == Long.BYTES ? MemoryUtil.getLong(address) : MemoryUtil.getInt(address);
  }

  ArrowBuf take() {
    if (buffer.size() == 0) {
      put(0);
    }
    return buffer.take();
  }

  private void put(long offset) {
    if (width == Long.BYTES) {
      MemoryUtil.putLong(buffer.claim(width), offset);
    } else {
      MemoryUtil.putInt(buffer.claim(width), (int) offset);
    }
  }
}
