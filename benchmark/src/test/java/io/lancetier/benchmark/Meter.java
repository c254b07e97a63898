package io.lancetier.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.lancetier.lake.testing.Folders;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Measures this process from the first row to the last commit. Peak memory needs Linux. */
final class Meter {
  private static volatile long startNanos;
  private static volatile Duration startCpu = Duration.ZERO;

  private static long rows;
  private static boolean checks;

  private Meter() {}

  /** How many rows this run is to write. */
  static long rows() {
    return rows;
  }

  /** Whether this run's table is to be read back. */
  static boolean checks() {
    return checks;
  }

  static void resetPeak() {
    try {
      Files.writeString(Path.of("/proc/self/clear_refs"), "5");
    } catch (IOException e) {
      throw new UncheckedIOException("The benchmark needs Linux", e);
    }
  }

  /**
   * Writes and deletes 1 GiB. A virtual machine may give idle memory back to its host, and the run
   * that next fills the page cache would pay to fetch it.
   */
  static void touchFreeMemory(Path folder) throws IOException {
    Path file = folder.resolve("filler");
    byte[] mebibyte = new byte[1 << 20];
    try (OutputStream out = Files.newOutputStream(file)) {
      for (int i = 0; i < 1024; i++) {
        out.write(mebibyte);
      }
    }
    Files.delete(file);
  }

  static void start() {
    startCpu = cpu();
    startNanos = System.nanoTime();
  }

  static Map<String, Double> stop() {
    return new TreeMap<>(
        Map.of(
            "seconds",
            (System.nanoTime() - startNanos) / 1e9,
            "cpu_seconds",
            cpu().minus(startCpu).toMillis() / 1e3,
            "peak_rss_mb",
            megabytes("VmHWM")));
  }

  static double megabytes(String field) {
    return megabytes("self", field);
  }

  static double megabytes(String process, String field) {
    try (Stream<String> status = Files.lines(Path.of("/proc", process, "status"))) {
      return status
              .filter(line -> line.startsWith(field))
              .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
              .sum()
          / 1024.0;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static LongSummaryStatistics fileSizes(Path folder) {
    return Folders.files(folder).stream()
        .mapToLong(file -> file.toFile().length())
        .summaryStatistics();
  }

  static double millis(Runnable action) {
    long start = System.nanoTime();
    action.run();
    return (System.nanoTime() - start) / 1e6;
  }

  static double median(Collection<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }

  /** With the maintenance workers', both those that run and those that have ended. */
  private static Duration cpu() {
    while (true) {
      Duration ended = cpuOfEndedChildren();
      Duration running =
          Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().children())
              .map(process -> process.info().totalCpuDuration().orElse(Duration.ZERO))
              .reduce(Duration.ZERO, Duration::plus);
      // A child that ends in between is in neither sum.
      if (ended.equals(cpuOfEndedChildren())) {
        return running.plus(ended);
      }
    }
  }

  private static Duration cpuOfEndedChildren() {
    try {
      String[] stat =
          Files.readString(Path.of("/proc/self/stat")).replaceFirst(".*\\) ", "").split(" ");
      return Duration.ofMillis(10 * (Long.parseLong(stat[13]) + Long.parseLong(stat[14])));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Answers each line of standard input with one line of figures, until the input ends. */
  static void serve(Contestant contestant) throws Exception {
    // Flink's threads would keep a failed contestant alive, and the race waiting.
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              failure.printStackTrace();
              System.exit(1);
            });
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] request = line.split("\t");
      String folder = request[0];
      rows = Long.parseLong(request[1]);
      checks = Boolean.parseBoolean(request[2]);
      System.gc();
      resetPeak();
      System.out.println(
          "FIGURES "
              + contestant.run(Path.of(folder)).entrySet().stream()
                  .map(Object::toString)
                  .collect(joining(" ")));
    }
    System.exit(0);
  }

  /** Does one run in an empty folder. */
  interface Contestant {
    Map<String, Double> run(Path folder) throws Exception;
  }
}
