package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.filter.Condition;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.FixedColumn;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.api.ExplainDetail;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Bounded reads in SQL. */
class ScanTest {
  @TempDir Path dir;
  private final TableEnvironment sql = Sql.batch();
  private TableOptions table;

  @BeforeEach
  void writeTable() {
    table = Tables.options(dir.resolve("t.lance"));
    Tables.appendFragments(table, 0, 5, 200);
    Sql.lance(sql, dir.resolve("t.lance"), Sql.COLUMNS, "");
  }

  private List<String> ids(String hint, String rest) {
    return Sql.run(
        sql,
        "SELECT COUNT(id), MIN(id), MAX(id), COUNT(tag) FROM t /*+ OPTIONS("
            + hint
            + ") */ "
            + rest);
  }

  @Test
  void aFineTimeIsCutOnlyWhereItsTypeWasDeclared(@TempDir Path warehouse) {
    Path path = warehouse.resolve("default/times.lance");
    TableOptions times = Tables.options(path);
    Schema schema =
        new Schema(List.of(Field.nullable("t", new ArrowType.Time(TimeUnit.MICROSECOND, 64))));
    Tables.commit(
        times,
        Tables.write(
            times,
            schema,
            List.of(1_000_001L),
            (columns, micros) -> ((FixedColumn) columns.get(0)).append(micros)));
    TableEnvironment session = Sql.batch();
    session.executeSql(
        "CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = '" + warehouse + "')");
    assertThat(Sql.failure(session, "SELECT t FROM lake.`default`.times"))
        .contains("more digits than its Flink type");
    Sql.lance(session, path, "t TIME(3)", "");
    assertThat(Sql.run(session, "SELECT t FROM t")).containsExactly("00:00:01");
  }

  @Test
  void projectionsFiltersLimitsAndCountsReachTheSource() {
    new Outside(table).delete("id >= 990");
    assertThat(
            Sql.run(sql, "SELECT labels[2], id FROM t WHERE id IN (3, 500, 995) AND tag <> 't1'"))
        .containsExactly("b3, 3", "b3, 500");
    assertThat(sql.explainSql("SELECT text FROM t WHERE id > 5 AND tag = 'a' LIMIT 3"))
        .contains("limit=[3]", "project=[text]")
        .doesNotContain("where=");
    assertThat(Sql.run(sql, "SELECT id FROM t WHERE id > 195 LIMIT 7")).hasSize(7);
    assertThat(Sql.run(sql, "SELECT id FROM t LIMIT 0")).isEmpty();
    assertThat(Sql.run(sql, "SELECT COUNT(*) FROM t WHERE tag = 't1'")).containsExactly("198");
    assertThat(sql.explainSql("SELECT id FROM t", ExplainDetail.ESTIMATED_COST))
        .contains("rowcount = 990.0");

    Tables.files(table, "data")
        .forEach(file -> dir.resolve("t.lance/data/" + file).toFile().delete());
    assertThat(Sql.run(sql, "SELECT COUNT(*) FROM t"))
        .as("the count, without a data file")
        .containsExactly("990");
  }

  @Test
  void aLargeFragmentIsReadInWindowsPastItsDeletedRows() {
    Tables.maintain(Tables.options(dir.resolve("t.lance"), "compaction.min_fragments", "2"));
    new Outside(table).delete("id % 3 = 0");
    assertThat(
            Sql.run(
                sql,
                "SELECT COUNT(id), SUM(id), COUNT(DISTINCT text) FROM t /*+"
                    + " OPTIONS('read.batch-size' = '3') */"))
        .containsExactly("666, 332667, 666");
  }

  @Test
  void aPushedFilterUsesTheIndex() {
    Tables.maintain(Tables.options(dir.resolve("t.lance"), "index.id.type", "btree"));
    Selection selection =
        new Selection(
            table,
            List.of("id"),
            List.of(Condition.term("id", Condition.Operator.IN, List.of(7L, 9L)).orElseThrow()));
    assertThat(
            Tables.<List<Long>>with(
                table,
                latest ->
                    Tables.ids(
                        latest, selection.scan(latest.schema()).fragments(List.of(0)), true)))
        .containsExactly(7L, 9L);
  }

  @Test
  void anEarlierVersionIsReadByNumberTagAndTime() {
    new Outside(table).run(dataset -> dataset.tags().create("v3", 3));
    Instant time =
        Tables.with(table, latest -> latest.withVersion(3, Snapshot::time)).orElseThrow();
    for (String hint :
        List.of(
            "'read.version' = '3'",
            "'read.tag' = 'v3'",
            "'read.as-of-timestamp' = '" + time + "'")) {
      assertThat(ids(hint, "")).containsExactly("400, 0, 399, 400");
    }
    Map.of(
            "'read.version' = '99'",
            "has no version 99",
            "'read.tag' = 'v4'",
            "has no tag 'v4'",
            "'read.as-of-timestamp' = '1000'",
            "did not exist at",
            "'read.as-of-timestamp' = '2026-01-01 00:00:00'",
            "with its offset",
            "'read.tag' = 'v3', 'read.version' = '3'",
            "only one of")
        .forEach(
            (hint, cause) ->
                assertThat(Sql.failure(sql, "SELECT id FROM t /*+ OPTIONS(" + hint + ") */"))
                    .contains(cause));
    Tables.maintain(Tables.options(dir.resolve("t.lance"), "cleanup.retain_for", "0s"));
    assertThat(Sql.failure(sql, "SELECT id FROM t /*+ OPTIONS('read.version' = '2') */"))
        .contains("cleaned up");
  }

  @Test
  void theReadOptionsOfLanceFlinkApply() {
    assertThat(
            ids(
                "'read.filter' = 'id >= 300', 'read.limit' = '150', 'read.columns' = 'id, text',"
                    + " 'vector.nprobes' = '5'",
                ""))
        .containsExactly("150, 300, 449, 0");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          idd BIGINT           | there is no column 'idd'. Did you mean 'id'?
          id STRING            | column 'id' is declared as STRING, and is BIGINT
          labels ARRAY<INT>    | column 'labels.item' is declared as INT
          id TINYINT           | which does not fit its declared TINYINT
          """)
  void aColumnThatCannotBeReadIsNamed(String column, String cause) {
    sql.executeSql(
        "CREATE TABLE u ("
            + column
            + ")"
            + Sql.with(dir.resolve("t.lance"), ", 'secret_access_key' = 'hush-hush'"));
    assertThat(Sql.failure(sql, "SELECT * FROM u")).contains(cause).doesNotContain("hush-hush");
  }
}
