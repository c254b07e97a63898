package io.lancetier.flink.internal.convert;

import io.lancetier.engine.LakeException;
import io.lancetier.lake.write.Appenders;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.ListColumn;
import io.lancetier.lake.write.StructColumn;
import io.lancetier.lake.write.VectorColumn;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Copies the fields of a row to the columns of the same names, whatever their order. A column that
 * the row lacks gets null.
 */
public final class RowCopier implements Consumer<RowData> {
  private final int arity;
  private final ColumnBuilder[] columns;
  private final int[] positions;
  private final boolean[] nullable;
  private final ValueWriter[] writers;
  private final LogicalTypeRoot[] types;

  public RowCopier(RowType type, List<ColumnBuilder> targets) {
    arity = type.getFieldCount();
    columns = targets.toArray(ColumnBuilder[]::new);
    positions =
        targets.stream().mapToInt(column -> type.getFieldIndex(column.field().getName())).toArray();
    nullable = new boolean[columns.length];
    types = new LogicalTypeRoot[columns.length];
    for (int i = 0; i < columns.length; i++) {
      nullable[i] = positions[i] < 0 || type.getTypeAt(positions[i]).isNullable();
      types[i] =
          positions[i] < 0 ? LogicalTypeRoot.NULL : type.getTypeAt(positions[i]).getTypeRoot();
    }
    writers =
        IntStream.range(0, columns.length)
            .mapToObj(
                i ->
                    positions[i] < 0
                        ? (ValueWriter) (row, position) -> columns[i].appendNull(true)
                        : writerFor(type.getTypeAt(positions[i]), columns[i]))
            .toArray(ValueWriter[]::new);
  }

  @Override
  public void accept(RowData row) {
    if (row.getArity() != arity) {
      throw new LakeException(
          "A row has "
              + row.getArity()
              + " fields, but its declared type has "
              + arity
              + ". Give the sink the type of the stream's rows.");
    }
    BitSet unchanged = row instanceof PartialRow partial ? partial.unchanged() : null;
    for (int i = 0; i < columns.length; i++) {
      int position = positions[i];
      if (position < 0) {
        writers[i].write(row, position);
      } else if (unchanged != null && unchanged.get(position)) {
        columns[i].appendFiller();
      } else if (row.isNullAt(position)) {
        columns[i].appendNull(nullable[i]);
      } else {
        try {
          write(types[i], writers[i], row, position);
        } catch (ClassCastException e) {
          throw new LakeException(
              "A value of column '"
                  + columns[i].field().getName()
                  + "' is not of the column's declared type: "
                  + e.getMessage(),
              e);
        }
      }
    }
  }

  /**
   * The JIT inlines a call only where it has met one or two classes. So each common type has a call
   * of its own.
   */
  private static void write(LogicalTypeRoot type, ValueWriter writer, RowData row, int position) {
    switch (type) {
      case BIGINT -> writer.write(row, position);
      case INTEGER -> writer.write(row, position);
      case DOUBLE -> writer.write(row, position);
      case VARCHAR -> writer.write(row, position);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          writer.write(row, position);
      default -> writer.write(row, position);
    }
  }

  /** Appends one field of a row, which is not null. */
  public static void copy(RowData row, int position, LogicalType type, ColumnBuilder column) {
    writerFor(type, column).write(row, position);
  }

  static ValueWriter writerFor(LogicalType declared, ColumnBuilder column) {
    if (ExactTimes.isOne(declared)) {
      LongConsumer values =
          ExactTimes.asTime(declared).isPresent()
              ? Appenders.nanoTimes((FixedColumn) column)
              : Appenders.microDurations((FixedColumn) column);
      return (row, position) -> values.accept(row.getLong(position));
    }
    LogicalType type = ArrowTypes.plain(declared);
    if (column instanceof StructColumn struct) {
      RowCopier fields = new RowCopier((RowType) type, struct.children());
      return (row, position) -> {
        struct.begin();
        fields.accept(row.getRow(position, fields.arity));
      };
    }
    if (type instanceof MapType map) {
      return map(map, (ListColumn) column);
    }
    if (type instanceof ArrayType array) {
      IntConsumer begin =
          column instanceof VectorColumn vector ? vector::begin : ((ListColumn) column)::begin;
      ArrayCopier elements =
          new ArrayCopier(
              array.getElementType(),
              column instanceof VectorColumn vector
                  ? vector.elements()
                  : ((ListColumn) column).elements());
      return (row, position) -> {
        ArrayData values = row.getArray(position);
        begin.accept(values.size());
        elements.copy(values);
      };
    }
    return ScalarWriters.of(type, column);
  }

  private static ValueWriter map(MapType type, ListColumn column) {
    StructColumn entries = (StructColumn) column.elements();
    ArrayCopier keys = new ArrayCopier(type.getKeyType(), entries.children().get(0));
    ArrayCopier values = new ArrayCopier(type.getValueType(), entries.children().get(1));
    return (row, position) -> {
      MapData map = row.getMap(position);
      column.begin(map.size());
      for (int i = 0; i < map.size(); i++) {
        entries.begin();
      }
      keys.copy(map.keyArray());
      values.copy(map.valueArray());
    };
  }
}
