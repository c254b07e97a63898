package io.lancetier.engine.filter;

import static io.lancetier.engine.testing.RawRows.DOUBLE;
import static io.lancetier.engine.testing.RawRows.LONG;
import static io.lancetier.engine.testing.RawRows.TEXT;
import static io.lancetier.engine.testing.RawRows.column;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.testing.OwnJvm;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.index.IndexType;

/** Filters that the engine answers wrongly, each beside the answer through {@link FilterSql}. */
class FilterCanaryTest {
  @TempDir Path dir;

  private Raw table(Field column, Object... values) {
    return new Raw(dir).append(column, Arrays.asList(values));
  }

  @Test
  void aQuotedNumberIsComparedAsText() {
    assertMisread(table(DOUBLE, 19.0, 2.0), "(c = '19') IS TRUE", 0);
  }

  @Test
  void aFilterBesideTheSecondKindOfBlobAborts() throws Exception {
    Raw table = new Raw(dir, "2.2").append(RawRows.BLOB, List.of(Arrays.asList("p0", null)));
    assertThat(OwnJvm.lastWords(table, raw -> raw.ids("id = 0"))).contains("children.is_empty()");
  }

  private static void assertMisread(Raw table, String filter, Integer... right) {
    assertThat(table.guardedIds(filter)).containsExactly(right);
    assertThat(table.ids(filter)).as("the engine's own answer").isNotEqualTo(List.of(right));
  }

  @Test
  void aNameInDoubleQuotesIsTakenForAString() {
    assertMisread(table(TEXT, "a", "b"), "\"c\" = 'a'", 0);
  }

  @Test
  void aLiteralIsConvertedToItsColumnsType() {
    Raw table =
        table(
            column(
                new ArrowType.Timestamp(org.apache.arrow.vector.types.TimeUnit.MILLISECOND, null)),
            1,
            2);
    assertMisread(table, "c >= TIMESTAMP '1970-01-01 00:00:00.0015'", 1);
  }

  @Test
  void floatsCompareByTheirBits() {
    assertMisread(table(DOUBLE, 0.0, -0.0), "c = 0.0", 0, 1);
  }

  @Test
  void listsAreMergedAsIfThereWereNoNulls() {
    assertMisread(table(LONG, 1, null), "c NOT IN (1, 10) OR c NOT IN (2, 15)", 0);
  }

  @Test
  void aLiteralBelowANotIsTakenForAnotherValue() {
    assertMisread(table(column(new ArrowType.Int(8, true)), 1, 2), "c = 1 AND NOT c = 1");
  }

  @Test
  void aBTreeReadsAnUnderscoreInAPrefixAsAWildcard() {
    assertMisread(table(TEXT, "a_b", "axb").index("c", IndexType.BTREE), "starts_with(c, 'a_')", 0);
  }

  @Test
  void anNgramIndexFindsNothingWithoutATrigram() {
    assertMisread(table(TEXT, "a - b", "abc").index("c", IndexType.NGRAM), "contains(c, ' - ')", 0);
  }

  @Test
  void aBitmapIndexConfusesKeysThatPrintAlike() {
    Raw table =
        table(column(ArrowType.Binary.INSTANCE), "a".repeat(40) + 0, "a".repeat(40) + 1)
            .index("c", IndexType.BITMAP);
    String start = "c = X'" + "61".repeat(40);
    table.run(
        dataset -> {
          assertThat(dataset.countRows(start + "30' AND id = 0")).isOne();
          assertThat(dataset.countRows(start + "31' AND id = 1")).isZero();
        });
    assertThat(table.guardedIds(start + "30' OR " + start + "31'")).containsExactly(0, 1);
  }

  @Test
  void aLongChainOfOperatorsOverflowsTheStack() throws Exception {
    Raw table = table(LONG, 1);
    assertThat(
            OwnJvm.lastWords(
                table,
                raw -> {
                  System.out.println(raw.ids("id = 0"));
                  raw.ids("c > id OR ".repeat(5000) + "id = 0");
                }))
        .startsWith("[0]");
  }
}
