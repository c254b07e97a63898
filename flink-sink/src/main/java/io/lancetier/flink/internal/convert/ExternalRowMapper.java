package io.lancetier.flink.internal.convert;

import io.lancetier.flink.RowMapper;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** Converts {@link Row}s with Flink's own converters. */
public final class ExternalRowMapper implements RowMapper<Row> {
  private static final long serialVersionUID = 1L;

  private final DataType type;
  private transient @Nullable DataStructureConverter<Object, Object> converter;

  public ExternalRowMapper(DataType type) {
    this.type = type;
  }

  @Override
  public RowData map(Row row) {
    if (converter == null) {
      converter = DataStructureConverters.getConverter(type.bridgedTo(Row.class));
      converter.open(Thread.currentThread().getContextClassLoader());
    }
    return (RowData) converter.toInternal(row);
  }
}
