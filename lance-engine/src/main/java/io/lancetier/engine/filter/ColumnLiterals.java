package io.lancetier.engine.filter;

import io.lancetier.engine.filter.Condition.Junction;
import io.lancetier.engine.filter.Condition.Operator;
import io.lancetier.engine.filter.Condition.Sql;
import io.lancetier.engine.filter.Condition.Term;
import io.lancetier.engine.schema.Fields;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * The values that one column can hold. It writes comparisons whose literals are among them, so that
 * the engine has nothing to round and can still use an index.
 */
sealed interface ColumnLiterals {
  /** Null for a type whose literals the engine compares rightly, or refuses. */
  static @Nullable ColumnLiterals of(List<String> column, Field field) {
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
          Literal.Kind.NUMBER,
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
          Literal.Kind.NUMBER,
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
          Literal.Kind.TIME,
          seconds -> timestamp(seconds, digits));
    }
    boolean floats = type instanceof ArrowType.FloatingPoint && Fields.width(type) >= Float.BYTES;
    return floats
        ? new Floats(column, Fields.width(type) == Float.BYTES ? "FLOAT" : "DOUBLE")
        : null;
  }

  private static boolean isUpperBound(Operator operator) {
    return operator == Operator.LESS || operator == Operator.LESS_OR_EQUAL;
  }

  /** Whether the literal itself lies on the upper side of the cut. */
  private static boolean cutsBelow(Operator operator) {
    return operator == Operator.LESS || operator == Operator.GREATER_OR_EQUAL;
  }

  private static String timestamp(BigDecimal seconds, int digits) {
    Instant time =
        Instant.ofEpochSecond(
            seconds.longValue(), seconds.remainder(BigDecimal.ONE).movePointRight(9).longValue());
    return "timestamp(" + digits + ") '" + time + "'";
  }

  /** That of the literals which it writes again. */
  Literal.Kind kind();

  /** IN, or unless {@code is}, NOT IN. */
  Condition in(List<BigDecimal> values, boolean is);

  /** {@code operator} is one of &lt; &lt;= &gt; &gt;=. */
  Condition order(Operator operator, BigDecimal value);

  /** Whole multiples of one unit, from {@code least} to {@code most} of them. */
  record Exact(
      List<String> column,
      int scale,
      BigInteger least,
      BigInteger most,
      Literal.Kind kind,
      Function<BigDecimal, String> spelling)
      implements ColumnLiterals {

    @Override
    public Condition in(List<BigDecimal> values, boolean is) {
      List<Literal> held =
          values.stream()
              .filter(value -> value.stripTrailingZeros().scale() <= scale)
              .map(value -> value.setScale(scale, RoundingMode.UNNECESSARY))
              .filter(
                  value ->
                      value.unscaledValue().compareTo(least) >= 0
                          && value.unscaledValue().compareTo(most) <= 0)
              .map(spelling)
              .map(Literal::other)
              .toList();
      return held.isEmpty()
          ? constant(!is)
          : new Term(column, is ? Operator.IN : Operator.NOT_IN, held);
    }

    @Override
    public Condition order(Operator operator, BigDecimal value) {
      BigDecimal bound =
          value.setScale(scale, cutsBelow(operator) ? RoundingMode.CEILING : RoundingMode.FLOOR);
      boolean above = bound.unscaledValue().compareTo(most) > 0;
      if (above || bound.unscaledValue().compareTo(least) < 0) {
        return constant(above == isUpperBound(operator));
      }
      return new Term(column, operator, Literal.other(spelling.apply(bound)));
    }

    /** Still unknown for a null, as the comparison would be. */
    private Condition constant(boolean result) {
      return new Junction(
          !result,
          new Term(column, result ? Operator.IS_NOT_NULL : Operator.IS_NULL),
          new Sql("CAST(NULL AS BOOLEAN)"));
    }
  }

  /**
   * The engine orders floats by their bits: -0.0 is below 0.0, and a NaN with its sign set is below
   * everything. In SQL the zeros are equal, and every NaN is above all numbers.
   */
  record Floats(List<String> column, String type) implements ColumnLiterals {
    @Override
    public Literal.Kind kind() {
      return Literal.Kind.NUMBER;
    }

    @Override
    public Condition in(List<BigDecimal> values, boolean is) {
      return new Term(
          column,
          is ? Operator.IN : Operator.NOT_IN,
          values.stream()
              .flatMap(
                  value -> value.signum() == 0 ? Stream.of("0.0", "-0.0") : Stream.of(spell(value)))
              .map(Literal::other)
              .toList());
    }

    @Override
    public Condition order(Operator operator, BigDecimal value) {
      String bound = value.signum() == 0 && cutsBelow(operator) ? "-0.0" : spell(value);
      boolean upper = isUpperBound(operator);
      return new Junction(
          upper,
          new Term(column, operator, Literal.other(bound)),
          new Term(
              column,
              upper ? Operator.GREATER_OR_EQUAL : Operator.LESS,
              Literal.other("CAST('-inf' AS " + type + ")")));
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
