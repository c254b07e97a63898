package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.jni.NativeLibraries;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.namespace.RestAdapter;

/** Both catalogs, their statements and their procedures. */
class CatalogTest {
  @TempDir Path dir;
  private final TableEnvironment sql = Sql.batch();
  private TableOptions docs;

  private List<String> run(String statement) {
    return Sql.run(sql, statement);
  }

  private void useWarehouse(TableEnvironment session) {
    session.executeSql(
        "CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = '"
            + dir
            + "', 'secret_access_key' = 'hush-hush')");
    session.executeSql("CREATE DATABASE IF NOT EXISTS lake.shop COMMENT 'for sale'");
    session.executeSql("USE lake.shop");
    docs = Tables.options(dir.resolve("shop/docs.lance"));
  }

  private void createDocs() {
    run(
        """
        CREATE TABLE docs (id BIGINT, n INT COMMENT 'a count', v ARRAY<FLOAT>, PRIMARY KEY (id) NOT ENFORCED) COMMENT 'all docs'
        WITH ('v.arrow.fixed-size-list.size' = '2', 'write.batch-size' = '7', 'index.n.type' = 'bitmap', 'lookup.cache' = 'NONE')\
        """);
    run(
        "INSERT INTO docs VALUES (1, 10, ARRAY[1.0, 2.0]), (2, 20, ARRAY[3.0, 4.0]), (3, 30,"
            + " ARRAY[5.0, 6.0])");
  }

  @ParameterizedTest
  @ValueSource(strings = {"warehouse", "dir", "rest"})
  void databasesAndTablesAreCreatedListedDescribedAndDropped(String kind) throws Exception {
    NativeLibraries.load();
    try (RestAdapter server =
        new RestAdapter("dir", Map.of("root", dir.toString()), Ports.LOOPBACK, 0)) {
      server.start();
      String options =
          switch (kind) {
            case "warehouse" -> "'type' = 'lance', 'warehouse' = '" + dir + "'";
            case "dir" -> "'type' = 'lance-namespace', 'impl' = 'dir', 'root' = '" + dir + "'";
            default ->
                "'type' = 'lance-namespace', 'impl' = 'rest', 'uri' = 'http://"
                    + Ports.LOOPBACK
                    + ":"
                    + server.getPort()
                    + "'";
          };
      run("CREATE CATALOG lake WITH (" + options + ")");
      run("CREATE DATABASE lake.shop COMMENT 'for sale'");
      run("USE lake.shop");
      createDocs();
      run("CREATE TABLE `default`.`my-copy` AS SELECT id FROM docs");

      run("CREATE CATALOG again WITH (" + options + ")");
      run("USE again.`default`");
      assertThat(run("SHOW DATABASES")).containsExactly("default", "shop");
      assertThat(sql.getCatalog("again").orElseThrow().getDatabase("shop").getComment())
          .isEqualTo("for sale");
      assertThat(run("SHOW TABLES")).containsExactly("my-copy");
      assertThat(run("SELECT SUM(id) FROM `my-copy`")).containsExactly("6");
      assertThat(run("SHOW CREATE TABLE shop.docs").get(0))
          .contains(
              "`n` INT COMMENT 'a count'",
              "PRIMARY KEY (`id`)",
              "COMMENT 'all docs'",
              "'batch_size' = '7'",
              "'index.n.type' = 'bitmap'",
              "'v.arrow.fixed-size-list.size' = '2'",
              "'lookup.cache' = 'NONE'");
      assertThat(Sql.failure(sql, "CREATE TABLE shop.docs (id INT)")).contains("already exists");
      assertThat(Sql.failure(sql, "DROP DATABASE shop")).contains("not empty");
      assertThat(Sql.failure(sql, "CREATE TABLE `../up` (id INT)"))
          .contains("may not start with a dot");
      run("DROP TABLE `my-copy`");
      run("DROP DATABASE shop CASCADE");
      assertThat(run("SHOW TABLES")).isEmpty();
      assertThat(run("SHOW DATABASES")).containsExactly("default");
    }
  }

