package io.lancetier.lake.schema;

import io.lancetier.engine.schema.Fields;
import java.math.BigInteger;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.jspecify.annotations.Nullable;

/** The changes of a column's type that keep every value. */
public final class Widening {
  private static final int MOST_DECIMAL_DIGITS = 38;
  private static final int DECIMAL_BITS = 128;

  private Widening() {}

  /**
   * {@code column} with the narrowest type that also holds the values of {@code given}, if there is
   * one.
   */
  static Optional<Field> of(Field column, Field given) {
    // A column of lists within lists can need several files for one fragment.
    if (Fields.isList(column.getType())
        && Fields.isList(given.getType())
        && Fields.element(column).getChildren().isEmpty()) {
      return of(Fields.element(column), Fields.element(given))
          .map(element -> new Field(column.getName(), column.getFieldType(), List.of(element)));
    }
    return Optional.ofNullable(join(column.getType(), given.getType()))
        .map(
            type ->
                new Field(
                    column.getName(),
                    new FieldType(column.isNullable(), type, null, column.getMetadata()),
                    null));
  }

  /** Whether {@code wide} is what {@code narrow} can have become. */
  public static boolean leadsTo(Field narrow, Field wide) {
    return !sameTypes(narrow, wide)
        && of(narrow, wide).filter(joined -> sameTypes(joined, wide)).isPresent();
  }

  private static boolean sameTypes(Field one, Field other) {
    return one.getType().equals(other.getType())
        && (!Fields.isList(one.getType()) || sameTypes(Fields.element(one), Fields.element(other)));
  }

  private static @Nullable ArrowType join(ArrowType one, ArrowType other) {
    ArrowType wider = Fields.width(other) > Fields.width(one) ? other : one;
    if ((isSigned(one) && isSigned(other)) || (isFloat(one) && isFloat(other))) {
      return wider;
    }
    if (one instanceof ArrowType.Time first && other instanceof ArrowType.Time second) {
      return Fields.digits(second.getUnit()) > Fields.digits(first.getUnit()) ? other : one;
    }
    if (one instanceof ArrowType.Timestamp first && other instanceof ArrowType.Timestamp second) {
      boolean finer = Fields.digits(second.getUnit()) > Fields.digits(first.getUnit());
      // Nanoseconds reach only from 1677 to 2262, so a stored value might not fit them.
      return !Objects.equals(first.getTimezone(), second.getTimezone())
              || (finer && second.getUnit() == TimeUnit.NANOSECOND)
          ? null
          : finer ? other : one;
    }
    ArrowType.Decimal first = asDecimal(one);
    ArrowType.Decimal second = asDecimal(other);
    return first == null || second == null ? null : join(first, second);
  }

  /** The narrowest decimal type that holds the values of both, if there is one. */
  public static ArrowType.@Nullable Decimal join(
      ArrowType.Decimal first, ArrowType.Decimal second) {
    int scale = Math.max(first.getScale(), second.getScale());
    int digits =
        scale
            + Math.max(
                first.getPrecision() - first.getScale(), second.getPrecision() - second.getScale());
    return digits > MOST_DECIMAL_DIGITS ? null : new ArrowType.Decimal(digits, scale, DECIMAL_BITS);
  }

  /** The decimal type that holds all values of a decimal or a signed integer type. */
  public static ArrowType.@Nullable Decimal asDecimal(ArrowType type) {
    if (isSigned(type)) {
      return new ArrowType.Decimal(
          BigInteger.TWO.pow(Byte.SIZE * Fields.width(type) - 1).toString().length(),
          0,
          DECIMAL_BITS);
    }
    return type instanceof ArrowType.Decimal decimal && decimal.getBitWidth() == DECIMAL_BITS
        ? decimal
        : null;
  }

  private static boolean isSigned(ArrowType type) {
    return type instanceof ArrowType.Int integer && integer.getIsSigned();
  }

  private static boolean isFloat(ArrowType type) {
    return type instanceof ArrowType.FloatingPoint && Fields.width(type) >= Float.BYTES;
  }
}
