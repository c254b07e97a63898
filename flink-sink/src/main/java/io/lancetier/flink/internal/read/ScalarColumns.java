package io.lancetier.flink.internal.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.Jsonb;
import io.lancetier.flink.internal.compat.Variants;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BaseLargeVariableWidthVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float2Vector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.flink.core.memory.MemorySegment;
import org.apache.flink.core.memory.MemorySegmentFactory;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.data.binary.BinaryStringData;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/** Copies vectors of single values to the heap, each in one piece. */
final class ScalarColumns {
  private static final int NANOS_PER_MILLI = 1_000_000;

  private final FieldVector vector;
  private final ArrowType stored;
  private final int rows;
  private final boolean @Nullable [] nulls;
  private final String path;
  private final boolean exact;

  /** With {@code exact}, a time that would lose digits is an error. */
  ScalarColumns(FieldVector vector, boolean @Nullable [] nulls, String path, boolean exact) {
    this.vector = vector;
    this.stored = vector.getField().getType();
    this.rows = vector.getValueCount();
    this.nulls = nulls;
    this.path = path;
    this.exact = exact;
  }

  Column as(LogicalType type) {
    if (Variants.isOne(type) || ColumnKind.isJson(vector.getField())) {
      return documents(type);
    }
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> numbers(each(row -> ((BitVector) vector).get(row)), value -> value != 0);
      case TINYINT -> numbers(integers(type, Byte.MAX_VALUE), value -> (byte) value);
      case SMALLINT -> numbers(integers(type, Short.MAX_VALUE), value -> (short) value);
      case INTEGER -> numbers(integers(type, Integer.MAX_VALUE), value -> (int) value);
      case BIGINT -> numbers(integers(type, Long.MAX_VALUE), value -> value);
      case FLOAT -> {
        float[] floats = floats();
        yield new Column(nulls, Column.NO_NUMBERS, floats, row -> floats[row]);
      }
      case DOUBLE -> numbers(doubles(), Double::longBitsToDouble);
      case DECIMAL -> decimals((DecimalType) type);
      case DATE ->
          numbers(
              Fields.width(stored) == Integer.BYTES
                  ? bits()
                  : divided(bits(), Duration.ofDays(1).toMillis()),
              value -> (int) value);
      case TIME_WITHOUT_TIME_ZONE ->
          numbers(millis(((ArrowType.Time) stored).getUnit()), value -> (int) value);
      case INTERVAL_DAY_TIME ->
          numbers(millis(((ArrowType.Duration) stored).getUnit()), value -> value);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          timestamps(LogicalTypeChecks.getPrecision(type));
      default -> bytes(type.is(LogicalTypeFamily.CHARACTER_STRING));
    };
  }

  /** A scan gives JSON as text, and rows that were fetched by address have it as it is stored. */
  private Column documents(LogicalType type) {
    String[] texts = new String[rows];
    for (int row = 0; row < rows; row++) {
      if (!isNull(row)) {
        byte[] value = ((VariableWidthFieldVector) vector).get(row);
        texts[row] = Fields.isText(stored) ? new String(value, UTF_8) : Jsonb.decode(value);
      }
    }
    return Column.of(
        nulls,
        row ->
            Variants.isOne(type)
                ? Variants.parse(texts[row])
                : type.is(LogicalTypeFamily.CHARACTER_STRING)
                    ? StringData.fromString(texts[row])
                    : texts[row].getBytes(UTF_8));
  }

  private Column numbers(long[] numbers, LongFunction<?> boxed) {
    return new Column(nulls, numbers, Column.NO_FLOATS, row -> boxed.apply(numbers[row]));
  }

  private boolean isNull(int row) {
    return nulls != null && nulls[row];
  }

  private long[] each(IntToLongFunction values) {
    long[] numbers = new long[rows];
    Arrays.setAll(numbers, row -> isNull(row) ? 0 : values.applyAsLong(row));
    return numbers;
  }

  private ByteBuffer data() {
    return vector
        .getDataBuffer()
        .nioBuffer(0, rows * Fields.width(stored))
        .order(ByteOrder.LITTLE_ENDIAN);
  }

  long[] bits() {
    long[] numbers = new long[rows];
    ByteBuffer data = data();
    switch (Fields.width(stored)) {
      case Byte.BYTES -> Arrays.setAll(numbers, data::get);
      case Short.BYTES -> Arrays.setAll(numbers, data.asShortBuffer()::get);
      case Integer.BYTES -> Arrays.setAll(numbers, data.asIntBuffer()::get);
      default -> data.asLongBuffer().get(numbers);
    }
    if (stored instanceof ArrowType.Int integer && !integer.getIsSigned()) {
      Arrays.setAll(numbers, row -> numbers[row] & (-1L >>> (Long.SIZE - integer.getBitWidth())));
    }
    return numbers;
  }

  private LakeException misfit(Object value, LogicalType type) {
    return new LakeException(
        "Column '"
            + path
            + "' holds "
            + value
            + ", which does not fit its declared "
            + type.asSummaryString()
            + ". Declare a wider type.");
  }

  private IntFunction<BigDecimal> exactNumbers() {
    if (stored instanceof ArrowType.Int integer) {
      long[] numbers = bits();
      return row ->
          integer.getIsSigned()
              ? BigDecimal.valueOf(numbers[row])
              : new BigDecimal(Long.toUnsignedString(numbers[row]));
    }
    return row -> (BigDecimal) vector.getObject(row);
  }

  private long[] integers(LogicalType type, long most) {
    if (stored instanceof ArrowType.Int integer
        && integer.getBitWidth() - (integer.getIsSigned() ? 1 : 0) <= Long.bitCount(most)) {
      return bits();
    }
    IntFunction<BigDecimal> values = exactNumbers();
    return each(
        row -> {
          BigDecimal value = values.apply(row);
          if (value.stripTrailingZeros().scale() > 0
              || value.toBigInteger().bitLength() > Long.bitCount(most)) {
            throw misfit(value, type);
          }
          return value.longValue();
        });
  }

  private Column decimals(DecimalType type) {
    IntFunction<BigDecimal> values = exactNumbers();
    DecimalData[] decimals = new DecimalData[rows];
    for (int row = 0; row < rows; row++) {
      if (!isNull(row)) {
        BigDecimal value = values.apply(row);
        decimals[row] = DecimalData.fromBigDecimal(value, type.getPrecision(), type.getScale());
        if (decimals[row] == null || decimals[row].toBigDecimal().compareTo(value) != 0) {
          throw misfit(value, type);
        }
      }
    }
    return Column.of(nulls, row -> decimals[row]);
  }

  private float[] floats() {
    float[] floats = new float[rows];
    if (vector instanceof Float2Vector halves) {
      IntStream.range(0, rows)
          .filter(row -> !isNull(row))
          .forEach(row -> floats[row] = halves.getValueAsFloat(row));
    } else {
      data().asFloatBuffer().get(floats);
    }
    return floats;
  }

  private long[] doubles() {
    if (Fields.width(stored) == Double.BYTES) {
      return bits();
    }
    float[] floats = floats();
    return each(row -> Double.doubleToRawLongBits(floats[row]));
  }

  private long[] divided(long[] numbers, long divisor) {
    for (int row = 0; row < rows && divisor > 1; row++) {
      if (exact && !isNull(row) && numbers[row] % divisor != 0) {
        throw new LakeException(
            "Column '"
                + path
                + "' holds a time with more digits than its Flink type. To read it cut short,"
                + " declare the column, as on a table with 'connector' = 'lance'. An UPDATE cannot"
                + " keep such a value, and changes nothing.");
      }
      numbers[row] = Math.floorDiv(numbers[row], divisor);
    }
    return numbers;
  }

  private static long tenTo(int digits) {
    return (long) Math.pow(10, digits);
  }

  private long[] millis(TimeUnit unit) {
    long[] numbers = bits();
    return unit == TimeUnit.SECOND
        ? each(row -> Math.multiplyExact(numbers[row], 1000))
        : divided(numbers, tenTo(Fields.digits(unit) - 3));
  }

  private Column timestamps(int precision) {
    TimeUnit unit = ((ArrowType.Timestamp) stored).getUnit();
    int digits = Math.min(Fields.digits(unit), Fields.digits(Fields.unit(precision)));
    long[] numbers = divided(bits(), tenTo(Fields.digits(unit) - digits));
    if (digits <= 3) {
      long millis = tenTo(3 - digits);
      return Column.of(
          nulls, row -> TimestampData.fromEpochMillis(Math.multiplyExact(numbers[row], millis)));
    }
    long perMilli = tenTo(digits - 3);
    return Column.of(
        nulls,
        row ->
            TimestampData.fromEpochMillis(
                Math.floorDiv(numbers[row], perMilli),
                (int) (Math.floorMod(numbers[row], perMilli) * (NANOS_PER_MILLI / perMilli))));
  }

  /** The start of each value of a list or a string, and the end of the last. */
  static int[] offsets(FieldVector vector, boolean large) {
    int[] offsets = new int[vector.getValueCount() + 1];
    if (offsets.length > 1 && large) {
      Arrays.setAll(
          offsets,
          row -> Math.toIntExact(vector.getOffsetBuffer().getLong((long) row * Long.BYTES)));
    } else if (offsets.length > 1) {
      vector
          .getOffsetBuffer()
          .nioBuffer(0, offsets.length * Integer.BYTES)
          .order(ByteOrder.LITTLE_ENDIAN)
          .asIntBuffer()
          .get(offsets);
    }
    return offsets;
  }

  private Column bytes(boolean text) {
    int[] offsets =
        stored instanceof ArrowType.FixedSizeBinary fixed
            ? IntStream.rangeClosed(0, rows).map(row -> row * fixed.getByteWidth()).toArray()
            : offsets(vector, vector instanceof BaseLargeVariableWidthVector);
    byte[] bytes = new byte[offsets[rows]];
    vector.getDataBuffer().getBytes(0, bytes);
    MemorySegment[] segments = {MemorySegmentFactory.wrap(bytes)};
    return Column.of(
        nulls,
        text
            ? row ->
                BinaryStringData.fromAddress(
                    segments, offsets[row], offsets[row + 1] - offsets[row])
            : row -> Arrays.copyOfRange(bytes, offsets[row], offsets[row + 1]));
  }
}
