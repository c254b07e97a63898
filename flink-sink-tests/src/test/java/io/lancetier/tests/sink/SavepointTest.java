package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.FlinkVersion;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamNode;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SavepointTest {
  private static final boolean ON_1_20 = FlinkVersion.current() == FlinkVersion.v1_20;
  private static final String OWN_GOLDEN = ON_1_20 ? "flink-1.20" : "format-1";

  @TempDir Path dir;
  private TableOptions table;
  private final Feed feed = new Feed(10, false);

  @BeforeEach
  void setUp() {
    table = Tables.options(dir.resolve("table"));
  }

  /** A job that checkpoints only when asked, and does not restart. */
  private JobGraph graph(int parallelism, String... options) {
    StreamExecutionEnvironment env =
        Cluster.env(
            parallelism,
            "execution.checkpointing.interval",
            "1h",
            "execution.checkpointing.min-pause",
            "1h",
            "restart-strategy.type",
            "none",
            "execution.checkpointing.dir",
            dir.resolve("checkpoints").toUri().toString(),
            "execution.checkpointing.externalized-checkpoint-retention",
            "RETAIN_ON_CANCELLATION");
    feed.in(env).sinkTo(Sinks.of(table, options));
    return env.getStreamGraph().getJobGraph();
  }

  private void emit(Cluster.Job job, long rows) {
    feed.allow(rows);
    job.awaitThat(() -> feed.hasEmitted(rows));
  }

  private void commit(Cluster.Job job, long rows) {
    feed.allow(rows);
    job.awaitThat(
        () ->
            job.checkpoint() != null
                && Cluster.Job.exists(table)
                && Tables.ids(table).containsAll(Tables.range(0, rows)));
  }

  @ParameterizedTest
  @EnumSource(SavepointFormatType.class)
  void rescalingWithCommitsPendingAndOtherProperties(SavepointFormatType format) throws Exception {
    String savepoint = null;
    long rows = 0;
    for (int parallelism : new int[] {2, 5, 1}) {
      try (Cluster.Job job =
          Cluster.submit(
              graph(
                  parallelism,
                  "batch_size",
                  "" + 7 * parallelism,
                  "maintenance.enabled",
                  "" + (parallelism != 5)),
              savepoint)) {
        emit(job, rows + 100);
        job.savepoint(dir, format);
        emit(job, rows + 200);
        savepoint = job.savepoint(dir, format);
        Sinks.assertRows(table, rows);
        rows += 200;
      }
    }
    try (Cluster.Job job = Cluster.submit(graph(3), savepoint)) {
      emit(job, 700);
      savepoint = job.stop(dir, format);
    }
    Sinks.assertRows(table, 700);
    new Outside(table).compact();
    new Outside(table).removeOldVersions();
    try (Cluster.Job job = Cluster.submit(graph(2), savepoint)) {
      commit(job, 800);
    }
    Sinks.assertRows(table, 800);
  }

  @Test
  void aSinkAddedToARestoredJobCreatesItsTable() throws Exception {
    String savepoint;
    try (Cluster.Job job = Cluster.submit(graph(2), null)) {
      emit(job, 50);
      savepoint = job.stop(dir, SavepointFormatType.CANONICAL);
    }
    TableOptions added = Tables.options(dir.resolve("added"));
    StreamExecutionEnvironment env = Cluster.env(2, "restart-strategy.type", "none");
    DataStream<Long> numbers = feed.allow(80).in(env);
    numbers.sinkTo(Sinks.of(table));
    numbers.sinkTo(Sinks.of(added));
    try (Faults faults = new Faults(added).before("create", Faults::storeFails);
        Cluster.Job job = Cluster.submit(env, savepoint)) {
      job.awaitRows(added, 30);
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(Tables.ids(added)).isEqualTo(Tables.range(50, 80));
  }

  @Test
  void aRetainedCheckpointResumes() throws Exception {
    String checkpoint;
    try (Cluster.Job job = Cluster.submit(graph(2), null)) {
      commit(job, 100);
      checkpoint = job.checkpoint();
      emit(job, 150);
    }
    try (Cluster.Job job = Cluster.submit(graph(3), checkpoint)) {
      commit(job, 200);
    }
    Sinks.assertRows(table, 200);
  }

  @Test
  void aRestartWithoutStateUnderTheSameJobIdLandsEveryRow() throws Exception {
    JobID id = new JobID();
    for (int run = 1; run <= 2; run++) {
      Feed numbers = new Feed(1, true);
      long first = run == 1 ? 0 : 200;
      StreamExecutionEnvironment env = Cluster.env(1, "execution.checkpointing.interval", "10ms");
      numbers.in(env).sinkTo(Sinks.of(table, number -> Sinks.row(first + number)));
      JobGraph graph = env.getStreamGraph().getJobGraph();
      graph.setJobID(id);
      // A cluster refuses a job id that it has seen.
      try (MiniCluster cluster = Cluster.start()) {
        cluster.submitJob(graph).get();
        Cluster.Job job = new Cluster.Job(cluster, id, cluster.requestJobResult(id));
        for (int commit = 1; commit <= (run == 1 ? 20 : 3); commit++) {
          numbers.allow(commit * 10L);
          job.awaitRows(table, first + commit * 10L);
        }
        job.close();
      }
    }
    Sinks.assertRows(table, 230);
  }

  @Test
  void aRewindIsRefusedAndThenRolledBack() throws Exception {
    String savepoint;
    try (Cluster.Job job = Cluster.submit(graph(2), null)) {
      emit(job, 60);
      savepoint = job.savepoint(dir, SavepointFormatType.CANONICAL);
      commit(job, 100);
    }
    Matcher refusal =
        Pattern.compile("'rollback_from_version' = (\\d+)")
            .matcher(Cluster.submit(graph(2), savepoint).awaitFailure());
    assertThat(refusal.find()).isTrue();
    String[] rollback = {"on_rewind", "rollback", "rollback_from_version", refusal.group(1)};
    try (Cluster.Job job = Cluster.submit(graph(3, rollback), savepoint)) {
      commit(job, 150);
    }
    assertThat(Cluster.submit(graph(3, rollback), savepoint).awaitFailure())
        .contains("nothing was rolled back");
    Sinks.assertRows(table, 150);
  }

  @Test
  void noSecretReachesStateOrTheGraphsDescription() throws Exception {
    String[] secret = {"secret_access_key", "hunter2-secret"};
    JobGraph graph = graph(1, secret);
    assertThat(graph.getVertices())
        .allMatch(
            vertex -> !(vertex.getName() + vertex.getOperatorPrettyName()).contains(secret[1]));
    try (Cluster.Job job = Cluster.submit(graph, null)) {
      emit(job, 10);
      String metadata =
          Files.readString(
              Path.of(URI.create(job.stop(dir, SavepointFormatType.CANONICAL)))
                  .resolve("_metadata"),
              StandardCharsets.ISO_8859_1);
      assertThat(metadata).contains("\"pending\"").doesNotContain(secret[1]);
    }
  }

  @Test
  void theDefaultUidDependsOnThePathAlone() {
    StreamExecutionEnvironment env = Cluster.env(1);
    feed.in(env).sinkTo(Sinks.of(Tables.options("/lake/events.lance")));
    assertThat(env.getStreamGraph().getStreamNodes())
        .extracting(StreamNode::getTransformationUID)
        .contains("lance-tier-7e10c90a-b28f-3c57-aca9-b6b9d1bb4f74: commit");
  }

  /**
   * The golden table has 20 rows, and its savepoint a pending commit of 20 more. {@code
   * -Dgolden.write} makes a new pair.
   */
  @ParameterizedTest
  @ValueSource(strings = {"format-1", "flink-1.20"})
  void aGoldenSavepointRestores(String name) throws Exception {
    assumeTrue(
        !ON_1_20 || name.equals(OWN_GOLDEN), "Flink restores no savepoint of a later version");
    Path golden = Checkout.GOLDEN.resolve(name);
    if (Boolean.getBoolean("golden.write") && name.equals(OWN_GOLDEN)) {
      try (Cluster.Job job = Cluster.submit(graph(2, "sink.uid", "golden"), null)) {
        commit(job, 20);
        emit(job, 40);
        Checkout.copy(
            Path.of(URI.create(job.savepoint(dir, SavepointFormatType.CANONICAL))),
            golden.resolve("savepoint"));
      }
      Checkout.copy(dir.resolve("table"), golden.resolve("table"));
      Scratch.deleteTree(dir.resolve("table"));
    }
    Checkout.copy(golden, dir);
    Sinks.assertRows(table, 20);
    try (Cluster.Job job =
        Cluster.submit(graph(3, "sink.uid", "golden"), dir.resolve("savepoint").toString())) {
      commit(job, 60);
    }
    Sinks.assertRows(table, 60);
  }
}
