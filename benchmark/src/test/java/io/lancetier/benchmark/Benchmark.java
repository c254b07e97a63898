package io.lancetier.benchmark;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.lancetier.benchmark.Race.Writer;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.StoredJson;
import io.lancetier.tests.e2e.S3Store;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Runs this sink and its peers side by side. {@code bin/benchmark} starts it;
 * docs/reference/performance.md explains it.
 */
public final class Benchmark {
  private static final List<String> RACES =
      List.of(
          "narrow",
          "realistic",
          "vector",
          "upsert",
          "large_upsert",
          "ten_tables",
          "size",
          "s3_race",
          "btree",
          "tiering",
          "scan",
          "load");

  /** These run only when they are named. */
  private static final List<String> STUDIES =
      List.of(
          "shapes",
          "stream",
          "tables",
          "keys",
          "churn",
          "s3",
          "many",
          "mirror",
          "scale",
          "tiering_job",
          "memory",
          "segments",
          "soak",
          "embed");

  private static final long FIXED_ROWS = 4_000_000;
  private static final long FIXED_VECTORS = 102_400;
  private static final Map<String, Double> TARGETS =
      Map.ofEntries(
          Map.entry("narrow_vs_lake", 4.0),
          Map.entry("narrow_vs_lake_uncompressed", 3.0),
          Map.entry("narrow_vs_fluss", 4.0),
          Map.entry("vector_vs_lake", 10.0),
          Map.entry("vector_vs_fluss", 4.0),
          Map.entry("vector_vs_engine", 0.9),
          Map.entry("upsert_vs_paimon", 3.0),
          Map.entry("large_upsert_vs_paimon", 2.0),
          Map.entry("narrow_vs_ceiling", 0.6),
          Map.entry("ten_tables", 0.7),
          Map.entry("parquet_size_vs_ours", 0.9),
          Map.entry("realistic_parquet_size_vs_ours", 0.9),
          Map.entry("flights_parquet_size_vs_ours", 0.9),
          Map.entry("small_flights_parquet_size_vs_ours", 0.75),
          Map.entry("range_btree_vs_engine", 0.8),
          Map.entry("many_inserts_vs_one", 0.7),
          Map.entry("many_appends_vs_one", 0.7),
          Map.entry("many_upserts_vs_one", 0.7),
          Map.entry("tiering_vs_fluss", 5.0),
          Map.entry("scan_narrow_vs_lake", 1.0),
          Map.entry("scan_vector_vs_lake", 2.0),
          Map.entry("scan_vs_lake", 2.5),
          Map.entry("embed_vs_limit", 0.9),
          Map.entry("json_vs_flink", 1.0),
          Map.entry("csv_vs_flink", 1.0));

