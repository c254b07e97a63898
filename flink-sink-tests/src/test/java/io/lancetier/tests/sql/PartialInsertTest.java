package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.StoredJson;
import java.nio.file.Path;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PartialInsertTest {
  private static final String KEY = ", PRIMARY KEY (id) NOT ENFORCED";
  private static final String KEEP = ", 'missing_columns' = 'keep'";

  @TempDir Path dir;

  private TableEnvironment session(TableEnvironment session, String options) throws Exception {
    Sql.lance(
        session,
        dir.resolve("t"),
        "id BIGINT, twice AS id * 2, title STRING, hits INT" + KEY,
        options);
    session.executeSql("INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)").await();
    return session;
  }

  private static String row(long id, String title, Integer hits) {
    return StoredJson.MAPPER
        .createObjectNode()
        .put("id", id)
        .put("title", title)
        .put("hits", hits)
        .toString();
  }

  @ParameterizedTest
  @CsvSource({"keep, true", "keep, false", "clear, false"})
  void aColumnListKeepsOrClearsTheOthersAndAListedNullIsANull(String mode, boolean batch)
      throws Exception {
    TableEnvironment session =
        session(batch ? Sql.batch() : Sql.streaming(), ", 'missing_columns' = '" + mode + "'");

    session
        .executeSql("INSERT INTO t (hits, id) VALUES (10, 1), (CAST(NULL AS INT), 2), (30, 3)")
        .await();

    boolean keep = mode.equals("keep");
    assertThat(Sql.rows(dir.resolve("t")))
        .containsExactly(
            row(1, keep ? "a" : null, 10), row(2, keep ? "b" : null, null), row(3, null, 30));
  }

  @Test
  void aTableThatDeclaresNoKeyUpsertsByTheStoredOne() throws Exception {
    TableEnvironment session = session(Sql.streaming(), "");
    session.executeSql(
        "CREATE TABLE keyless (id BIGINT, title STRING, hits INT)"
            + Sql.with(dir.resolve("t"), ""));
    session
        .createStatementSet()
        .addInsertSql("INSERT INTO keyless (id, hits) VALUES (1, 10)")
        .addInsertSql("INSERT INTO keyless VALUES (2, 'x', 20), (3, 'z', 30)")
        .execute()
        .await();
    assertThat(Sql.rows(dir.resolve("t")))
        .containsExactly(row(1, "a", 10), row(2, "x", 20), row(3, "z", 30));
  }

  @Test
  void twoInsertsOfOneJobEachWriteTheirOwnColumn() throws Exception {
    session(Sql.streaming(), KEEP)
        .createStatementSet()
        .addInsertSql("INSERT INTO t (id, hits) VALUES (1, 10), (3, 30)")
        .addInsertSql("INSERT INTO t (id, title) VALUES (1, 'x'), (3, 'z')")
        .execute()
        .await();

    assertThat(Sql.rows(dir.resolve("t")))
        .containsExactly(row(1, "x", 10), row(2, "b", 2), row(3, "z", 30));
  }

  @Test
  void bothHalvesOfAnUpdateKeepTheColumnsThatANarrowerTableLacks() throws Exception {
    TableEnvironment session = session(Sql.streaming(), "");
    session.executeSql(
        "CREATE TABLE narrow (id BIGINT, hits INT" + KEY + ")" + Sql.with(dir.resolve("t"), KEEP));
    Sql.file(
        session,
        dir.resolve("s"),
        "id BIGINT, hits INT" + KEY,
        "debezium-json",
        """
        {"op":"u","before":{"id":1,"hits":1},"after":{"id":1,"hits":5}}
        {"op":"d","before":{"id":2,"hits":2}}
        {"op":"c","after":{"id":2,"hits":6}}
        """
            .lines()
            .toList());

    session.executeSql("INSERT INTO narrow SELECT * FROM s").await();

    assertThat(Sql.rows(dir.resolve("t"))).containsExactly(row(1, "a", 5), row(2, null, 6));
  }
}
