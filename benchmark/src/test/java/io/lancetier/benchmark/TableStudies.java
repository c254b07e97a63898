package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.store.FaultHook;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.LanceJobs;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import io.lancetier.lake.write.WriterOutput;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.lance.index.IndexType;

/**
 * Measurements of maintenance, indexes and commits. The argument names one, which runs once in this
 * JVM.
 */
final class TableStudies {
  static final int BTREE_ROWS = 10_000_000;

  private static final String[] TWO_INDEXES = {
    "index.id.type", "btree", "index.tag.type", "bitmap"
  };
  private static final Schema SMALL = new Schema(Tables.SCHEMA.getFields().subList(0, 3));

  private TableStudies() {}

  public static void main(String[] args) throws Exception {
    Meter.serve(
        folder ->
            switch (args[0]) {
              case "stream" ->
                  stream(folder, Integer.parseInt(args[1]), Boolean.parseBoolean(args[2]));
              case "paced" -> paced(folder);
              case "remap" -> remap(folder);
              case "btree" -> btree(folder, Integer.parseInt(args[1]));

              default -> commits(folder);
            });
  }

  /** Fills a table with the ids up to {@code rows}, in an order that is not sorted. */
  static void fill(TableOptions options, int rows) {
    try (RowWriter writer = TableTarget.open(options, SMALL, true).newWriter(WriteListener.NONE)) {
      for (long row = 0; row < rows; row++) {
        writer.write(row * 7_368_787 % rows, id -> Tables.fill(writer.columns(), id, 0));
      }
      Tables.commit(options, writer.finish());
    }
  }

