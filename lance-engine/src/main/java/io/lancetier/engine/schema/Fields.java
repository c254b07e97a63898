package io.lancetier.engine.schema;

import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Look-ups and descriptions of Arrow fields. */
public final class Fields {
  private Fields() {}

  public static Optional<Field> named(List<Field> fields, String name) {
    return fields.stream().filter(field -> field.getName().equals(name)).findFirst();
  }

  /** The field at a dotted path through structs. */
  public static Optional<Field> atPath(List<Field> fields, String path) {
    int dot = path.indexOf('.');
    return dot < 0
        ? named(fields, path)
        : named(fields, path.substring(0, dot))
            .filter(field -> field.getType() instanceof ArrowType.Struct)
            .flatMap(field -> atPath(field.getChildren(), path.substring(dot + 1)));
  }

  public static List<String> names(List<Field> fields) {
    return fields.stream().map(Field::getName).toList();
  }

  public static Field element(Field list) {
    return list.getChildren().get(0);
  }

  public static boolean isList(ArrowType type) {
    return type instanceof ArrowType.List || type instanceof ArrowType.LargeList;
  }

  public static boolean hasStruct(Field field) {
    return field.getType() instanceof ArrowType.Struct
        || field.getChildren().stream().anyMatch(Fields::hasStruct);
  }

  public static boolean isText(ArrowType type) {
    return type instanceof ArrowType.Utf8 || type instanceof ArrowType.LargeUtf8;
  }

  public static boolean isBytes(ArrowType type) {
    return type instanceof ArrowType.Binary || type instanceof ArrowType.LargeBinary;
  }

  /** The bytes of one value, or 0 if the type has no fixed width in whole bytes. */
  public static int width(ArrowType type) {
    return switch (type.getTypeID()) {
      case Int -> ((ArrowType.Int) type).getBitWidth() / 8;
      case FloatingPoint ->
          switch (((ArrowType.FloatingPoint) type).getPrecision()) {
            case HALF -> 2;
            case SINGLE -> 4;
            case DOUBLE -> 8;
          };
      case Decimal -> ((ArrowType.Decimal) type).getBitWidth() / 8;
      case Date -> ((ArrowType.Date) type).getUnit() == DateUnit.DAY ? 4 : 8;
      case Time -> ((ArrowType.Time) type).getBitWidth() / 8;
      case Timestamp, Duration -> 8;
      case FixedSizeBinary -> ((ArrowType.FixedSizeBinary) type).getByteWidth();
      default -> 0;
    };
  }

  /** The fractional digits of a second that the unit holds. */
  public static int digits(TimeUnit unit) {
    return switch (unit) {
      case SECOND -> 0;
      case MILLISECOND -> 3;
      case MICROSECOND -> 6;
      case NANOSECOND -> 9;
    };
  }

  /** The type in the words of Flink SQL, as far as it has words for it. */
  public static String describe(Field field) {
    ArrowType type = field.getType();
    if (field.getDictionary() != null) {
      return "DICTIONARY";
    }
    if (ColumnKind.isJson(field) || ColumnKind.isBlob(field)) {
      return ColumnKind.isJson(field) ? "JSON" : "BLOB";
    }
    return switch (type.getTypeID()) {
      case Bool -> "BOOLEAN";
      case Int ->
          switch (width(type)) {
                case 1 -> "TINYINT";
                case 2 -> "SMALLINT";
                case 4 -> "INT";
                default -> "BIGINT";
              }
              + (((ArrowType.Int) type).getIsSigned() ? "" : " UNSIGNED");
      case FloatingPoint ->
          switch (width(type)) {
            case 2 -> "FLOAT16";
            case 4 -> "FLOAT";
            default -> "DOUBLE";
          };
      case Decimal ->
          "DECIMAL%s(%d, %d)"
              .formatted(
                  width(type) == 16 ? "" : width(type) * 8,
                  ((ArrowType.Decimal) type).getPrecision(),
                  ((ArrowType.Decimal) type).getScale());
      case Utf8, LargeUtf8 -> "STRING";
      case Binary, LargeBinary -> "BYTES";
      case FixedSizeBinary -> "BINARY(" + width(type) + ")";
      case Date -> "DATE";
      case Time -> "TIME(" + digits(((ArrowType.Time) type).getUnit()) + ")";
      case Timestamp ->
          (((ArrowType.Timestamp) type).getTimezone() == null ? "TIMESTAMP(" : "TIMESTAMP_LTZ(")
              + digits(((ArrowType.Timestamp) type).getUnit())
              + ")";
      case Duration -> "INTERVAL SECOND(" + digits(((ArrowType.Duration) type).getUnit()) + ")";
      case List, LargeList -> "ARRAY<" + describe(element(field)) + ">";
      case FixedSizeList ->
          "VECTOR<"
              + describe(element(field))
              + ", "
              + ((ArrowType.FixedSizeList) type).getListSize()
              + ">";
      case Map ->
          element(field).getChildren().stream()
              .map(Fields::describe)
              .collect(joining(", ", "MAP<", ">"));
      case Struct ->
          field.getChildren().stream()
              .map(child -> child.getName() + " " + describe(child))
              .collect(joining(", ", "ROW<", ">"));
      default -> type.toString();
    };
  }

  public static Field withNullable(Field field, boolean nullable) {
    return new Field(
        field.getName(),
        new FieldType(nullable, field.getType(), field.getDictionary(), field.getMetadata()),
        field.getChildren());
  }

  /** The field with one more entry of metadata. */
  public static Field withMark(Field field, String key, String value) {
    Map<String, String> marks = new HashMap<>(field.getMetadata());
    marks.put(key, value);
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), field.getType(), field.getDictionary(), marks),
        field.getChildren());
  }

  public static Field withName(Field field, String name) {
    return new Field(name, field.getFieldType(), field.getChildren());
  }

  /**
   * The engine reads the fields of a null ROW as null, and then refuses to compact them if they are
   * NOT NULL. So they are stored as nullable, and the sink enforces the declared type.
   */
  public static Field loosen(Field field, boolean underNullableRow) {
    boolean nullable = field.isNullable() || underNullableRow;
    return new Field(
        field.getName(),
        new FieldType(nullable, field.getType(), null, field.getMetadata()),
        field.getChildren().stream()
            .map(child -> loosen(child, nullable && field.getType() instanceof ArrowType.Struct))
            .toList());
  }

  /** The coarsest unit that holds this many digits of a second. */
  public static TimeUnit unit(int digits) {
    return Stream.of(
            TimeUnit.SECOND, TimeUnit.MILLISECOND, TimeUnit.MICROSECOND, TimeUnit.NANOSECOND)
        .filter(unit -> digits(unit) >= digits)
        .findFirst()
        .orElseThrow();
  }

  /** The bytes that each value of the field takes in memory; 0 if that varies. */
  public static long fixedBytes(Field field) {
    if (field.getType() instanceof ArrowType.FixedSizeList vector) {
      return vector.getListSize() * fixedBytes(element(field));
    }
    return field.getType() instanceof ArrowType.Bool ? 1 : width(field.getType());
  }
}
