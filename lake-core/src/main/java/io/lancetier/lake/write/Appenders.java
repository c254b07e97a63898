package io.lancetier.lake.write;

import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.metadata.NumberKinds;
import io.lancetier.lake.schema.SchemaMatch;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;

/**
 * Appends numbers and times to a column in its own width and unit. A value that does not fit is a
 * {@link BadRowException}, never wrapped or rounded. The work that depends on the column alone is
 * done once, when the appender is chosen.
 */
public final class Appenders {
  private static final long MILLIS_PER_DAY = 86_400_000;
  private static final long NANOS_PER_MILLI = 1_000_000;
  private static final long NANOS_PER_SECOND = 1_000_000_000;
  private static final int LONG_DIGITS = 18;

  /** Takes an instant, or a wall-clock time as if it were in UTC. */
  public interface Timestamps {
    void append(long epochMillis, int nanoOfMilli);
  }

  /** Takes decimals of any precision and scale. */
  public static final class Decimals {
    private final FixedColumn column;
    private final ArrowType.Decimal type;
    private final long limit;

    public Decimals(FixedColumn column) {
      this.column = column;
      this.type = (ArrowType.Decimal) column.field().getType();
      this.limit = BigInteger.TEN.pow(Math.min(type.getPrecision(), LONG_DIGITS)).longValue();
    }

    public void append(long unscaled, int scale) {
      if (scale == type.getScale() && unscaled < limit && unscaled > -limit) {
        put(unscaled, unscaled >> (Long.SIZE - 1));
      } else {
        append(BigDecimal.valueOf(unscaled, scale));
      }
    }

    public void append(BigDecimal exact) {
      BigDecimal scaled = exact.setScale(type.getScale(), RoundingMode.DOWN);
      if (scaled.compareTo(exact) != 0 || scaled.precision() > type.getPrecision()) {
        throw overflow(column, exact);
      }
      put(
          scaled.unscaledValue().longValue(),
          scaled.unscaledValue().shiftRight(Long.SIZE).longValue());
    }

    private void put(long low, long high) {
      long address = column.claim(1);
      MemoryUtil.putLong(address, low);
      MemoryUtil.putLong(address + Long.BYTES, high);
    }
  }

  private Appenders() {}

  /**
   * For values of a type that {@link SchemaMatch} has found to fit: only an unsigned column or a
   * DOUBLE can refuse one.
   */
  public static LongConsumer integers(FixedColumn column) {
    if (column.field().getType() instanceof ArrowType.Decimal) {
      Decimals decimals = new Decimals(column);
      return value -> decimals.append(value, 0);
    }
    if (column.field().getType() instanceof ArrowType.FloatingPoint) {
      return value -> {
        if (NumberKinds.isLarge(value)) {
          throw column.bad(value + " would lose digits as a DOUBLE");
        }
        column.append(Double.doubleToRawLongBits((double) value));
      };
    }
    if (((ArrowType.Int) column.field().getType()).getIsSigned()) {
      return column::append;
    }
    long most =
        column.width() == Long.BYTES ? Long.MAX_VALUE : (1L << (Byte.SIZE * column.width())) - 1;
    return value -> {
      if (value < 0 || value > most) {
        throw overflow(column, value);
      }
      column.append(value);
    };
  }

  /** Takes days since the epoch. */
  public static IntConsumer dates(FixedColumn column) {
    long perDay = column.width() == Long.BYTES ? MILLIS_PER_DAY : 1;
    return days -> column.append(days * perDay);
  }

  /** Takes milliseconds since midnight. */
  public static IntConsumer times(FixedColumn column) {
    long nanosPerUnit = nanosPer(((ArrowType.Time) column.field().getType()).getUnit());
    return millis -> {
      if (millis < 0 || millis >= MILLIS_PER_DAY) {
        throw column.bad(millis + " ms is not a time of day");
      }
      column.append(millis * NANOS_PER_MILLI / nanosPerUnit);
    };
  }

  /** Takes nanoseconds since midnight. */
  public static LongConsumer nanoTimes(FixedColumn column) {
    long nanosPerUnit = nanosPer(((ArrowType.Time) column.field().getType()).getUnit());
    return nanos -> column.append(nanos / nanosPerUnit);
  }

  /** Takes microseconds. */
  public static LongConsumer microDurations(FixedColumn column) {
    long perMicro = 1000 / nanosPer(((ArrowType.Duration) column.field().getType()).getUnit());
    return micros -> {
      if (micros > Long.MAX_VALUE / perMicro || micros < Long.MIN_VALUE / perMicro) {
        throw overflow(column, micros + " microseconds");
      }
      column.append(micros * perMicro);
    };
  }

  /** Takes milliseconds. */
  public static LongConsumer durations(FixedColumn column) {
    long perMilli =
        NANOS_PER_MILLI / nanosPer(((ArrowType.Duration) column.field().getType()).getUnit());
    return millis -> {
      if (millis > Long.MAX_VALUE / perMilli || millis < Long.MIN_VALUE / perMilli) {
        throw overflow(column, Duration.ofMillis(millis));
      }
      column.append(millis * perMilli);
    };
  }

  /**
   * Digits that the column's unit has no room for are beyond the declared precision, and are cut
   * off.
   */
  public static Timestamps timestamps(FixedColumn column) {
    long nanosPerUnit = nanosPer(((ArrowType.Timestamp) column.field().getType()).getUnit());
    if (nanosPerUnit == NANOS_PER_MILLI) {
      return (millis, nanos) -> column.append(millis);
    }
    if (nanosPerUnit == NANOS_PER_SECOND) {
      return (millis, nanos) -> column.append(Math.floorDiv(millis, 1000));
    }
    long perMilli = NANOS_PER_MILLI / nanosPerUnit;
    return (millis, nanos) -> {
      // Borrowing a millisecond keeps the product in range for the earliest instants.
      long borrow = millis < 0 ? 1 : 0;
      try {
        column.append(
            Math.addExact(
                Math.multiplyExact(millis + borrow, perMilli),
                nanos / nanosPerUnit - borrow * perMilli));
      } catch (ArithmeticException e) {
        throw overflow(column, Instant.ofEpochMilli(millis).plusNanos(nanos));
      }
    };
  }

  /** Takes bytes for a column of any or of one fixed length. */
  public static Consumer<byte[]> bytes(ColumnBuilder column) {
    if (!(column instanceof FixedColumn fixed)) {
      return ((BytesColumn) column)::append;
    }
    return value -> {
      if (value.length != fixed.width()) {
        throw column.bad(
            "the value has " + value.length + " bytes, but the column takes " + fixed.width());
      }
      MemoryUtil.copyToMemory(value, 0, fixed.claim(1), value.length);
    };
  }

  static long nanosPer(TimeUnit unit) {
    return NANOS_PER_SECOND / (long) Math.pow(10, Fields.digits(unit));
  }

  private static BadRowException overflow(FixedColumn column, Object value) {
    return column.bad(value + " overflows " + Fields.describe(column.field()));
  }
}
