package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One subtask's rows reach one writer without a shuffle, where that changes nothing else. */
class LoneWriterTest {
  @TempDir Path dir;

  private LanceSink<Long> keyed() {
    return LanceSink.<Long>forType(Sinks.TYPE, n -> Sinks.row(n % 10))
        .path(dir.resolve("t").toString())
        .primaryKey("id")
        .build();
  }

  private static JobVertex writer(JobGraph graph) {
    return graph.getVerticesSortedTopologicallyFromSources().stream()
        .filter(vertex -> vertex.getName().contains("Writer"))
        .findFirst()
        .orElseThrow();
  }

  /** In Flink 1.20, the router starts a chain of its own. */
  private static boolean isChained(StreamExecutionEnvironment env) {
    JobVertex writer = writer(env.getStreamGraph().getJobGraph());
    return writer.isInputVertex() || writer.getName().contains("Lance router");
  }

  @ParameterizedTest
  @CsvSource({
    "parallelism.default, 1, true",
    "parallelism.default, 2, false",
    "jobmanager.scheduler, adaptive, false",
    "scheduler-mode, reactive, false",
    "pipeline.jobvertex-parallelism-overrides, abc:2, false",
    "execution.checkpointing.unaligned.enabled, true, false"
  })
  void theShuffleStaysWhereThereMayBeMoreWriters(String key, String value, boolean chained) {
    StreamExecutionEnvironment one = Cluster.env(1, key, value);
    new Feed(1, false).in(one).sinkTo(keyed());
    assertThat(isChained(one)).isEqualTo(chained);

    StreamExecutionEnvironment many = Cluster.env(1, key, value);
    new Feed(1, false)
        .in(many)
        .sinkTo(DynamicLanceSink.<Long>builder(n -> null).warehouse(dir.toString()).build());
    assertThat(isChained(many)).isEqualTo(chained);
  }

  @Test
  void sqlUpsertsAreChained() {
    StreamExecutionEnvironment env = Cluster.env(1);
    StreamTableEnvironment sql = StreamTableEnvironment.create(env);
    sql.createTemporaryView("numbers", new Feed(1, false).in(env));
    sql.executeSql(
        "CREATE TABLE t (id BIGINT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'lance', 'path' ="
            + " '"
            + dir
            + "')");
    sql.createStatementSet()
        .addInsertSql("INSERT INTO t SELECT * FROM numbers")
        .attachAsDataStream();
    assertThat(isChained(env)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void stateIsFoundAtAnotherParallelism(boolean sourceHasUid) throws Exception {
    Feed feed = new Feed(1, false);
    TableOptions table = Tables.options(dir.resolve("t"));
    String savepoint = null;
    long rows = 0;
    for (int parallelism : List.of(2, 1, 2)) {
      StreamExecutionEnvironment env = Cluster.env(parallelism);
      DataStream<Long> numbers = feed.allow(rows += 3).in(env);
      numbers.getTransformation().setUid(sourceHasUid ? "feed" : null);
      numbers.sinkTo(keyed());
      try (Cluster.Job job = Cluster.submit(env, savepoint)) {
        job.awaitRows(table, rows);
        savepoint = job.stop(dir, SavepointFormatType.CANONICAL);
      }
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 9));
  }

  @Test
  void aJobThatTheClusterScalesUpUnaskedIsRefused() throws Exception {
    StreamExecutionEnvironment env = Cluster.env(1, "restart-strategy.type", "none");
    new Feed(2, true).allow(40).end().in(env).sinkTo(keyed());
    JobGraph graph = env.getStreamGraph().getJobGraph();
    writer(graph).setParallelism(2);
    assertThat(Cluster.submit(graph, null).awaitFailure()).contains("was planned for one writer");
  }
}
