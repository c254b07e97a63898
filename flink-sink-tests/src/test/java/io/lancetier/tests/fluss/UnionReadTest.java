package io.lancetier.tests.fluss;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.table.Scan;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.apache.fluss.row.GenericRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Flink SQL on tiered tables, whose newest rows are only in Fluss. */
class UnionReadTest extends OnFluss {
  private static final String COLUMNS =
      """
      id BIGINT, b BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, f FLOAT, d DOUBLE, n DECIMAL(10, 2), wide DECIMAL(38, 9),
      c CHAR(3), s STRING, fixed BINARY(2), raw_bytes BYTES, dt DATE, tm TIME(0), t0 TIMESTAMP(0), t3 TIMESTAMP(3), t6 TIMESTAMP(6),
      t9 TIMESTAMP(9), z TIMESTAMP_LTZ(6), a ARRAY<STRING>, v ARRAY<FLOAT>, m MAP<STRING, INT>, r ROW<x INT, y STRING>\
      """;
  private static final String VALUES =
      """
      TRUE, CAST(-8 AS TINYINT), CAST(-16 AS SMALLINT), -32, CAST(1.5 AS FLOAT), -2.25E0, -12.34, CAST('12345678901234567890.123456789' AS DECIMAL(38, 9)),
      'abc', 'o''neill é😀', X'0102', X'00FF', DATE '1969-12-31', TIME '23:59:59', TIMESTAMP '1969-12-31 23:59:59',
      TIMESTAMP '2026-01-02 03:04:05.678', TIMESTAMP '1971-01-02 03:04:05.678901', TIMESTAMP '2026-01-02 03:04:05.678901234',
      CAST(TIMESTAMP '2026-01-02 03:04:05.678901' AS TIMESTAMP_LTZ(6)), ARRAY['x', CAST(NULL AS STRING)], ARRAY[CAST(1 AS FLOAT), CAST(2 AS FLOAT)],
      MAP['k', 1], ROW(1, 'y')\
      """;

  private List<String> expected(Predicate<Long> ids) {
    return model.entrySet().stream()
        .filter(row -> ids.test(row.getKey()))
        .map(row -> Row.of(row.getKey(), row.getValue()).toString())
        .sorted()
        .toList();
  }

