package io.lancetier.flink.internal.read;

import io.lancetier.flink.internal.compat.RowDataBase;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RawValueData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.types.RowKind;

/** One row of a batch's columns. A value is made only when it is asked for. */
final class BatchRow implements RowDataBase {
  private final Column[] columns;
  private final int row;
  private RowKind kind = RowKind.INSERT;

  BatchRow(Column[] columns, int row) {
    this.columns = columns;
    this.row = row;
  }

  private Object value(int position) {
    return columns[position].values().apply(row);
  }

  @Override
  public int getArity() {
    return columns.length;
  }

  @Override
  public RowKind getRowKind() {
    return kind;
  }

  @Override
  public void setRowKind(RowKind kind) {
    this.kind = kind;
  }

  @Override
  public boolean isNullAt(int position) {
    return columns[position].isNull(row);
  }

  @Override
  public boolean getBoolean(int position) {
    return columns[position].numbers()[row] != 0;
  }

  @Override
  public byte getByte(int position) {
    return (byte) getLong(position);
  }

  @Override
  public short getShort(int position) {
    return (short) getLong(position);
  }

  @Override
  public int getInt(int position) {
    return (int) getLong(position);
  }

  @Override
  public long getLong(int position) {
    return columns[position].numbers()[row];
  }

  @Override
  public float getFloat(int position) {
    return columns[position].floats()[row];
  }

  @Override
  public double getDouble(int position) {
    return Double.longBitsToDouble(getLong(position));
  }

  @Override
  public StringData getString(int position) {
    return (StringData) value(position);
  }

  @Override
  public DecimalData getDecimal(int position, int precision, int scale) {
    return (DecimalData) value(position);
  }

  @Override
  public TimestampData getTimestamp(int position, int precision) {
    return (TimestampData) value(position);
  }

  @Override
  public Object variantAt(int position) {
    return value(position);
  }

  @Override
  public byte[] getBinary(int position) {
    return (byte[]) value(position);
  }

  @Override
  public ArrayData getArray(int position) {
    return (ArrayData) value(position);
  }

  @Override
  public MapData getMap(int position) {
    return (MapData) value(position);
  }

  @Override
  public RowData getRow(int position, int fields) {
    return (RowData) value(position);
  }

  @Override
  public <T> RawValueData<T> getRawValue(int position) {
    throw new UnsupportedOperationException("Lance has no type for RAW");
  }
}
