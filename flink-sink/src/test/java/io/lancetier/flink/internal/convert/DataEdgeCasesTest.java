package io.lancetier.flink.internal.convert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSinkBuilder;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class DataEdgeCasesTest {
  @TempDir Path dir;

  private static ArrayData floats(float... values) {
    return new GenericArrayData(values);
  }

  private static StringData text(String value) {
    return StringData.fromString(value);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void nullShortAndLongVectorsLeaveTheirNeighboursIntact(int place) {
    TableOptions options = Tables.options(dir, "v.arrow.fixed-size-list.size", "2");
    List<RowData> rows =
        new ArrayList<>(
            List.of(
                GenericRowData.of(text("a"), floats(1, 2)),
                GenericRowData.of(text("b"), floats(3, 4))));
    rows.addAll(
        place,
        List.of(
            GenericRowData.of(text("short"), floats(9)),
            GenericRowData.of(text("null"), null),
            GenericRowData.of(text("long"), floats(9, 9, 9))));
    assertThat(Direct.write(options, Direct.type("s STRING, v ARRAY<FLOAT>"), rows))
        .containsExactly(
            "column 'v': the vector has 1 elements, but the column takes 2",
            "column 'v': the vector has 3 elements, but the column takes 2");
    List<String> expected = new ArrayList<>(List.of("a[1,2]", "b[3,4]"));
    expected.add(place, "nullnull");
    assertThat(Tables.rows(options))
        .extracting(row -> row.get("s").asText() + row.get("v").toString().replace(".0", ""))
        .isEqualTo(expected);
  }

  @Test
  void aRowThatFailsDeepInsideLeavesNothingBehind() {
    TableOptions options = Tables.options(dir);
    Function<String, RowData> item =
        value -> GenericRowData.of(true, value == null ? null : text(value));
    Function<RowData[], RowData> row = items -> GenericRowData.of(new GenericArrayData(items));
    List<String> bad =
        Direct.write(
            options,
            Direct.type("a ARRAY<ROW<b BOOLEAN, s STRING NOT NULL>>"),
            List.of(
                row.apply(new RowData[] {item.apply("x")}),
                row.apply(new RowData[] {null, item.apply("lost"), item.apply(null)}),
                row.apply(new RowData[] {item.apply("y"), item.apply("z")})));
    assertThat(bad)
        .containsExactly("column 'a[].s': the value is null, but the column is NOT NULL");
    assertThat(Direct.column(options, "a"))
        .containsExactly("[{b:true,s:x}]", "[{b:true,s:y},{b:true,s:z}]");
  }

  @Test
  void longStringsAndBinariesSurviveManyRollsWithOneReusedRow() {
    TableOptions options =
        Tables.options(dir, "max_bytes_per_batch", "50kb", "max_bytes_per_file", "200kb");
    IntFunction<String> value = i -> (i + "\u00e9").repeat(i == 20 ? 100_000 : 5_000);
    GenericRowData reused = new GenericRowData(2);
    List<RowData> rows =
        new AbstractList<>() {
          @Override
          public RowData get(int i) {
            reused.setField(0, text(value.apply(i)));
            reused.setField(1, value.apply(i).getBytes(UTF_8));
            return reused;
          }

          @Override
          public int size() {
            return 100;
          }
        };
    Direct.write(options, Direct.type("s STRING, b BYTES"), rows);
    assertThat(Tables.report(options).fragments()).isGreaterThan(15);
    assertThat(Direct.column(options, "s").equals(IntStream.range(0, 100).mapToObj(value).toList()))
        .isTrue();
    assertThat(
            Direct.column(options, "b")
                .equals(
                    IntStream.range(0, 100)
                        .mapToObj(
                            i -> Base64.getEncoder().encodeToString(value.apply(i).getBytes(UTF_8)))
                        .toList()))
        .isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.0", "2.1", "2.2"})
  void veryLongAndVerySparseListsReadBack(String format) {
    TableOptions options = Tables.options(dir, "file_format_version", format);
    Boolean[] flags =
        IntStream.range(0, 300_000)
            .mapToObj(i -> i % 3 == 0 ? null : i % 2 == 0)
            .toArray(Boolean[]::new);
    ArrayData[] empties =
        Stream.generate(() -> new GenericArrayData(new int[0]))
            .limit(100_000)
            .toArray(ArrayData[]::new);
    empties[99_999] = new GenericArrayData(new int[] {7});
    List<RowData> rows =
        new ArrayList<>(
            Collections.nCopies(
                100_000, GenericRowData.of(new GenericArrayData(new boolean[0]), null)));
    rows.add(GenericRowData.of(new GenericArrayData(flags), new GenericArrayData(empties)));
    assertThat(
            Direct.write(
                options, Direct.type("flags ARRAY<BOOLEAN>, nested ARRAY<ARRAY<INT>>"), rows))
        .isEmpty();
    List<JsonNode> read = Tables.rows(options);
    assertThat(
            List.of(
                read.size(),
                read.get(100_000).get("flags").size(),
                read.get(100_000).at("/nested/99999/0").asInt()))
        .containsExactly(100_001, 300_000, 7);
  }

  @Test
  void timestampsAreExactOrBadInAnyZone() {
    TimeZone zone = TimeZone.getDefault();
    TimeZone.setDefault(TimeZone.getTimeZone("Asia/Kathmandu"));
    try {
      TableOptions options = Tables.options(dir);
      List<String> good =
          List.of(
              "1969-12-31T23:59:59.999999999",
              "1677-09-21T00:12:43.145224192",
              "2262-04-11T23:47:16.854775807");
      List<RowData> rows =
          Stream.concat(
                  good.stream(),
                  Stream.of(
                      "1677-09-21T00:12:43.145224191",
                      "2262-04-11T23:47:16.854775808",
                      "9999-12-31T00:00:00"))
              .map(text -> TimestampData.fromLocalDateTime(LocalDateTime.parse(text)))
              .<RowData>map(time -> GenericRowData.of(time, time))
              .toList();
      assertThat(
              Direct.write(
                  options, Direct.type("seconds TIMESTAMP_LTZ(0), nanos TIMESTAMP(9)"), rows))
          .hasSize(3)
          .allMatch(bad -> bad.matches("column 'nanos': .* overflows TIMESTAMP\\(9\\)"));
      assertThat(Direct.column(options, "nanos")).isEqualTo(good);
      assertThat(Direct.column(options, "seconds")).startsWith("1969-12-31T23:59:59Z");
    } finally {
      TimeZone.setDefault(zone);
    }
  }

  @Test
  void valuesThatTheEngineWouldMangleAreBadRows() {
    TableOptions options = Tables.options(dir, "file_format_version", "2.0");
    RowData fine = GenericRowData.of(1);
    DecimalData one = DecimalData.fromUnscaledLong(1, 3, 0);
    List<String> bad =
        Direct.write(
            options,
            Direct.type("s STRING, r ROW<i INT>, d DECIMAL(3, 0), b BINARY(2)"),
            List.of(
                GenericRowData.of(
                    StringData.fromBytes(new byte[] {'a', (byte) 0xC3}), fine, one, null),
                GenericRowData.of(null, null, one, null),
                GenericRowData.of(null, fine, DecimalData.fromUnscaledLong(1000, 4, 0), null),
                GenericRowData.of(null, fine, one, new byte[3]),
                GenericRowData.of(null, fine, one, null)));
    assertThat(String.join("\n", bad))
        .contains(
            "'s': the text is not valid UTF-8",
            "'r': the ROW is null",
            "'d': 1000 overflows DECIMAL(3, 0)",
            "'b': the value has 3 bytes");
    assertThat(Tables.rows(options)).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource(FileFormat.class)
  void anotherToolsTableIsMatchedByName(FileFormat format) {
    TableOptions options = Tables.options(dir);
    Field element =
        Field.nullable("element", new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE));
    Schema theirs =
        new Schema(
            List.of(
                Field.nullable("unused", ArrowType.Utf8.INSTANCE),
                Field.nullable("at", new ArrowType.Timestamp(TimeUnit.NANOSECOND, null)),
                new Field(
                    "list", FieldType.nullable(ArrowType.LargeList.INSTANCE), List.of(element)),
                new Field(
                    "vector", FieldType.nullable(new ArrowType.FixedSizeList(2)), List.of(element)),
                new Field(
                    "r",
                    FieldType.nullable(ArrowType.Struct.INSTANCE),
                    List.of(
                        Field.nullable("y", ArrowType.LargeUtf8.INSTANCE),
                        Field.nullable("x", new ArrowType.Int(8, false))))));
    new LanceTable(options).openOrCreate(theirs, format).close();
    TimestampData at = TimestampData.fromEpochMillis(1500);
    List<String> bad =
        Direct.write(
            options,
            Direct.type(
                "r ROW<x INT, y STRING>, vector ARRAY<FLOAT>, list ARRAY<FLOAT>, `at`"
                    + " TIMESTAMP_LTZ(3)"),
            List.of(
                GenericRowData.of(GenericRowData.of(256, null), null, null, at),
                GenericRowData.of(
                    GenericRowData.of(255, text("why")), floats(0.5f, 1.5f), floats(2.5f), at)));
    assertThat(bad).containsExactly("column 'r.x': 256 overflows TINYINT UNSIGNED");
    assertThat(Tables.rows(options).toString().replace("\"", ""))
        .isEqualTo(
            "[{unused:null,at:1970-01-01T00:00:01.5,list:[2.5],vector:[0.5,1.5],r:{y:why,x:255}}]");
    assertThat(Tables.report(options).fileFormatVersion()).isEqualTo(format.label());
  }

  @Test
  void whatCannotBeStoredIsRefusedByTheBuilder() {
    Function<String, LanceSinkBuilder<RowData>> builder =
        fields -> LanceSink.forRowData(Direct.type(fields)).path(dir.toString());
    assertThatThrownBy(
            () ->
                builder
                    .apply("a INTERVAL YEAR TO MONTH, b ROW<c ARRAY<TIMESTAMP WITH TIME ZONE>>")
                    .build())
        .hasMessageContainingAll("column 'a'", "column 'b.c.item'");
    assertThatThrownBy(
            () -> builder.apply("m MAP<INT, INT>").option("file_format_version", "2.0").build())
        .hasMessageContainingAll("'m'", "2.2");
    assertThatThrownBy(() -> builder.apply("vec ARRAY<FLOAT>").vectorColumn("vex", 2).build())
        .hasMessageContaining("Did you mean 'vec'");
    assertThatThrownBy(
            () -> builder.apply("a " + "ARRAY<".repeat(30) + "INT" + ">".repeat(30)).build())
        .hasMessageContaining("nested deeper than 24");
    assertThatThrownBy(() -> builder.apply("a ARRAY<INT>").primaryKey("a").build())
        .hasMessageContaining("nested type");
    assertThatThrownBy(() -> builder.apply("a INT").option("index.a.type", "inverted").build())
        .hasMessageContaining("needs a STRING");
    assertThatThrownBy(() -> builder.apply("a INT").batchSize(0))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("batch_size");
    assertThat(dir).isEmptyDirectory();
  }

  @Test
  void theDeepestColumnAndAMultisetReadBack() {
    TableOptions options = Tables.options(dir);
    Object nested = 7;
    for (int i = 1; i < SchemaRules.MAX_DEPTH; i++) {
      nested = GenericRowData.of(nested);
    }
    Direct.write(
        options,
        Direct.type(
            "a "
                + "ROW<a ".repeat(SchemaRules.MAX_DEPTH - 1)
                + "INT"
                + ">".repeat(SchemaRules.MAX_DEPTH - 1)
                + ", m MULTISET<STRING>"),
        List.of(GenericRowData.of(nested, new GenericMapData(Map.of(text("x"), 2)))));
    assertThat(Tables.rows(options).get(0).at("/a".repeat(SchemaRules.MAX_DEPTH)).asInt())
        .isEqualTo(7);
    assertThat(Direct.column(options, "m")).containsExactly("{x:2}");
  }
}
