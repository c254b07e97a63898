package io.lancetier.benchmark;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.TreeMap;

/** Measures contestants in turn, each in a JVM of its own. */
final class Race {
  /** A run must span this many checkpoints, which come every second. */
  static final int CHECKPOINTS = 5;

  private static final double SECONDS = 7;
  private static final double WARM_UP_SECONDS = 10;
  private static final int RUNS = Integer.getInteger("benchmark.runs", 3);
  private static final int MOST_RUNS = Integer.getInteger("benchmark.most_runs", 3 * RUNS);
  private static final double MOST_SPREAD = 0.2;
  private static final int ROW_STEP = 1024;

  /**
   * One contestant.
   *
   * @param rows of its first run; if it is {@code timed}, its later runs have as many as last long
   *     enough
   * @param settings the Flink parallelism and table properties, or Fluss's batch size
   */
  record Writer(String name, String sink, Shape shape, long rows, boolean timed, String settings) {
    Writer(String sink, Shape shape) {
      this(
          shape.name().toLowerCase(Locale.ROOT) + "/" + sink,
          sink,
          shape,
          shape.firstRows(),
          true,
          "1");
    }

    Writer as(String newName, String newSettings) {
      return new Writer(newName, sink, shape, rows, timed, newSettings);
    }

    Writer fixed(long count) {
      return new Writer(name, sink, shape, count, false, settings);
    }

    boolean reads() {
      return name.startsWith("scan");
    }
  }

  private final Path scratch;
  private final Map<Writer, Long> rows = new HashMap<>();

  Race(Path scratch) {
    this.scratch = scratch;
  }

  /**
   * The median of each figure over a writer's last runs, which go on until they agree. Warm-up goes
   * by time, since the compiler needs longer than one short run.
   */
  Map<String, Map<String, Double>> run(List<Writer> writers) throws Exception {
    Map<Writer, Entrant> entrants = new LinkedHashMap<>();
    Map<Writer, Integer> made = new HashMap<>();
    Map<Writer, List<Map<String, Double>>> runs = new LinkedHashMap<>();
    try {
      for (Writer writer : writers) {
        entrants.put(writer, start(writer));
        rows.put(writer, writer.rows);
        double seconds = 0;
        for (int run = 0; run < 10 && seconds < WARM_UP_SECONDS; run++) {
          seconds += measure(writer, entrants.get(writer), false).get("seconds");
        }
      }
      for (int run = 1; run <= MOST_RUNS; run++) {
        for (Writer writer : writers) {
          List<Map<String, Double>> latest = runs.computeIfAbsent(writer, key -> new ArrayList<>());
          if (run > RUNS && spread(latest) < MOST_SPREAD) {
            continue;
          }
          Map<String, Double> figures;
          do {
            Meter.touchFreeMemory(scratch);
            figures = measure(writer, entrants.get(writer), run == RUNS);
          } while (writer.timed
              && figures.getOrDefault("checkpoints", figures.get("seconds")) < CHECKPOINTS);
          latest.add(figures);
          made.put(writer, run);
          if (run > RUNS) {
            latest.remove(0);
          }
        }
      }
    } finally {
      for (Entrant entrant : entrants.values()) {
        entrant.close();
      }
    }
    Map<String, Map<String, Double>> results = new LinkedHashMap<>();
    runs.forEach(
        (writer, all) -> {
          Map<String, Double> medians = new TreeMap<>();
          all.get(0)
              .keySet()
              .forEach(
                  key ->
                      medians.put(
                          key,
                          Meter.median(all.stream().map(figures -> figures.get(key)).toList())));
          medians.put("spread", spread(all));
          medians.put("runs", (double) made.get(writer));
          results.put(writer.name, medians);
        });
    return results;
  }

  /** The range of the runs' rates over their median. */
  private static double spread(List<Map<String, Double>> runs) {
    List<Double> rates = runs.stream().map(figures -> figures.get("rows_per_second")).toList();
    return (Collections.max(rates) - Collections.min(rates)) / Meter.median(rates);
  }

