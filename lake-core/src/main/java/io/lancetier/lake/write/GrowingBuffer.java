package io.lancetier.lake.write;

import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.util.MemoryUtil;
import org.jspecify.annotations.Nullable;

/**
 * Off-heap bytes that grow at the end, written by address without a bounds check for each value.
 */
final class GrowingBuffer {
  private static final long LEAST_CAPACITY = 64;

  private final BufferAllocator allocator;
  private @Nullable ArrowBuf buffer;
  private long address;
  private long capacity;
  private long size;
  private long expected;

  GrowingBuffer(BufferAllocator allocator) {
    this.allocator = allocator;
  }

  /** Adds {@code bytes} at the end and returns their address, which holds until the next call. */
  long claim(long bytes) {
    long start = size;
    if (start + bytes > capacity) {
      grow(start + bytes);
    }
    size = start + bytes;
    return address + start;
  }

  long address() {
    return address;
  }

  long size() {
    return size;
  }

  void truncate(long newSize) {
    size = newSize;
  }

  /** Gives the bytes away and starts again, expecting as many next time. */
  ArrowBuf take() {
    ArrowBuf taken = buffer != null ? buffer : allocator.buffer(LEAST_CAPACITY);
    taken.writerIndex(size);
    expected = size;
    buffer = null;
    capacity = 0;
    size = 0;
    return taken;
  }

  private void grow(long needed) {
    ArrowBuf larger =
        allocator.buffer(
            Math.max(
                Math.max(needed, expected), Math.max(LEAST_CAPACITY, capacity + capacity / 2)));
    if (buffer != null) {
      MemoryUtil.copyMemory(address, larger.memoryAddress(), size);
      buffer.close();
    }
    buffer = larger;
    address = larger.memoryAddress();
    capacity = larger.capacity();
  }
}
