package io.lancetier.flink.internal.write;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.flink.internal.convert.RowCopier;
import io.lancetier.flink.internal.route.RowSchema;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.evolve.EvolvingTarget;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * The schemas in which one writer has had rows for one table, each checked against the table once.
 */
final class TableSchemas {
  private static final int MOST_SCHEMAS = 64;

  /** Others can widen the table, and files of its old types cost the committer a copy. */
  private static final Duration LIFETIME = Duration.ofMinutes(5);

  /**
   * A schema that the table takes, or else the reason why not.
   *
   * @param unsized the positions of the vectors that the table lacks, and whose length no value has
   *     shown yet
   */
  record Verdict(AdmittedRows<RowData> rows, List<Integer> unsized, @Nullable String refusal) {
    boolean showsLength(RowData row) {
      return !unsized.isEmpty() && unsized.stream().anyMatch(position -> !row.isNullAt(position));
    }
  }

  private final TableName name;
  private final TableOptions options;
  private final Set<String> overriddenKeys;
  private final EvolvingTarget target;
  private final Consumer<String> warnings;
  private final Map<RowSchema, Verdict> known = new HashMap<>();
  private Instant expiry = Instant.now().plus(LIFETIME);

  TableSchemas(Warehouse warehouse, TableName name, Consumer<String> warnings) {
    this.name = name;
    this.options = warehouse.table(name);
    this.overriddenKeys = warehouse.overriddenKeys().getOrDefault(name.toString(), Set.of());
    this.target = new EvolvingTarget(options);
    this.warnings = warnings;
  }

  static RowDataFormat formatOf(RowSchema table) {
    return new RowDataFormat(table.rowType(), table.primaryKey(), true);
  }

  String id() {
    return name.id();
  }

  boolean tableExists(RowSchema table) {
    return !target.columnsInStore(table.origin()).isEmpty();
  }

  TableTarget targetFor(Set<String> columns) {
    return target.of(columns);
  }

  /** To be called between files. */
  void expire() {
    if (Instant.now().isAfter(expiry) || known.size() > MOST_SCHEMAS) {
      known.clear();
      expiry = Instant.now().plus(LIFETIME);
    }
  }

  Verdict of(RowSchema table, RowData row) {
    Verdict admitted = known.get(table);
    if (admitted == null || admitted.showsLength(row)) {
      admitted = admit(table, row);
      known.put(table, admitted);
    }
    return admitted;
  }

  private Verdict admit(RowSchema table, RowData row) {
    RowType type = table.rowType();

    Map<String, Integer> lengths = new HashMap<>(table.vectors());
    options
        .vectorSizes()
        .forEach(
            (path, length) -> {
              if (type.getFieldNames().contains(StringUtils.substringBefore(path, '.'))) {
                lengths.put(path, length);
              }
            });
    List<String> stored =
        lengths.containsValue(0) ? target.columnsInStore(table.origin()) : List.of();
    List<Integer> unsized = new ArrayList<>();
    for (String column : List.copyOf(lengths.keySet())) {
      int position = type.getFieldIndex(column);
      if (lengths.remove(column, 0) && position >= 0 && !stored.contains(column)) {
        if (row.isNullAt(position)) {
          unsized.add(position);
        } else if (row.getArray(position).size() == 0) {
          throw new BadRowException(column, "a vector cannot be empty");
        } else {
          lengths.put(column, row.getArray(position).size());
        }
      }
    }
    try {
      List<Field> all = ArrowTypes.schemaOf(type, lengths).getFields();
      List<Field> fields =
          IntStream.range(0, all.size())
              .filter(position -> !unsized.contains(position))
              .mapToObj(position -> withDefault(all.get(position), table, position))
              .toList();
      List<String> key = target.admit(new Schema(fields), table.primaryKey(), table.origin());
      warnOfUnusedKeys(type);
      return new Verdict(
          new AdmittedRows<>(
              formatOf(table), Set.copyOf(Fields.names(fields)), !key.equals(table.primaryKey())),
          unsized,
          null);
    } catch (SchemaException e) {
      return new Verdict(AdmittedRows.only(formatOf(table)), List.of(), e.getMessage());
    }
  }

  private static Field withDefault(Field column, RowSchema table, int position) {
    RowData values = table.defaults().orElse(null);
    if (values == null || values.isNullAt(position) || !column.getChildren().isEmpty()) {
      return column;
    }
    return ColumnDefaults.with(
        column,
        target -> RowCopier.copy(values, position, table.rowType().getTypeAt(position), target));
  }

  private void warnOfUnusedKeys(RowType type) {
    Stream.concat(
            options.vectorSizes().keySet().stream()
                .map(path -> Map.entry(path, path + OptionKey.VECTOR_SUFFIX)),
            options.indexes().stream().map(index -> Map.entry(index.column(), index.key("type"))))
        .filter(
            key ->
                overriddenKeys.contains(key.getValue())
                    && !type.getFieldNames()
                        .contains(StringUtils.substringBefore(key.getKey(), '.')))
        .forEach(
            key ->
                warnings.accept(
                    "'"
                        + key.getValue()
                        + "' names no column that the rows of "
                        + name
                        + " have so far."
                        + Spelling.suggest(key.getKey(), type.getFieldNames())));
  }
}
