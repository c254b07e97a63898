package io.lancetier.benchmark;

import io.lancetier.engine.Scratch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The runs of the soak, and what their days add up to. */
final class Soak {
  /** One table at a multiple of the usual size, kept by {@code ours} or {@code lancedb}. */
  record Run(String table, int scale, String keeper) {
    String name() {
      return "soak/" + table + "/" + scale + "x/" + keeper;
    }

    String arguments() {
      return String.join(" ", "soak", table, "" + scale, keeper, Entrant.TWO_ARENAS);
    }
  }

  static final List<String> TABLES = List.of("search", "log");
  static final List<Integer> SCALES = List.of(1, 10);
  static final List<String> KEEPERS = List.of("ours", "lancedb");

  /** The most that each ratio should be. Growth has a margin for noise, and times a wider one. */
  static final Map<String, Double> LIMITS =
      Map.of(
          "soak_search_growth", 1.1,
          "soak_log_growth", 1.1,
          "soak_search_time_growth", 1.25,
          "soak_log_time_growth", 1.25,
          "soak_search_index_vs_lancedb", 0.2,
          "soak_log_index_vs_lancedb", 0.2,
          "soak_search_bytes_10x_vs_1x", 2.0,
          "soak_log_bytes_10x_vs_1x", 2.0,
          "soak_search_time_10x_vs_1x", 2.0,
          "soak_log_time_10x_vs_1x", 2.0);

  private static final String WRITTEN = "written_per_changed_byte";
  private static final String TIME = "ms_per_1000_changed_rows";

  /** For each run, each figure by day. */
  private final Map<Run, Map<String, List<Double>>> days = new LinkedHashMap<>();

  /** The runs that have all the words of a part such as {@code soak/log/10x}. */
  static List<Run> select(String part) {
    List<Run> runs = new ArrayList<>();
    for (String table : TABLES) {
      SCALES.forEach(scale -> KEEPERS.forEach(keeper -> runs.add(new Run(table, scale, keeper))));
    }
    runs.removeIf(run -> !List.of(run.name().split("/")).containsAll(List.of(part.split("/"))));
    if (runs.isEmpty()) {
      throw new IllegalArgumentException(
          "Usage: bin/benchmark soak[/search|/log][/1x|/10x][/ours|/lancedb]");
    }
    return runs;
  }

  /** Returns the mean of each figure over all days. */
  Map<String, Double> play(Run run, Path scratch) throws Exception {
    long start = System.nanoTime();
    Map<String, List<Double>> series = new TreeMap<>();
    try (Scratch folder = new Scratch(scratch.toString());
        Entrant entrant =
            new Entrant(
                folder.path(),
                System.getProperty("java.class.path"),
                SoakRun.class,
                run.arguments())) {
      entrant.run(folder.path().resolve("table"), 0, true).entrySet().stream()
          .sorted(Comparator.comparing(figure -> Integer.valueOf(figure.getKey().split("/")[0])))
          .forEach(
              figure ->
                  series
                      .computeIfAbsent(figure.getKey().split("/")[1], name -> new ArrayList<>())
                      .add(figure.getValue()));
    }
    days.put(run, series);
    Map<String, Double> means = new TreeMap<>();
    series.forEach((name, values) -> means.put(name, mean(values)));
    means.put("run_seconds", (System.nanoTime() - start) / 1e9);
    return means;
  }

  /**
   * Each figure in the last quarter of the days over the quarter before, and recall the other way
   * round. The first half is left out, as expiry and then cleanup take a week each to begin.
   */
  Map<String, Double> growth(Run run) {
    Map<String, Double> growth = new TreeMap<>();
    days.get(run)
        .forEach(
            (name, values) -> {
              int end = values.size();
              int span = end / 4;
              // The parts of what is written come in bursts, and their sum stands for them.
              if (span > 0 && !name.endsWith("_written_mb")) {
                double ratio =
                    mean(values.subList(end - span, end))
                        / mean(values.subList(end - 2 * span, end - span));
                growth.put(name, name.equals("recall") ? 1 / ratio : ratio);
              }
            });
    return growth;
  }

  /** Those that the runs so far allow, each at the worse of the sizes. */
  Map<String, Double> ratios() {
    Map<String, Double> ratios = new TreeMap<>();
    for (Run run : days.keySet()) {
      if (run.keeper().equals("ours")) {
        String prefix = "soak_" + run.table() + "_";
        growth(run)
            .forEach(
                (name, ratio) ->
                    ratios.merge(
                        prefix
                            + (name.endsWith("_ms") || name.equals(TIME)
                                ? "time_growth"
                                : "growth"),
                        ratio,
                        Math::max));
        Run peer = new Run(run.table(), run.scale(), "lancedb");
        if (days.containsKey(peer)) {
          ratios.merge(
              prefix + "index_vs_lancedb", ratio("index_written_mb", run, peer), Math::max);
        }
        Run usual = new Run(run.table(), 1, "ours");
        if (run.scale() > 1 && days.containsKey(usual)) {
          ratios.put(prefix + "bytes_10x_vs_1x", ratio(WRITTEN, run, usual));
          ratios.put(prefix + "time_10x_vs_1x", ratio(TIME, run, usual));
        }
      }
    }
    return ratios;
  }

  Map<String, Map<String, List<Double>>> series() {
    Map<String, Map<String, List<Double>>> series = new LinkedHashMap<>();
    days.forEach((run, figures) -> series.put(run.name(), figures));
    return series;
  }

  void plot(Path file) throws IOException {
    SoakPlot.write(file, days);
  }

  private double ratio(String figure, Run one, Run other) {
    return mean(days.get(one).get(figure)) / mean(days.get(other).get(figure));
  }

  private static double mean(List<Double> values) {
    return values.stream().mapToDouble(value -> value).average().orElseThrow();
  }
}
