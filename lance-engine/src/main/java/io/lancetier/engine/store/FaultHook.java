package io.lancetier.engine.store;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Watches the calls that change one table. Tests inject their faults here, around the real engine.
 */
public interface FaultHook {
  /**
   * Called before the engine takes the step, and again, with {@code done} set, before the caller
   * hears of it.
   */
  void at(String step, boolean done);

  /** What watches the table at {@code uri} in this JVM. */
  static FaultHook of(String uri) {
    return Installed.BY_TABLE.getOrDefault(uri, (step, done) -> {});
  }

  /** Watches the table at {@code uri} throughout this JVM until the result is closed. */
  static AutoCloseable install(String uri, FaultHook hook) {
    Installed.BY_TABLE.put(uri, hook);
    return () -> Installed.BY_TABLE.remove(uri, hook);
  }

  /** A job's operators open their tables by address, so a test has no other way to reach them. */
  final class Installed {
    private static final Map<String, FaultHook> BY_TABLE = new ConcurrentHashMap<>();

    private Installed() {}
  }
}
