package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ExactlyOnceTest {
  private static final Set<String> FIRED = ConcurrentHashMap.newKeySet();
  private static final String NO_CHECKPOINTS = null;

  @TempDir Path dir;
  private TableOptions table;
  private Faults faults;

  @BeforeEach
  void setUp() {
    table = Tables.options(dir.resolve("t"));
    faults = new Faults(table);
    FIRED.clear();
  }

  @AfterEach
  void removeFaults() {
    faults.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void failuresBeforeAndAfterCommitsLeaveEachRowOnce(boolean unaligned) throws Exception {
    Feed feed = new Feed(6, true);
    StreamExecutionEnvironment env =
        Cluster.env(
            3,
            "execution.checkpointing.unaligned.enabled",
            "" + unaligned,
            "execution.checkpointing.max-concurrent-checkpoints",
            unaligned ? "1" : "3");
    feed.in(env)
        .rebalance()
        .sinkTo(
            Sinks.of(
                table,
                id -> {
                  if (id % 1700 == 1699 && FIRED.add("row " + id)) {
                    Sinks.failTask();
                  }
                  return Sinks.row(id);
                }));
    try (Cluster.Job job = Cluster.submit(env)) {
      for (int round = 1; round <= 6; round++) {
        switch (round % 3) {
          case 0 -> faults.before("commit rows", Sinks::failTask);
          case 1 -> faults.after("commit rows", Sinks::failTask);
          default -> faults.after("finish file", Sinks::failTask);
        }
        feed.allow(round * 1000L);
        job.awaitRows(table, round * 1000L);
      }
      feed.end();
      job.awaitEnd();
    }
    assertThat(faults.allFired()).isTrue();
    assertThat(FIRED).hasSize(3);
    Sinks.assertRows(table, 6000);
  }

  /** The committer takes whatever has arrived at a barrier for that checkpoint's. */
  @Test
  void barriersStayAlignedAfterTheWritersEvenWithUnalignedCheckpoints() {
    StreamExecutionEnvironment env =
        Cluster.env(2, "execution.checkpointing.unaligned.enabled", "true");
    new Feed(2, false).in(env).rebalance().sinkTo(Sinks.of(table));
    Map<Boolean, List<Boolean>> unaligned = new HashMap<>();
    for (StreamNode node : env.getStreamGraph().getStreamNodes()) {
      if (node.getOperatorName().matches(".*(Writer|Lance committer)")) {
        unaligned.put(
            node.getOperatorName().endsWith("Writer"),
            node.getInEdges().stream().map(edge -> edge.supportsUnalignedCheckpoints()).toList());
      }
    }
    assertThat(unaligned).isEqualTo(Map.of(true, List.of(true), false, List.of(false)));
  }

  @Test
  void anAbortedCheckpointsRowsLandWithTheNext() throws Exception {
    Feed feed = new Feed(2, true).allow(100);
    StreamExecutionEnvironment env = Cluster.env(2, "execution.checkpointing.timeout", "500ms");
    feed.in(env).sinkTo(Sinks.of(table));
    CompletableFuture<Void> store = new CompletableFuture<>();
    faults.before("finish file", store::join);
    try (Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(faults::allFired);
      long failed = Metrics.sum(job, "numberOfFailedCheckpoints");
      job.awaitThat(() -> Metrics.sum(job, "numberOfFailedCheckpoints") > failed);
      feed.allow(200).end();
      store.complete(null);
      job.awaitEnd();
      assertThat(Metrics.sum(job, "numRestarts")).isZero();
    }
    Sinks.assertRows(table, 200);
  }

  @Test
  void subtasksFinishAtDifferentTimesAndThenTheJobFailsOver() throws Exception {
    Feed feed = new Feed(3, true).allow(300).end(2);
    StreamExecutionEnvironment env = Cluster.env(3);
    feed.in(env).sinkTo(Sinks.of(table));
    try (Cluster.Job job = Cluster.submit(env)) {
      job.awaitRows(table, 300);
      job.checkpoint();
      job.checkpoint();
      faults.after("commit rows", Sinks::failTask);
      feed.allow(330).end();
      job.awaitEnd();
    }
    assertThat(faults.allFired()).isTrue();
    assertThat(Tables.ids(table))
        .isEqualTo(Tables.range(0, 330).stream().filter(id -> id < 300 || id % 3 == 2).toList());
  }

  @ParameterizedTest
  @CsvSource({"BATCH,50ms", "AUTOMATIC,50ms", "STREAMING,"})
  void withoutCheckpointsARetriedCommitLandsOnce(String mode, String interval) throws Exception {
    StreamExecutionEnvironment env =
        Cluster.env(
            2, "execution.runtime-mode", mode, "execution.checkpointing.interval", interval);
    env.fromSequence(0, 999).sinkTo(Sinks.of(table));
    faults.after("commit rows", Sinks::failTask);
    Cluster.submit(env).awaitEnd();
    assertThat(faults.count("commit rows")).isOne();
    Sinks.assertRows(table, 1000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"BATCH", "STREAMING"})
  void anOverwriteReplacesTheTableInOneVersion(String mode) throws Exception {
    for (long rows : List.of(500L, 200L)) {
      StreamExecutionEnvironment env = Cluster.env(2, "execution.runtime-mode", mode);
      env.fromSequence(0, rows - 1).sinkTo(Sinks.of(table, "write_mode", "overwrite"));
      faults.after("commit rows", Sinks::failTask);
      Cluster.submit(env).awaitEnd();
      Sinks.assertRows(table, rows);
    }
    assertThat(faults.count("commit rows")).isEqualTo(2);
  }

  @Test
  void unsafeJobsAreRefusedWhenTheyAreBuilt() {
    BiConsumer<StreamExecutionEnvironment, String[]> build =
        (env, options) -> {
          new Feed(1, options.length == 0 && env.getCheckpointConfig().isCheckpointingEnabled())
              .in(env)
              .sinkTo(Sinks.of(table, options));
          env.getStreamGraph();
        };
    String[] none = {};
    assertThatThrownBy(
            () ->
                build.accept(
                    Cluster.env(1, "execution.checkpointing.interval", NO_CHECKPOINTS), none))
        .hasMessageContaining("'execution.checkpointing.interval'");
    assertThatThrownBy(
            () ->
                build.accept(Cluster.env(1, "execution.checkpointing.mode", "AT_LEAST_ONCE"), none))
        .hasMessageContaining("'execution.checkpointing.mode'");
    assertThatThrownBy(
            () ->
                build.accept(
                    Cluster.env(
                        1, "execution.checkpointing.checkpoints-after-tasks-finish", "false"),
                    none))
        .hasMessageContaining("checkpoints-after-tasks-finish");
    assertThatThrownBy(() -> build.accept(Cluster.env(1), new String[] {"write_mode", "overwrite"}))
        .hasMessageContaining("'write_mode'");
    assertThat(dir).isEmptyDirectory();
  }

  @Test
  void twoSinksOnOneNewTableBothLand() throws Exception {
    StreamExecutionEnvironment env = Cluster.env(2);
    LanceSink<Long> sink = Sinks.of(table);
    env.fromSequence(0, 499).sinkTo(sink);
    env.fromSequence(500, 999).sinkTo(sink);
    faults.after("commit rows", Sinks::failTask);
    Cluster.submit(env).awaitEnd();
    Sinks.assertRows(table, 1000);
    assertThat(Tables.report(table).sinks()).hasSize(2);
  }

  @Test
  void aBadRowFailsTheJobAndNothingOfItsCheckpointLands() throws Exception {
    Feed feed = new Feed(2, false).allow(100);
    StreamExecutionEnvironment env =
        Cluster.env(
            2,
            "restart-strategy.type",
            "none",
            "execution.checkpointing.interval",
            "1h",
            "execution.checkpointing.min-pause",
            "1h");
    feed.in(env)
        .sinkTo(
            Sinks.of(
                table,
                id ->
                    id == 190
                        ? GenericRowData.of(id, null, new GenericArrayData(new float[3]))
                        : Sinks.row(id)));
    try (Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(() -> feed.hasEmitted(100));
      job.checkpoint();
      job.awaitRows(table, 100);
      feed.allow(200);
      assertThat(job.awaitFailure())
          .contains("column 'vector': the vector has 3 elements, but the column takes 16");
    }
    Sinks.assertRows(table, 100);
  }

  @Test
  void deadLettersLandOnceThroughFailures() throws Exception {
    TableOptions letters = Tables.options(dir.resolve("dead"));
    Feed feed = new Feed(2, true).allow(500);
    StreamExecutionEnvironment env = Cluster.env(2);
    feed.in(env)
        .sinkTo(
            Sinks.of(
                table,
                id ->
                    id % 10 == 9
                        ? GenericRowData.of(null, StringData.fromString("bad " + id), null)
                        : Sinks.row(id - id / 10),
                "on_bad_row",
                "dead_letter",
                "dead_letter_path",
                letters.location().uri()));
    try (Faults letterFaults = new Faults(letters)) {
      faults.after("commit rows", Sinks::failTask);
      letterFaults.after("commit rows", Sinks::failTask);
      try (Cluster.Job job = Cluster.submit(env)) {
        job.awaitRows(table, 450);
        feed.allow(1000).end();
        job.awaitEnd();
      }
    }
    Sinks.assertRows(table, 900);
    List<JsonNode> rows = Tables.rows(letters);
    assertThat(rows)
        .extracting(row -> row.get("row").asText())
        .hasSize(100)
        .doesNotHaveDuplicates()
        .contains("{\"id\":null,\"tag\":\"bad 999\",\"vector\":null}");
    assertThat(rows)
        .allMatch(
            row ->
                row.get("column").asText().equals("id")
                    && row.get("reason").asText().contains("NOT NULL")
                    && Instant.parse(row.get("time").asText())
                        .isAfter(Instant.now().minusSeconds(600)));
  }

  @Test
  void metricsFollowTheWorkAndAnIdleJobAddsNoVersions() throws Exception {
    Feed feed = new Feed(1, false).allow(1001);
    StreamExecutionEnvironment env =
        Cluster.env(
            1, "execution.checkpointing.interval", "1h", "execution.checkpointing.min-pause", "1h");
    feed.in(env)
        .sinkTo(
            Sinks.of(
                table,
                id -> id == 1000 ? GenericRowData.of(null, null, null) : Sinks.row(id),
                "batch_size",
                "300",
                "on_bad_row",
                "skip"));
    try (Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(() -> feed.hasEmitted(1001));
      assertThat(Metrics.sum(job, "bufferedBytes")).isPositive();
      job.checkpoint();
      job.awaitThat(() -> Metrics.sum(job, "committedRows") == 1000);
      Map<String, Long> expected =
          Map.of(
              "numRecordsSend",
              1000L,
              "flushesByRows",
              3L,
              "flushesByCheckpoint",
              1L,
              "flushesByBytes",
              0L,
              "bufferedBytes",
              0L,
              "committedFragments",
              1L,
              "badRows",
              1L,
              "numRecordsSendErrors",
              1L,
              "successfulCommittables",
              1L,
              "commitRetries",
              0L);
      expected.forEach(
          (name, value) -> assertThat(Metrics.sum(job, name)).as(name).isEqualTo(value));
      job.checkpoint();
      long version = Tables.version(table);
      IntStream.range(0, 20).forEach(i -> job.checkpoint());
      assertThat(Tables.version(table)).isEqualTo(version);
      assertThat(Metrics.documented("Writer", "Committer", "Maintenance"))
          .filteredOn(name -> !name.equals("unindexedRows"))
          .hasSizeGreaterThan(25)
          .allMatch(name -> Metrics.has(job, name));
    }
  }

  @Test
  void cancellingLeavesNoThreadBehind() throws Exception {
    // Other tests in this JVM can have left threads that last as long as the one that runs them.
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    Feed feed = new Feed(2, false).allow(Long.MAX_VALUE);
    StreamExecutionEnvironment env =
        Cluster.env(
            2, "execution.checkpointing.interval", "1h", "execution.checkpointing.min-pause", "1h");
    feed.in(env).sinkTo(Sinks.of(table));
    try (Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(() -> faults.count("write batch") > 4);
    }
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () ->
                assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> !before.contains(thread))
                    .extracting(Thread::getName)
                    .noneMatch(name -> name.startsWith("lance-tier-")));
    assertThat(Tables.files(table, "data")).isEmpty();
  }
}
