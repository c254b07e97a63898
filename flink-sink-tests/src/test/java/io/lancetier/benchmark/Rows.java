package io.lancetier.benchmark;

import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Presents a shape's rows to Flink, in one reused object. */
final class Rows implements MapFunction<Long, RowData> {
  private static final long serialVersionUID = 1L;
  private static BinaryRowData[] binaryPool;

  private final Shape shape;
  private final boolean binary;
  private transient GenericRowData reused;

  Rows(Shape shape, boolean binary) {
    this.shape = shape.generate();
    this.binary = binary;
    if (binary && binaryPool == null) {
      RowDataSerializer serializer = new RowDataSerializer(type(shape));
      binaryPool =
          IntStream.range(0, shape.poolSize)
              .mapToObj(row -> serializer.toBinaryRow(generic(row)).copy())
              .toArray(BinaryRowData[]::new);
    }
  }

  static RowType type(Shape shape) {
    return (RowType)
        LogicalTypeParser.parse("ROW<" + shape.columns + "> NOT NULL", Rows.class.getClassLoader());
  }

  @Override
  public RowData map(Long number) {
    long row = number;
    if (row == 0) {
      Meter.start();
    }
    if (!binary) {
      return generic(row);
    }
    BinaryRowData data = binaryPool[shape.slot(row)];
    data.setLong(0, row);
    if (shape == Shape.NARROW) {
      data.setTimestamp(1, TimestampData.fromEpochMillis(Shape.EPOCH_MILLIS + row), 3);
    }
    return data;
  }

  RowData generic(long row) {
    GenericRowData data = reused != null ? reused : new GenericRowData(type(shape).getFieldCount());
    reused = data;
    StringData text = StringData.fromBytes(shape.texts(), shape.textOffset(row), shape.textBytes);
    data.setField(0, shape.id(row));
    if (shape == Shape.NARROW || shape == Shape.UPSERT) {
      data.setField(1, TimestampData.fromEpochMillis(Shape.EPOCH_MILLIS + row));
      data.setField(2, shape.count(row));
      data.setField(3, shape.number(row));
      data.setField(4, text);
      return data;
    }
    data.setField(1, text);
    for (int i = 2; i < data.getArity(); i++) {
      data.setField(
          i,
          shape == Shape.VECTOR
              ? new GenericArrayData(shape.vector(row))
              : i % 2 == 0 ? (Object) (long) shape.count(row + i) : (Object) shape.number(row + i));
    }
    return data;
  }
}
