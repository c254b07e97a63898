package io.lancetier.benchmark;

import io.lancetier.engine.Scratch;
import io.lancetier.tests.support.Child;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The bytes of a row in each product's table, with its defaults. One commit writes it, so that no
 * replaced file counts.
 */
final class Sizes {
  private static final List<String> SINKS = List.of("sql", "iceberg", "paimon");
  private static final long GENERATED_ROWS = 2_000_000;
  private static final long FLIGHTS = 3_000_000;
  private static final long FEW_FLIGHTS = 20_000;

  private final Path scratch;
  private final Map<String, Map<String, Double>> results = new LinkedHashMap<>();

  Sizes(Path scratch) {
    this.scratch = scratch;
  }

  Map<String, Map<String, Double>> measure() throws Exception {
    for (Shape shape : List.of(Shape.NARROW, Shape.REALISTIC)) {
      for (String sink : SINKS) {
        Race.Writer writer =
            new Race.Writer(sink, shape).as(sink, "1 interval=1d").fixed(GENERATED_ROWS);
        note(
            shape.name().toLowerCase(Locale.ROOT),
            sink,
            new Race(scratch).once(writer).get("disk_mb") * 1e6 / GENERATED_ROWS);
      }
    }
    Path flights = scratch.resolve("flights.lance");
    Path parquet = Path.of(System.getProperty("benchmark.peers"), "flights/flights-3m.parquet");
    try (Child load =
        Child.start(
            scratch,
            Map.of(),
            Path.of("bin/lance-tier").toAbsolutePath(),
            "load",
            parquet,
            flights)) {
      load.succeed();
    }
    for (String sink : SINKS) {
      try (Entrant copier =
          new Entrant(
              scratch, Race.classpathOf(sink), CopyContestant.class, sink + " " + flights)) {
        for (long rows : List.of(FLIGHTS, FEW_FLIGHTS)) {
          try (Scratch folder = new Scratch(scratch.toString())) {
            note(
                rows == FLIGHTS ? "flights" : "small_flights",
                sink,
                copier.run(folder.path(), rows, true).get("bytes") / rows);
          }
        }
      }
    }
    return results;
  }

  private void note(String data, String sink, double bytes) {
    results.put("size_" + data + "/" + sink, Map.of("bytes_per_row", bytes));
  }

  private double ratio(String data) {
    List<Double> bytes =
        SINKS.stream()
            .map(sink -> results.get("size_" + data + "/" + sink).get("bytes_per_row"))
            .toList();
    return Math.min(bytes.get(1), bytes.get(2)) / bytes.get(0);
  }

  /** The smaller peer's bytes over ours. The plain name is for the realistic rows. */
  Map<String, Double> ratios() {
    Map<String, Double> ratios = new TreeMap<>(Map.of("parquet_size_vs_ours", ratio("realistic")));
    Stream.of("narrow", "realistic", "flights", "small_flights")
        .forEach(data -> ratios.put(data + "_parquet_size_vs_ours", ratio(data)));
    return ratios;
  }
}
