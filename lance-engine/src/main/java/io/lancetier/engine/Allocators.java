package io.lancetier.engine;

import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.unsafe.UnsafeAllocationManager;

/**
 * Arrow allocators that take their memory outside the JVM's direct-memory limit, which is small on
 * a TaskManager.
 */
public final class Allocators {
  /** For buffers that live no longer than one read or commit. */
  public static final BufferAllocator SHARED = create();

  private Allocators() {}

  public static BufferAllocator create() {
    return new RootAllocator(
        RootAllocator.configBuilder()
            .allocationManagerFactory(UnsafeAllocationManager.FACTORY)
            .build());
  }
}
