package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSource;
import io.lancetier.flink.LanceSourceBuilder;
import io.lancetier.flink.internal.read.JsonSerializer;
import io.lancetier.flink.internal.read.LanceSplit;
import io.lancetier.flink.internal.read.PendingSplits;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.Pins;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Sinks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The source's changelog, as its consumers see it. */
class ChangelogSourceTest {
  private static final DataType TYPE =
      DataTypes.ROW(
          DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
          DataTypes.FIELD("revision", DataTypes.INT()));
  private static final Queue<String> SEEN = new ConcurrentLinkedQueue<>();
  private static final AtomicInteger ROWS_UNTIL_FAILURE = new AtomicInteger();

  @TempDir Path dir;
  private final Map<Long, Integer> model = new HashMap<>();
  private final SplittableRandom random = new SplittableRandom(5);
  private TableOptions table;
  private TestSink writer;

  @BeforeEach
  void startWriter() {
    SEEN.clear();
    ROWS_UNTIL_FAILURE.set(-1);
    table = Tables.options(dir.resolve("t.lance"), "compaction.min_fragments", "2");
    writer = TestSink.start(table, "id");
  }

  private void commit(List<Map.Entry<Long, Integer>> changes) {
    writer.change(0, changes).checkpoint();
    changes.forEach(
        change ->
            model.compute(
                change.getKey(), (id, old) -> change.getValue() < 0 ? null : change.getValue()));
  }

  private void commitRandom(int count) {
    commit(
        Stream.generate(
                () ->
                    Map.entry(
                        random.nextLong(3000), random.nextInt(4) == 0 ? -1 : random.nextInt(1000)))
            .limit(count)
            .toList());
  }

  private DataStream<RowData> read(StreamExecutionEnvironment env, String... keysAndValues) {
    LanceSourceBuilder source =
        LanceSource.builder()
            .path(table.location().uri())
            .rowType(TYPE)
            .option("read.mode", "changelog")
            .option("read.poll_interval", "10ms");
    for (int i = 0; i < keysAndValues.length; i += 2) {
      source.option(keysAndValues[i], keysAndValues[i + 1]);
    }
    return env.fromSource(source.build(), WatermarkStrategy.noWatermarks(), "lance").uid("source");
  }

  /** Without checkpoints, and with readers that have nothing to do. */
  private Cluster.Job watch(String... keysAndValues) throws Exception {
    StreamExecutionEnvironment env =
        Cluster.env(2, "execution.checkpointing.interval", null, "restart-strategy.type", "none");
    read(env, keysAndValues)
        .map(row -> SEEN.add(row.getRowKind().shortString() + row.getLong(0) + ":" + row.getInt(1)))
        .sinkTo(new DiscardingSink<>());
    return Cluster.submit(env);
  }

