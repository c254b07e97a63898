package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SqlTest {
  @TempDir Path dir;

  private static TableEnvironment tables(EnvironmentSettings.Builder settings) {
    Configuration config = Cluster.onLoopback().set(CoreOptions.DEFAULT_PARALLELISM, 2);
    return TableEnvironment.create(settings.withConfiguration(config).build());
  }

  private String ddl(String columns, String options) {
    return "CREATE TABLE t ("
        + columns
        + ") WITH ('connector' = 'lance', 'path' = '"
        + dir.resolve("t")
        + "'"
        + options
        + ")";
  }

  @Test
  void theExampleScriptRuns() throws Exception {
    TableEnvironment tables = tables(EnvironmentSettings.newInstance());
    String script =
        Files.readString(Checkout.ROOT.resolve("config-examples/insert.sql"))
            .replace("/tmp/lance-tier", dir.toString())
            .replaceAll("(?m)^--.*", "");
    for (String statement : script.split(";\\s*\n")) {
      Matcher set = Pattern.compile("\\s*SET '(.*)' = '(.*)'").matcher(statement);
      if (set.matches()) {
        tables.getConfig().set(set.group(1), set.group(2));
      } else {
        tables.executeSql(statement).await();
      }
    }
    TableOptions table = Tables.options(dir.resolve("default_database/docs.lance"));
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(1, 1001));
    assertThat(Tables.report(table).schema())
        .extracting(TableReport.Column::type)
        .contains("VECTOR<FLOAT, 4>");
  }

  @Test
  void insertOverwriteReplacesTheRowsInBatchMode() throws Exception {
    TableEnvironment tables = tables(EnvironmentSettings.newInstance().inBatchMode());
    tables.executeSql(ddl("id BIGINT, m MAP<STRING, INT>", ""));
    tables.executeSql("INSERT INTO t VALUES (1, MAP['a', 1]), (2, MAP['b', 2])").await();
    tables.executeSql("INSERT OVERWRITE t VALUES (3, MAP['c', 3])").await();
    assertThat(Tables.rows(Tables.options(dir.resolve("t"))).toString())
        .isEqualTo("[{\"id\":3,\"m\":{\"c\":3}}]");
  }

  @Test
  void anUpdatingQueryNeedsAKeyAndThenUpserts() throws Exception {
    String query =
        "INSERT INTO t SELECT k, CAST(COUNT(*) AS INT) FROM (VALUES (1), (2), (1), (1), (2), (3)) v"
            + " (k) GROUP BY k HAVING COUNT(*) <> 2";
    TableEnvironment tables = tables(EnvironmentSettings.newInstance());
    tables.executeSql(ddl("id BIGINT, revision INT", ""));
    assertThatThrownBy(() -> tables.executeSql(query)).hasMessageContaining("no primary key");
    tables.executeSql("DROP TABLE t");
    tables.executeSql(
        ddl(
            "id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED",
            ", 'sink.parallelism' = '3'"));
    tables.executeSql(query).await();
    assertThat(Tables.revisions(Tables.options(dir.resolve("t")))).isEqualTo(Map.of(1L, 3, 3L, 1));
  }

  @Test
  void anUpdateThatChangesTheKeyLeavesNoOldRow() throws Exception {
    Path events =
        Files.writeString(
            dir.resolve("events"),
            """
            {"op":"c","after":{"id":1,"revision":1}}
            {"op":"u","before":{"id":1,"revision":1},"after":{"id":2,"revision":2}}
            """);
    String columns = "id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED";
    TableEnvironment tables = tables(EnvironmentSettings.newInstance());
    tables.executeSql(ddl(columns, ""));
    tables.executeSql(
        "CREATE TABLE s ("
            + columns
            + ") WITH ('connector' = 'filesystem', 'format' = 'debezium-json', 'path' = '"
            + events
            + "')");
    tables.executeSql("INSERT INTO t SELECT * FROM s").await();
    assertThat(Tables.revisions(Tables.options(dir.resolve("t")))).isEqualTo(Map.of(2L, 2));
  }

  @Test
  void aBadOptionIsNamedAndNoSecretIsShown() {
    TableEnvironment tables = tables(EnvironmentSettings.newInstance());
    tables.executeSql(
        ddl("id BIGINT", ", 'storage.account_key' = 'hunter2-secret', 'batch_sise' = '1'"));
    assertThat(
            ExceptionUtils.stringifyException(
                catchThrowable(() -> tables.executeSql("INSERT INTO t VALUES (1)"))))
        .contains("Did you mean 'batch_size'")
        .doesNotContain("hunter2");
  }

  @Test
  void anUnboundedInsertFollowsTheTableConfigsCheckpoints() {
    TableEnvironment tables = tables(EnvironmentSettings.newInstance());
    tables.executeSql(ddl("id BIGINT", ""));
    tables.executeSql("CREATE TABLE s (id BIGINT) WITH ('connector' = 'datagen')");
    assertThatThrownBy(() -> tables.executeSql("INSERT INTO t SELECT * FROM s"))
        .hasStackTraceContaining("'execution.checkpointing.interval'");
    tables.getConfig().set("execution.checkpointing.interval", "100ms");
    JobClient job =
        tables
            .createStatementSet()
            .addInsertSql("INSERT INTO t SELECT * FROM s")
            .addInsertSql("INSERT INTO t (id) SELECT -id FROM s")
            .execute()
            .getJobClient()
            .orElseThrow();
    TableOptions table = Tables.options(dir.resolve("t"));
    await()
        .atMost(Cluster.Job.PATIENCE)
        .until(() -> Cluster.Job.exists(table) && Tables.report(table).rows() > 0);
    CompletableFuture<?> end = job.getJobExecutionResult();
    job.cancel().join();
    await().atMost(Cluster.Job.PATIENCE).until(end::isDone);
  }

  @Test
  void aSavepointResumesWithANewColumnAndAnotherParallelism() throws Exception {
    Feed feed = new Feed(4, false);
    TableOptions table = Tables.options(dir.resolve("t"));
    String savepoint = null;
    for (int run = 1; run <= 2; run++) {
      StreamExecutionEnvironment env = Cluster.env(run + 1);
      StreamTableEnvironment tables = StreamTableEnvironment.create(env);
      tables.createTemporaryView("s", feed.allow(run * 100L).in(env));
      tables.executeSql(ddl(run == 1 ? "id BIGINT" : "id BIGINT, revision INT", ""));
      tables
          .createStatementSet()
          .addInsertSql(
              run == 1 ? "INSERT INTO t SELECT f0 FROM s" : "INSERT INTO t SELECT f0, 2 FROM s")
          .attachAsDataStream();
      try (Cluster.Job job = Cluster.submit(env, savepoint)) {
        job.awaitRows(table, run * 100L);
        savepoint = job.stop(dir, SavepointFormatType.CANONICAL);
      }
    }
    assertThat(Tables.revisions(table))
        .isEqualTo(
            Tables.range(0, 200).stream()
                .collect(Collectors.toMap(id -> id, id -> id < 100 ? 0 : 2)));
  }

  @Test
  void externalRowsAreConverted() throws Exception {
    StreamExecutionEnvironment env = Cluster.env(1, "pipeline.object-reuse", "true");
    TableOptions table = Tables.options(dir.resolve("t"));
    env.fromSequence(0, 99)
        .map(id -> Row.of(id, "t" + id % 5, Tables.vector(id)))
        .returns(org.apache.flink.api.common.typeinfo.Types.GENERIC(Row.class))
        .sinkTo(
            LanceSink.forRow(Sinks.TYPE)
                .path(table.location().uri())
                .vectorColumn("vector", Tables.DIMENSIONS)
                .build());
    Cluster.submit(env).awaitEnd();
    Sinks.assertRows(table, 100);
  }
}
