package io.lancetier.flink.internal.convert;

import io.lancetier.flink.RowMapper;
import io.lancetier.lake.LakeException;
import java.util.List;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Converts {@link Row}s with Flink's own converters. An array of floats or doubles is taken as it
 * is, without boxing.
 */
public final class ExternalRowMapper implements RowMapper<Row> {
  private static final long serialVersionUID = 1L;

  private final DataType type;
  private transient @Nullable List<FieldConverter> fields;

  private record FieldConverter(String name, DataStructureConverter<Object, Object> converter) {}

  public ExternalRowMapper(DataType type) {
    this.type = type;
  }

  @Override
  public RowData map(Row row) {
    if (fields == null) {
      fields =
          DataType.getFields(type).stream()
              .map(
                  field ->
                      new FieldConverter(
                          field.getName(),
                          DataStructureConverters.getConverter((DataType) field.getDataType())))
              .toList();
      fields.forEach(field -> field.converter.open(Thread.currentThread().getContextClassLoader()));
    }
    boolean byName = row.getFieldNames(false) != null;
    if (!byName && row.getArity() != fields.size()) {
      throw new LakeException(
          "A row has "
              + row.getArity()
              + " fields, but its declared type has "
              + fields.size()
              + ". Give the sink the type of the stream's rows.");
    }
    GenericRowData converted = new GenericRowData(row.getKind(), fields.size());
    for (int i = 0; i < fields.size(); i++) {
      converted.setField(
          i, convert(fields.get(i), byName ? row.getField(fields.get(i).name) : row.getField(i)));
    }
    return converted;
  }

  private static @Nullable Object convert(FieldConverter field, @Nullable Object value) {
    try {
      return value instanceof float[] floats
          ? new GenericArrayData(floats)
          : value instanceof double[] doubles
              ? new GenericArrayData(doubles)
              : field.converter.toInternalOrNull(value);
    } catch (ClassCastException e) {
      throw new LakeException(
          "A value of column '"
              + field.name
              + "' is not of the column's declared class: "
              + e.getMessage(),
          e);
    }
  }
}
