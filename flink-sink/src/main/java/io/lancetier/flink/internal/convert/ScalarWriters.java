package io.lancetier.flink.internal.convert;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.lake.schema.Fields;
import io.lancetier.lake.schema.Unicode;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.BooleanColumn;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.Objects;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * The writers of values that are not nested. Each checks that the value fits before it appends it.
 */
final class ScalarWriters {
  private static final long MILLIS_PER_DAY = 86_400_000;
  private static final long NANOS_PER_MILLI = 1_000_000;
  private static final long NANOS_PER_SECOND = 1_000_000_000;
  private static final int LONG_DIGITS = 18;

  private interface LongGetter {
    long get(RowData row, int position);
  }

  private ScalarWriters() {}

  static ValueWriter of(LogicalType type, ColumnBuilder column) {
    if (column instanceof BooleanColumn flags) {
      return (row, position) -> flags.append(row.getBoolean(position));
    }
    if (column instanceof BytesColumn bytes) {
      return type.is(LogicalTypeFamily.CHARACTER_STRING)
          ? (row, position) -> writeString(row.getString(position), bytes)
          : (row, position) -> bytes.append(row.getBinary(position));
    }
    FixedColumn fixed = (FixedColumn) column;
    ArrowType stored = column.field().getType();
    return switch (type.getTypeRoot()) {
      case TINYINT -> integer(RowData::getByte, fixed);
      case SMALLINT -> integer(RowData::getShort, fixed);
      case INTEGER ->
          isSigned(fixed)
              ? (row, position) -> fixed.append(row.getInt(position))
              : integer(RowData::getInt, fixed);
      case BIGINT ->
          isSigned(fixed)
              ? (row, position) -> fixed.append(row.getLong(position))
              : integer(RowData::getLong, fixed);
      case FLOAT ->
          fixed.width() == Float.BYTES
              ? (row, position) -> fixed.append(Float.floatToRawIntBits(row.getFloat(position)))
              : (row, position) -> fixed.append(Double.doubleToRawLongBits(row.getFloat(position)));
      case DOUBLE ->
          (row, position) -> fixed.append(Double.doubleToRawLongBits(row.getDouble(position)));
      case DECIMAL -> decimal((DecimalType) type, (ArrowType.Decimal) stored, fixed);
      case BINARY, VARBINARY -> (row, position) -> writeFixedBinary(row.getBinary(position), fixed);
      case DATE ->
          (row, position) ->
              fixed.append(
                  row.getInt(position) * (fixed.width() == Long.BYTES ? MILLIS_PER_DAY : 1));
      case TIME_WITHOUT_TIME_ZONE -> time(((ArrowType.Time) stored).getUnit(), fixed);
      case INTERVAL_DAY_TIME -> duration(((ArrowType.Duration) stored).getUnit(), fixed);
      default ->
          timestamp(
              LogicalTypeChecks.getPrecision(type),
              ((ArrowType.Timestamp) stored).getUnit(),
              fixed);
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
      if (!Unicode.isWellFormed(binary.getJavaObject())) {
        throw column.bad(Unicode.ILL_FORMED);
      }
      column.append(binary.getJavaObject().getBytes(UTF_8));
    } else if (value instanceof BinaryStringData binary
        && binary.getSegments().length == 1
        && !binary.getSegments()[0].isOffHeap()) {
      column.append(
          binary.getSegments()[0].getArray(), binary.getOffset(), binary.getSizeInBytes());
    } else {
      column.append(value.toBytes());
    }
  }

  private static void writeFixedBinary(byte[] value, FixedColumn column) {
    if (value.length != column.width()) {
      throw column.bad(
          "the value has " + value.length + " bytes, but the column takes " + column.width());
    }
    MemoryUtil.copyToMemory(value, 0, column.claim(1), value.length);
  }

  private static boolean isSigned(FixedColumn column) {
    return ((ArrowType.Int) column.field().getType()).getIsSigned();
  }

