package io.lancetier.formats.parquet;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.JsonValues;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.parquet.io.api.Converter;
import org.apache.parquet.io.api.GroupConverter;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.Type;
import org.jspecify.annotations.Nullable;

/**
 * A Parquet field's Flink type, and the converter that assembles its values and hands each to a
 * target.
 */
record ParquetColumn(LogicalType type, Converter converter) {
  /** The converter of a whole record. */
  static ParquetColumn ofRecord(GroupType group, Consumer<Object> target, WriterDialect writer) {
    return struct(group, target, 0, writer);
  }

  private static ParquetColumn of(
      Type field, Consumer<Object> target, int depth, WriterDialect writer) {
    if (depth > SchemaRules.MAX_DEPTH) {
      throw new LakeException(
          "The Parquet field '"
              + field.getName()
              + "' is nested deeper than "
              + SchemaRules.MAX_DEPTH
              + " levels.");
    }
    if (field.isPrimitive()) {
      ParquetScalars scalars = ParquetScalars.of(field.asPrimitiveType(), writer);
      return new ParquetColumn(scalars.type(), scalars.converter(target));
    }
    GroupType group = field.asGroupType();
    LogicalTypeAnnotation meaning = group.getLogicalTypeAnnotation();
    boolean wraps =
        group.getFieldCount() == 1 && group.getType(0).isRepetition(Type.Repetition.REPEATED);
    if (wraps && meaning instanceof LogicalTypeAnnotation.ListLogicalTypeAnnotation) {
      return list(group, target, depth + 1, writer);
    }
    boolean entries =
        wraps
            && !group.getType(0).isPrimitive()
            && (meaning instanceof LogicalTypeAnnotation.MapLogicalTypeAnnotation
                || meaning instanceof LogicalTypeAnnotation.MapKeyValueTypeAnnotation);
    int width = entries ? group.getType(0).asGroupType().getFieldCount() : 0;
    // A map without values is a list of its keys.
    return width == 1
        ? list(group, target, depth + 1, writer)
        : width == 2
            ? map(group.getType(0).asGroupType(), target, depth + 1, writer)
            : struct(group, target, depth, writer);
  }

  private static ParquetColumn struct(
      GroupType group, Consumer<Object> target, int depth, WriterDialect writer) {
    @Nullable Object[] values = new Object[group.getFieldCount()];
    List<RowType.RowField> fields = new ArrayList<>();
    List<Converter> converters = new ArrayList<>();
    List<Runnable> lists = new ArrayList<>();
    for (Type field : group.getFields()) {
      int position = fields.size();
      // A repeated field outside a list's wrapper is a list too.
      boolean repeated = field.isRepetition(Type.Repetition.REPEATED);
      List<@Nullable Object> elements = new ArrayList<>();
      ParquetColumn column =
          of(
              field,
              repeated ? elements::add : value -> values[position] = value,
              depth + 1,
              writer);
      if (repeated) {
        lists.add(() -> values[position] = drain(elements, column.type));
      }
      fields.add(
          new RowType.RowField(
              ColumnNames.storable(field.getName(), depth > 0),
              repeated ? new ArrayType(column.type) : column.type));
      converters.add(column.converter);
    }
    return new ParquetColumn(
        new RowType(fields),
        group(
            converters,
            () -> {
              lists.forEach(Runnable::run);
              target.accept(GenericRowData.of(values));
              Arrays.fill(values, null);
            }));
  }

  private static ParquetColumn list(
      GroupType group, Consumer<Object> target, int depth, WriterDialect writer) {
    Type repeated = group.getType(0);
    List<@Nullable Object> elements = new ArrayList<>();
    // Old writers repeat the element itself, which the format tells by these signs.
    boolean bare =
        repeated.isPrimitive()
            || repeated.asGroupType().getFieldCount() > 1
            || repeated.asGroupType().getType(0).isRepetition(Type.Repetition.REPEATED)
            || repeated.getName().equals("array")
            || repeated.getName().equals(group.getName() + "_tuple");
    @Nullable Object[] next = new Object[1];
    ParquetColumn element =
        bare
            ? of(repeated, elements::add, depth, writer)
            : of(repeated.asGroupType().getType(0), value -> next[0] = value, depth, writer);
    Converter each =
        bare
            ? element.converter
            : group(
                List.of(element.converter),
                () -> {
                  elements.add(next[0]);
                  next[0] = null;
                });
    return new ParquetColumn(
        new ArrayType(element.type),
        group(List.of(each), () -> target.accept(drain(elements, element.type))));
  }

  private static ParquetColumn map(
      GroupType entry, Consumer<Object> target, int depth, WriterDialect writer) {
    Map<@Nullable Object, @Nullable Object> entries = new LinkedHashMap<>();
    ParquetColumn pair =
        struct(
            entry,
            row ->
                entries.put(((GenericRowData) row).getField(0), ((GenericRowData) row).getField(1)),
            depth,
            writer);
    return new ParquetColumn(
        new MapType(pair.type.getChildren().get(0), pair.type.getChildren().get(1)),
        group(
            List.of(pair.converter),
            () -> {
              target.accept(new GenericMapData(new LinkedHashMap<>(entries)));
              entries.clear();
            }));
  }

  private static ArrayData drain(List<@Nullable Object> elements, LogicalType type) {
    ArrayData array = JsonValues.arrayOf(elements, type);
    elements.clear();
    return array;
  }

  private static GroupConverter group(List<Converter> children, Runnable atEnd) {
    return new GroupConverter() {
      @Override
      public Converter getConverter(int position) {
        return children.get(position);
      }

      @Override
      public void start() {}

      @Override
      public void end() {
        atEnd.run();
      }
    };
  }
}
