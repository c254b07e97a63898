package io.lancetier.lake.schema;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.jspecify.annotations.Nullable;

/**
 * The changes of a column's type that keep every value, and that to DOUBLE, which {@link #floated}
 * finds.
 */
public final class Widening {
  private static final int MOST_DECIMAL_DIGITS = 38;
  private static final int DECIMAL_BITS = 128;

  private Widening() {}

  /**
   * {@code column} with the narrowest type that also holds the values of {@code given}, if there is
   * one.
   */
  public static Optional<Field> of(Field column, Field given) {
    ArrowType type = column.getType();
    if (ColumnKind.isBlob(column) || ColumnKind.isJson(column)) {
      return Optional.empty();
    }
    if (Fields.isList(type) && Fields.isList(given.getType())) {
      return ofChild(Fields.element(column), Fields.element(given))
          .map(element -> new Field(column.getName(), column.getFieldType(), List.of(element)));
    }
    if (type instanceof ArrowType.Struct && type.equals(given.getType())) {
      List<Field> fields = new ArrayList<>();
      for (Field field : column.getChildren()) {
        Optional<Field> wider =
            Fields.named(given.getChildren(), field.getName())
                .map(other -> ofChild(field, other))
                .orElse(Optional.of(field));
        if (wider.isEmpty()) {
          return wider;
        }
        fields.add(wider.get());
      }
      given.getChildren().stream()
          .filter(field -> Fields.named(column.getChildren(), field.getName()).isEmpty())
          .forEach(field -> fields.add(Fields.loosen(field, true)));
      return Optional.of(new Field(column.getName(), column.getFieldType(), fields));
    }
    return Optional.ofNullable(join(type, given.getType()))
        .map(
            wide ->
                new Field(
                    column.getName(),
                    new FieldType(column.isNullable(), wide, null, column.getMetadata()),
                    null));
  }

  private static Optional<Field> ofChild(Field field, Field given) {
    return SchemaMatch.takes(field, given) ? Optional.of(field) : of(field, given);
  }

  /** Whether {@code wide} is what {@code narrow} can have become. */
  public static boolean leadsTo(Field narrow, Field wide) {
    return !sameTypes(narrow, wide)
        && of(narrow, wide).isPresent()
        && of(wide, narrow).filter(joined -> sameTypes(joined, wide)).isPresent();
  }

  private static boolean sameTypes(Field one, Field other) {
    List<Field> fields = one.getChildren();
    return one.getType().equals(other.getType())
        && fields.size() == other.getChildren().size()
        && (!(one.getType() instanceof ArrowType.Struct)
            || Fields.names(fields).equals(Fields.names(other.getChildren())))
        && IntStream.range(0, fields.size())
            .allMatch(i -> sameTypes(fields.get(i), other.getChildren().get(i)));
  }

  /**
   * The places at which integers become doubles, which hold only some of them. Each is the names of
   * the fields on the way there.
   */
  public static List<List<String>> floated(Field narrow, Field wide) {
    List<List<String>> places = new ArrayList<>();
    addFloated(narrow, wide, List.of(narrow.getName()), places);
    return places;
  }

  private static void addFloated(
      Field narrow, Field wide, List<String> path, List<List<String>> places) {
    if (isSigned(narrow.getType()) && isFloat(wide.getType())) {
      places.add(path);
    } else if (Fields.isList(narrow.getType())) {
      addFloated(Fields.element(narrow), Fields.element(wide), path, places);
    } else {
      narrow
          .getChildren()
          .forEach(
              field ->
                  Fields.named(wide.getChildren(), field.getName())
                      .ifPresent(
                          other ->
                              addFloated(
                                  field,
                                  other,
                                  Stream.concat(path.stream(), Stream.of(field.getName())).toList(),
                                  places)));
    }
  }

  private static @Nullable ArrowType join(ArrowType one, ArrowType other) {
    ArrowType wider = Fields.width(other) > Fields.width(one) ? other : one;
    if ((isSigned(one) && isSigned(other)) || (isFloat(one) && isFloat(other))) {
      return wider;
    }
    if ((isSigned(one) && isDouble(other)) || (isDouble(one) && isSigned(other))) {
      return isDouble(one) ? one : other;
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

  static boolean isDouble(ArrowType type) {
    return isFloat(type) && Fields.width(type) == Double.BYTES;
  }

  private static boolean isFloat(ArrowType type) {
    return type instanceof ArrowType.FloatingPoint && Fields.width(type) >= Float.BYTES;
  }
}
