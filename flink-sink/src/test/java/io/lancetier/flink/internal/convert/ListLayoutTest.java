package io.lancetier.flink.internal.convert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Without the guards, each of these aborts the JVM or cannot be read back. */
class ListLayoutTest {
  private static final int ROWS = 200_000;

  @TempDir Path dir;

  private static List<RowData> rows(boolean dense) {
    SplittableRandom random = new SplittableRandom(1);
    return Stream.<RowData>generate(
            () ->
                GenericRowData.of(
                    1L,
                    dense
                        ? new GenericArrayData(random.ints(5).toArray())
                        : random.nextBoolean() ? null : new GenericArrayData(new int[0])))
        .limit(ROWS)
        .toList();
  }

  private static List<RowData> nestedRows(int count) {
    SplittableRandom random = new SplittableRandom(count);
    return Stream.<RowData>generate(
            () ->
                GenericRowData.of(
                    new GenericArrayData(
                        new ArrayData[] {
                          new GenericArrayData(random.ints(400).toArray()),
                          new GenericArrayData(random.ints(300).toArray())
                        })))
        .limit(count)
        .toList();
  }

  private static long elements(TableOptions options) {
    return Tables.rows(options).stream().mapToLong(row -> row.get("list").size()).sum();
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.1", "2.2"})
  void aLongRunOfEmptyListsAfterDenseOnesStartsAnotherFile(String format) {
    TableOptions options = Tables.options(dir, "file_format_version", format);
    Direct.write(
        options,
        Direct.type("id BIGINT, list ARRAY<INT>"),
        Stream.of(rows(true).subList(0, 50_000), rows(false), rows(true))
            .flatMap(List::stream)
            .toList());
    assertThat(elements(options)).isEqualTo(5L * (ROWS + 50_000));
    assertThat(Tables.report(options).fragments()).isEqualTo(2);
  }

  @Test
  void listsWithinListsStayReadableInFilesOfOnePage() {
    TableOptions options = Tables.options(dir, "compaction.min_fragments", "2");
    Direct.write(
        options,
        Direct.type("list ARRAY<ARRAY<INT>>"),
        Collections.nCopies(100, new GenericRowData(1)));
    for (int rows : List.of(6000, 200, 200, 200)) {
      Direct.write(options, Direct.type("list ARRAY<ARRAY<INT>>"), nestedRows(rows));
    }

    Tables.maintain(options);
    assertThat(Tables.report(options).maintenance().rowsRewritten()).isBetween(6700L, 2 * 6700L);
    assertThat(elements(options)).isEqualTo(2 * 6600);
    assertThat(Tables.maintainer(options).runCycle(true))
        .isEqualTo(Maintainer.Outcome.NOTHING_TO_DO);
  }

  @Test
  void listsWithinListsStayReadableWhenOneBatchIsLargerThanAPage() {
    TableOptions options = Tables.options(dir, "batch_size", "5000");
    Direct.write(options, Direct.type("list ARRAY<ARRAY<INT>>"), nestedRows(6000));
    assertThat(elements(options)).isEqualTo(2 * 6000);
    assertThat(Tables.report(options).fragments()).isEqualTo(2);
  }

  @ParameterizedTest
  @CsvSource({"300,2", "1,50"})
  void nullRowsThatWouldBeReadBackWronglyAreRefused(int length, int oneIn) {
    RowData filled =
        GenericRowData.of(
            GenericRowData.of(
                new GenericArrayData(
                    new StringData[] {StringData.fromString("x".repeat(length))})));
    List<RowData> rows =
        IntStream.range(0, 1000)
            .<RowData>mapToObj(i -> i % oneIn == 0 ? filled : new GenericRowData(1))
            .toList();
    assertThatThrownBy(
            () -> Direct.write(Tables.options(dir), Direct.type("r ROW<l ARRAY<STRING>>"), rows))
        .hasMessageContaining("Column 'r' has null ROWs");
    assertThat(Tables.files(Tables.options(dir), "data")).isEmpty();
  }

  @Test
  void aColumnThatIsSparseFromTheStartStaysInOneFile() {
    TableOptions options = Tables.options(dir);
    Direct.write(
        options,
        Direct.type("id BIGINT, list ARRAY<INT>"),
        Stream.of(rows(false), rows(true)).flatMap(List::stream).toList());
    assertThat(elements(options)).isEqualTo(5L * ROWS);
    assertThat(Tables.report(options).fragments()).isOne();
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.1", "2.2"})
  void fragmentsThatAreTooSparseTogetherAreStillCompacted(String format) {
    TableOptions options =
        Tables.options(dir, "file_format_version", format, "compaction.min_fragments", "2");
    RowType type = Direct.type("id BIGINT, list ARRAY<INT>");
    Direct.write(options, type, rows(false));
    Direct.write(
        options,
        type,
        Stream.concat(rows(true).stream(), Stream.of(GenericRowData.of(2L, null))).toList());
    new Outside(options).delete("id = 2");
    Tables.cycle(options);
    assertThat(Tables.report(options).fragments()).isOne();
    assertThat(elements(options)).isEqualTo(5L * ROWS);
  }
}
