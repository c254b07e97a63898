package io.lancetier.cli.job;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.config.OptionKey;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.snakeyaml.engine.v2.api.Dump;
import org.snakeyaml.engine.v2.api.DumpSettings;
import org.snakeyaml.engine.v2.common.FlowStyle;

/**
 * The columns that were found for a source without declared ones. A resumed job takes them from its
 * {@code state_dir}.
 *
 * @param type a ROW in Flink's notation
 * @param origin where they came from, for people
 * @param folders for each column that the names of folders give, its key there
 */
public record InferredColumns(
    @JsonProperty("type") String type,
    @JsonProperty("vectors") Map<String, Integer> vectors,
    @JsonProperty("origin") String origin,
    @JsonProperty("folders") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        Map<String, String> folders) {
  public InferredColumns {
    folders = Objects.requireNonNullElse(folders, Map.of());
  }

  /** Those of each table of a job, by its uid. */
  public record OfJob(@JsonProperty("tables") Map<String, InferredColumns> tables) {}

  public static final StoredJson<OfJob> JSON =
      new StoredJson<>("note of the inferred columns in 'state_dir'", OfJob.class, 1);

  static InferredColumns of(
      Map<String, LogicalType> columns, Map<String, Integer> vectors, String origin) {
    RowType row =
        RowType.of(
            columns.values().toArray(LogicalType[]::new), columns.keySet().toArray(String[]::new));
    return new InferredColumns(row.asSerializableString(), vectors, origin, Map.of());
  }

  RowType rowType() {
    return (RowType) LogicalTypeParser.parse(type, InferredColumns.class.getClassLoader());
  }

  /** The lines that declare the same in a job file. */
  public String asYaml() {
    Map<String, String> columns = new LinkedHashMap<>();
    rowType()
        .getFields()
        .forEach(
            field ->
                columns.put(
                    field.getName(), field.getType().asSummaryString().replace("${", "$${")));
    Map<String, Integer> sizes = new TreeMap<>();
    vectors.forEach((column, size) -> sizes.put(column + OptionKey.VECTOR_SUFFIX, size));
    Map<String, Object> block = new LinkedHashMap<>(Map.of("columns", columns));
    if (!sizes.isEmpty()) {
      block.put("sink", sizes);
    }
    return new Dump(
            DumpSettings.builder()
                .setDefaultFlowStyle(FlowStyle.BLOCK)
                .setSplitLines(false)
                .build())
        .dumpToString(block)
        .indent(4)
        .stripTrailing();
  }
}
