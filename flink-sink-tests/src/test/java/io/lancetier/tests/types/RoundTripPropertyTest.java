package io.lancetier.tests.types;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.lake.Scratch;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.FileFormat;
import io.lancetier.lake.table.Rewritten;
import io.lancetier.lake.testing.Tables;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.ShrinkingMode;

class RoundTripPropertyTest {
  private static final Comparator<JsonNode> SAME_VALUE = (a, b) -> a.isNumber() && b.isNumber() ? a.decimalValue().compareTo(b.decimalValue()) : a.equals(b) ? 0 : 1;

  @net.jqwik.api.Property(tries = 300, seed = "3", shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
  void randomSchemasAndValuesReadBackAlsoAfterCompaction(@ForAll long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    FileFormat format = FileFormat.values()[random.nextInt(3)];
    RandomData data = new RandomData(random, format);
    RowType type = data.row("", 0);
    try (Scratch dir = new Scratch(null)) {
      Map<String, String> properties = new HashMap<>(Map.of("path", dir.path().toString(), "file_format_version", format.label(), "max_bytes_per_batch", "" + random.nextInt(3) * 700, "compaction.min_fragments", "2"));
      data.vectorSizes.forEach((path, size) -> properties.put(path + OptionKey.VECTOR_SUFFIX, "" + size));
      TableOptions options = TableOptions.parse(properties);
      RowDataSerializer serializer = new RowDataSerializer(type);
      List<JsonNode> expected = new ArrayList<>();
      for (boolean binary : List.of(false, true)) {
        List<RandomData.Value> rows = Stream.generate(() -> data.rowValue(type, "")).limit(1 + random.nextInt(random.nextBoolean() ? 4 : 150)).toList();
        assertThat(Direct.write(options, type, rows.stream().map(row -> binary ? serializer.toBinaryRow((RowData) row.internal()).copy() : (RowData) row.internal()).toList())).isEmpty();
        rows.forEach(row -> expected.add(row.expected()));
      }
      for (String when : List.of("written", "compacted")) {
        List<JsonNode> actual = Tables.rows(options);
        assertThat(actual).hasSameSizeAs(expected);
        for (int i = 0; i < actual.size(); i++) {
          assertThat(actual.get(i).equals(SAME_VALUE, expected.get(i))).as("%s in %s, %s: row %d is %s, not %s", type, format, when, i, actual.get(i), expected.get(i)).isTrue();
        }
        if (when.equals("written")) { Tables.with(options, latest -> Rewritten.commit(latest, List.of(Rewritten.run(latest, latest.fragmentIds(), 1 << 20, 1 << 30, 100)), false)); }
      }
    }
  }
}
