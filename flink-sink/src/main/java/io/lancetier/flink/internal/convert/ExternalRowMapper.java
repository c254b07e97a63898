package io.lancetier.flink.internal.convert;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.write.BadRowException;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.types.Row;
import org.apache.flink.util.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * Converts {@link Row}s with Flink's own converters. An array of floats or doubles is taken as it
 * is, without boxing.
 */
public final class ExternalRowMapper implements Serializable {
  private static final long serialVersionUID = 1L;

  private final DataType type;
  private final List<String> names;
  private transient @Nullable List<FieldConverter> fields;

  private record FieldConverter(
      String name,
      LogicalType type,
      boolean checked,
      DataStructureConverter<Object, Object> converter) {}

  public ExternalRowMapper(DataType type) {
    this.type = type;
    this.names = List.copyOf(DataType.getFieldNames(type));
  }

  public RowData map(Row row) {
    if (fields == null) {
      fields =
          DataType.getFields(type).stream()
              .map(
                  field ->
                      new FieldConverter(
                          field.getName(),
                          field.getDataType().getLogicalType(),
                          ExternalValues.needsCheck(field.getDataType().getLogicalType()),
                          DataStructureConverters.getConverter((DataType) field.getDataType())))
              .toList();
      fields.forEach(field -> field.converter.open(Thread.currentThread().getContextClassLoader()));
    }
    // A shuffle gives a row positions as well, in the order of the stream's type and not the
    // sink's.
    Set<String> given = row.getFieldNames(true);
    boolean byName =
        row.getFieldNames(false) != null || (given != null && given.containsAll(names));
    if (!byName && row.getArity() != fields.size()) {
      throw new LakeException(
          "A row has "
              + row.getArity()
              + " fields, but its declared type has "
              + fields.size()
              + ". Give the sink the type of the stream's rows.");
    }
    GenericRowData converted = new GenericRowData(row.getKind(), fields.size());
    BadRowException bad = null;
    for (int i = 0; i < fields.size(); i++) {
      try {
        converted.setField(i, convert(fields.get(i), valueAt(row, i, byName)));
      } catch (BadRowException e) {
        bad = bad != null ? bad : e;
      }
    }
    if (bad != null) {
      throw new PartialRowException(
          converted, new BadRowException(bad.column(), bad.reason(), asJson(row, byName)));
    }
    return converted;
  }

  private @Nullable Object valueAt(Row row, int position, boolean byName) {
    return byName ? row.getField(names.get(position)) : row.getField(position);
  }

  /** Each value as Java prints it. */
  private String asJson(Row row, boolean byName) {
    ObjectNode json = StoredJson.MAPPER.createObjectNode();
    for (int i = 0; i < names.size(); i++) {
      Object value = valueAt(row, i, byName);
      json.put(names.get(i), value == null ? null : StringUtils.arrayAwareToString(value));
    }
    return json.toString();
  }

  private static @Nullable Object convert(FieldConverter field, @Nullable Object value) {
    if (field.checked) {
      ExternalValues.check(value, field.type, field.name);
    }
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
