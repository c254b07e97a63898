package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Flink trims the strings of a list before a connector sees them, if all have one length. */
class TrailingSpacesTest {
  private static final String REFUSAL = "Flink drops trailing spaces";

  @TempDir Path dir;
  private final TableEnvironment sql = Sql.batch();

  @BeforeEach
  void fill() {
    sql.getConfig().set("parallelism.default", "1");
    Sql.lance(sql, dir, "id INT, s STRING, n INT", "");
    Sql.run(
        sql,
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'a ', 5), (3, 'b', 7), (4, 'bb', 7), (5, 'c', 7),"
            + " (6, 'ccc', CAST(NULL AS INT))");
  }

  private List<String> left() {
    return Sql.rows(dir).stream().map(row -> row.replaceFirst("\\D*(\\d).*", "$1")).toList();
  }

  @Test
  void aDeleteRemovesJustTheRowsThatItNames() {
    Sql.run(sql, "DELETE FROM t WHERE s IN ('b ', 'c ')");
    assertThat(left()).hasSize(6);
    Sql.run(sql, "DELETE FROM t WHERE s IN ('a ', 'bb')");
    assertThat(left()).containsExactly("1", "3", "5", "6");
    Sql.run(sql, "DELETE FROM t WHERE s IN ('b', 'c')");
    assertThat(left()).containsExactly("1", "6");
    assertThat(Sql.run(sql, "DELETE FROM t WHERE n <> 1 OR n <> CAST(5 AS BIGINT)"))
        .as("the rows deleted without a job, for none of which the condition is unknown")
        .containsExactly("1");
    assertThat(left()).containsExactly("6");
  }

  @Test
  void anUpdateChangesJustTheRowsThatItNames() {
    Sql.run(sql, "UPDATE t SET n = 20 WHERE s IN ('a ', 'b ')");
    Sql.run(sql, "UPDATE t SET n = 30 WHERE s IN ('b', 'c')");
    assertThat(Sql.run(sql, "SELECT id FROM t WHERE n = 20")).containsExactly("2");
    assertThat(Sql.run(sql, "SELECT id FROM t WHERE n = 30")).containsExactly("3", "5");
  }

  @Test
  void aQueryIsRightOrRefused() {
    for (String filter :
        List.of(
            "s IN ('b ', 'bb')",
            "s NOT IN ('c ', 'bb')",
            "s IN ('a ', 'b ')",
            "s BETWEEN 'a ' AND 'bb'")) {
      assertThat(Sql.failure(sql, "SELECT id FROM t WHERE " + filter)).as(filter).contains(REFUSAL);
    }

    assertThat(Sql.run(sql, "SELECT id FROM t WHERE UPPER(s) IN ('A ', 'CCC')"))
        .containsExactly("2", "6");
    assertThat(Sql.run(sql, "SELECT id FROM t WHERE s IN ('b', 'c')")).containsExactly("3", "5");
    assertThat(
            Sql.run(
                sql,
                "SELECT id FROM t WHERE s BETWEEN CAST('a ' AS STRING) AND CAST('bb' AS STRING)"))
        .containsExactly("2", "3", "4");
    Sql.run(sql, "UPDATE t SET n = 0 WHERE (s = 'a ' OR s = 'b ') AND id < 9");
    Sql.run(sql, "UPDATE t SET n = n + 1 WHERE s <> 'a'");
    assertThat(Sql.run(sql, "SELECT id FROM t WHERE n = 1")).containsExactly("1", "2");
  }
}
