package io.lancetier.tests.formats;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.formats.support.Events;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.sql.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The formats under Flink SQL, with no job file. */
class SqlFormatsTest {
  private static final String FILES = "lance-tier-files";

  @TempDir Path dir;

  private final TableEnvironment sql = Sql.streaming();

  private void declare(
      String columns, String connector, String format, String options, String... lines)
      throws IOException {
    Path folder = Files.createDirectories(dir.resolve("in"));
    Files.write(folder.resolve("part-9"), List.of(lines));
    sql.executeSql("DROP TABLE IF EXISTS src");
    sql.executeSql(
        "CREATE TABLE src (%s) WITH ('connector' = '%s', 'path' = '%s', 'format' = 'lance-tier-%s'%s)"
            .formatted(columns, connector, folder, format, options));
  }

  private void declareLance() {
    Sql.lance(
        sql,
        dir.resolve("t.lance"),
        "id BIGINT, name STRING, PRIMARY KEY (id) NOT ENFORCED",
        ", 'maintenance.enabled' = 'false'");
  }

  @ParameterizedTest
  @ValueSource(strings = {FILES, "filesystem"})
  void aSpreadsheetIsReadByItsHeader(String connector) throws IOException {
    declare(
        "id INT, price DECIMAL(6, 2), name STRING METADATA FROM 'file.name'",
        connector,
        "csv",
        "",
        "Price;ID",
        "1.249,50;1",
        "35;2");
    assertThat(Sql.run(sql, "SELECT * FROM src"))
        .containsExactly("1, 1249.50, part-9", "2, 35.00, part-9");
    assertThat(Sql.run(sql, "SELECT id FROM src WHERE price < 40")).containsExactly("2");
  }

  @Test
  void aBadRecordFailsTheJobUnlessItIsIgnoredOrHasAColumn() throws IOException {
    String[] lines = {"{\"n\": 1}", "{\"n\": 200}"};
    declare("n TINYINT", FILES, "json", "", lines);
    assertThat(Sql.failure(sql, "SELECT * FROM src"))
        .contains("column 'n': '200' overflows", "part-9, line 2");
    declare("n TINYINT", FILES, "json", ", 'lance-tier-json.ignore-parse-errors' = 'true'", lines);
    assertThat(Sql.run(sql, "SELECT * FROM src")).containsExactly("1");
    declare("n TINYINT, _lance_tier_bad_record STRING", FILES, "json", "", lines);
    assertThat(Sql.run(sql, "SELECT n, JSON_VALUE(_lance_tier_bad_record, '$[2]') FROM src"))
        .containsExactly("1, null", "null, " + lines[1]);
  }

  @Test
  void wholeFilesHaveTwoColumns() throws IOException {
    declare("path STRING, `bytes` BYTES", FILES, "whole-file", "", "a");
    assertThat(Sql.run(sql, "SELECT * FROM src")).containsExactly("part-9, [97, 10]");
    declare("body STRING", FILES, "whole-file", "", "a");
    assertThat(Sql.failure(sql, "SELECT * FROM src")).contains("has only the columns");
  }

  @Test
  void aWatchedFolderGivesAppendedRecords() throws Exception {
    declare("n INT", FILES, "json", ", 'source.monitor-interval' = '50ms'", "{\"n\": 1}");
    try (CloseableIterator<Row> rows = sql.executeSql("SELECT * FROM src").collect()) {
      assertThat(rows.next()).isEqualTo(Row.of(1));
      Files.writeString(dir.resolve("in/part-9"), "{\"n\": 2}\n", StandardOpenOption.APPEND);
      assertThat(rows.next()).isEqualTo(Row.of(2));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          debezium-json | {'op':'c','after':%s}         | {'op':'d','before':%s}
          canal-json    | {'type':'INSERT','data':[%s]} | {'type':'DELETE','data':[%s]}
          maxwell-json  | {'type':'insert','data':%s}   | {'type':'delete','data':%s}
          ogg-json      | {'op_type':'I','after':%s}    | {'op_type':'D','before':%s}
          """)
  void changeEventsReachALanceTableInTheOrderOfTheirFiles(String format, String put, String delete)
      throws Exception {
    declare(
        "id BIGINT, name STRING, PRIMARY KEY (id) NOT ENFORCED",
        FILES,
        format,
        "",
        Events.json(put.formatted("{'id':1,'name':'old'}")),
        Events.json(put.formatted("{'id':2,'name':'gone'}")));
    Files.write(
        dir.resolve("in/part-10"),
        List.of(
            Events.json(put.formatted("{'id':1,'name':'new'}")),
            Events.json(delete.formatted("{'id':2}"))));
    declareLance();
    sql.executeSql("INSERT INTO t SELECT * FROM src").await();
    assertThat(Sql.rows(dir.resolve("t.lance")))
        .containsExactly(Events.json("{'id':1,'name':'new'}"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          {'op':'t'}                                                          | lance-tier-debezium-json.ignore-truncates
          {'op':'u','after':{'id':1,'name':'__debezium_unavailable_value'}}   | column 'name': the change leaves this value out
          {'op':'c','after':{'id':1},'source':{'table':'other'}}              | lance-tier-debezium-json.table.include
          """)
  void aChangeThatSqlCannotExpressFailsTheJob(String event, String cure) throws IOException {
    declare(
        "id BIGINT, name STRING, PRIMARY KEY (id) NOT ENFORCED",
        FILES,
        "debezium-json",
        "",
        Events.json("{'op':'c','after':{'id':1},'source':{'table':'first'}}"),
        Events.json(event));
    assertThat(Sql.failure(sql, "SELECT * FROM src")).contains(cure);
  }

  @Test
  void changeEventsNeedAKey() throws IOException {
    declare("id BIGINT", FILES, "debezium-json", "");
    assertThat(Sql.failure(sql, "SELECT * FROM src")).contains("needs a PRIMARY KEY");
  }

  @Test
  void changeEventsAreRefusedFromAConnectorThatReadsFilesInNoOrder() throws IOException {
    declare("id BIGINT, PRIMARY KEY (id) NOT ENFORCED", "filesystem", "debezium-json", "");
    assertThat(Sql.failure(sql, "SELECT * FROM src")).contains("'connector' = 'lance-tier-files'");
  }

  @Test
  void theManualsExampleOfChangeEventsRuns() throws Exception {
    Files.writeString(
        Files.createDirectories(dir.resolve("data/orders")).resolve("1"),
        "{\"op\":\"c\",\"after\":{\"id\":1,\"status\":\"new\"}}\n");
    String page = Files.readString(Checkout.ROOT.resolve("docs/guides/formats.md"));
    String script =
        page.substring(
            page.indexOf("CREATE TABLE changes"),
            page.indexOf("FROM changes;") + "FROM changes".length());
    for (String statement : script.replace("'/", "'" + dir + "/").split(";")) {
      sql.executeSql(statement).await();
    }
    assertThat(Tables.ids(Tables.options(dir.resolve("lake/orders.lance")))).containsExactly(1L);
  }
}
