package io.lancetier.engine.jni;

import java.util.Map;

/** The engine's settings that only a process's environment can give. */
public final class EngineEnvironment {
  /** The engine otherwise reads up to 2 GiB ahead of a scan. */
  private static final long READ_AHEAD_BYTES = 128L << 20;

  private EngineEnvironment() {}

  /** For a process that is to do heavy work in bounded memory. */
  public static void setDefaults(Map<String, String> environment) {
    environment.put("RUST_BACKTRACE", "0");
    environment.putIfAbsent("MALLOC_ARENA_MAX", "2");
    // The engine leaves two cores to I/O. With one thread left, a large full-text build deadlocks.
    environment.putIfAbsent(
        "LANCE_CPU_THREADS",
        Integer.toString(Math.max(2, Runtime.getRuntime().availableProcessors() - 2)));
    environment.putIfAbsent("LANCE_DEFAULT_IO_BUFFER_SIZE", Long.toString(READ_AHEAD_BYTES));
  }
}