  /** A ratio should be at least its target, and at most its limit. */
  private static final Map<String, Double> LIMITS =
      Stream.of(Soak.LIMITS, SegmentStudy.LIMITS)
          .flatMap(limits -> limits.entrySet().stream())
          .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));

  private final Path scratch;
  private final Soak soak = new Soak();
  private final Map<String, Map<String, Double>> results = new LinkedHashMap<>();
  private final Map<String, Double> ratios = new LinkedHashMap<>();

  private Benchmark(Path scratch) {
    this.scratch = scratch;
  }

  public static void main(String[] args) throws Exception {
    List<String> parts = Stream.of(args).filter(arg -> !arg.equals("--json")).toList();
    try (Scratch scratch = new Scratch(null)) {
      Benchmark benchmark = new Benchmark(scratch.path());
      for (String part : parts.isEmpty() ? RACES : parts) {
        benchmark.run(part);
      }
      if (parts.size() < args.length) {
        System.out.println(
            StoredJson.MAPPER
                .writerWithDefaultPrettyPrinter()
                .writeValueAsString(
                    Map.of(
                        "ratios",
                        benchmark.ratios,
                        "targets",
                        TARGETS,
                        "limits",
                        LIMITS,
                        "days",
                        benchmark.soak.series(),
                        "results",
                        benchmark.results,
                        "cores",
                        Runtime.getRuntime().availableProcessors())));
      } else {
        benchmark.results.forEach((name, figures) -> System.out.println(describe(name, figures)));
        benchmark.ratios.forEach(
            (name, ratio) ->
                System.out.printf("%-32s %.2f%s%n", name, ratio, verdict(name, ratio)));
      }
    }
  }

  private static String verdict(String name, double ratio) {
    if (LIMITS.containsKey(name)) {
      return ", target at most " + LIMITS.get(name) + (ratio <= LIMITS.get(name) ? "" : ", MISSED");
    }
    return TARGETS.containsKey(name)
        ? ", target " + TARGETS.get(name) + (ratio < TARGETS.get(name) ? ", MISSED" : "")
        : "";
  }

  private static String describe(String name, Map<String, Double> figures) {
    return "%-24s %s"
        .formatted(
            name,
            figures.entrySet().stream()
                .map(
                    figure ->
                        (figure.getValue() < 100 ? "%s %.2f" : "%s %,.0f")
                            .formatted(figure.getKey(), figure.getValue()))
                .collect(joining(", ")));
  }

  private void run(String part) throws Exception {
    switch (part) {
      case "narrow" -> {
        lakes(
            Shape.NARROW,
            new Writer("discard", Shape.NARROW),
            new Writer("fluss", Shape.NARROW).as("narrow/fluss", "512"));
        ratio("narrow_vs_fluss", "narrow/sql", "narrow/fluss");
        ratio("narrow_vs_ceiling", "narrow/sql", "narrow/discard");
      }
      case "realistic" -> {
        race(
            new Writer("sql", Shape.REALISTIC),
            new Writer("iceberg", Shape.REALISTIC),
            new Writer("paimon", Shape.REALISTIC));
        ratio("realistic_vs_lake", "realistic/sql", "realistic/iceberg", "realistic/paimon");
      }
      case "vector" -> {
        // From 164 rows on, a batch has more than 32 KiB of text, which Fluss's writer garbles.
        lakes(
            Shape.VECTOR,
            new Writer("engine", Shape.VECTOR),
            new Writer("fluss", Shape.VECTOR).as("vector/fluss", "163"));
        ratio("vector_vs_fluss", "vector/sql", "vector/fluss");
        ratio("vector_vs_engine", "vector/sql", "vector/engine");
      }
      case "upsert" -> {
        race(new Writer("sql", Shape.UPSERT), new Writer("paimon", Shape.UPSERT));
        ratio("upsert_vs_paimon", "upsert/sql", "upsert/paimon");
      }
      case "large_upsert" -> {
        // The same rows in one commit. By the clock, the slower side would have to make more.
        race(
            Stream.of("sql", "paimon")
                .map(
                    sink ->
                        new Writer(sink, Shape.LARGE_UPSERT)
                            .as("large_upsert/" + sink, "1 interval=1d")
                            .fixed(FIXED_ROWS / 2))
                .toArray(Writer[]::new));
        ratio("large_upsert_vs_paimon", "large_upsert/sql", "large_upsert/paimon");
      }
      case "ten_tables" -> {
        race(new Writer("generic", Shape.NARROW), new Writer("dynamic", Shape.NARROW));
        ratio("ten_tables", "narrow/dynamic", "narrow/generic");
      }
      case "size" -> {
        Sizes sizes = new Sizes(scratch);
        sizes.measure().forEach(this::report);
        ratios.putAll(sizes.ratios());
      }
      case "s3_race" -> {
        try (Scratch folder = new Scratch(scratch.toString());
            S3Store store = new S3Store(folder.path())) {
          race(
              Stream.of("sql", "paimon")
                  .map(
                      sink ->
                          new Writer(sink, Shape.NARROW).as("s3/" + sink, "1 s3=" + store.port()))
                  .toArray(Writer[]::new));
        }
        ratio("s3_vs_paimon", "s3/sql", "s3/paimon");
      }
      case "btree" -> {
        race(
            Stream.of(0, 2)
                .map(
                    workers ->
                        new Writer("btree", Shape.NARROW)
                            .as("btree/" + workers, "" + workers)
                            .fixed(TableStudies.BTREE_ROWS))
                .toArray(Writer[]::new));
        ratio("range_btree_vs_engine", "btree/2", "btree/0");
      }
      case "tiering" -> {
        race(
            Stream.of("plugin", "fluss")
                .map(sink -> new Writer(sink, Shape.NARROW).as("tiering/" + sink, "512"))
                .toArray(Writer[]::new));
        ratio("tiering_vs_fluss", "tiering/plugin", "tiering/fluss");
      }
      case "scan" -> scans();
      case "load" -> {
        for (String format : List.of("json", "csv")) {
          race(load("load", format, FIXED_ROWS / 2), load("flink_format", format, FIXED_ROWS / 2));
          ratio(format + "_vs_flink", "load/" + format, "flink_format/" + format);
        }
        race(load("load", "parquet", FIXED_ROWS / 2));
      }
      default -> {
        if (part.startsWith("soak")) {
          soak(part);
        } else if (ScaleStudy.select(part).length > 0) {
          study(ScaleStudy.class, ScaleStudy.select(part));
        } else {
          study(part);
        }
      }
    }
  }

  private void soak(String part) throws Exception {
    for (Soak.Run run : Soak.select(part)) {
      report(run.name(), soak.play(run, scratch));
      report(run.name() + "/growth", soak.growth(run));
      soak.plot(Path.of("benchmark/target/soak.svg"));
    }
    ratios.putAll(soak.ratios());
  }

  private void study(String part) throws Exception {
    switch (part) {
      case "shapes" -> {
        Writer narrow = new Writer("generic", Shape.NARROW);
        Writer blobs = new Writer("generic", Shape.BLOB).fixed(400);
        race(
            narrow,
            new Writer("binary", Shape.NARROW),
            narrow.as("narrow/batch_8192", "1 batch_size=8192"),
            narrow.as("narrow/parallel_2", "2"));
        race(
            new Writer("generic", Shape.VECTOR),
            new Writer("binary", Shape.VECTOR),
            blobs,
            blobs.as("blob/limit_4mb", "1 max_bytes_per_batch=4mb"));
      }
      case "memory" -> {
        Writer wide = new Writer("generic", Shape.WIDE).fixed(400_000);
        race(wide, wide.as("wide/two_arenas", "1 " + Entrant.TWO_ARENAS));
        for (long rows : List.of(FIXED_ROWS / 10, FIXED_ROWS)) {
          report(
              "load/array_of_" + rows,
              new Race(scratch).once(load("load", "array " + Entrant.TWO_ARENAS, rows)));
        }
        for (long rows : List.of(FIXED_VECTORS, 10 * FIXED_VECTORS)) {
          report(
              "scan/vectors_" + rows,
              new Race(scratch).once(new Writer("sql", Shape.VECTOR).as("scan", "1").fixed(rows)));
        }
      }
      case "stream" -> study(TableStudies.class, "stream 2000 true", "stream 500 false", "paced");
      case "tables" -> study(TableStudies.class, "remap", "btree 1", "commits");
      case "keys" ->
          study(
              KeyStudy.class,
              Stream.of("bigint", "uuid")
                  .flatMap(
                      type -> Stream.of(1, 10, 50).map(millions -> "keys " + type + " " + millions))
                  .toArray(String[]::new));
      case "many" -> {
        race(
            new Writer("generic", Shape.NARROW),
            new Writer("inserts", Shape.NARROW),
            new Writer("dynamic", Shape.NARROW));
        race(new Writer("generic", Shape.UPSERT), new Writer("dynamic", Shape.UPSERT));
        ratio("many_inserts_vs_one", "narrow/inserts", "narrow/generic");
        ratio("many_appends_vs_one", "narrow/dynamic", "narrow/generic");
        ratio("many_upserts_vs_one", "upsert/dynamic", "upsert/generic");
      }
      case "tiering_job" ->
          race(
              Stream.of("plugin_job", "fluss_job")
                  .map(
                      sink ->
                          new Writer(sink, Shape.NARROW)
                              .as("tiering/" + sink, "")
                              .fixed(FIXED_ROWS))
                  .toArray(Writer[]::new));
      case "mirror" -> study(MirrorStudy.class, "mirror 20", "mirror 200");
      case "embed" -> {
        study(
            EmbedStudy.class,
            "embed 100000 " + Entrant.TWO_ARENAS,
            "embed 1000000 " + Entrant.TWO_ARENAS);
        ratios.put(
            "embed_vs_limit",
            results.values().stream()
                .flatMap(figures -> Stream.ofNullable(figures.get("share_of_limit")))
                .min(Double::compare)
                .orElseThrow());
      }
      case "segments" -> {
        study(SegmentStudy.class, part);
        SegmentStudy.LIMITS.keySet().stream()
            .sorted()
            .forEach(
                name -> ratios.put(name, results.get(part).get(name.replace("segments_", ""))));
      }
      case "churn", "s3" -> study(ChurnStudy.class, part);
      default ->
          throw new IllegalArgumentException(
              "Usage: bin/benchmark [--json] ["
                  + String.join("|", RACES)
                  + "|"
                  + String.join("|", STUDIES)
                  + "]...");
    }
  }

  private static Writer load(String reader, String format, long rows) {
    return new Writer(reader, Shape.NARROW).as(reader + "/" + format, format).fixed(rows);
  }

  /** This sink beside Iceberg and Paimon, with their default zstd and without compression. */
  private void lakes(Shape shape, Writer... others) throws Exception {
    String name = shape.name().toLowerCase(Locale.ROOT);
    List<Writer> writers = new ArrayList<>(List.of(new Writer("sql", shape)));
    for (String peer : List.of("iceberg", "paimon")) {
      writers.add(new Writer(peer, shape));
      writers.add(
          new Writer(peer, shape).as(name + "/" + peer + "_uncompressed", "1 compression=none"));
    }
    writers.addAll(List.of(others));
    race(writers.toArray(Writer[]::new));
    ratio(name + "_vs_lake", name + "/sql", name + "/iceberg", name + "/paimon");
    ratio(
        name + "_vs_lake_uncompressed",
        name + "/sql",
        name + "/iceberg_uncompressed",
        name + "/paimon_uncompressed");
  }

  private void scans() throws Exception {
    for (Shape shape : List.of(Shape.NARROW, Shape.VECTOR)) {
      String name = "scan_" + shape.name().toLowerCase(Locale.ROOT);
      race(
          Stream.of("sql", "iceberg", "paimon")
              .map(
                  sink ->
                      new Writer(sink, shape)
                          .as(name + "/" + sink, "1 interval=1d")
                          .fixed(shape == Shape.VECTOR ? FIXED_VECTORS : 2 * FIXED_ROWS))
              .toArray(Writer[]::new));
      ratio(name + "_vs_lake", name + "/sql", name + "/iceberg", name + "/paimon");
    }
    ratios.put(
        "scan_vs_lake",
        Math.sqrt(ratios.get("scan_narrow_vs_lake") * ratios.get("scan_vector_vs_lake")));
    study(QueryStudy.class, "queries");
  }

  /**
   * Against the rival that is fastest by the clock; also by CPU time, under a name with {@code
   * _cpu}.
   */
  private void ratio(String name, String ours, String... rivals) {
    Map<String, Double> rival =
        Stream.of(rivals)
            .map(results::get)
            .max(Comparator.comparing(figures -> figures.get("rows_per_second")))
            .orElseThrow();
    Map.of("", "rows_per_second", "_cpu", "rows_per_cpu_second").entrySet().stream()
        .sorted(Map.Entry.comparingByKey())
        .forEach(
            rate ->
                ratios.put(
                    name + rate.getKey(),
                    results.get(ours).get(rate.getValue()) / rival.get(rate.getValue())));
  }

  private void study(Class<?> main, String... studies) throws Exception {
    for (String arguments : studies) {
      try (Scratch folder = new Scratch(scratch.toString());
          Entrant entrant =
              new Entrant(folder.path(), System.getProperty("java.class.path"), main, arguments)) {
        report(arguments.replace(' ', '/'), entrant.run(folder.path().resolve("table"), 0, true));
      }
    }
  }

  private void race(Writer... writers) throws Exception {
    new Race(scratch).run(List.of(writers)).forEach(this::report);
  }

  private void report(String name, Map<String, Double> figures) {
    results.put(name, figures);
    System.err.println(describe(name, figures));
  }
}