  /** One checked run without warm-up, for figures that do not depend on speed. */
  Map<String, Double> once(Writer writer) throws Exception {
    try (Entrant entrant = start(writer)) {
      rows.put(writer, writer.rows);
      return measure(writer, entrant, true);
    }
  }

  private Entrant start(Writer writer) throws IOException {
    String peers = System.getProperty("benchmark.peers");
    String classpath = System.getProperty("java.class.path");
    String arguments = writer.shape + " " + writer.rows + " " + writer.settings;
    return switch (writer.sink) {
      case "engine" -> new Entrant(scratch, classpath, EngineContestant.class, arguments);
      case "plugin" -> new Entrant(scratch, classpath, FlussContestant.class, arguments);
      case "plugin_job" -> new Entrant(scratch, classpath, TieringContestant.class, arguments);
      case "fluss_job" ->
          new Entrant(scratch, peers + "/fluss/*:" + classpath, TieringContestant.class, arguments);
      case "fluss" ->
          new Entrant(
              scratch,
              peers + "/fluss/*:" + classpath.substring(0, classpath.indexOf(':')),
              FlussContestant.class,
              arguments);
      case "btree" ->
          new Entrant(scratch, classpath, TableStudies.class, "btree " + writer.settings);
      case "load", "flink_format" ->
          new Entrant(scratch, classpath, LoadContestant.class, writer.sink + " " + arguments);
      default ->
          new Entrant(
              scratch,
              classpathOf(writer.sink),
              writer.reads() ? ScanContestant.class : FlinkContestant.class,
              writer.sink + " " + arguments);
    };
  }

  /** The peers need the real Hadoop, and not the stand-ins that come with Parquet. */
  static String classpathOf(String sink) {
    String peers = System.getProperty("benchmark.peers");
    String own = System.getProperty("java.class.path");
    return FlinkContestant.isPeer(sink)
        ? "%s:%s/%s/*:%s/hadoop/*"
            .formatted(own.replaceAll(":[^:]*parquet-[^:]*", ""), peers, sink, peers)
        : own;
  }

  private Map<String, Double> measure(Writer writer, Entrant entrant, boolean check)
      throws IOException {
    long count = rows.get(writer);
    try (Scratch folder = new Scratch(scratch.toString())) {
      Map<String, Double> figures = entrant.run(folder.path(), count, check);
      double seconds = figures.get("seconds");
      figures.putAll(
          Map.of(
              "rows",
              (double) count,
              "rows_per_second",
              count / seconds,
              "rows_per_cpu_second",
              count / figures.get("cpu_seconds")));
      if (writer.timed) {
        // Where a checkpoint takes longer than its interval, the run must be longer too.
        double longer =
            Math.max(
                SECONDS / seconds,
                (CHECKPOINTS + 1)
                    / Math.max(2, figures.getOrDefault("checkpoints", Double.MAX_VALUE)));
        rows.put(writer, Math.max(1, (long) (count * longer) / ROW_STEP) * ROW_STEP);
      }
      LongSummaryStatistics files = Meter.fileSizes(folder.path());
      if (files.getCount() > 0) {
        figures.putAll(Map.of("files", (double) files.getCount(), "disk_mb", files.getSum() / 1e6));
        // These check their own results.
        if (check && !FlinkContestant.isPeer(writer.sink) && !writer.sink.equals("btree")) {
          verify(writer, folder.path(), count);
        }
      }
      return figures;
    }
  }

  private static void verify(Writer writer, Path folder, long count) {
    if (FlinkContestant.isDynamic(writer.sink)) {
      LanceCheck.verifySpread(folder.resolve("db"), writer.shape, count);
    } else {
      String table =
          switch (writer.sink) {
            case "fluss", "plugin" -> "db/target.lance";
            case "fluss_job", "plugin_job" -> "fluss/target.lance";
            default -> "";
          };
      LanceCheck.verify(Tables.options(folder.resolve(table)), writer.shape, count);
    }
  }
}
