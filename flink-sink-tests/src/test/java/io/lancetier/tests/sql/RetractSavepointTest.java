package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import java.nio.file.Path;
import java.util.Map;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The golden savepoints are of plans for a retract sink, in state of format 1, after the numbers 0
 * to 3. Each job goes on to the number 5.
 */
class RetractSavepointTest {
  private static final Path GOLDEN = Checkout.GOLDEN.resolve("sql-retract");
  private static final String[] OLD_PLAN = {"table.exec.sink.upsert-materialize", "NONE"};
  private static final Map<String, String> QUERIES =
      Map.of(
          "same-key", "SELECT MOD(f0, 2), CAST(SUM(f0) AS INT) FROM numbers GROUP BY MOD(f0, 2)",
          "other-key", "SELECT MAX(f0), CAST(COUNT(*) AS INT) FROM numbers GROUP BY MOD(f0, 2)",
          "upsert-source", "SELECT * FROM upserts");

  @TempDir Path dir;
  private TableOptions table;
  private final Feed feed = new Feed(1, false);

  @BeforeEach
  void setUp() {
    table = Tables.options(dir.resolve("table"));
  }

  private StreamExecutionEnvironment job(String name, String... settings) {
    StreamExecutionEnvironment env =
        Cluster.env(1, ArrayUtils.addAll(settings, "table.exec.sink.require-on-conflict", "false"));
    StreamTableEnvironment session = StreamTableEnvironment.create(env);
    DataStream<Long> numbers = feed.in(env);
    if (name.equals("upsert-source")) {
      session.createTemporaryView(
          "upserts",
          session.fromChangelogStream(
              numbers
                  .map(n -> Row.ofKind(RowKind.UPDATE_AFTER, n % 2, n.intValue()))
                  .returns(Types.ROW(Types.LONG, Types.INT)),
              Schema.newBuilder()
                  .column("f0", DataTypes.BIGINT().notNull())
                  .column("f1", DataTypes.INT())
                  .primaryKey("f0")
                  .build(),
              ChangelogMode.upsert()));
    } else {
      session.createTemporaryView("numbers", numbers);
    }
    Sql.lance(
        session,
        dir.resolve("table"),
        "id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED",
        ", 'sink.uid' = 'golden', 'maintenance.enabled' = 'false'");
    session
        .createStatementSet()
        .addInsertSql("INSERT INTO t " + QUERIES.get(name))
        .attachAsDataStream();
    return env;
  }

  /** Runs until the table has these rows, and returns the savepoint of the stop. */
  private String run(StreamExecutionEnvironment env, String savepoint, Map<Long, Integer> rows)
      throws Exception {
    try (Cluster.Job job = Cluster.submit(env, savepoint)) {
      job.awaitThat(() -> Cluster.Job.exists(table) && Tables.revisions(table).equals(rows));
      return job.stop(dir, SavepointFormatType.CANONICAL);
    }
  }

  private String golden(String name) throws Exception {
    feed.allow(6);
    return Checkout.copy(GOLDEN.resolve(name), dir).resolve("savepoint").toString();
  }

  @Test
  void aQueryWithTheTablesKeyRestoresAndTheTableAdoptsThatKey() throws Exception {
    run(job("same-key"), golden("same-key"), Map.of(0L, 6, 1L, 9));
    assertThat(Tables.with(table, PrimaryKey::of)).containsExactly("id");
  }

  @Test
  void aQueryThatWouldGainAnEmptyMaterializerRestoresWithoutOne() throws Exception {
    String savepoint = golden("other-key");
    assertThat(Cluster.submit(job("other-key"), savepoint).awaitFailure())
        .contains("'table.exec.sink.upsert-materialize' = 'NONE'");
    run(job("other-key", OLD_PLAN), savepoint, Map.of(4L, 3, 5L, 3));
  }

  @Test
  void aQueryThatWouldLoseItsNormalizerRestoresWithoutThatState() throws Exception {
    String savepoint = golden("upsert-source");
    assertThat(Cluster.submit(job("upsert-source"), savepoint).awaitFailure())
        .contains("Cannot map checkpoint/savepoint state");
    JobGraph graph = job("upsert-source").getStreamGraph().getJobGraph();
    graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint, true));
    try (Cluster.Job job = Cluster.submit(graph, null)) {
      job.awaitThat(() -> Tables.revisions(table).equals(Map.of(0L, 4, 1L, 5)));
    }
  }

  @Test
  void aMaterializerRestoresItsOwnSavepoint() throws Exception {
    feed.allow(4);
    String savepoint = run(job("other-key"), null, Map.of(2L, 2, 3L, 2));
    feed.allow(6);
    run(job("other-key"), savepoint, Map.of(4L, 3, 5L, 3));
    assertThat(Tables.ids(table)).containsExactly(4L, 5L);
  }
}
