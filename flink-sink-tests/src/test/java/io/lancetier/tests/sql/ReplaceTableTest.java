package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReplaceTableTest {
  private static final String ATOMIC = "table.rtas-ctas.atomicity-enabled";

  @TempDir Path dir;

  private String as(String statement, String options, long id) {
    return statement + " t" + Sql.with(dir, options) + " AS SELECT CAST(" + id + " AS BIGINT) id";
  }

  private List<Long> ids() {
    return Tables.ids(Tables.options(dir));
  }

  private TableEnvironment withOneRow(TableEnvironment session) throws Exception {
    session.getConfig().set(ATOMIC, "true");
    session.executeSql(as("CREATE TABLE", "", 1)).await();
    return session;
  }

  @ParameterizedTest
  @CsvSource({"REPLACE TABLE, true", "CREATE OR REPLACE TABLE, false"})
  void theRowsAreReplacedOnceAndLaterInsertsAppend(String statement, boolean batch)
      throws Exception {
    TableEnvironment session = withOneRow(batch ? Sql.batch() : Sql.streaming());
    session.executeSql(as(statement, "", 2)).await();
    assertThat(ids()).containsExactly(2L);
    session.executeSql("INSERT INTO t VALUES (3)").await();
    assertThat(ids()).containsExactly(2L, 3L);
  }

  @Test
  void aQueryThatNeverEndsCannotReplace() throws Exception {
    TableEnvironment session = withOneRow(Sql.streaming());
    session.executeSql("CREATE TABLE s (id BIGINT NOT NULL) WITH ('connector' = 'datagen')");
    assertThatThrownBy(
            () -> session.executeSql("REPLACE TABLE t" + Sql.with(dir, "") + " AS SELECT * FROM s"))
        .hasStackTraceContaining("this input never ends");
    assertThat(ids()).containsExactly(1L);
  }

  @Test
  void withoutFlinksAtomicModeTheWriteModeReplaces() throws Exception {
    TableEnvironment session = withOneRow(Sql.batch());
    session.getConfig().set(ATOMIC, "false");
    session.executeSql(as("REPLACE TABLE", ", 'write_mode' = 'overwrite'", 2)).await();
    assertThat(ids()).containsExactly(2L);
  }

  @Test
  void withoutEitherAReplaceIsRefusedAndAnInsertStillAppends() throws Exception {
    TableEnvironment session = withOneRow(Sql.batch());
    session.getConfig().set(ATOMIC, "false");
    assertThat(Sql.failure(session, as("REPLACE TABLE", "", 2)))
        .contains(ATOMIC, "Nothing was written");

    TableEnvironment fresh = Sql.batch();
    fresh.executeSql(
        "CREATE TABLE s (id BIGINT NOT NULL) WITH ('connector' = 'datagen', 'number-of-rows' = '1',"
            + " 'fields.id.kind' = 'sequence', 'fields.id.start' = '5', 'fields.id.end' = '5')");
    assertThat(
            Sql.failure(
                fresh, "CREATE OR REPLACE TABLE t" + Sql.with(dir, "") + " AS SELECT * FROM s"))
        .contains(ATOMIC);
    assertThat(Sql.failure(fresh, "CREATE TABLE u" + Sql.with(dir, "") + " AS SELECT * FROM s"))
        .contains("has rows already");
    assertThat(ids()).containsExactly(1L);

    Sql.run(fresh, "DROP TABLE t");
    Sql.lance(fresh, dir, "id BIGINT NOT NULL", "");
    Sql.run(fresh, "INSERT INTO t SELECT * FROM s");
    Sql.run(fresh, "ALTER TABLE t ADD n INT");
    Sql.run(fresh, "INSERT INTO t VALUES (6, 0)");
    assertThat(ids()).containsExactly(1L, 5L, 6L);
  }
}
