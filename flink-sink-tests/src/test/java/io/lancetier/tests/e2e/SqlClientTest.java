package io.lancetier.tests.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.formats.support.Events;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.sql.Sql;
import io.lancetier.tests.support.Child;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Reading and managing tables through the SQL client of real clusters, and beside LanceDB and S3.
 */
@Tag("e2e")
class SqlClientTest {
  @TempDir Path dir;

  /** Adds the formats' bundle, and files that need its libraries. */
  private FlinkHome withFormats(FlinkHome flink) throws Exception {
    flink.install(
        "formats.jar", Tools.find(Checkout.ROOT.resolve("flink-formats/target"), "*-bundle.jar"));
    Files.writeString(dir.resolve("in.csv"), "Name;ID\nkettle;1\n");
    Files.writeString(
        dir.resolve("in.json"), Events.json("{'op':'c','after':{'id':2,'name':'lamp'}}"));
    Tools.python(
        dir,
        "import pyarrow.parquet as q\n"
            + "q.write_table(pa.table({'id': [3], 'name': ['desk']}), 'in.parquet',"
            + " compression='zstd')");
    return flink;
  }

  private void readWithTheFormats(FlinkHome flink) throws Exception {
    String table =
        "CREATE TABLE %s (id BIGINT, name STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (%s);\n";
    StringBuilder script =
        new StringBuilder("SET 'table.dml-sync' = 'true';\n")
            .append(
                table.formatted(
                    "t",
                    "'connector' = 'lance', 'maintenance.enabled' = 'false', 'path' = '"
                        + dir.resolve("read.lance")
                        + "'"));
    Map.of("csv", "csv", "json", "debezium-json", "parquet", "parquet")
        .forEach(
            (file, format) ->
                script.append(
                    table.formatted(
                        "in_" + file,
                        "'connector' = 'lance-tier-files', 'format' = 'lance-tier-%s', 'path' = '%s'"
                            .formatted(format, dir.resolve("in." + file)))));
    flink.sql(
        script
            + "INSERT INTO t SELECT * FROM in_csv UNION ALL SELECT * FROM in_parquet;\n"
            + "INSERT INTO t SELECT * FROM in_json;\n");
    assertThat(Sql.rows(dir.resolve("read.lance")))
        .map(row -> row.replace("\"", ""))
        .containsExactly("{id:1,name:kettle}", "{id:2,name:lamp}", "{id:3,name:desk}");
  }

  private void runTheExample(FlinkHome flink, String more, String... expected) throws Exception {
    readWithTheFormats(flink);
    String output =
        flink.sql(
            Files.readString(Checkout.ROOT.resolve("config-examples/catalog.sql"))
                    .replace("/tmp/lance-tier", dir.resolve("lake").toString())
                + """
                CALL sys.maintain('shop.books');
                CREATE CATALOG ns WITH ('type' = 'lance-namespace', 'impl' = 'dir', 'root' = '%s');
                CREATE DATABASE ns.shop;
                CREATE TABLE ns.shop.copy AS SELECT id, title FROM books;
                """
                    .formatted(dir.resolve("ns"))
                + more);
    assertThat(output).containsPattern("Salt \\| +16").contains(expected);
    assertThat(
            Tools.node(
                dir,
                "lancedb",
                """
                const table = await (await lancedb.connectNamespace('dir', {root: args[0]})).openTable('copy', ['shop']);
                console.log((await table.query().toArray()).map(row => row.title).sort().join());
                """,
                dir.resolve("ns")))
        .isEqualTo("Salt,Tides");
  }

  @Test
  void onFlinkOneTwenty() throws Exception {
    FlinkHome flink = withFormats(FlinkHome.oneTwenty(dir, 2));
    try (Child jobManager = flink.startJobManager();
        Child taskManager = flink.startTaskManager()) {
      runTheExample(flink, "", "btree");
    }
  }

