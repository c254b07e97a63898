package io.lancetier.flink.internal.write;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.flink.internal.convert.RowCopier;
import io.lancetier.flink.internal.route.RowSchema;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.EvolvingTarget;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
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

  private final String id;
  private final TableOptions options;
  private final Set<String> overriddenKeys;
  private final EvolvingTarget target;
  private final Consumer<String> warnings;
  private final Map<RowSchema, Verdict> known = new HashMap<>();
  private Instant expiry = Instant.now().plus(LIFETIME);

  /** {@code overriddenKeys} are the properties that were set for this table alone. */
  TableSchemas(
      String id, TableOptions options, Set<String> overriddenKeys, Consumer<String> warnings) {
    this.id = id;
    this.options = options;
    this.overriddenKeys = overriddenKeys;
    this.target = new EvolvingTarget(options);
    this.warnings = warnings;
  }

  /** A sink with a path has been given its table. */
  private Optional<Origin> originOf(RowSchema table) {
    return id.equals(SinkTables.OWN) ? Optional.empty() : Optional.of(table.origin());
  }

  static RowDataFormat formatOf(RowSchema table) {
    return new RowDataFormat(table.rowType(), table.primaryKey(), true);
  }

  String id() {
    return id;
  }

  boolean tableExists(RowSchema table) {
    return !target.columnsInStore(originOf(table)).isEmpty();
  }

  TableTarget targetFor(Set<String> columns) {
    return target.of(columns);
  }

  /** When the schemas are to be checked against the table again. */
  Instant expiry() {
    return expiry;
  }

  /** To be called between files. {@code inTurn} lets it forget schemas that the table has taken. */
  void expire(boolean inTurn) {
    boolean due =
        Instant.now().isAfter(expiry)
            && (inTurn || known.values().stream().anyMatch(verdict -> verdict.refusal() != null));
    if (due || known.size() > MOST_SCHEMAS) {
      known.clear();
      expiry = Instant.now().plus(LIFETIME);
    }
  }

  Verdict of(RowSchema table, RowData row) {
    Verdict admitted = known.get(table);
    if (admitted == null || admitted.showsLength(row)) {
      int renames = target.renames();
      try {
        admitted = admit(table, row);
      } finally {
        if (target.renames() != renames) {
          known.clear();
        }
      }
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
        lengths.containsValue(0) ? target.columnsInStore(originOf(table)) : List.of();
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
              .mapToObj(position -> described(all.get(position), table, position))
              .toList();
      EvolvingTarget.Admission admitted =
          target.admit(new Schema(fields), table.primaryKey(), originOf(table), table.notes());
      warnOfUnusedKeys(table);
      List<String> own = Fields.names(fields);
      UnaryOperator<String> names =
          name -> own.contains(name) ? admitted.names().get(own.indexOf(name)) : name;
      RowDataFormat format =
          new RowDataFormat(
              new RowType(
                  type.isNullable(),
                  type.getFields().stream()
                      .map(
                          field ->
                              new RowType.RowField(names.apply(field.getName()), field.getType()))
                      .toList()),
              table.primaryKey().stream().map(names).toList(),
              true);
      return new Verdict(
          new AdmittedRows<>(
              format, Set.copyOf(admitted.names()), !admitted.key().equals(format.key())),
          unsized,
          null);
    } catch (SchemaException e) {
      return new Verdict(AdmittedRows.only(formatOf(table)), List.of(), e.getMessage());
    }
  }

  /** A property that all tables share applies to the columns that it suits. */
  private Field described(Field plain, RowSchema table, int position) {
    String name = plain.getName();
    ColumnKind kind =
        options
            .columnKinds()
            .getOrDefault(name, table.notes().json().contains(name) ? ColumnKind.JSON : null);
    Field column =
        kind != null && kind.suits(plain) && !table.primaryKey().contains(name)
            ? kind.of(plain)
            : plain;
    String sentAs = table.notes().sentAs().get(name);
    return withDefault(
        sentAs == null ? column : Fields.withMark(column, SourceNotes.SENT_AS, sentAs),
        table,
        position);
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

  private void warnOfUnusedKeys(RowSchema table) {
    RowType type = table.rowType();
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
                        + table.name()
                        + " have so far."
                        + Spelling.suggest(key.getKey(), type.getFieldNames())));
  }
}