  @Test
  void theSnapshotComesFirstAndThenEachVersionsChangesWithNoneForCompaction() throws Exception {
    commit(List.of(Map.entry(1L, 0), Map.entry(2L, 0)));
    long start = Tables.version(table);
    commit(List.of(Map.entry(1L, 1), Map.entry(2L, -1), Map.entry(3L, 1)));
    Tables.maintain(
        Tables.options(
            dir.resolve("t.lance"), "compaction.min_fragments", "2", "index.id.type", "btree"));
    commit(List.of(Map.entry(4L, 2)));
    Tables.maintain(table);
    try (Cluster.Job job = watch("read.version", "" + start)) {
      new Outside(table).delete("id = 3");
      commit(List.of(Map.entry(1L, 3)));
      job.awaitThat(() -> SEEN.contains("+U1:3"));
    }
    assertThat(SEEN)
        .containsExactly(
            "+I1:0", "+I2:0", "-D2:0", "-U1:0", "+U1:1", "+I3:1", "+I4:2", "-D3:1", "-U1:1",
            "+U1:3");

    SEEN.clear();
    try (Cluster.Job job =
        watch("read.version", "" + start, "read.mode", "changes", "read.filter", "revision <> 1")) {
      job.awaitThat(() -> SEEN.contains("+I1:3"));
    }
    assertThat(SEEN).containsExactly("-D1:0", "-D2:0", "+I4:2", "+I1:3");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRestoreGivesItsDifferenceAndTheReadGoesOn(boolean byAnotherTool) throws Exception {
    commit(List.of(Map.entry(1L, 0), Map.entry(2L, 0), Map.entry(3L, 0), Map.entry(5L, 0)));
    long good = Tables.version(table);
    commit(List.of(Map.entry(1L, 1), Map.entry(2L, -1), Map.entry(4L, 1)));
    Tables.maintain(table);
    try (Cluster.Job job =
        watch("read.mode", "changes", "read.version", "" + Tables.version(table))) {
      if (byAnotherTool) {
        new Outside(table).restore(good);
      } else {
        Admin.restore(table, good);
      }
      Tables.append(table, 9, 10);
      job.awaitThat(() -> SEEN.contains("+I9:0"));
    }
    assertThat(SEEN).containsExactly("-D4:1", "-U1:1", "+U1:0", "+I2:0", "+I9:0");
  }

  @Test
  void anUpdateInPlaceIsOneOfEachRowOfItsFragment() throws Exception {
    commit(List.of(Map.entry(1L, 0)));
    try (Cluster.Job job = watch()) {
      job.awaitThat(() -> SEEN.size() == 1);
      new Outside(table).updateColumn(dir.resolve("values"), 1, "revision", 9);
      job.awaitThat(() -> SEEN.size() == 3);
    }
    assertThat(SEEN).containsExactly("+I1:0", "-U1:0", "+U1:9");
  }

  @ParameterizedTest
  @CsvSource({
    "cleanup, has been cleaned up",
    "column, dropped a column",
    "drop, dropped and made again"
  })
  void anUnknowableChangeStopsTheRead(String event, String cause) throws Exception {
    commit(List.of(Map.entry(1L, 0)));
    long start = Tables.version(table);
    commit(List.of(Map.entry(2L, 0)));
    Outside outside = new Outside(table);
    try (Cluster.Job job = watch("read.poll_interval", "700ms", "read.version", "" + start)) {
      job.awaitThat(() -> SEEN.size() == 2);
      switch (event) {
        case "column" -> outside.run(dataset -> dataset.dropColumns(List.of("revision")));

        case "cleanup" -> {
          commit(List.of(Map.entry(3L, 0)));
          outside.removeOldVersions();
        }
        default -> {
          TableOptions other = Tables.options(dir.resolve("other.lance"));
          Tables.appendFragments(other, 0, 9, 1);
          Files.move(dir.resolve("t.lance"), dir.resolve("old.lance"));
          Files.move(dir.resolve("other.lance"), dir.resolve("t.lance"));
        }
      }
      assertThat(job.awaitFailure()).contains(cause);
    }
  }

  /**
   * Fails the job if a change does not follow from the one before, which a repeated, lost or
   * overtaken one would not.
   */
  private static final class Check extends KeyedProcessFunction<Long, RowData, RowData> {
    private static final long serialVersionUID = 1L;

    @Override
    public void processElement(RowData row, Context context, Collector<RowData> out)
        throws IOException {
      ValueState<Integer> revision =
          getRuntimeContext().getState(new ValueStateDescriptor<>("revision", Types.INT));
      boolean adds = row.getRowKind() == RowKind.INSERT || row.getRowKind() == RowKind.UPDATE_AFTER;
      if (!Objects.equals(revision.value(), adds ? null : row.getInt(1))) {
        SEEN.add(row.getRowKind() + " of " + row.getLong(0));
      }
      revision.update(adds ? row.getInt(1) : null);
      if (ROWS_UNTIL_FAILURE.decrementAndGet() == 0) {
        Sinks.failTask();
      }
      out.collect(row);
    }
  }

  @Test
  void aSecondTableFollowsExactlyOnceThroughFailuresAndRescaling() throws Exception {
    IntStream.range(0, 8).forEach(i -> commitRandom(600));
    TableOptions copy = Tables.options(dir.resolve("copy.lance"));
    String savepoint = null;
    for (int parallelism : List.of(3, 1, 2)) {
      StreamExecutionEnvironment env = Cluster.env(parallelism);
      // The snapshot's rows are slow, so that it spans checkpoints, and a change could overtake
      // them.
      read(env, "read.batch_size", "20", "max_key_memory", parallelism == 1 ? "64kb" : "64mb")
          .filter(
              row -> {
                LockSupport.parkNanos(row.getRowKind() == RowKind.INSERT ? 500_000 : 0);
                return true;
              })
          .keyBy(row -> row.getLong(0))
          .process(new Check())
          .uid("check")
          .returns(InternalTypeInfo.of((RowType) TYPE.getLogicalType()))
          .sinkTo(
              LanceSink.forRowData(TYPE)
                  .path(copy.location().uri())
                  .primaryKey("id")
                  .option("maintenance.enabled", "false")
                  .build());
      try (Cluster.Job job = Cluster.submit(env, savepoint)) {
        for (int round = 0; round < 2; round++) {
          ROWS_UNTIL_FAILURE.set(savepoint == null && round == 0 ? 1200 : 400);
          job.awaitThat(() -> Cluster.Job.exists(copy));
          commitRandom(900);
          Tables.maintain(table);
          commitRandom(300);
          job.awaitThat(
              () -> ROWS_UNTIL_FAILURE.get() <= 0 && Tables.revisions(copy).equals(model));
        }
        commitRandom(900);
        savepoint = job.stop(dir, SavepointFormatType.CANONICAL);
      }
      // The stopped reader's pin keeps what these replace.
      for (int round = 0; round < 2; round++) {
        commitRandom(300);
        Tables.maintain(table);
      }
      Tables.thinAfter(table, Duration.ofHours(2));
      assertThat(new Pins(new LanceTable(table)).all()).hasSize(1);
    }
    assertThat(SEEN).isEmpty();
  }

  @Test
  void theFirstFormOfItsStateOpens() throws IOException {
    VersionMark version = new VersionMark(9, 1_700_000_000_000_000L);
    PendingSplits state =
        new PendingSplits(
            List.of(
                new LanceSplit(version, List.of(3, 4), 70, null, null),
                new LanceSplit(version, null, 5, true, null)),
            null);
    Path golden =
        Checkout.ROOT.resolve("flink-sink-tests/src/test/resources/golden/source-state-1.json");
    if (Boolean.getBoolean("golden.write") && !Files.exists(golden)) {
      Files.writeString(golden, PendingSplits.JSON.write(state));
    }
    assertThat(new JsonSerializer<>(PendingSplits.JSON).deserialize(1, Files.readAllBytes(golden)))
        .isEqualTo(state);
  }
}