  /** A Flink job that commits 100 rows at each of many checkpoints. */
  private static Map<String, Double> stream(Path folder, int checkpoints, boolean maintained)
      throws Exception {
    TableOptions table = Tables.options(folder);
    Feed feed = new Feed(1, false);
    StreamExecutionEnvironment env =
        Cluster.env(
            1, "execution.checkpointing.interval", "1h", "execution.checkpointing.min-pause", "1h");
    feed.in(env)
        .sinkTo(
            Sinks.of(
                table,
                Stream.concat(
                        Stream.of(TWO_INDEXES),
                        Stream.of(
                            "maintenance.enabled",
                            "" + maintained,
                            "maintenance.interval",
                            "100ms"))
                    .toArray(String[]::new)));
    Map<String, Double> figures = new TreeMap<>();
    List<Double> completed = new ArrayList<>();
    List<Double> visible = new ArrayList<>();
    Semaphore commits = new Semaphore(0);
    try (AutoCloseable probe =
            FaultHook.install(
                table.location().uri(),
                (step, done) -> commits.release(done && step.equals("commit rows") ? 1 : 0));
        Cluster.Job job = Cluster.submit(env)) {
      job.checkpoint();
      for (int i = 1; i <= checkpoints; i++) {
        feed.allow(i * 100L);
        while (!feed.hasEmitted(i * 100L)) {
          LockSupport.parkNanos(100_000);
        }
        long barrier = System.nanoTime();
        job.cluster().triggerCheckpoint(job.id()).get();
        completed.add((System.nanoTime() - barrier) / 1e6);
        commits.acquire();
        visible.add((System.nanoTime() - barrier) / 1e6);
        figures.merge(
            "most_fragments", (double) Tables.with(table, Snapshot::fragmentIds).size(), Math::max);
        if (i % 500 == 0) {
          figures.put("rss_mb_at_%04d".formatted(i), Meter.megabytes("VmRSS"));
        }
      }
      figures.put(
          "maintenance_failures", maintained ? Metrics.sum(job, "maintenanceFailures") : 0.0);
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, checkpoints * 100L));
    IndexOracle.check(table);
    TableReport report = Tables.report(table);
    figures.putAll(
        Map.of(
            "checkpoint_ms_median",
            Meter.median(completed),
            "checkpoint_ms_p99",
            p99(completed),
            "visible_ms_median",
            Meter.median(visible),
            "visible_ms_p99",
            p99(visible),
            "rewrites_per_row",
            report.maintenance().rowsRewritten() / (double) report.rows(),
            "fragments",
            (double) report.fragments(),
            "live_mb",
            report.bytes() / 1e6));
    for (String part : maintained ? List.of("data", "_indices", "_versions") : List.<String>of()) {
      figures.put(
          "retained_mb" + part.replaceFirst("^_?", "_"),
          Meter.fileSizes(folder.resolve(part)).getSum() / 1e6);
    }
    return figures;
  }

  /** The same 2,000 commits with a cycle after every tenth, as when maintenance is not outrun. */
  private static Map<String, Double> paced(Path folder) {
    TableOptions table = Tables.options(folder, TWO_INDEXES);
    SinkCommits.Setup setup =
        TestSink.setup(table, SMALL, List.of(), CommitListener.NONE, InstantSource.system());
    TestSink sink = TestSink.start(setup, null);
    Maintainer maintainer = Tables.maintainer(table);
    double most = 0;
    for (long id = 0; id < 200_000; id += 100) {
      sink.collect(
              new WriterOutput(
                  0,
                  Tables.write(
                      table,
                      SMALL,
                      Tables.range(id, id + 100),
                      (columns, row) -> Tables.fill(columns, row, 0)),
                  List.of()))
          .checkpoint();
      if (id % 1000 == 900) {
        most = Math.max(most, Tables.with(table, Snapshot::fragmentIds).size());
        Tables.cycle(maintainer);
      }
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 200_000));
    return Map.of(
        "most_fragments",
        most,
        "rewrites_per_row",
        Tables.report(table).maintenance().rowsRewritten() / 200_000.0);
  }

  private static double p99(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() * 99 / 100);
  }

  /** The commit of one compaction of a million rows under two scalar indexes. */
  private static Map<String, Double> remap(Path folder) {
    Map<Boolean, List<Double>> times = Map.of(true, new ArrayList<>(), false, new ArrayList<>());
    for (int run = 0; run < 6; run++) {
      boolean deferred = run % 2 == 0;
      TableOptions table = Tables.options(folder.resolve("t" + run), "max_rows_per_file", "100000");
      fill(table, 1_000_000);
      new Outside(table).index("by_id", "id", IndexType.BTREE);
      new Outside(table).index("by_tag", "tag", IndexType.BITMAP);
      Rewritten rewritten =
          Tables.with(
              table, latest -> Rewritten.run(latest, latest.fragmentIds(), 1 << 20, 1 << 30, 16));
      times
          .get(deferred)
          .add(
              Tables.with(
                  table,
                  fresh ->
                      Meter.millis(() -> Rewritten.commit(fresh, List.of(rewritten), deferred))));
      var ids =
          Tables.with(
              table,
              latest -> Tables.ids(latest, new Scan().filter("id < 20 AND tag = 't1'"), true));
      assertThat(ids).containsExactly(1L, 6L, 11L, 16L);
    }
    return Map.of(
        "deferred_ms",
        Meter.median(times.get(true)),
        "inline_ms",
        Meter.median(times.get(false)),
        "speedup",
        Meter.median(times.get(false)) / Meter.median(times.get(true)));
  }

  /**
   * A BTree over ten million shuffled keys: in two ranges on some workers, or with none by the
   * engine alone.
   */
  private static Map<String, Double> btree(Path folder, int workers) throws Exception {
    TableOptions table =
        Tables.options(
            folder,
            "index.id.type",
            "btree",
            "index.id." + (workers == 0 ? "build" : "range_partitions"),
            workers == 0 ? "single" : "2",
            "maintenance.parallelism",
            "" + Math.max(1, workers));
    fill(table, BTREE_ROWS);
    StreamExecutionEnvironment env = Cluster.env(1, "execution.checkpointing.interval", null);
    LanceJobs.addMaintenance(env, table);
    try (AutoCloseable probe =
        FaultHook.install(
            table.location().uri(),
            (step, done) -> {
              if (step.equals("take lease") && !done) {
                Meter.resetPeak();
                Meter.start();
              }
            })) {
      Cluster.submit(env).awaitEnd();
    }
    Map<String, Double> figures = Meter.stop();
    var ids =
        Tables.with(
            table,
            latest ->
                Tables.ids(latest, new Scan().filter("id BETWEEN 4990000 AND 5009999"), true));
    assertThat(ids).isEqualTo(Tables.range(4_990_000, 5_010_000));
    return figures;
  }

  /**
   * Commit time early and late in 5,000 commits with maintenance between them, and for the files of
   * 1,000 writers.
   */
  private static Map<String, Double> commits(Path folder) {
    TableOptions table = Tables.options(folder);
    TestSink sink = TestSink.start(table);
    Maintainer maintainer = Tables.maintainer(table);
    List<Double> times = new ArrayList<>();
    for (long id = 0; id < 5000; id++) {
      sink.write(id, id + 1).snapshot();
      times.add(Meter.millis(sink::complete));
      if (id % 25 == 24) {
        Tables.cycle(maintainer);
      }
    }
    List<Double> many = new ArrayList<>();
    for (long first = 5000; first < 8000; first += 1000) {
      List<WriterOutput> files =
          LongStream.range(first, first + 1000)
              .mapToObj(
                  id ->
                      new WriterOutput(
                          (int) (id % 1000), Tables.write(table, List.of(id)), List.of()))
              .toList();
      many.add(
          Meter.millis(
              () -> {
                files.forEach(sink::collect);
                sink.checkpoint();
              }));
      Tables.cycle(maintainer);
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 8000));
    return Map.of(
        "commit_ms_500_to_1000",
        Meter.median(times.subList(500, 1000)),
        "commit_ms_4500_to_5000",
        Meter.median(times.subList(4500, 5000)),
        "commit_ms_1000_writers",
        Meter.median(many));
  }
}
