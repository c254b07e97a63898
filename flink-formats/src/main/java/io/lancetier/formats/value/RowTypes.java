package io.lancetier.formats.value;

import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;

/** Types for rows that are checked later, by a sink that can say where a null is. */
public final class RowTypes {
  private RowTypes() {}

  /** {@code type} with nulls allowed at every depth. */
  public static LogicalType nullable(LogicalType type) {
    if (type instanceof RowType row) {
      return new RowType(
          row.getFields().stream()
              .map(field -> new RowType.RowField(field.getName(), nullable(field.getType())))
              .toList());
    }
    if (type instanceof ArrayType array) {
      return new ArrayType(nullable(array.getElementType()));
    }
    return type instanceof MapType map
        ? new MapType(nullable(map.getKeyType()), nullable(map.getValueType()))
        : type.copy(true);
  }
}
