package io.lancetier.formats.grow;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.GrowingRowMapper;
import io.lancetier.flink.LanceTypes;
import io.lancetier.flink.SinkRows;
import io.lancetier.flink.TargetTable;
import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.formats.value.UnitedTypes;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.write.BadRowException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.types.Row;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Makes the rows of a source whose columns were inferred, and grow.
 *
 * <p>The format reads the first columns, and carries any record that does not fit them as a bad
 * one. The writer reads that again here, where the table says which types are settled.
 */
public final class GrowingRecords implements GrowingRowMapper<Row> {
  /**
   * How many fields a table may gain, nested ones included. Records whose names are data would add
   * them for ever.
   */
  public static final int MOST_NEW_FIELDS = 1000;

  private static final long serialVersionUID = 1L;
  private static final int MOST_REMEMBERED = 1000;

  /** Holds fractions beside any BIGINT, where a DOUBLE would not. */
  private static final LogicalType BESIDE_LARGE = new DecimalType(38, 19);

  /**
   * A source of rows that have their first columns and then {@link BadRecords#COLUMN}.
   *
   * @param id tells it from other sources of the table
   * @param supplied how many of the columns, at their end, come from the connector and not from the
   *     record
   * @param origin gives where a row is from, to follow an error's reason
   */
  public record Source(
      String id,
      RowType first,
      int supplied,
      List<String> key,
      boolean ignoresErrors,
      SerializableFunction<Row, String> origin)
      implements Serializable {}

  /**
   * The columns that a record is read as, and the table of its rows, which have the supplied ones
   * too.
   */
  private record Shape(RowType read, TargetTable table, Consumer<Object> check) {}

  private final Source source;
  private final TableOptions options;
  private final RowType keys;
  private final RowType own;
  private transient @Nullable Writer writer;
  private transient @Nullable JsonValues keyValues;

  public GrowingRecords(Source source, TableOptions options) {
    this.source = source;
    this.options = options;
    own =
        new RowType(
            source.first.getFields().subList(0, source.first.getFieldCount() - source.supplied));
    keys =
        new RowType(
            own.getFields().stream()
                .filter(field -> source.key.contains(field.getName()))
                .toList());
  }

  /** A row with at least its key. */
  public RowData keyOf(Row row) {
    GenericRowData data = fieldsOf(row, source.first.getFieldCount());
    Object carried = row.getField(source.first.getFieldCount());
    if (carried != null) {
      keyValues = keyValues != null ? keyValues : new JsonValues(false);
      GenericRowData key =
          (GenericRowData) keyValues.record(BadRecords.Carried.of(carried).record(), keys);
      IntStream.range(0, keys.getFieldCount())
          .forEach(
              i -> data.setField(own.getFieldIndex(keys.getFieldNames().get(i)), key.getField(i)));
    }
    return data;
  }

  private GenericRowData fieldsOf(Row row, int width) {
    GenericRowData data = new GenericRowData(width);
    for (int i = 0; i < source.first.getFieldCount(); i++) {
      data.setField(i, row.getField(i));
    }
    return data;
  }

  @Override
  public @Nullable DynamicRow map(Row row, Consumer<DynamicRow> admit) {
    writer = writer != null ? writer : new Writer();
    Object packed = row.getField(source.first.getFieldCount());
    BadRecords.Carried carried = packed == null ? null : BadRecords.Carried.of(packed);
    try {
      return carried == null ? writer.fitting(row) : writer.grown(row, carried, admit);
    } catch (BadRowException e) {
      if (source.ignoresErrors) {
        return null;
      }
      throw new BadRowException(
          e.column(),
          e.reason()
              + (carried == null || e.reason().endsWith(carried.place()) ? "" : carried.place())
              + source.origin.apply(row),
          carried == null
              ? SinkRows.toJson(fieldsOf(row, source.first.getFieldCount()), source.first)
              : carried.record());
    }
  }

