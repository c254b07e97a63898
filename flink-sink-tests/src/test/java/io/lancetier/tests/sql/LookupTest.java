package io.lancetier.tests.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lookup joins and VECTOR_SEARCH. */
class LookupTest {
  @TempDir Path dir;
  private final TableEnvironment sql = Sql.streaming();
  private TableOptions table;

  @BeforeEach
  void writeTable() {
    table = Tables.options(dir.resolve("t.lance"), "index.id.type", "btree");
    Tables.appendFragments(table, 0, 3, 400);
    Tables.maintain(table);
    Sql.lance(sql, dir.resolve("t.lance"), Sql.COLUMNS, ", 'read.poll_interval' = '10ms'");
  }

  private static String probes(String range) {
    return "CREATE TABLE p (k BIGINT, pt AS PROCTIME()) WITH ('connector' = 'datagen', "
        + range
        + ")";
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'lookup.cache' = 'NONE'",
        "'lookup.cache' = 'PARTIAL', 'lookup.partial-cache.max-rows' = '50'",
        "'lookup.cache' = 'FULL', 'lookup.full-cache.periodic-reload.interval' = '1h'"
      })
  void aLookupJoinFindsEachKeysRows(String cache) {
    sql.executeSql(
        probes(
            "'fields.k.kind' = 'sequence', 'fields.k.start' = '0', 'fields.k.end' = '1999',"
                + " 'rows-per-second' = '1000000'"));
    assertThat(
            Sql.run(
                sql,
                "SELECT k, text FROM p LEFT JOIN t /*+ OPTIONS("
                    + cache
                    + ") */ FOR SYSTEM_TIME AS OF pt ON NULLIF(k, 5) = id AND tag <> 't1'"))
        .isEqualTo(
            LongStream.range(0, 2000)
                .mapToObj(
                    k ->
                        k
                            + ", "
                            + (k < 1200 && k != 5 && k % 5 != 1
                                ? "word" + k % 11 + " common item" + k
                                : "null"))
                .sorted()
                .toList());
  }

  @Test
  void keysOfAnyTypeAreMatchedAsAWhole() {
    sql.executeSql(
        "CREATE TABLE u (s STRING, b BINARY(2), d DATE, z TIMESTAMP_LTZ(3), f DOUBLE, n INT)"
            + Sql.with(dir.resolve("u.lance"), ""));
    sql.executeSql(
        """
        CREATE VIEW v AS SELECT CAST(s AS STRING) AS s, CAST(ENCODE(b, 'UTF-8') AS BINARY(2)) AS b, d, CAST(z AS TIMESTAMP_LTZ(3)) AS z, f, n, PROCTIME() AS pt FROM (VALUES
          ('x'' OR ''a'' = ''a', 'ab', DATE '2026-01-01', TIMESTAMP '2026-01-01 00:00:00.001', 1E0, 1),
          ('\\😀', 'ab', DATE '2026-01-02', TIMESTAMP '2026-01-01 00:00:00.002', 2E0, 2),
          ('\\😀', 'cd', DATE '2026-01-01', TIMESTAMP '2026-01-01 00:00:00.001', 1E0, 3)) AS r(s, b, d, z, f, n)\
        """);
    Sql.run(sql, "INSERT INTO u SELECT s, b, d, z, f, n FROM v");
    assertThat(
            Sql.run(
                sql,
                "SELECT v.n, u.n FROM v JOIN u FOR SYSTEM_TIME AS OF pt ON v.s = u.s AND v.b = u.b"
                    + " AND v.d = u.d AND v.z = u.z AND v.f = u.f"))
        .containsExactly("1, 1", "2, 2", "3, 3");
  }

  private void followsNewVersions(String query) throws Exception {
    sql.executeSql(probes("'rows-per-second' = '50'"));
    try (CloseableIterator<Row> rows = sql.executeSql(query).collect()) {
      assertThat(rows.next().getField(0)).isNotEqualTo(5000L);
      Tables.append(table, 5000, 5001);
      assertThat(
              Stream.generate(rows::next)
                  .limit(3000)
                  .anyMatch(row -> Objects.equals(row.getField(0), 5000L)))
          .isTrue();
    }
  }

  @Test
  void aLookupFollowsNewVersions() throws Exception {
    followsNewVersions(
        "SELECT id FROM p LEFT JOIN t FOR SYSTEM_TIME AS OF pt ON id = k - k + 5000");
  }

  private static String vector(long id) {
    float[] vector = Tables.vector(id);
    return IntStream.range(0, vector.length)
        .mapToObj(i -> "CAST('" + vector[i] + "' AS FLOAT)")
        .collect(joining(", ", "ARRAY[", "]"));
  }

  private static String search(String source, String vector, String rest) {
    Assumptions.assumeFalse(Sql.ON_1_20, "Flink 1.20 has no VECTOR_SEARCH");
    return " FROM (VALUES ("
        + vector
        + ")) AS q(v), LATERAL TABLE(VECTOR_SEARCH("
        + source
        + ", DESCRIPTOR(vector), q.v, "
        + rest
        + "))";
  }

  @Test
  void aVectorSearchFiltersFirstAndTakesItsOptions() {
    assertThat(Sql.run(sql, "SELECT id, ROUND(score, 6)" + search("TABLE t", vector(7), "1")))
        .containsExactly("7, 0.0");
    Tables.maintain(
        Tables.options(
            dir.resolve("t.lance"),
            "index.vector.type",
            "ivf_pq",
            "index.vector.num_partitions",
            "2",
            "index.vector.num_sub_vectors",
            "2"));
    assertThat(Sql.run(sql, "SELECT id, ROUND(score, 6)" + search("TABLE t", vector(7), "1")))
        .as("the exact distance, through an index that quantizes")
        .containsExactly("7, 0.0");
    assertThat(
            Sql.run(
                sql,
                "SELECT id, ROUND(score, 6)"
                    + search(
                        "TABLE t", vector(7), "1, MAP['refine_factor', '100', 'nprobes', '2']")))
        .containsExactly("7, 0.0");
    assertThat(
            Sql.run(
                sql,
                "SELECT tag"
                    + search(
                        "TABLE t", vector(7), "5, MAP['filter', 'tag = ''t3'' AND id > 100']")))
        .hasSize(5)
        .containsOnly("t3");
    assertThat(
            Sql.failure(sql, "SELECT id" + search("TABLE t", vector(7), "1, MAP['nprobe', '2']")))
        .contains("vector.nprobes");
  }

  @Test
  void aVectorSearchRanksByTheDeclaredMetricBeforeItsIndexExists() {
    String query = "SELECT id, ROUND(score, 4)" + search("TABLE t", vector(7), "3%s");
    List<String> byDot = Sql.run(sql, query.formatted(", MAP['metric', 'dot']"));
    assertThat(Sql.run(sql, query.formatted(""))).isNotEqualTo(byDot);
    TableRules.store(
        Tables.options(
            dir.resolve("t.lance"), "index.vector.type", "ivf_flat", "index.vector.metric", "dot"),
        false);
    assertThat(Sql.run(sql, query.formatted(""))).isEqualTo(byDot);
  }

  @Test
  void aVectorSearchFollowsNewVersions() throws Exception {
    search("", "", "");
    followsNewVersions(
        "SELECT id FROM (SELECT k, "
            + vector(5000)
            + " AS v FROM p) AS q, LATERAL TABLE(VECTOR_SEARCH(TABLE t, DESCRIPTOR(vector), q.v,"
            + " 1))");
  }

  @Test
  void aWrongVectorIsAnErrorAndNeverTheWholeTable() {
    Map.of(
            "ARRAY[CAST(1 AS FLOAT)]",
            "has 1 elements, and the column has 16",
            vector(7).replaceFirst("'[^']*'", "IF(RAND() < 2, 'NaN', '1.0')"),
            "holds NaN",
            vector(7).replaceFirst("'[^']*'", "NULL"),
            "holds a null",
            "ARRAY[1" + ", 2".repeat(15) + "]",
            "as an ARRAY<FLOAT>")
        .forEach(
            (vector, cause) ->
                assertThat(Sql.failure(sql, "SELECT id" + search("TABLE t", vector, "3")))
                    .contains(cause));
  }
}
