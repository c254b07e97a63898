package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.catalog.Description;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command {@code sql}, and the procedures through it. */
class SqlCommandTest {
  @TempDir Path dir;

  private Cli sql(String statements) {
    return Cli.run("sql", dir, statements);
  }

  private TableOptions table() {
    return Tables.options(dir.resolve("default/t.lance"));
  }

  @Test
  void statementsRunInTurnUntilOneFailsWithItsCause() {
    Cli done =
        sql(
            """
            CREATE TABLE t (id INT, note STRING); -- it's the first; of several
            INSERT INTO t VALUES (1, 'a;b'), (2, 'it''s -- no comment');
            /* ; */ DELETE FROM t WHERE id = 1;
            SELECT * FROM t;
            ALTER TABLE t MODIFY id STRING;
            DROP TABLE t
            """);
    assertThat(done.out()).contains("{\"id\":2,\"note\":\"it's -- no comment\"}");
    assertThat(done.err()).contains("statement 5", "can become only");
    assertThat(done.status()).isEqualTo(2);
    assertThat(Tables.rows(table())).hasSize(1);
    assertThat(sql("SELEC 1").err()).contains("statement 1");
    assertThat(sql("SELECT * FROM nothing").err()).contains("'nothing' not found");
    assertThat(Cli.run("sql", dir.resolve("default/t.lance"), "SHOW TABLES").err())
        .contains("This is a table");
  }

  @Test
  void rulesFollowARenamedColumnAndGoWithADroppedOne() {
    try (ModelServer server = new ModelServer()) {
      TableOptions options =
          table()
              .with(server.properties("m-8"))
              .with(
                  Map.of(
                      "sequence_column",
                      "revision",
                      "chunk.column",
                      "text",
                      "index.text.type",
                      "inverted"));
      Texts.start(options)
          .collect(Texts.write(table(), 1, Texts.of(0, 5, id -> "text " + id)))
          .finish();
      Tables.maintain(options);
      server.takePaid();

      sql("ALTER TABLE t RENAME revision TO seq; ALTER TABLE t RENAME text TO body; ALTER TABLE t"
              + " RENAME vector TO meaning")
          .ok();
      assertThat(Tables.with(table(), Description::of).properties())
          .containsAllEntriesOf(
              Map.of(
                  "sequence_column",
                  "seq",
                  "chunk.column",
                  "body",
                  "index.body.type",
                  "inverted",
                  "meaning.embed.from",
                  "body"))
          .noneSatisfy((key, value) -> assertThat(key + value).containsAnyOf("vector", "text"));
      Tables.maintain(
          table()
              .with(
                  Map.of(
                      "meaning.embed.endpoint",
                      server.properties("m-8").get("vector.embed.endpoint"))));
      assertThat(server.takePaid()).isEmpty();
      assertThat(Tables.rows(table()))
          .allMatch(row -> row.hasNonNull("meaning") && row.has("meaning__hash"));
      assertThat(Tables.report(table()).indexes())
          .singleElement()
          .matches(index -> index.column().equals("body"));

      assertThat(sql("ALTER TABLE t DROP body").err()).contains("for its chunks");
      sql("ALTER TABLE t DROP (seq, meaning)").ok();
      assertThat(Tables.with(table(), Description::of).properties())
          .containsOnlyKeys("chunk.column", "chunk.size", "chunk.overlap", "index.body.type");
      assertThat(Tables.rows(table()).get(0).fieldNames())
          .toIterable()
          .containsExactlyInAnyOrder("id", "body", "chunk");
    }
  }

  @Test
  void eachCommandIsAProcedure() {
    TestSink.start(table(), "id").run(0, 20);
    long good = Tables.version(table());
    assertThat(
            sql("""
            CALL sys.tag('t', 'good');
            DELETE FROM t WHERE id = 3;
            CALL sys.changes('t', 'good');
            CALL sys.restore('t', 'good', 'dry_run, json');
            CALL sys.restore('t', '%d');
            CALL sys.history('t');
            CALL sys.tag('t', 'good', '', 'delete');
            CALL sys.erase('t', 'id = 4');
            CALL sys.inspect('t');
            CALL sys.verify('t')
            """
                    .formatted(good))
                .ok()
                .out())
        .containsSubsequence(
            "the tag 'good'",
            "{\"_change\":\"delete\",\"id\":3",
            "\"rows_added\":1",
            "1 row added",
            "\"kind\":\"delete\",\"writer\":\"sql\"",
            "\"kind\":\"restore\"",
            "Deleted the tag",
            "Deleted 1 row",
            "live data",
            "is sound: 19 rows");
    assertThat(sql("CALL sys.restore('t', '999')").err()).contains("no version 999");
    assertThat(sql("CALL sys.erase('t', 'id = 5', 'dryrun')").err())
        .contains("dry_run, force, json");
    assertThat(Cli.run("erase", table().location(), "--where", "id = 5").err())
        .contains("add --yes");
    assertThat(Tables.ids(table())).hasSize(19);
  }
}