  /** What one writer knows of the table. */
  private final class Writer {
    private final LanceTable table = new LanceTable(options);
    private final WholeNumbers numbers = new WholeNumbers(table);
    private final Map<RowType, BadRowException> refused = new HashMap<>();
    private final Map<String, RowType> declared = new HashMap<>();
    private JsonValues values = new JsonValues(false, true);
    private Shape current = shapeOf(own);

    /** For the rows that fit the first columns. With a key, they have nulls for the later ones. */
    private Shape plain = current;

    Writer() {
      if (!source.key.isEmpty()) {
        adopt(
            table.withLatest(
                latest -> shapeOf(asStored(own, FedColumns.of(latest, source.id), latest))));
      }
    }

    DynamicRow fitting(Row row) {
      GenericRowData data = fieldsOf(row, plain.table.rowType().getFieldCount());
      plain.check.accept(data);
      return DynamicRow.of(plain.table, data);
    }

    DynamicRow grown(Row row, BadRecords.Carried carried, Consumer<DynamicRow> admit) {
      try {
        return read(row, carried, current);
      } catch (BadRowException e) {
        boolean typed = !carried.type().isEmpty();
        RowType seen =
            typed
                ? declared.computeIfAbsent(
                    carried.type(),
                    type -> (RowType) LogicalTypeParser.parse(type, getClass().getClassLoader()))
                : typeOf(carried);
        if (seen.getFieldCount() == 0) {
          throw carried.problem();
        }
        // A value that fits no type would otherwise cost a look at the table.
        if (united(current.read, seen, typed, path -> true).equals(current.read)) {
          throw e;
        }
        if (refused.size() + declared.size() > MOST_REMEMBERED) {
          refused.clear();
          declared.clear();
        }
        // A second try finds the type that another writer has just given to a new column.
        for (int tries = 0; !refused.containsKey(seen); tries++) {
          Shape next = widened(seen, typed);
          DynamicRow wider = read(row, carried, next);
          try {
            admit.accept(wider);
            adopt(next);
            return wider;
          } catch (BadRowException refusal) {
            if (tries > 0) {
              refused.put(seen, refusal);
            }
          }
        }
        throw requireNonNull(refused.get(seen));
      }
    }

    private RowType typeOf(BadRecords.Carried carried) {
      try {
        return Sample.typeOf(carried.record());
      } catch (LakeException e) {
        throw new BadRowException("", String.valueOf(e.getMessage()));
      }
    }

    private DynamicRow read(Row row, BadRecords.Carried carried, Shape shape) {
      GenericRowData read = (GenericRowData) values.record(carried.record(), shape.read);
      GenericRowData data = fieldsOf(row, shape.table.rowType().getFieldCount());
      for (int i = 0; i < shape.read.getFieldCount(); i++) {
        data.setField(i < own.getFieldCount() ? i : i + source.supplied, read.getField(i));
      }
      shape.check.accept(data);
      return DynamicRow.of(shape.table, data);
    }

    private Shape widened(RowType seen, boolean typed) {
      RowType next =
          table.withLatest(
              latest -> {
                RowType stored =
                    asStored(current.read, UnitedTypes.known(seen).getFieldNames(), latest);
                RowType all = united(stored, seen, typed, numbers::mayFloat);
                // A map then stays JSON text, as in a mirror.
                return latest.format() == FileFormat.V2_2
                    ? all
                    : (RowType)
                        UnitedTypes.replace(
                            all, type -> type instanceof MapType ? VarCharType.STRING_TYPE : type);
              });
      if (fieldsIn(next) > fieldsIn(own) + MOST_NEW_FIELDS) {
        throw new BadRowException(
            "",
            "the table would gain more than "
                + MOST_NEW_FIELDS
                + " fields; if their names are data, put them in an object, and set its"
                + " '<column>.type' to json");
      }
      return shapeOf(next);
    }

