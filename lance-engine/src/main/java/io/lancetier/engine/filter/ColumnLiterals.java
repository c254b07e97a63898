package io.lancetier.engine.filter;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.schema.Fields;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The values that one column can hold. It writes comparisons whose literals are among them, so that
 * the engine has nothing to round and can still use an index.
 */
sealed interface ColumnLiterals {
  /** Null for a type whose literals the engine compares rightly, or refuses. */
  static @Nullable ColumnLiterals of(String column, Field field) {
    ArrowType type = field.getType();
    if (field.getDictionary() != null) {
      return null;
    }
    if (type instanceof ArrowType.Int integer) {
      BigInteger end =
          BigInteger.ONE.shiftLeft(integer.getBitWidth() - (integer.getIsSigned() ? 1 : 0));
      // The engine reads a number beyond 63 bits as a float.
      return new Exact(
          column,
          0,
          integer.getIsSigned() ? end.negate() : BigInteger.ZERO,
          end.subtract(BigInteger.ONE),
          false,
          value ->
              value.unscaledValue().abs().bitLength() < Long.SIZE
                  ? value.toPlainString()
                  : "CAST('"
                      + value
                      + "' AS BIGINT"
                      + (integer.getIsSigned() ? ")" : " UNSIGNED)"));
    }
    if (type instanceof ArrowType.Decimal decimal
        && decimal.getBitWidth() == 128
        && decimal.getScale() >= 0) {
      BigInteger most = BigInteger.TEN.pow(decimal.getPrecision()).subtract(BigInteger.ONE);
      return new Exact(
          column,
          decimal.getScale(),
          most.negate(),
          most,
          false,
          value ->
              "decimal("
                  + decimal.getPrecision()
                  + ", "
                  + decimal.getScale()
                  + ") '"
                  + value.toPlainString()
                  + "'");
    }
    if (type instanceof ArrowType.Timestamp stamp) {
      int digits = Fields.digits(stamp.getUnit());
      return new Exact(
          column,
          digits,
          BigInteger.valueOf(Long.MIN_VALUE),
          BigInteger.valueOf(Long.MAX_VALUE),
          true,
          seconds -> timestamp(seconds, digits));
    }
    boolean floats = type instanceof ArrowType.FloatingPoint && Fields.width(type) >= Float.BYTES;
    return floats
        ? new Floats(column, Fields.width(type) == Float.BYTES ? "FLOAT" : "DOUBLE")
        : null;
  }

  private static String timestamp(BigDecimal seconds, int digits) {
    Instant time =
        Instant.ofEpochSecond(
            seconds.longValue(), seconds.remainder(BigDecimal.ONE).movePointRight(9).longValue());
    return "timestamp(" + digits + ") '" + time + "'";
  }

  boolean takes(Comparisons.Literal literal);

  /** IN, or unless {@code is}, NOT IN. */
  String in(List<BigDecimal> values, boolean is);

  /** {@code operator} is one of &lt; &lt;= &gt; &gt;=. */
  String order(String operator, BigDecimal value);

  /** Whole multiples of one unit, from {@code least} to {@code most} of them. */
  record Exact(
      String column,
      int scale,
      BigInteger least,
      BigInteger most,
      boolean time,
      Function<BigDecimal, String> spelling)
      implements ColumnLiterals {
    @Override
    public boolean takes(Comparisons.Literal literal) {
      return literal.time() == time;
    }

    @Override
    public String in(List<BigDecimal> values, boolean is) {
      List<String> held =
          values.stream()
              .filter(value -> value.stripTrailingZeros().scale() <= scale)
              .map(value -> value.setScale(scale, RoundingMode.UNNECESSARY))
              .filter(
                  value ->
                      value.unscaledValue().compareTo(least) >= 0
                          && value.unscaledValue().compareTo(most) <= 0)
              .map(spelling)
              .toList();
      return held.isEmpty()
          ? constant(!is)
          : column + (is ? " IN (" : " NOT IN (") + String.join(", ", held) + ")";
    }

    @Override
    public String order(String operator, BigDecimal value) {
      BigDecimal bound =
          value.setScale(
              scale,
              operator.equals("<") || operator.equals(">=")
                  ? RoundingMode.CEILING
                  : RoundingMode.FLOOR);
      boolean above = bound.unscaledValue().compareTo(most) > 0;
      if (above || bound.unscaledValue().compareTo(least) < 0) {
        return constant(above == operator.startsWith("<"));
      }
      return column + " " + operator + " " + spelling.apply(bound);
    }

    /** Still unknown for a null, as the comparison would be. */
    private String constant(boolean result) {
      return result
          ? column + " IS NOT NULL OR CAST(NULL AS BOOLEAN)"
          : column + " IS NULL AND CAST(NULL AS BOOLEAN)";
    }
  }

  /**
   * The engine orders floats by their bits: -0.0 is below 0.0, and a NaN with its sign set is below
   * everything. In SQL the zeros are equal, and every NaN is above all numbers.
   */
  record Floats(String column, String type) implements ColumnLiterals {
    @Override
    public boolean takes(Comparisons.Literal literal) {
      return !literal.time();
    }

    @Override
    public String in(List<BigDecimal> values, boolean is) {
      return values.stream()
          .map(value -> value.signum() == 0 ? "0.0, -0.0" : spell(value))
          .collect(joining(", ", column + (is ? " IN (" : " NOT IN ("), ")"));
    }

    @Override
    public String order(String operator, BigDecimal value) {
      String bound =
          value.signum() == 0 && (operator.equals("<") || operator.equals(">="))
              ? "-0.0"
              : spell(value);
      String lowest = "CAST('-inf' AS " + type + ")";
      return column
          + " "
          + operator
          + " "
          + bound
          + (operator.startsWith("<") ? " AND " + column + " >= " : " OR " + column + " < ")
          + lowest;
    }

    /** Within a function, the engine would compare a FLOAT with the literal as a DOUBLE. */
    private String spell(BigDecimal given) {
      BigDecimal value =
          type.equals("FLOAT") && Float.isFinite(given.floatValue())
              ? new BigDecimal(given.floatValue())
              : given;
      return value.setScale(Math.max(1, value.scale()), RoundingMode.UNNECESSARY).toPlainString();
    }
  }
}
