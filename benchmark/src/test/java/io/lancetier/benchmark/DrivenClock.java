package io.lancetier.benchmark;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/**
 * Moves the wall clock of this process and its children, through libfaketime. The engine stamps
 * versions with that clock, so no clock that is handed to the product would do.
 */
final class DrivenClock {
  private static final String FILE = "FAKETIME_TIMESTAMP_FILE";

  private final Path file = Path.of(System.getenv(FILE));
  private final Instant start = Instant.now().truncatedTo(ChronoUnit.SECONDS);
  private Duration offset = Duration.ZERO;

  /** The environment of a process whose clock is to be driven. */
  static Map<String, String> environment(Path scratch) throws IOException {
    return Map.of(
        "LD_PRELOAD",
        System.getProperty("benchmark.faketime"),
        FILE,
        Files.writeString(scratch.resolve("clock"), "+0\n").toString(),
        "FAKETIME_NO_CACHE",
        "1",
        "FAKETIME_DONT_FAKE_MONOTONIC",
        "1",
        // With that fix, the JVM's timed waits return at once.
        "FAKETIME_FORCE_MONOTONIC_FIX",
        "0",
        "NO_FAKE_STAT",
        "1");
  }

  /**
   * The time that has been played. The wall clock is ahead of it by the real time since the start.
   */
  Instant played() {
    return start.plus(offset);
  }

  void advance(Duration by) throws IOException {
    offset = offset.plus(by);
    // Every thread reads the file at any moment, and must never find it half written.
    Path next =
        Files.writeString(file.resolveSibling("next-clock"), "+" + offset.toSeconds() + "\n");
    Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
  }
}