    /** {@code known} with the table's columns for these names too, and all in the table's types. */
    private RowType asStored(RowType known, List<String> names, Snapshot latest) {
      ColumnChanges.finishReplacing(latest);
      List<Field> columns =
          latest.schema().getFields().stream()
              .filter(column -> !EmbeddedColumn.isHidden(column))
              .toList();
      int[] places = new NameMatch(Fields.names(columns)).places(names);
      Map<String, LogicalType> all = new LinkedHashMap<>();
      known.getFields().forEach(field -> all.put(field.getName(), field.getType()));
      for (int i = 0; i < places.length; i++) {
        String name = columns.get(i).getName();
        if (all.containsKey(name) || (places[i] >= 0 && source.first.getFieldIndex(name) < 0)) {
          LanceTypes.of(columns.get(i))
              .ifPresent(
                  type ->
                      all.put(
                          name, type.copy(all.getOrDefault(name, type.copy(true)).isNullable())));
        }
      }
      return RowType.of(
          all.values().toArray(LogicalType[]::new), all.keySet().toArray(String[]::new));
    }

    private RowType united(
        RowType known, RowType seen, boolean typed, Predicate<List<String>> mayFloat) {
      RowType fields =
          new RowType(
              seen.getFields().stream()
                  .filter(
                      field ->
                          own.getFieldIndex(field.getName()) >= 0
                              || source.first.getFieldIndex(field.getName()) < 0)
                  .map(
                      field ->
                          new RowType.RowField(
                              field.getName(),
                              Optional.ofNullable(options.columnKinds().get(field.getName()))
                                  .filter(
                                      kind ->
                                          !typed && !field.getType().equals(UnitedTypes.UNKNOWN))
                                  .flatMap(RowTypes::of)
                                  .orElse(field.getType())))
                  .toList());
      return UnitedTypes.known(
          UnitedTypes.of(
              known,
              fields,
              (earlier, later, path) -> {
                boolean fixed =
                    source.key.contains(path.get(0))
                        || options.sequenceColumn().filter(path.get(0)::equals).isPresent();
                if (earlier.is(LogicalTypeFamily.INTEGER_NUMERIC)
                    && later.is(LogicalTypeFamily.APPROXIMATE_NUMERIC)) {
                  return fixed ? earlier : mayFloat.test(path) ? new DoubleType() : BESIDE_LARGE;
                }
                boolean numbers =
                    earlier.is(LogicalTypeFamily.EXACT_NUMERIC)
                        && later.is(LogicalTypeFamily.EXACT_NUMERIC);
                if (numbers
                    && !typed
                    && later instanceof DecimalType decimal
                    && decimal.getScale() > 0) {
                  return fixed ? earlier : UnitedTypes.wider(earlier, BESIDE_LARGE).orElse(earlier);
                }
                return numbers || typed
                    ? UnitedTypes.wider(earlier, later).orElse(earlier)
                    : earlier;
              }));
    }

    private void adopt(Shape next) {
      List<RowType.RowField> later =
          next.read.getFields().subList(own.getFieldCount(), next.read.getFieldCount());
      if (!source.key.isEmpty() && !later.isEmpty()) {
        FedColumns.add(table, source.id, later.stream().map(RowType.RowField::getName).toList());
        plain =
            shapeOf(new RowType(Stream.concat(own.getFields().stream(), later.stream()).toList()));
      }
      current = next;
      values = new JsonValues(false, true);
    }

    private Shape shapeOf(RowType read) {
      int first = own.getFieldCount();
      List<RowType.RowField> fields = new ArrayList<>(read.getFields());
      fields.addAll(first, source.first.getFields().subList(first, source.first.getFieldCount()));
      RowType type = new RowType(false, fields);
      return new Shape(
          read,
          TargetTable.of("", "", type).withPrimaryKey(source.key.toArray(String[]::new)),
          numbers.checkOf(type));
    }
  }

  private static long fieldsIn(LogicalType type) {
    return (type instanceof RowType row ? row.getFieldCount() : 0)
        + type.getChildren().stream().mapToLong(GrowingRecords::fieldsIn).sum();
  }
}
