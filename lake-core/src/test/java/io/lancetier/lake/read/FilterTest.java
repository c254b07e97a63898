package io.lancetier.lake.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.filter.Condition;
import io.lancetier.engine.filter.FilterDepth;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Scan;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.FixedColumn;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FilterTest {
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.notNullable("id", new ArrowType.Int(64, true)),
              Field.nullable("small", new ArrowType.Int(8, true)),
              Field.nullable("d", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE)),
              Field.nullable("f", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE)),
              Field.nullable("price", new ArrowType.Decimal(10, 2, 128)),
              Field.nullable("ms", new ArrowType.Timestamp(TimeUnit.MILLISECOND, "UTC")),
              Field.nullable("ns", new ArrowType.Timestamp(TimeUnit.NANOSECOND, null)),
              Field.nullable("Word", ArrowType.Utf8.INSTANCE)));
  private static final double[] FLOATS = {0.0, -0.0, Double.NaN, 0, 0.1};
  private static final List<String> WORDS = List.of("a", "it's", "x😀'y", "Word", "-- b");

  @TempDir static Path dir;
  private static TableOptions options;

  /** Row 3 has the NaN whose sign is set, and row 5 has nulls. */
  @BeforeAll
  static void write() {
    options =
        Tables.options(
            dir,
            "index.d.type",
            "btree",
            "index.small.type",
            "btree",
            "index.ms.type",
            "btree",
            "index.Word.type",
            "btree");
    Tables.commit(
        options,
        Tables.write(
            options,
            SCHEMA,
            Tables.range(0, 6),
            (columns, id) -> {
              int row = id.intValue();
              ((FixedColumn) columns.get(0)).append(id);
              if (row == 5) {
                columns.stream().skip(1).forEach(column -> column.appendNull(true));
                return;
              }
              ((FixedColumn) columns.get(1)).append(id);
              ((FixedColumn) columns.get(2))
                  .append(row == 3 ? -1 : Double.doubleToLongBits(FLOATS[row]));
              ((FixedColumn) columns.get(3))
                  .append(row == 3 ? -1 : Float.floatToIntBits((float) FLOATS[row]));
              long price = ((FixedColumn) columns.get(4)).claim(1);
              MemoryUtil.putLong(price, 10 * id);
              MemoryUtil.putLong(price + Long.BYTES, 0);
              ((FixedColumn) columns.get(5)).append(id);
              ((FixedColumn) columns.get(6)).append(id);
              ((BytesColumn) columns.get(7)).append(WORDS.get(row).getBytes(UTF_8));
            }));
    Tables.maintain(options);
  }

  private static String ids(String sql) {
    String filter = FilterSql.of(sql, SCHEMA);
    return Tables.with(
        options,
        latest -> {
          List<Long> ids = Tables.ids(latest, new Scan().filter(filter), false);
          assertThat(Tables.ids(latest, new Scan().filter(filter).withoutIndexes(), false))
              .isEqualTo(ids);
          return ids.stream().map(Object::toString).collect(joining());
        });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          d = 0 | 01
          d <> -0.0 | 234
          d < 0 | ~~
          d >= 0 | 01234
          0 >= f | 01
          f > 0.05 | 234
          f = 0.1 | 4
          f <> 0.1 | 0123
          d >= small | 023
          small > f | 14
          NOT d < id | 023
          coalesce(f = 0.1, false) | 4
          small = 1 AND NOT small = 1 | ~~
          small = 3 - 2 AND small <> 1 | ~~
          d NOT IN (0, 0.1) | 23
          d BETWEEN 0 AND 1e0 | 014
          small > 1.5 | 234
          small <= 1.5 AND small != 0.5 | 01
          NOT small = 1.5 | 01234
          small < 3000 | 01234
          NOT (small < -3000) | 01234
          small IN (1.0, 2.5, 3, 999) | 13
          small NOT BETWEEN 0.5 AND 3.5 | 04
          small + 1 = 2 | 1
          id > -9223372036854775808 | 012345
          price = 0.1 | 1
          price >= 0.105 | 234
          ms = timestamp '1970-01-01 00:00:00.0015' | ~~
          ms >= TIMESTAMP '1970-01-01 00:00:00.0015' | 234
          ms < timestamp '1970-01-01T01:00:00.0015+01:00' | 01
          ms > timestamp '1969-12-31 23:59:59.9985' | 01234
          ns = timestamp '1970-01-01 00:00:00.000000001' | 1
          ns >= timestamp '1970-01-01 00:00:00' | 01234
          "Word" = 'a' | 0
          `Word` = 'a' | 0
          Word = 'Word' OR Word = 'it''s' | 13
          Word = 'x😀''y' | 2
          Word LIKE '%😀%' | 2
          Word = '-- b' /* ) */ -- ( | 4
          small NOT IN (1, 10) OR small NOT IN (2, 15) | 01234
          NOT (Word IN ('a', 'b') AND Word IN ('c', 'd')) | 01234
          small + 1 NOT IN (1, 10) OR small + 1 NOT IN (2, 15) | 01234
          (small NOT IN (1, 10) OR small NOT IN (2, 15)) IS NULL | 5
          coalesce(small IN (1, 2) AND small IN (3, 4), true) | 5
          small NOT IN (1, NULL) OR small NOT IN (2, 3) | 014
          small IN (id, 7) AND small IN (id + 0, 8) | 01234
          CAST(small > 1.5 AND id < 4 AS INT) = 1 | 23
          starts_with(Word, 'W_') | ~~
          Word LIKE 'W\\_%' OR Word LIKE 'i!%%' ESCAPE '!' | ~~
          Word LIKE 'W_r%' | 3
          """)
  void valuesCompareAsInSql(String sql, String expected) {
    assertThat(ids(sql)).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "d = 0",
        "d > 0",
        "small < 1.5",
        "ms > timestamp '1970-01-01 00:00:00.0015'",
        "small <> 1",
        "NOT (small IN (1, 2) OR d IS NULL)",
        "Word = 'a'",
        "starts_with(Word, 'it')",
        "Word LIKE 'W_r%'"
      })
  void aRewrittenComparisonStillUsesItsIndex(String sql) {
    List<Long> ids =
        Tables.with(
            options,
            latest -> Tables.ids(latest, new Scan().filter(FilterSql.of(sql, SCHEMA)), true));
    assertThat(ids).isNotEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "id = 1 id = 2",
        "id = 1; x",
        "id = 1) OR (id = 2",
        "id = 1 LIMIT 0",
        "Word = 'a",
        "small >",
        "small > 1 AND",
        "small IN (1]"
      })
  void textAfterTheConditionIsAnError(String sql) {
    assertThatThrownBy(() -> ids(sql))
        .isInstanceOfAny(SchemaException.class, EngineException.class);
  }

  @Test
  void aChainThatWouldOverflowTheEnginesStackIsRefused() {
    assertThat(ids("d > 7 OR ".repeat(FilterDepth.MOST_OPERATORS) + "id = 1")).isEqualTo("123");
    assertThatThrownBy(() -> ids("id = 7 OR ".repeat(5000) + "id = 1"))
        .hasMessageContaining("IN (...)");
    assertThat(ids("id IN (" + "-7, ".repeat(5000) + "1)")).isEqualTo("1");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        " = true",
        " < true",
        " | 1",
        " & 1",
        " ^ 1",
        " IN (true)",
        " LIKE ''",
        "[1]",
        "!"
      })
  void anyOperatorCountsTowardsAChain(String link) {
    assertThatThrownBy(() -> ids("id" + link.repeat(2000)))
        .hasMessageStartingWith("A filter may chain 300 operators")
        .hasMessageNotContaining("IN (...)");
  }

  @Test
  void theDeepestConditionThatAPlannerMayPushStillRuns() {
    Optional<Condition> leaf =
        Condition.term("Word", Condition.Operator.NOT_IN, List.of("a", "x😀'y"));
    Optional<Condition> deepest = leaf;
    // The last level is the one that joins a query's conditions.
    for (int level = 1; level < Condition.MOST_DEPTH; level++) {
      boolean all = level % 2 == 0;
      Condition.Operator operator = all ? Condition.Operator.LESS : Condition.Operator.GREATER;
      deepest =
          Condition.junction(all, List.of(Condition.term("id", operator, List.of(99)), deepest));
    }
    String filter = FilterSql.of(Condition.junction(true, List.of(deepest)).orElseThrow(), SCHEMA);
    List<Long> ids =
        Tables.with(options, latest -> Tables.ids(latest, new Scan().filter(filter), false));
    assertThat(ids).containsExactly(1L, 3L, 4L);
  }

  @Test
  void theLongestChainsStillRun() {
    int most = FilterDepth.MOST_OPERATORS;
    assertThat(ids("(id = 1)" + " = true".repeat(most))).isEqualTo("1");
    assertThat(ids("id" + " + small".repeat(most) + " = 301")).isEqualTo("1");
    assertThat(ids("Word NOT LIKE 'W_r%' AND ".repeat(most) + "small <> 1")).isEqualTo("024");
    assertThat(ids("(".repeat(most) + "id = 1" + " OR id = 2)".repeat(most))).isEqualTo("12");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"(id = 9 OR id < 9 AND ", "NOT (d = 9 OR ", "(true = ", "coalesce(NULL, "})
  void aFilterRunsAtEachDepthUntilItIsRefusedAsTooDeep(String level) {
    assertThatThrownBy(
            () -> {
              for (int depth = 2; depth < 100; depth += 2) {
                assertThat(ids(level.repeat(depth) + "(id = 1)" + ")".repeat(depth)))
                    .isEqualTo("1");
              }
            })
        .isInstanceOf(SchemaException.class)
        .hasMessageContaining("nested too deeply");
    assertThatThrownBy(() -> ids(level.repeat(50_000) + "id = 1" + ")".repeat(50_000)))
        .hasMessageContaining("nested too deeply");
  }
}
