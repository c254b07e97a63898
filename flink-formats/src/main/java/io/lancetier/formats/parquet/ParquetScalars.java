package io.lancetier.formats.parquet;

import static java.util.Objects.requireNonNull;

import io.lancetier.formats.value.UnitedTypes;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.time.LocalTime;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.arrow.memory.util.Float16;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.parquet.io.api.Binary;
import org.apache.parquet.io.api.PrimitiveConverter;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.DecimalLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.IntLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimeLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.TimestampLogicalTypeAnnotation;
import org.apache.parquet.schema.PrimitiveType;

/** Reads a Parquet column that is not nested as the Flink type that holds all of its values. */
record ParquetScalars(LogicalType type, UnaryOperator<Object> convert) {
  private static final LogicalType TEXT = VarCharType.STRING_TYPE;

  static ParquetScalars of(PrimitiveType column, WriterDialect writer) {
    LogicalTypeAnnotation meaning = column.getLogicalTypeAnnotation();
    if (meaning instanceof LogicalTypeAnnotation.UnknownLogicalTypeAnnotation
        && column.getPrimitiveTypeName() == PrimitiveType.PrimitiveTypeName.INT32) {
      return same(UnitedTypes.UNKNOWN);
    }
    if (meaning instanceof LogicalTypeAnnotation.IntervalLogicalTypeAnnotation) {
      return text(value -> interval(littleEndian(value)));
    }
    if (meaning instanceof DecimalLogicalTypeAnnotation decimal) {
      return decimal(decimal.getPrecision(), decimal.getScale());
    }
    if (meaning instanceof IntLogicalTypeAnnotation integer) {
      return integer(integer.getBitWidth(), integer.isSigned());
    }
    if (meaning instanceof TimestampLogicalTypeAnnotation stamp) {
      int digits =
          switch (stamp.getUnit()) {
            case MILLIS -> 3;
            case MICROS -> 6;
            case NANOS -> 9;
          };
      long perMilli = digits == 3 ? 1 : digits == 6 ? 1000 : 1_000_000;
      return new ParquetScalars(
          stamp.isAdjustedToUTC() ? new LocalZonedTimestampType(digits) : new TimestampType(digits),
          value -> {
            TimestampData time =
                TimestampData.fromEpochMillis(
                    Math.floorDiv((long) value, perMilli),
                    (int) (Math.floorMod((long) value, perMilli) * (1_000_000 / perMilli)));
            return stamp.isAdjustedToUTC() ? writer.instant(time) : time;
          });
    }
    if (meaning instanceof TimeLogicalTypeAnnotation time) {
      long nanos = time.getUnit() == LogicalTypeAnnotation.TimeUnit.MICROS ? 1000 : 1;
      // Flink carries a time of day in milliseconds.
      return time.getUnit() == LogicalTypeAnnotation.TimeUnit.MILLIS
          ? same(new TimeType(3))
          : text(
              value ->
                  LocalTime.ofNanoOfDay((long) value * nanos)
                      .format(java.time.format.DateTimeFormatter.ISO_LOCAL_TIME));
    }
    if (meaning instanceof LogicalTypeAnnotation.DateLogicalTypeAnnotation) {
      return new ParquetScalars(new DateType(), days -> writer.date((int) days));
    }
    if (meaning instanceof LogicalTypeAnnotation.UUIDLogicalTypeAnnotation) {
      return text(
          value -> {
            ByteBuffer bytes = ByteBuffer.wrap(bytes(value));
            return new UUID(bytes.getLong(), bytes.getLong()).toString();
          });
    }
    if (meaning instanceof LogicalTypeAnnotation.Float16LogicalTypeAnnotation) {
      return new ParquetScalars(
          new FloatType(), value -> Float16.toFloat(littleEndian(value).getShort()));
    }
    if (meaning instanceof LogicalTypeAnnotation.StringLogicalTypeAnnotation
        || meaning instanceof LogicalTypeAnnotation.EnumLogicalTypeAnnotation
        || meaning instanceof LogicalTypeAnnotation.JsonLogicalTypeAnnotation) {
      return new ParquetScalars(TEXT, value -> StringData.fromBytes(bytes(value)));
    }
    return switch (column.getPrimitiveTypeName()) {
      case BOOLEAN -> same(new BooleanType());
      case INT32 -> same(new IntType());
      case INT64 -> same(new BigIntType());
      case FLOAT -> same(new FloatType());
      case DOUBLE -> same(new DoubleType());
      case INT96 ->
          new ParquetScalars(
              new TimestampType(writer.int96Digits()),
              value ->
                  writer.int96(
                      littleEndian(value).getLong(), littleEndian(value).getInt(Long.BYTES)));
      case BINARY, FIXED_LEN_BYTE_ARRAY ->
          new ParquetScalars(new VarBinaryType(VarBinaryType.MAX_LENGTH), ParquetScalars::bytes);
    };
  }

