package io.lancetier.flink;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.internal.read.FlinkTypes;
import io.lancetier.flink.internal.read.SourceSpec;
import io.lancetier.flink.internal.read.StoredTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.NullType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Collects and checks a source's properties. A bad value is an {@link IllegalArgumentException}
 * that names the key.
 */
@PublicEvolving
public final class LanceSourceBuilder {
  private final Map<String, String> options = new HashMap<>();
  private @Nullable RowType rowType;

  LanceSourceBuilder() {}

  /** The table: a local path, or an address such as {@code s3://bucket/events.lance}. */
  public LanceSourceBuilder path(String path) {
    return option(Property.PATH.key(), path);
  }

  /**
   * The columns to read, as a {@code DataTypes.ROW(...)}. The default is those of {@code
   * read.columns}, or all.
   */
  public LanceSourceBuilder rowType(DataType columns) {
    rowType = LanceSink.requireRow(columns);
    return this;
  }

  /** Sets any table property, replacing an earlier value in whichever spelling. */
  public LanceSourceBuilder option(String key, String value) {
    options.put(TableOptions.check(requireNonNull(key, "key"), requireNonNull(value, key)), value);
    return this;
  }

  public LanceSourceBuilder options(Map<String, String> properties) {
    properties.forEach(this::option);
    return this;
  }

  /** Opens the table, to find or check the columns. */
  public LanceSource build() {
    TableOptions checked = TableOptions.parse(options);
    List<Field> columns = StoredTable.of(checked).columns();
    RowType all = FlinkTypes.rowOf(columns);
    RowType type =
        rowType != null
            ? rowType
            : checked
                .readColumns()
                .map(
                    names ->
                        new RowType(
                            false,
                            names.stream()
                                .map(
                                    name ->
                                        new RowType.RowField(
                                            name,
                                            all.getFieldIndex(name) < 0
                                                ? new NullType()
                                                : all.getTypeAt(all.getFieldIndex(name))))
                                .toList()))
                .orElse(all);
    FlinkTypes.check(type, columns, checked.location());
    return new LanceSource(
        SourceSpec.of(checked, type, List.of(), List.of()).withInferredTypes(rowType == null));
  }
}