  private static ValueWriter integer(LongGetter getter, FixedColumn column) {
    boolean signed = isSigned(column);
    long most =
        column.width() == Long.BYTES ? Long.MAX_VALUE : (1L << (Byte.SIZE * column.width())) - 1;
    return (row, position) -> {
      long value = getter.get(row, position);
      if (!signed && (value < 0 || value > most)) {
        throw overflow(column, value);
      }
      column.append(value);
    };
  }

  private static ValueWriter decimal(
      DecimalType type, ArrowType.Decimal stored, FixedColumn column) {
    long limit = BigInteger.TEN.pow(Math.min(stored.getPrecision(), LONG_DIGITS)).longValue();
    return (row, position) -> {
      DecimalData value = row.getDecimal(position, type.getPrecision(), type.getScale());
      long low =
          value.isCompact() && value.scale() == stored.getScale() ? value.toUnscaledLong() : limit;
      long high = low >> (Long.SIZE - 1);
      if (low >= limit || low <= -limit) {
        BigDecimal exact = value.toBigDecimal();
        BigDecimal scaled = exact.setScale(stored.getScale(), RoundingMode.DOWN);
        if (scaled.compareTo(exact) != 0 || scaled.precision() > stored.getPrecision()) {
          throw overflow(column, exact);
        }
        low = scaled.unscaledValue().longValue();
        high = scaled.unscaledValue().shiftRight(Long.SIZE).longValue();
      }
      long address = column.claim(1);
      MemoryUtil.putLong(address, low);
      MemoryUtil.putLong(address + Long.BYTES, high);
    };
  }

  private static ValueWriter time(TimeUnit unit, FixedColumn column) {
    long nanosPerUnit = nanosPer(unit);
    return (row, position) -> {
      int millis = row.getInt(position);
      if (millis < 0 || millis >= MILLIS_PER_DAY) {
        throw column.bad(millis + " ms is not a time of day");
      }
      column.append(millis * NANOS_PER_MILLI / nanosPerUnit);
    };
  }

  private static ValueWriter duration(TimeUnit unit, FixedColumn column) {
    long perMilli = NANOS_PER_MILLI / nanosPer(unit);
    return (row, position) -> {
      long millis = row.getLong(position);
      if (millis > Long.MAX_VALUE / perMilli || millis < Long.MIN_VALUE / perMilli) {
        throw overflow(column, Duration.ofMillis(millis));
      }
      column.append(millis * perMilli);
    };
  }

  /**
   * Digits that the column's unit has no room for are beyond the declared precision, and are cut
   * off as Flink cuts them.
   */
  private static ValueWriter timestamp(int precision, TimeUnit unit, FixedColumn column) {
    if (unit == TimeUnit.MILLISECOND) {
      return (row, position) ->
          column.append(row.getTimestamp(position, precision).getMillisecond());
    }
    if (unit == TimeUnit.SECOND) {
      return (row, position) ->
          column.append(
              Math.floorDiv(row.getTimestamp(position, precision).getMillisecond(), 1000));
    }
    long nanosPerUnit = nanosPer(unit);
    long perMilli = NANOS_PER_MILLI / nanosPerUnit;
    return (row, position) -> {
      TimestampData value = row.getTimestamp(position, precision);
      // Borrowing a millisecond keeps the product in range for the earliest instants.
      long borrow = value.getMillisecond() < 0 ? 1 : 0;
      try {
        column.append(
            Math.addExact(
                Math.multiplyExact(value.getMillisecond() + borrow, perMilli),
                value.getNanoOfMillisecond() / nanosPerUnit - borrow * perMilli));
      } catch (ArithmeticException e) {
        throw overflow(column, value.toInstant());
      }
    };
  }

  private static long nanosPer(TimeUnit unit) {
    return NANOS_PER_SECOND / (long) Math.pow(10, Fields.digits(unit));
  }

  private static BadRowException overflow(FixedColumn column, Object value) {
    return column.bad(value + " overflows " + Fields.describe(column.field()));
  }
}
