package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.TargetTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;
import org.apache.flink.FlinkVersion;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A job with both kinds of sink, from a savepoint of each form of their state. The golden tables
 * hold the numbers below 20, and the savepoints have pending commits of 20 more.
 */
class ReleasedSavepointTest {
  private static final int KEYS = 7;

  @TempDir Path dir;
  private final Feed feed = new Feed(1, false);

  /** The id of the number's row, which in a table with a key replaces an earlier one. */
  private static RowData row(long number, boolean keyed) {
    return GenericRowData.of(keyed ? number % KEYS : number, (int) number);
  }

  private StreamExecutionEnvironment job(int parallelism) {
    DataType type =
        DataTypes.ROW(
            DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
            DataTypes.FIELD("revision", DataTypes.INT()));
    StreamExecutionEnvironment env =
        Cluster.env(
            parallelism,
            "execution.checkpointing.interval",
            "1h",
            "execution.checkpointing.min-pause",
            "1h",
            "restart-strategy.type",
            "none");
    DataStream<Long> numbers = feed.in(env);
    numbers.getTransformation().setParallelism(1);
    numbers.sinkTo(
        LanceSink.<Long>forType(type, number -> row(number, true))
            .path(dir.resolve("one.lance").toString())
            .primaryKey("id")
            .option("sink.uid", "one")
            .build());
    TargetTable keyed = TargetTable.of("db", "keyed", type).withPrimaryKey("id");
    TargetTable log = TargetTable.of("db", "log", type);
    numbers.sinkTo(
        DynamicLanceSink.<Long>builder(
                number ->
                    DynamicRow.of(number % 2 == 0 ? keyed : log, row(number, number % 2 == 0)))
            .warehouse(dir.toString())
            .option("sink.uid", "many")
            .build());
    return env;
  }

  private boolean holds(String table, long count, LongPredicate numbers, boolean keyed) {
    Map<Long, Integer> expected = new HashMap<>();
    LongStream.range(0, count)
        .filter(numbers)
        .forEach(number -> expected.put(row(number, keyed).getLong(0), (int) number));
    TableOptions options = Tables.options(dir.resolve(table + ".lance"));
    return Cluster.Job.exists(options)
        && Tables.ids(options).size() == expected.size()
        && Tables.revisions(options).equals(expected);
  }

  private boolean holds(long count) {
    return holds("one", count, number -> true, true)
        && holds("db/keyed", count, number -> number % 2 == 0, true)
        && holds("db/log", count, number -> number % 2 == 1, false);
  }

  /** {@code -Dgolden.write} makes the files of a form that has none yet. */
  @ParameterizedTest
  @ValueSource(strings = {"both-sinks-1", "both-sinks-2"})
  void pendingCommitsLandOnceAndTheJobGoesOn(String name, @TempDir Path savepoints)
      throws Exception {
    assumeTrue(
        FlinkVersion.current() != FlinkVersion.v1_20,
        "Flink restores no savepoint of a later version");
    Path golden = Checkout.GOLDEN.resolve(name);
    if (Boolean.getBoolean("golden.write") && !Files.exists(golden)) {
      try (Cluster.Job job = Cluster.submit(job(2))) {
        feed.allow(20);
        job.awaitThat(() -> job.checkpoint() != null && holds(20));
        feed.allow(40);
        job.awaitThat(() -> feed.hasEmitted(40));
        Checkout.copy(
            Path.of(URI.create(job.savepoint(savepoints, SavepointFormatType.CANONICAL))),
            dir.resolve("savepoint"));
      }
      Checkout.copy(dir, golden);
      return;
    }
    Checkout.copy(golden, dir);
    assertThat(holds(20)).isTrue();

    String savepoint;
    try (Cluster.Job job = Cluster.submit(job(3), dir.resolve("savepoint").toString())) {
      job.awaitThat(() -> holds(40));
      feed.allow(50);
      job.awaitThat(() -> feed.hasEmitted(10));
      savepoint = job.savepoint(savepoints, SavepointFormatType.CANONICAL);
    }
    try (Cluster.Job job = Cluster.submit(job(1), savepoint)) {
      feed.allow(60);
      job.awaitThat(() -> job.checkpoint() != null && holds(60));
    }
  }
}
