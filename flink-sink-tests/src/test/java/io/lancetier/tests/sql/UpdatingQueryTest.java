package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A query over changes must leave the rows that it gives in batch mode over their outcome. */
class UpdatingQueryTest {
  private static final int ORDERS = 2000;
  private static final int CUSTOMERS = 50;
  private static final String KEY = ", PRIMARY KEY (id) NOT ENFORCED";
  private static final String JOIN =
      "SELECT o.id, c.name FROM orders o LEFT JOIN customers c ON o.customer = c.id";

  @TempDir Path dir;
  private final Changes orders = new Changes();
  private final Changes customers = new Changes();
  private final Changes notes = new Changes();
  private final List<String> visits = new ArrayList<>();

  /** A database table and its Debezium events. */
  private static final class Changes {
    final Map<Integer, String> rows = new HashMap<>();
    final List<String> events = new ArrayList<>();

    void put(int id, String fields) {
      move(id, id, fields);
    }

    void move(int from, int to, String fields) {
      String before = rows.remove(from);
      rows.put(to, "{\"id\":" + to + "," + fields + "}");
      events.add(event(before == null ? "c" : "u", before, rows.get(to)));
    }

    void delete(int id) {
      events.add(event("d", rows.remove(id), null));
    }

    private static String event(String op, String before, String after) {
      return "{\"op\":\"%s\",\"before\":%s,\"after\":%s}".formatted(op, before, after);
    }
  }

  /** Every order moves to another customer. Some are deleted, and some get another id. */
  @BeforeEach
  void makeChanges() {
    for (int id = 0; id < CUSTOMERS; id++) {
      customers.put(id, "\"name\":\"c" + id + "\"");
    }
    for (int id = 0; id < ORDERS; id++) {
      orders.put(id, "\"customer\":%d,\"amount\":%d".formatted(id % CUSTOMERS, id));
      notes.put(id, "\"note\":\"n" + id + "\"");
      visits.add(
          "{\"id\":%d,\"page\":\"p%d\",\"ts\":\"2024-01-01 00:%02d:%02d\"}"
              .formatted(id % 70, id, id / 60, id % 60));
    }
    for (int id = 0; id < ORDERS; id++) {
      int now = id % 13 == 0 ? id + ORDERS : id;
      orders.move(
          id,
          now,
          "\"customer\":%d,\"amount\":%d".formatted((id * 7 + 1) % CUSTOMERS, 3 * ORDERS - id));
      notes.move(id, id % 26 == 0 ? now : id, "\"note\":\"m" + id + "\"");
      if (id % 11 == 0) {
        orders.delete(now);
      }
    }
    customers.put(1, "\"name\":\"renamed\"");
    customers.move(2, CUSTOMERS, "\"name\":\"moved\"");
    customers.delete(3);
  }

  private TableEnvironment session(boolean streaming, String key) throws IOException {
    TableEnvironment session = streaming ? Sql.streaming() : Sql.batch();
    Path folder = dir.resolve(streaming ? "changes" : "outcome");
    Map<String, Changes> tables = Map.of("orders", orders, "customers", customers, "notes", notes);
    Map<String, String> columns =
        Map.of(
            "orders", "id BIGINT, customer BIGINT, amount BIGINT" + KEY,
            "customers", "id BIGINT, name STRING" + KEY,
            "notes", "id BIGINT, note STRING" + KEY);
    for (Map.Entry<String, Changes> table : tables.entrySet()) {
      Sql.file(
          session,
          folder.resolve(table.getKey()),
          columns.get(table.getKey()),
          streaming ? "debezium-json" : "json",
          streaming ? table.getValue().events : List.copyOf(table.getValue().rows.values()));
    }
    Sql.file(
        session,
        folder.resolve("visits"),
        "id BIGINT, page STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts",
        "json",
        visits);
    Sql.lance(
        session,
        folder.resolve("t"),
        "id BIGINT, v STRING, PRIMARY KEY (" + key + ") NOT ENFORCED",
        "");
    return session;
  }

