package io.lancetier.flink.internal.convert;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.schema.Compression;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.ShrinkingMode;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.roaringbitmap.RoaringBitmap;

class RoundTripPropertyTest {
  private static final Comparator<JsonNode> SAME_VALUE =
      (a, b) ->
          a.isNumber() && b.isNumber()
              ? a.decimalValue().compareTo(b.decimalValue())
              : a.equals(b) ? 0 : 1;

  @net.jqwik.api.Property(
      tries = 300,
      maxDiscardRatio = 1,
      seed = "3",
      shrinking = ShrinkingMode.OFF,
      edgeCases = EdgeCasesMode.NONE)
  void randomSchemasAndValuesReadBackAlsoAfterCompaction(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    FileFormat format = FileFormat.values()[random.nextInt(3)];
    RandomData data = new RandomData(random, format);
    RowType type = data.row("", 0);
    try (Scratch dir = new Scratch(null)) {
      Map<String, String> properties =
          new HashMap<>(
              Map.of(
                  "path",
                  dir.path().toString(),
                  "file_format_version",
                  format.label(),
                  "max_bytes_per_batch",
                  "" + random.nextInt(3) * 700));
      properties.put("compression", Compression.Codec.values()[Math.floorMod(seed, 4)].name());
      data.vectorSizes.forEach(
          (path, size) -> properties.put(path + OptionKey.VECTOR_SUFFIX, "" + size));
      TableOptions options = TableOptions.parse(properties);
      RowDataSerializer serializer = new RowDataSerializer(type);
      List<JsonNode> expected = new ArrayList<>();
      for (boolean binary : List.of(false, true)) {
        List<RandomData.Value> rows =
            Stream.generate(() -> data.rowValue(type, ""))
                .limit(1 + random.nextInt(random.nextBoolean() ? 4 : 150))
                .toList();
        assertThat(
                Direct.write(
                    options,
                    type,
                    rows.stream()
                        .map(
                            row ->
                                binary
                                    ? serializer.toBinaryRow((RowData) row.internal()).copy()
                                    : (RowData) row.internal())
                        .toList()))
            .isEmpty();
        rows.forEach(row -> expected.add(row.expected()));
      }
      assertRows(options, expected, type + " in " + format);
      TableOptions copy = options.with(Map.of("path", dir.path().resolve("copy").toString()));
      Direct.write(
          copy,
          type,
          Direct.read(options, type).stream()
              .map(row -> random.nextBoolean() ? row : serializer.toBinaryRow(row).copy())
              .toList());
      assertRows(copy, expected, "a copy through the source of " + type + " in " + format);
      net.jqwik.api.statistics.Statistics.collect(compact(options));
      net.jqwik.api.statistics.Statistics.coverage(
          copied -> copied.check(true).percentage(share -> share > 5));
      assertRows(options, expected, "compacted " + type + " in " + format);
      RoaringBitmap deleted =
          RoaringBitmap.bitmapOf(
              random.ints(1 + expected.size() / 4, 1, expected.size()).toArray());
      Tables.with(
          options,
          latest -> {
            RowUpdate update = new RowUpdate(latest);
            update.delete(Map.of(latest.fragments().get(0).id(), deleted));
            return update.commit(Map.of());
          });
      assertThat(compact(options)).as("pages copied").isFalse();
      assertRows(
          options,
          IntStream.range(0, expected.size())
              .filter(i -> !deleted.contains(i))
              .mapToObj(expected::get)
              .toList(),
          "re-encoded " + type + " in " + format);
    } catch (LakeException e) {
      assertThat(e).hasMessageContaining("has null ROWs around an ARRAY");
      net.jqwik.api.Assume.that(false);
    }
  }

  /** Claims large rows, so that pages are copied wherever that is safe. */
  private static boolean compact(TableOptions options) {
    return Tables.with(
        options,
        latest -> {
          Rewritten rewritten =
              Rewritten.run(latest, latest.fragmentIds(), 1 << 20, 1 << 30, 1 << 18);
          Rewritten.commit(latest, List.of(rewritten), false);
          return rewritten.copiedPages();
        });
  }

  private static void assertRows(TableOptions options, List<JsonNode> expected, String what) {
    List<JsonNode> actual = Tables.rows(options);
    assertThat(actual).hasSameSizeAs(expected);
    for (int i = 0; i < actual.size(); i++) {
      assertThat(actual.get(i).equals(SAME_VALUE, expected.get(i)))
          .as("%s: row %d is %s, not %s", what, i, actual.get(i), expected.get(i))
          .isTrue();
    }
  }
}