  private static ParquetScalars same(LogicalType type) {
    return new ParquetScalars(type, UnaryOperator.identity());
  }

  private static ParquetScalars text(Function<Object, String> print) {
    return new ParquetScalars(TEXT, value -> StringData.fromString(print.apply(value)));
  }

  private static ParquetScalars decimal(int precision, int scale) {
    Function<Object, BigDecimal> number =
        value ->
            value instanceof Number small
                ? BigDecimal.valueOf(small.longValue(), scale)
                : new BigDecimal(new BigInteger(bytes(value)), scale);
    return precision > DecimalType.MAX_PRECISION
        ? text(number.andThen(BigDecimal::toPlainString))
        : new ParquetScalars(
            new DecimalType(precision, scale),
            value ->
                requireNonNull(
                    DecimalData.fromBigDecimal(number.apply(value), precision, scale),
                    "a decimal has more digits than its column"));
  }

  private static ParquetScalars integer(int bits, boolean signed) {
    return switch (signed ? bits : 2 * bits) {
      case 8 -> new ParquetScalars(new TinyIntType(), value -> ((Integer) value).byteValue());
      case 16 -> new ParquetScalars(new SmallIntType(), value -> ((Integer) value).shortValue());
      case 32 -> same(new IntType());
      case 64 ->
          new ParquetScalars(
              new BigIntType(),
              value -> signed ? value : (Object) Integer.toUnsignedLong((int) value));
      default ->
          new ParquetScalars(
              new DecimalType(20, 0),
              value ->
                  requireNonNull(
                      DecimalData.fromBigDecimal(
                          new BigDecimal(Long.toUnsignedString((long) value)), 20, 0)));
    };
  }

  /** Months, days and milliseconds, in ISO 8601. */
  private static String interval(ByteBuffer parts) {
    return "P"
        + Integer.toUnsignedString(parts.getInt())
        + "M"
        + Integer.toUnsignedString(parts.getInt())
        + "D"
        + Duration.ofMillis(Integer.toUnsignedLong(parts.getInt())).toString().substring(1);
  }

  private static byte[] bytes(Object binary) {
    return ((Binary) binary).getBytes();
  }

  private static ByteBuffer littleEndian(Object binary) {
    return ByteBuffer.wrap(bytes(binary)).order(ByteOrder.LITTLE_ENDIAN);
  }

  PrimitiveConverter converter(Consumer<Object> target) {
    return new PrimitiveConverter() {
      @Override
      public void addBinary(Binary value) {
        target.accept(convert.apply(value));
      }

      @Override
      public void addBoolean(boolean value) {
        target.accept(value);
      }

      @Override
      public void addDouble(double value) {
        target.accept(value);
      }

      @Override
      public void addFloat(float value) {
        target.accept(value);
      }

      @Override
      public void addInt(int value) {
        target.accept(convert.apply(value));
      }

      @Override
      public void addLong(long value) {
        target.accept(convert.apply(value));
      }
    };
  }
}