  /** The oracle is Fluss itself: rows 11 and 12 are the same as 1 and 2, and come from its log. */
  @ParameterizedTest
  @ValueSource(strings = {"", ", PRIMARY KEY (id) NOT ENFORCED"})
  void everyTypeReadsFromTheLakeAsFromTheLog(String key) throws Exception {
    sql(
        "CREATE TABLE $t ("
            + COLUMNS
            + key
            + ") WITH ("
            + TIERED
            + ", 'v.arrow.fixed-size-list.size' = '2')");
    LongConsumer insert =
        id -> {
          sql("INSERT INTO $t VALUES (" + id + ", " + VALUES + ")");
          GenericRow nulls = new GenericRow(24);
          nulls.setField(0, id + 1);
          fluss.put(table, nulls);
        };
    insert.accept(1);
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitTiered(job, table, known -> Tables.ids(known, new Scan(), false).size() == 2);
    }
    insert.accept(11);
    List<String> rows = sql("SELECT * FROM $t");
    assertThat(rows).hasSize(4);
    assertThat(rows.stream().map(row -> row.substring(row.indexOf(','))))
        .containsOnly(
            rows.get(0).substring(rows.get(0).indexOf(',')),
            rows.get(3).substring(rows.get(3).indexOf(',')));
    assertThat(Tables.rows(lance).toString())
        .contains("o'neill é😀", "1971-01-02T03:04:05.678901", "12345678901234567890.123456789");
    assertThat(
            sql(
                """
                SELECT id FROM $t WHERE b AND i8 < 0 AND i16 <> 3 AND i32 IN (-32, 5) AND n = -12.34 AND s = 'o''neill é😀' AND dt < DATE '1970-01-01'
                AND t6 = TIMESTAMP '1971-01-02 03:04:05.678901' AND f > 1 AND c = 'abc' AND (t3 IS NULL OR t0 < TIMESTAMP '1970-01-01 00:00:00')\
                """))
        .containsExactly("+I[11]", "+I[1]");
  }

  @Test
  void aBatchReadMergesEachBucketWithItsLogAfterCompaction() throws Exception {
    fluss.create(table, true);
    try (Cluster.Job job = lakehouse.tier(2)) {
      for (int round = 0; round < 3; round++) {
        Tables.maintain(lance);
        change(round < 2 ? 600 : 20);
        lakehouse.awaitRevisions(job, table, model);
      }
    }
    change(200);
    assertThat(sql("SELECT id, revision FROM $t")).isEqualTo(expected(id -> true));
    assertThat(sql("SELECT id, revision FROM $t WHERE id >= 100 AND id < 300"))
        .isEqualTo(expected(id -> id >= 100 && id < 300));
    assertThat(sql("SELECT id, revision FROM $t WHERE revision > 500000"))
        .isEqualTo(expected(id -> model.get(id) > 500_000));
    assertThat(sql("SELECT SUM(CAST(revision AS BIGINT)) FROM $t"))
        .containsExactly("+I[" + model.values().stream().mapToLong(r -> r).sum() + "]");
  }

  @Test
  void aStreamingReadOfAKeyedTableGoesOnInTheLog() throws Exception {
    fluss.create(table, true);
    change(600);
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitRevisions(job, table, model);
    }
    change(200);
    Map<Long, Integer> seen = new HashMap<>();
    try (CloseableIterator<Row> changes =
        lakehouse.sql(true).executeSql("SELECT id, revision FROM " + table).collect()) {
      for (int round = 0; round < 2; round++) {
        while (!seen.equals(model)) {
          Row row = changes.next();
          if (row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER) {
            assertThat(seen.put(row.getFieldAs(0), row.getFieldAs(1))).isNull();
          } else {
            assertThat(seen.remove(row.<Long>getFieldAs(0))).isEqualTo(row.getField(1));
          }
        }
        change(100);
      }
    }
  }

  @Test
  void aLogIsReadOnceInBatchAndInStreamingMode() throws Exception {
    fluss.create(table, false);
    fluss.append(table, 0, 500);
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitIds(job, table, 500);
    }
    sql("ALTER TABLE $t ADD note STRING");
    sql("INSERT INTO $t VALUES (500, 0, 't0', ARRAY[CAST(1 AS FLOAT)], 'new')");
    assertThat(sql("SELECT COUNT(id), SUM(id), COUNT(note) FROM $t"))
        .containsExactly("+I[501, 125250, 1]");
    assertThat(sql("SELECT id FROM $t WHERE tag = 't1' AND id < 10 OR note = 'new'"))
        .containsExactly("+I[1]", "+I[500]", "+I[6]");
    try (CloseableIterator<Row> rows =
        lakehouse.sql(true).executeSql("SELECT id FROM " + table).collect()) {
      assertThat(
              Stream.generate(() -> rows.next().<Long>getFieldAs(0)).limit(501).sorted().toList())
          .isEqualTo(Tables.range(0, 501));
    }
  }

  /** Fluss's batch read of a log never ends if a bucket is empty, so the log has one. */
  @ParameterizedTest
  @ValueSource(strings = {"", ", PRIMARY KEY (id, region, dt) NOT ENFORCED"})
  void partitionsShareOneTable(String key) throws Exception {
    sql(
        "CREATE TABLE $t (id BIGINT, region STRING, dt DATE, n INT"
            + key
            + ") PARTITIONED BY (region, dt) WITH ("
            + TIERED
            + ", 'bucket.num' = '"
            + (key.isEmpty() ? 1 : 2)
            + "')");
    String both =
        "INSERT INTO $t VALUES (%d, 'eu', DATE '2026-01-01', 1), (%<d, 'us', DATE '2026-01-02',"
            + " 10)";
    try (Cluster.Job job = lakehouse.tier(2)) {
      for (int id = 1; id <= 2; id++) {
        Tables.maintain(lance);
        sql(both.formatted(id));
        int rows = id * 2;
        lakehouse.awaitTiered(
            job, table, known -> Tables.ids(known, new Scan(), false).size() == rows);
      }
    }
    sql(both.formatted(1) + ", (1, 'asia', DATE '2026-01-01', 100)");
    int times = key.isEmpty() ? 3 : 2;
    assertThat(sql("SELECT region, SUM(n) FROM $t GROUP BY region"))
        .containsExactly("+I[asia, 100]", "+I[eu, " + times + "]", "+I[us, " + times * 10 + "]");
    assertThat(sql("SELECT n FROM $t WHERE region = 'us'")).hasSize(times).containsOnly("+I[10]");
    assertThat(sql("SELECT n FROM $t WHERE n = 10")).hasSize(times);
    String twice =
        "SELECT id FROM $t WHERE region = 'asia' UNION ALL SELECT %s FROM $t %s WHERE region ="
            + " 'us'";
    assertThat(sql(twice.formatted("id", ""))).hasSize(1 + times);
    assertThatThrownBy(() -> sql(twice.formatted("n", "")))
        .hasStackTraceContaining("in two places");
    assertThat(sql(twice.formatted("n", "/*+ OPTIONS('scan.startup.mode' = 'full') */")))
        .hasSize(1 + times)
        .containsOnly("+I[1]", "+I[10]");
  }

  @Test
  void aQueryMayReadATableTwiceAndCompareWithAFinerLiteral() throws Exception {
    sql(
        "CREATE TABLE $t (id BIGINT, n BIGINT, price DECIMAL(10, 2), at3 TIMESTAMP(3)) WITH ("
            + TIERED
            + ", 'bucket.num' = '1')");
    String rows = "INSERT INTO $t VALUES (%d, %<d0, %s, TIMESTAMP '2026-01-01 00:00:00.00%1$d')";
    sql(rows.formatted(1, "1.00"));
    sql(rows.formatted(2, "1.01"));
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitTiered(job, table, known -> known.countRows() == 2);
    }
    sql(rows.formatted(3, "1.02"));
    assertThat(sql("SELECT id FROM $t WHERE id = 1 UNION ALL SELECT n FROM $t"))
        .containsExactly("+I[10]", "+I[1]", "+I[20]", "+I[30]");
    assertThat(
            sql(
                "SELECT a.n, b.id FROM $t a JOIN $t b ON a.id + 1 = b.id WHERE a.id < 3 AND b.price"
                    + " > 1.005"))
        .containsExactly("+I[10, 2]", "+I[20, 3]");
    assertThat(
            sql(
                "SELECT id FROM $t WHERE price > 1.005 AND at3 <> TIMESTAMP '2026-01-01"
                    + " 00:00:00.0025'"))
        .containsExactly("+I[2]", "+I[3]");

    String lake =
        "CREATE TEMPORARY TABLE lake_$t (id BIGINT) WITH ('connector' = 'lance', 'path' = '%s')";
    sql(lake.formatted(lance.location().uri()));
    assertThatThrownBy(() -> sql("INSERT INTO lake_$t VALUES (9)"))
        .hasStackTraceContaining("Fluss tiers");
    sql(
        "CREATE CATALOG c$t WITH ('type' = 'lance', 'warehouse' = '%s')"
            .formatted(Path.of(lance.location().uri()).getParent().getParent()));
    for (String statement :
        List.of(
            "INSERT OVERWRITE c$t.fluss.$t SELECT * FROM c$t.fluss.$t",
            "DROP TABLE c$t.fluss.$t",
            "DROP DATABASE c$t.fluss CASCADE")) {
      assertThatThrownBy(() -> sql(statement)).hasStackTraceContaining("Fluss tiers");
    }
    assertThat(Tables.ids(lance)).containsExactly(1L, 2L);
  }

  @Test
  void aBatchReadThatWouldWaitForADiscardedWriteIsRefused() throws Exception {
    sql(
        "CREATE TABLE $t (id BIGINT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED) WITH ("
            + TIERED
            + ", 'bucket.num' = '1', 'table.merge-engine' = 'first_row')");
    fluss.put(table, GenericRow.of(1L, 1L));
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitTiered(job, table, known -> known.countRows() == 1);
    }
    assertThat(sql("SELECT * FROM $t")).containsExactly("+I[1, 1]");
    fluss.put(table, GenericRow.of(1L, 2L));
    assertThatThrownBy(() -> sql("SELECT * FROM $t")).hasStackTraceContaining("in streaming mode");
    fluss.put(table, GenericRow.of(2L, 2L));
    try (CloseableIterator<Row> rows =
        lakehouse.sql(true).executeSql("SELECT * FROM " + table).collect()) {
      assertThat(List.of(rows.next(), rows.next())).containsExactly(Row.of(1L, 1L), Row.of(2L, 2L));
    }
  }
}
