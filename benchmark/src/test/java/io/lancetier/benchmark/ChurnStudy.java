package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.store.Retry;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSinkBuilder;
import io.lancetier.flink.RowMapper;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.e2e.FlakyProxy;
import io.lancetier.tests.e2e.S3Store;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;

/**
 * A Flink job that upserts random keys at a steady rate, while it compacts and indexes its table.
 * The argument is {@code churn}, for a large indexed table on local disk, or {@code s3}, for a
 * store with slow requests.
 */
final class ChurnStudy {
  private static final int DIMENSIONS = 128;
  private static final int WORDS = 5000;
  private static final Duration SAMPLE = Duration.ofMillis(100);
  private static final DataType TYPE =
      DataTypes.ROW(
          DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
          DataTypes.FIELD("text", DataTypes.STRING()),
          DataTypes.FIELD("vector", DataTypes.ARRAY(DataTypes.FLOAT())));

  /** {@code rate} is in rows a second. */
  private record Load(long rows, int rate, Duration checkpoints, Duration length) {}

  private ChurnStudy() {}

  public static void main(String[] args) throws Exception {
    Meter.serve(
        folder -> {
          if (args[0].equals("churn")) {
            return run(
                new Load(2_000_000, 2500, Duration.ofSeconds(5), Duration.ofMinutes(6)),
                folder.toString(),
                () -> {},
                "index.text.type",
                "inverted",
                "index.vector.type",
                "ivf_pq");
          }
          try (S3Store store = new S3Store(Files.createDirectories(folder));
              FlakyProxy proxy = new FlakyProxy(store.port())) {
            return run(
                new Load(200_000, 1000, Duration.ofSeconds(2), Duration.ofSeconds(100)),
                "s3://lake/t",
                () -> proxy.setDelay(Duration.ofMillis(50)),
                Stream.concat(
                        Stream.of(S3Store.access(proxy.port())),
                        Stream.of(
                            "max_rows_per_file",
                            "10000",
                            "compaction.target_rows_per_fragment",
                            "50000"))
                    .toArray(String[]::new));
          }
        });
  }

  private static RowData row(long id, long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    SplittableRandom centre = new SplittableRandom(seed % 500);
    float[] vector = new float[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
      vector[i] = centre.nextFloat() + random.nextFloat() / 4;
    }
    String text =
        random.ints(8, 0, WORDS).mapToObj(word -> "word" + word).collect(Collectors.joining(" "));
    return GenericRowData.of(id, StringData.fromString(text), new GenericArrayData(vector));
  }

  private static LanceSinkBuilder<Long> sink(
      RowMapper<Long> mapper, String path, String[] properties) {
    LanceSinkBuilder<Long> sink =
        LanceSink.forType(TYPE, mapper).path(path).vectorColumn("vector", DIMENSIONS);
    for (int i = 0; i < properties.length; i += 2) {
      sink.option(properties[i], properties[i + 1]);
    }
    return sink;
  }

  private static Map<String, Double> run(
      Load load, String path, Runnable beforeUpserts, String... properties) throws Exception {
    long rows = load.rows;
    StreamExecutionEnvironment fill = Cluster.env(1, "execution.runtime-mode", "batch");
    fill.fromSequence(0, rows - 1).sinkTo(sink(id -> row(id, id), path, properties).build());
    Cluster.submit(fill).result().get();
    TableOptions table = Tables.options(path, properties);
    if (table.location().isLocal()) {
      try (ProcessWorkers workers = new ProcessWorkers()) {
        new Maintainer(table, "benchmark", workers, CycleListener.NONE).runToCompletion();
      }
    }
    beforeUpserts.run();

    Feed feed = new Feed(1, false);
    StreamExecutionEnvironment env =
        Cluster.env(
            1,
            "execution.checkpointing.interval",
            load.checkpoints.toMillis() + "ms",
            "restart-strategy.type",
            "none");
    feed.in(env)
        .sinkTo(
            sink(n -> row(new SplittableRandom(n).nextLong(rows), rows + n), path, properties)
                .primaryKey("id")
                .option("maintenance.interval", "20s")
                .build());
    Map<String, Double> figures = new TreeMap<>();
    try (Cluster.Job job = Cluster.submit(env)) {
      watch(job, feed, load, table, figures);
      Stream.of(
              "groupsRemappedInline",
              "groupsWithoutRemap",
              "maintenanceConflicts",
              "maintenanceFailures",
              "numberOfFailedCheckpoints")
          .forEach(name -> figures.put(name, (double) Metrics.sum(job, name)));
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, rows));
    return figures;
  }

  private static void watch(
      Cluster.Job job, Feed feed, Load load, TableOptions table, Map<String, Double> figures)
      throws Exception {
    List<Double> waits = new ArrayList<>();
    List<Double> gaps = new ArrayList<>();
    // When each checkpoint completed whose commit has not been seen to land.
    Deque<Double> unlanded = new ArrayDeque<>();
    CompletableFuture<?> inspection = CompletableFuture.completedFuture(null);
    Map<String, Double> most = new ConcurrentHashMap<>();
    long start = System.nanoTime();
    long checkpoints = 0;
    double last = 0;
    for (double now = 0; now < load.length.toSeconds(); now = (System.nanoTime() - start) / 1e9) {
      feed.allow((long) (now * load.rate));
      if (job.result().isDone()) {
        job.awaitEnd();
      }
      for (; checkpoints < Metrics.sum(job, "numberOfCompletedCheckpoints"); checkpoints++) {
        gaps.add(now - last);
        last = now;
        unlanded.add(now);
        most.merge(
            "checkpoint_ms_max", (double) Metrics.sum(job, "lastCheckpointDuration"), Math::max);
        inspection =
            !inspection.isDone()
                ? inspection
                : CompletableFuture.runAsync(() -> inspect(table, most));
      }
      while (unlanded.size() > Metrics.sum(job, "pendingCommittables")) {
        waits.add(now - unlanded.remove());
      }
      Retry.pause(SAMPLE);
    }
    inspection.join();
    figures.putAll(most);
    figures.putAll(
        Map.of(
            "checkpoint_gap_s_max",
            Collections.max(gaps.subList(1, gaps.size())),
            "visible_s_median",
            Meter.median(waits),
            "visible_s_max",
            Collections.max(waits),
            "updated_share",
            load.length.toSeconds() * load.rate / (double) load.rows));
  }

  private static void inspect(TableOptions table, Map<String, Double> most) {
    TableReport report = Tables.with(table, latest -> TableReport.of(latest, table, false));
    most.merge("fragments_max", (double) report.fragments(), Math::max);
    most.merge(
        "deleted_share_max",
        report.deletedRows() / (double) (report.rows() + report.deletedRows()),
        Math::max);
    report
        .indexes()
        .forEach(
            index ->
                most.merge(
                    "unindexed_share_max",
                    index.unindexedRows() / (double) report.rows(),
                    Math::max));
  }
}