  /** Only a query whose key is not among the table's key columns needs ON CONFLICT. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "a join that reshuffles the key | id | true | " + JOIN,
        "a join on the key | id | false | SELECT o.id, n.note FROM orders o JOIN notes n ON o.id ="
            + " n.id",
        "a projection | id | false | SELECT id, CAST(amount AS STRING) FROM orders WHERE id > 5",
        "a filter | id | false | SELECT id, 'x' FROM orders WHERE customer < 20",
        "a computed key | id | true | SELECT id * 2, CAST(amount AS STRING) FROM orders",
        "an aggregation | id | false | SELECT customer, CAST(SUM(amount) AS STRING) FROM orders"
            + " GROUP BY customer",
        "a key wider than the query's | id, v | false | SELECT customer, CAST(COUNT(*) AS STRING)"
            + " FROM orders GROUP BY customer",
        "an aggregate as the key | id | true | SELECT MAX(id), CAST(customer AS STRING) FROM orders"
            + " GROUP BY customer",
        "Top-N by the row's key | id | true | SELECT id, CAST(n AS STRING) FROM (SELECT *,"
            + " ROW_NUMBER() OVER (PARTITION BY customer ORDER BY amount DESC) n FROM orders) WHERE"
            + " n <= 3",
        "Top-N by rank | id | false | SELECT n, CAST(id AS STRING) FROM (SELECT *, ROW_NUMBER()"
            + " OVER (ORDER BY amount DESC) n FROM orders) WHERE n <= 5",
        "deduplication | id | false | SELECT id, page FROM (SELECT *, ROW_NUMBER() OVER (PARTITION"
            + " BY id ORDER BY ts DESC) n FROM visits) WHERE n = 1"
      })
  void streamingEqualsBatch(String name, String key, boolean conflicts, String query)
      throws Exception {
    session(false, key).executeSql("INSERT INTO t " + query).await();
    session(true, key)
        .executeSql("INSERT INTO t " + query + (conflicts ? Sql.ON_CONFLICT : ""))
        .await();
    assertThat(Sql.rows(dir.resolve("changes/t")))
        .isNotEmpty()
        .hasSameSizeAs(Sql.rows(dir.resolve("outcome/t")))
        .isEqualTo(Sql.rows(dir.resolve("outcome/t")));
  }

  @Test
  void sinksThatShareASourceBothSeeAChangedKey() throws Exception {
    TableEnvironment session = session(true, "id");
    session.getConfig().set("table.exec.uid.generation", "ALWAYS");
    session.getConfig().set("table.exec.sink.keyed-shuffle", "FORCE");
    session.getConfig().set("table.exec.simplify-operator-name-enabled", "false");
    session.executeSql(
        "CREATE TABLE u" + Sql.with(dir.resolve("u"), "") + " LIKE t (OVERWRITING OPTIONS)");
    session.executeSql("CREATE VIEW shared AS SELECT id, UPPER(name) v FROM customers");
    session
        .createStatementSet()
        .addInsertSql("INSERT INTO t SELECT * FROM shared")
        .addInsertSql("INSERT INTO u SELECT * FROM shared")
        .execute()
        .await();
    assertThat(Sql.rows(dir.resolve("u")))
        .hasSize(customers.rows.size())
        .isEqualTo(Sql.rows(dir.resolve("changes/t")));
  }

  @Test
  void aDeleteWithoutItsKeyRemovesNoOtherRow() throws Exception {
    TableEnvironment session = Sql.streaming();
    String columns = "id BIGINT, v STRING NOT NULL" + KEY;
    Sql.lance(session, dir.resolve("t"), columns, "");
    session.executeSql("INSERT INTO t VALUES (1, 'a')").await();
    List<String> events = List.of(Changes.event("d", "{}", null));
    Sql.file(session, dir.resolve("s"), columns, "debezium-json", events);
    assertThatThrownBy(() -> session.executeSql("INSERT INTO t SELECT * FROM s").await())
        .hasStackTraceContaining("Column 'id' is NOT NULL");
    assertThat(Sql.rows(dir.resolve("t"))).hasSize(1);
  }

  /** Flink's materializer would swallow the delete of a row that this job has not written. */
  @Test
  void withoutTheMaterializerAChangelogCanStartMidwayAndDeclareNoKey() throws Exception {
    TableEnvironment session = Sql.streaming();
    session.getConfig().set("table.exec.sink.upsert-materialize", "NONE");
    session.getConfig().set("table.exec.sink.require-on-conflict", "false");
    String columns = "id BIGINT, v STRING";
    Sql.lance(session, dir.resolve("t"), columns + KEY, "");
    session.executeSql("INSERT INTO t VALUES (1, 'a'), (2, 'b')").await();
    List<String> events = List.of(Changes.event("d", "{\"id\":1}", null));
    Sql.file(session, dir.resolve("s"), columns, "debezium-json", events);
    session.executeSql("INSERT INTO t SELECT * FROM s").await();
    assertThat(Sql.rows(dir.resolve("t"))).containsExactly("{\"id\":2,\"v\":\"b\"}");
    assertThatThrownBy(
            () ->
                session.explainSql(
                    "INSERT INTO t /*+ OPTIONS('sink.changelog_mode' = 'retract') */ SELECT * FROM"
                        + " s"))
        .hasStackTraceContaining("'sink.changelog_mode' no longer exists");
  }

  @Test
  void flinkAsksForOnConflictWhereTheKeysDiffer() throws Exception {
    assumeTrue(Sql.HAS_ON_CONFLICT);
    TableEnvironment session = session(true, "id");
    assertThatThrownBy(() -> session.explainSql("INSERT INTO t " + JOIN))
        .hasMessageContaining("ON CONFLICT");
    assertThatThrownBy(() -> session.explainSql("INSERT INTO t VALUES (1, 'a')" + Sql.ON_CONFLICT))
        .hasMessageContaining("only allowed for upsert sinks");
    session.getConfig().set("table.exec.sink.require-on-conflict", "false");
    assertThat(session.explainSql("INSERT INTO t " + JOIN)).contains("upsertMaterialize=[true]");
  }

  @Test
  void onConflictDecidesBetweenTwoRowsOfOneKey() throws Exception {
    assumeTrue(Sql.HAS_ON_CONFLICT);
    TableEnvironment session = session(true, "id");
    String query =
        "INSERT INTO t SELECT id / 100, MAX(page) FROM visits GROUP BY id ON CONFLICT DO ";
    assertThatThrownBy(() -> session.executeSql(query + "ERROR").await())
        .hasStackTraceContaining("ON CONFLICT DO NOTHING");
    session.executeSql(query + "NOTHING").await();
    assertThat(Sql.rows(dir.resolve("changes/t"))).hasSize(1);
  }
}