  @Test
  void dropTableRemovesOnlyALanceTablesOwnFolder(@TempDir Path elsewhere) throws IOException {
    useWarehouse(sql);
    Tables.append(docs, 0, 10);
    Path outside = Files.writeString(elsewhere.resolve("file"), "kept");
    Files.createSymbolicLink(dir.resolve("shop/docs.lance/link"), elsewhere);
    Path notes =
        Files.writeString(
            Files.createDirectories(dir.resolve("shop/notes.lance")).resolve("file"), "kept");
    assertThat(run("SHOW TABLES")).containsExactly("docs");
    assertThat(run("DESCRIBE docs"))
        .hasSize(6)
        .anyMatch(column -> column.startsWith("vector, ARRAY<FLOAT>"));
    assertThat(Sql.failure(sql, "DROP TABLE notes")).contains("does not exist");
    assertThatThrownBy(
            () ->
                sql.getCatalog("lake")
                    .orElseThrow()
                    .dropTable(new ObjectPath("shop", "notes"), false))
        .isInstanceOf(TableNotExistException.class);
    run("DROP TABLE docs");
    assertThat(dir.resolve("shop/docs.lance")).doesNotExist();
    assertThat(List.of(outside, notes)).allMatch(Files::exists);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          CREATE TABLE t (a INT) WITH ('secret_access_key' = 'hush-hush') | Set it on the catalog
          CREATE TABLE t (a INT) WITH ('path' = '/elsewhere')            | does not keep 'path'
          CREATE TABLE t (a INT) WITH ('connector' = 'datagen')          | Create it as TEMPORARY
          CREATE TABLE t (a INT, b AS a + 1)                             | computed columns
          CREATE TABLE t (a INT) WITH ('index.b.type' = 'btree')         | names no column
          """)
  void whatCannotBeKeptIsRefused(String statement, String cause) {
    useWarehouse(sql);
    assertThat(Sql.failure(sql, statement)).contains(cause).doesNotContain("hush-hush");
    assertThat(run("SHOW TABLES")).isEmpty();
  }

  @Test
  void columnsAndPropertiesAreAlteredAndEarlierVersionsStayReadable() {
    useWarehouse(sql);
    createDocs();
    Instant before = Instant.now().truncatedTo(ChronoUnit.MILLIS).plusMillis(1);
    await().until(() -> Instant.now().isAfter(before));
    for (String change :
        List.of(
            "SET ('w.arrow.fixed-size-list.size' = '3', 'cleanup.retain_for' = '30d')",
            "ADD (w ARRAY<FLOAT>, note STRING COMMENT 'free')",
            "RENAME n TO hits",
            "MODIFY hits BIGINT",
            "DROP v",
            "RESET ('write.batch_size')")) {
      run("ALTER TABLE docs " + change);
    }
    run("INSERT INTO docs VALUES (3, 5000000000, ARRAY[1.0, 2.0, 3.0], 'new')");
    assertThat(run("SELECT * FROM docs"))
        .containsExactly(
            "1, 10, null, null", "2, 20, null, null", "3, 5000000000, [1.0, 2.0, 3.0], new");
    assertThat(run("SHOW CREATE TABLE docs").get(0))
        .contains(
            "'index.hits.type'",
            "'w.arrow.fixed-size-list.size' = '3'",
            "COMMENT 'free'",
            "retain_for")
        .doesNotContain("batch_size", "hush-hush", "'v.arrow");
    Map.of(
            "MODIFY hits INT",
            "keeps every value",
            "ADD x INT NOT NULL",
            "nullable",
            "RENAME id TO k",
            "primary key",
            "RENAME TO other",
            "cannot rename")
        .forEach(
            (change, cause) ->
                assertThat(Sql.failure(sql, "ALTER TABLE docs " + change)).contains(cause));

    sql.getConfig().set("table.local-time-zone", "UTC");
    assertThat(
            run(
                "SELECT * FROM docs FOR SYSTEM_TIME AS OF TIMESTAMP '"
                    + before.toString().replace('T', ' ').replace("Z", "")
                    + "' WHERE id = 3"))
        .containsExactly("3, 30, [5.0, 6.0]");
  }

  @Test
  void aCatalogWithASecretFailsAtItsFirstUseWhereFlinkPrintsNoOptions() {
    assertThat(Sql.failure(sql, "CREATE CATALOG c WITH ('type' = 'lance')"))
        .contains("Set 'warehouse'");
    run("CREATE CATALOG c WITH ('type' = 'lance', 'secret_access_key' = 'hush-hush')");
    assertThat(Sql.failure(sql, "SHOW TABLES FROM c.`default`"))
        .contains("Set 'warehouse'")
        .doesNotContain("hush-hush");
  }

  private void assertOneVersion(String statement, String... rows) {
    long before = Tables.version(docs);
    run(statement);
    assertThat(Tables.version(docs)).as(statement).isEqualTo(before + 1);
    assertThat(run("SELECT id, n FROM docs")).containsExactly(rows);
  }

  @Test
  void deleteUpdateAndTruncateAreOneVersionEach() {
    useWarehouse(sql);
    createDocs();
    run("INSERT INTO docs (id, n) VALUES (4, 40), (5, 50)");
    assertOneVersion("DELETE FROM docs WHERE id = 5", "1, 10", "2, 20", "3, 30", "4, 40");
    assertOneVersion(
        "DELETE FROM docs WHERE MOD(n, 20) = 0 AND v[1] > 0", "1, 10", "3, 30", "4, 40");
    try (Faults faults = new Faults(docs).after("commit rows", Faults::storeFails)) {
      assertOneVersion("UPDATE docs SET n = n + 1 WHERE id <> 3", "1, 11", "3, 30", "4, 41");
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(run("SELECT v FROM docs WHERE id = 1")).containsExactly("[1.0, 2.0]");
    assertThat(Sql.failure(sql, "UPDATE docs SET id = 9")).contains("part of the primary key");
    assertThat(Sql.failure(sql, "UPDATE docs SET v = ARRAY[CAST(1 AS FLOAT)]")).contains("'v'");
    run(
        "CREATE TEMPORARY TABLE part (id BIGINT, n INT)"
            + Sql.with(dir.resolve("shop/docs.lance"), ""));
    assertThat(Sql.failure(sql, "UPDATE part SET n = 0")).contains("would erase the columns [v]");

    try (Faults faults =
        new Faults(docs).before("commit rows", () -> new Outside(docs).delete("id = 4"))) {
      assertThat(Sql.failure(sql, "UPDATE docs SET n = 0")).contains("Run it again");
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(run("SELECT id, n FROM docs")).containsExactly("1, 11", "3, 30");
    assertOneVersion("TRUNCATE TABLE docs");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTableFromAQueryAppearsWholeOrNotAtAll(boolean flinksAtomicity) {
    sql.getConfig().set("table.rtas-ctas.atomicity-enabled", "" + flinksAtomicity);
    useWarehouse(sql);
    createDocs();
    assertThat(Sql.failure(sql, "CREATE TABLE bad AS SELECT 1 / (n - 20) AS x FROM docs"))
        .contains("zero");
    assertThat(Sql.failure(sql, "REPLACE TABLE docs AS SELECT 1 / (n - 20) AS x FROM docs"))
        .contains("zero");
    assertThat(run("SHOW TABLES")).containsExactly("docs");
    long before = Tables.version(docs);

    run(
        "REPLACE TABLE docs AS SELECT MAP['k', n] AS m, CAST(n AS STRING) AS n, id * 2 AS id FROM"
            + " docs WHERE id > 1");
    assertThat(run("SELECT * FROM docs")).containsExactly("{k=20}, 20, 4", "{k=30}, 30, 6");
    assertThat(
            Tables.<Optional<Long>>with(
                docs, latest -> latest.withVersion(before + 1, Snapshot::countRows)))
        .contains(2L);
    assertThat(run("SHOW CREATE TABLE docs").get(0))
        .doesNotContain("PRIMARY KEY", "index.", "all docs");
    assertThat(run("SELECT n FROM docs /*+ OPTIONS('read.version' = '" + (before + 1) + "') */"))
        .containsExactly("20", "30");

    // The parser of Flink 1.20 refuses a key here.
    if (!Sql.ON_1_20) {
      run("CREATE TABLE keyed (PRIMARY KEY (k) NOT ENFORCED) AS SELECT 1 AS k, n FROM docs");
      assertThat(run("SELECT k FROM keyed")).containsExactly("1");
    }
  }

  @Test
  void anExpiryFollowsItsColumnAndAChangelogSeesItsDeletes() throws Exception {
    useWarehouse(sql);
    run(
        "CREATE TABLE docs (id INT, at_time TIMESTAMP(3), other DATE) WITH ('expiry.column' ="
            + " 'at_time', 'expiry.after' = '30d')");
    run("INSERT INTO docs VALUES (1, TIMESTAMP '2001-01-01 00:00:00', DATE '2999-01-01')");
    run(
        "INSERT INTO docs VALUES (2, TIMESTAMP '2001-01-01 00:00:00', DATE '2999-01-01'), (3,"
            + " TIMESTAMP '2999-01-01 00:00:00', DATE '2001-01-01')");
    assertThat(Sql.failure(sql, "ALTER TABLE docs SET ('expiry.column' = 'id')"))
        .contains("needs a TIMESTAMP");
    run("ALTER TABLE docs RENAME at_time TO seen");
    assertThat(run("SHOW CREATE TABLE docs").get(0)).contains("'expiry.column' = 'seen'");
    long before = Tables.version(docs);

    Tables.maintain(docs);

    assertThat(run("SELECT id FROM docs")).containsExactly("3");
    TableEnvironment streaming = Sql.streaming();
    useWarehouse(streaming);
    streaming.getConfig().set("parallelism.default", "1");
    try (CloseableIterator<Row> changes =
        streaming
            .executeSql(
                "SELECT id FROM docs /*+ OPTIONS('read.mode' = 'changes', 'read.version' = '"
                    + before
                    + "') */")
            .collect()) {
      assertThat(List.of(changes.next().toString(), changes.next().toString()))
          .containsExactlyInAnyOrder("-D[1]", "-D[2]");
    }
    run("ALTER TABLE docs DROP seen");
    assertThat(Tables.report(docs).expiry()).isNull();
  }

  @Test
  void inStreamingModeATableFromAQueryIsWrittenByTheSink() {
    TableEnvironment streaming = Sql.streaming();
    useWarehouse(streaming);
    streaming.executeSql("CREATE TEMPORARY TABLE endless (id INT) WITH ('connector' = 'datagen')");
    assertThat(Sql.failure(streaming, "CREATE TABLE docs AS SELECT * FROM endless"))
        .contains("execution.checkpointing.interval");
    Sql.run(streaming, "CREATE TABLE docs AS SELECT * FROM (VALUES (1), (2)) AS r(id)");
    Sql.run(streaming, "REPLACE TABLE docs AS SELECT id + 1 AS id FROM docs");
    assertThat(Sql.failure(streaming, "REPLACE TABLE docs AS SELECT 'a' AS id"))
        .contains("'batch'");
    assertThat(Sql.run(streaming, "SELECT * FROM docs")).containsExactly("2", "3");
  }

  @Test
  void eachProcedureDoesItsOwnPartOfMaintenance() {
    useWarehouse(sql);
    Tables.appendFragments(docs, 0, 3, 400);
    run("CALL sys.create_index('shop.docs', 'id', 'btree')");
    run(
        "CALL lake.sys.create_index('shop.docs', 'vector', 'ivf_flat', 'metric=cosine,"
            + " num_partitions=2')");
    assertThat(Tables.report(docs).indexes()).hasSize(2);
    assertThat(Tables.report(docs).fragments()).isEqualTo(3);
    assertThat(run("CALL sys.drop_index('shop.docs', 'vector')"))
        .containsExactly("dropped the index 'vector_idx'");
    assertThat(run("CALL sys.compact('shop.docs')"))
        .anyMatch(line -> line.contains("compacted 3 fragments"));
    assertThat(Tables.<Boolean>with(docs, latest -> latest.historyAt(2).isPresent())).isTrue();
    run("CALL sys.cleanup('shop.docs', '0s')");
    assertThat(Tables.<Boolean>with(docs, latest -> latest.historyAt(2).isPresent())).isFalse();
    Tables.appendFragments(docs, 1200, 8, 50);
    run("CALL sys.maintain('shop.docs')");
    assertThat(run("CALL sys.maintain('shop.docs')")).containsExactly("nothing to do");
    assertThat(Tables.report(docs).indexes()).hasSize(1);
    assertThat(
            Tables.<List<Long>>with(
                docs, latest -> Tables.ids(latest, new Scan().filter("id >= 1190"), true)))
        .isEqualTo(Tables.range(1190, 1600));
    assertThat(Sql.failure(sql, "CALL sys.maintain('shop.nope')"))
        .contains("There is no table shop.nope");
    assertThat(Sql.failure(sql, "CALL sys.create_index('shop.docs', 'text', 'ivf_pq')"))
        .contains("text");
  }
}
