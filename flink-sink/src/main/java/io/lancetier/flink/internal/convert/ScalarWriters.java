package io.lancetier.flink.internal.convert;

import io.lancetier.flink.internal.compat.Variants;
import io.lancetier.lake.write.Appenders;
import io.lancetier.lake.write.BooleanColumn;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/** Reads the values that are not nested out of Flink's rows. The columns check that they fit. */
final class ScalarWriters {
  private ScalarWriters() {}

  static ValueWriter of(LogicalType type, ColumnBuilder column) {
    if (column instanceof BooleanColumn flags) {
      return (row, position) -> flags.append(row.getBoolean(position));
    }
    if (Variants.isOne(type)) {
      return (row, position) -> ((BytesColumn) column).append(Variants.json(row, position));
    }
    if (type.is(LogicalTypeFamily.CHARACTER_STRING)) {
      BytesColumn text = (BytesColumn) column;
      return (row, position) -> writeString(row.getString(position), text);
    }
    if (type.is(LogicalTypeFamily.BINARY_STRING)) {
      Consumer<byte[]> bytes = Appenders.bytes(column);
      return (row, position) -> bytes.accept(row.getBinary(position));
    }
    FixedColumn fixed = (FixedColumn) column;
    return switch (type.getTypeRoot()) {
      case TINYINT, SMALLINT, INTEGER, BIGINT -> integer(type, Appenders.integers(fixed));
      case FLOAT ->
          fixed.width() == Float.BYTES
              ? (row, position) -> fixed.append(Float.floatToRawIntBits(row.getFloat(position)))
              : (row, position) -> fixed.append(Double.doubleToRawLongBits(row.getFloat(position)));
      case DOUBLE ->
          (row, position) -> fixed.append(Double.doubleToRawLongBits(row.getDouble(position)));
      case DECIMAL -> decimal((DecimalType) type, new Appenders.Decimals(fixed));
      case DATE -> ints(Appenders.dates(fixed));
      case TIME_WITHOUT_TIME_ZONE -> ints(Appenders.times(fixed));
      case INTERVAL_DAY_TIME -> integer(type, Appenders.durations(fixed));
      default -> timestamp(LogicalTypeChecks.getPrecision(type), Appenders.timestamps(fixed));
    };
  }

  /** Copies from Flink's memory to Arrow's. */
  static void copy(MemorySegment source, int offset, long address, int length) {
    if (source.isOffHeap()) {
      source.get(offset, MemoryUtil.directBuffer(address, length), length);
    } else {
      Objects.checkFromIndexSize(offset, length, source.size());
      MemoryUtil.copyToMemory(source.getArray(), offset, address, length);
    }
  }

  private static void writeString(StringData value, BytesColumn column) {
    if (value instanceof BinaryStringData binary && binary.getBinarySection() == null) {
      column.append(binary.getJavaObject());
    } else if (value instanceof BinaryStringData binary
        && binary.getSegments().length == 1
        && !binary.getSegments()[0].isOffHeap()) {
      column.append(
          binary.getSegments()[0].getArray(), binary.getOffset(), binary.getSizeInBytes());
    } else {
      column.append(value.toBytes());
    }
  }

  private static ValueWriter integer(LogicalType type, LongConsumer column) {
    return switch (type.getTypeRoot()) {
      case TINYINT -> (row, position) -> column.accept(row.getByte(position));
      case SMALLINT -> (row, position) -> column.accept(row.getShort(position));
      case INTEGER -> (row, position) -> column.accept(row.getInt(position));
      default -> (row, position) -> column.accept(row.getLong(position));
    };
  }

  private static ValueWriter ints(IntConsumer column) {
    return (row, position) -> column.accept(row.getInt(position));
  }

  private static ValueWriter decimal(DecimalType type, Appenders.Decimals column) {
    return (row, position) -> {
      DecimalData value = row.getDecimal(position, type.getPrecision(), type.getScale());
      if (value.isCompact()) {
        column.append(value.toUnscaledLong(), value.scale());
      } else {
        column.append(value.toBigDecimal());
      }
    };
  }

  private static ValueWriter timestamp(int precision, Appenders.Timestamps column) {
    return (row, position) -> {
      TimestampData value = row.getTimestamp(position, precision);
      column.append(value.getMillisecond(), value.getNanoOfMillisecond());
    };
  }
}