  @Test
  void onFlinkTwoWithAChainFromKafkaThroughTwoTablesAndKills(@TempDir Path logs) throws Exception {
    FlinkHome flink = withFormats(new FlinkHome(dir, 4));
    flink.install("kafka.jar", Path.of(FlinkHome.testJars("flink-sql-connector-kafka").get(0)));
    TableOptions second = Tables.options(dir.resolve("lake/shop/second.lance"));
    Map<Long, Integer> model = new HashMap<>();
    SplittableRandom random = new SplittableRandom(8);
    try (KafkaBroker kafka = new KafkaBroker(logs);
        Child jobManager = flink.startJobManager()) {
      kafka.createTopic("docs");
      Runnable change =
          () ->
              random
                  .longs(500, 0, 300)
                  .forEach(
                      id -> {
                        Integer revision =
                            model.compute(
                                id,
                                (key, old) -> random.nextInt(5) == 0 ? null : random.nextInt(1000));
                        kafka.send(
                            "docs",
                            id,
                            revision == null ? null : "{\"revision\":" + revision + "}");
                      });
      try (Child taskManager = flink.startTaskManager()) {
        runTheExample(
            flink,
            """
            SELECT CONCAT('nearest=', title) FROM (VALUES (ARRAY[CAST(0 AS FLOAT), CAST(1 AS FLOAT)])) AS q(v),
              LATERAL TABLE(VECTOR_SEARCH(TABLE books, DESCRIPTOR(embedding), q.v, 1));
            SET 'execution.runtime-mode' = 'streaming';
            SET 'table.dml-sync' = 'false';
            SET 'parallelism.default' = '2';
            SET 'execution.checkpointing.interval' = '500ms';
            CREATE TEMPORARY TABLE topic (id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('connector' = 'upsert-kafka', 'topic' = 'docs',
              'properties.bootstrap.servers' = '%s', 'key.format' = 'csv', 'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY');
            CREATE TABLE `first` (id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('maintenance.interval' = '1s', 'compaction.min_fragments' = '2');
            CREATE TABLE `second` (id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED);
            INSERT INTO `first` SELECT * FROM topic;
            INSERT INTO `second` SELECT * FROM `first` /*+ OPTIONS('read.mode' = 'changelog', 'read.poll_interval' = '100ms') */;
            """
                .formatted(kafka.address()),
            "nearest=Salt");
        change.run();
        taskManager.awaitThat(() -> Tables.revisions(second).equals(model));
        change.run();
      }
      try (Child taskManager = flink.startTaskManager()) {
        change.run();
        taskManager.awaitThat(() -> Tables.revisions(second).equals(model));
      }
    }
    assertThat(Tables.revisions(Tables.options(dir.resolve("lake/shop/first.lance"))))
        .isEqualTo(model);
  }

  @Test
  void aWarehouseOnS3() throws Exception {
    try (S3Store store = new S3Store(dir)) {
      Tables.append(S3Store.table("w/theirs/t.lance", store.port()), 0, 10);
      Tables.append(S3Store.table("w/theirs/t.lance2.lance", store.port()), 0, 5);
      String[] access = S3Store.access(store.port());
      TableEnvironment sql = Sql.batch();
      sql.executeSql(
          IntStream.range(0, access.length / 2)
              .mapToObj(i -> "'" + access[2 * i] + "' = '" + access[2 * i + 1] + "'")
              .collect(
                  joining(
                      ", ",
                      "CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = 's3://lake/w', ",
                      ")")));
      Stream.of(
              "CREATE DATABASE lake.ours",
              "USE lake.theirs",
              "CREATE TABLE ours.copy AS SELECT id, tag FROM t",
              "DELETE FROM ours.copy WHERE id > 2",
              "UPDATE ours.copy SET tag = 'new' WHERE id = 1",
              "DROP TABLE t")
          .forEach(statement -> Sql.run(sql, statement));
      assertThat(Sql.run(sql, "SHOW DATABASES")).containsExactly("default", "ours");
      assertThat(Sql.run(sql, "SHOW TABLES")).containsExactly("t.lance2");
      assertThat(Sql.run(sql, "SELECT * FROM ours.copy"))
          .containsExactly("0, t0", "1, new", "2, t2");
      assertThat(Sql.run(sql, "SHOW CREATE TABLE ours.copy").toString())
          .doesNotContain(S3Store.SECRET);
    }
  }
}
