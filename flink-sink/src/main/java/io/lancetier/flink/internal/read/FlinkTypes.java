package io.lancetier.flink.internal.read;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.flink.internal.compat.Variants;
import io.lancetier.flink.internal.convert.ArrowTypes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BinaryType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DayTimeIntervalType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/** The Flink types that a table's columns read as. */
public final class FlinkTypes {
  private FlinkTypes() {}

  /** The nearest type, if Flink has one. */
  public static Optional<LogicalType> of(Field field) {
    return ColumnKind.isBlob(field)
        ? Optional.of(new VarBinaryType(field.isNullable(), VarBinaryType.MAX_LENGTH))
        : nested(field);
  }

  private static Optional<LogicalType> nested(Field field) {
    List<LogicalType> children =
        field.getChildren().stream().flatMap(child -> nested(child).stream()).toList();
    if (children.size() < field.getChildren().size()) {
      return Optional.empty();
    }
    ArrowType type = storage(field);
    LogicalType nearest =
        switch (type.getTypeID()) {
          case Bool -> new BooleanType();
          case Int ->
              switch (Fields.width(type) * (((ArrowType.Int) type).getIsSigned() ? 1 : 2)) {
                case 1 -> new TinyIntType();
                case 2 -> new SmallIntType();
                case 4 -> new IntType();
                case 8 -> new BigIntType();
                default -> new DecimalType(20, 0);
              };
          case FloatingPoint ->
              Fields.width(type) == Double.BYTES ? new DoubleType() : new FloatType();
          case Decimal -> decimal((ArrowType.Decimal) type);
          case Utf8, LargeUtf8, Null -> VarCharType.STRING_TYPE;
          case Binary, LargeBinary -> new VarBinaryType(VarBinaryType.MAX_LENGTH);
          case FixedSizeBinary -> new BinaryType(Fields.width(type));
          case Date -> new DateType();
          case Time -> new TimeType(Math.min(3, Fields.digits(((ArrowType.Time) type).getUnit())));
          case Timestamp ->
              ((ArrowType.Timestamp) type).getTimezone() == null
                  ? new TimestampType(digits(type))
                  : new LocalZonedTimestampType(digits(type));
          case Duration ->
              new DayTimeIntervalType(DayTimeIntervalType.DayTimeResolution.SECOND, 2, 3);
          case List, LargeList, FixedSizeList -> new ArrayType(children.get(0));
          case Map ->
              new MapType(
                  children.get(0).getChildren().get(0).copy(true),
                  children.get(0).getChildren().get(1));
          case Struct ->
              RowType.of(
                  children.toArray(LogicalType[]::new),
                  Fields.names(field.getChildren()).toArray(String[]::new));
          default -> null;
        };
    // The engine gives a nested blob's place, and not its bytes.
    return nearest == null || ColumnKind.isBlob(field)
        ? Optional.empty()
        : Optional.of(nearest.copy(field.isNullable()));
  }

  private static ArrowType storage(Field field) {
    return field.getType() instanceof ArrowType.ExtensionType extension
        ? extension.storageType()
        : ColumnKind.valuesOf(field);
  }

  private static @Nullable DecimalType decimal(ArrowType.Decimal type) {
    int scale = Math.max(0, type.getScale());
    int precision = Math.max(scale, type.getPrecision() + scale - type.getScale());
    return precision > DecimalType.MAX_PRECISION ? null : new DecimalType(precision, scale);
  }

  private static int digits(ArrowType timestamp) {
    return Fields.digits(((ArrowType.Timestamp) timestamp).getUnit());
  }

  /** The columns that Flink has types for. */
  public static RowType rowOf(List<Field> columns) {
    return new RowType(
        false,
        columns.stream()
            .flatMap(
                column ->
                    of(column).map(type -> new RowType.RowField(column.getName(), type)).stream())
            .toList());
  }

  /**
   * Refuses declared columns that the table cannot give. Whether a number fits is checked row by
   * row.
   */
  public static void check(RowType declared, List<Field> columns, Object table) {
    List<String> problems = new ArrayList<>();
    checkFields(declared, columns, "", problems);
    if (!problems.isEmpty()) {
      throw SchemaException.listing("These columns cannot be read from " + table + ":", problems);
    }
  }

  private static void checkFields(
      RowType declared, List<Field> stored, String prefix, List<String> problems) {
    for (RowType.RowField field : declared.getFields()) {
      Fields.named(stored, field.getName())
          .ifPresentOrElse(
              column ->
                  check(
                      ArrowTypes.plain(field.getType()),
                      column,
                      prefix + field.getName(),
                      problems),
              () ->
                  problems.add(
                      "there is no column '"
                          + prefix
                          + field.getName()
                          + "'."
                          + Spelling.suggest(field.getName(), Fields.names(stored))));
    }
  }

  private static void check(
      LogicalType declared, Field stored, String path, List<String> problems) {
    LogicalType nearest = of(stored).orElse(null);
    if (declared instanceof RowType row
        && stored.getType() instanceof ArrowType.Struct
        && nearest != null) {
      checkFields(row, stored.getChildren(), path + ".", problems);
    } else if (declared instanceof ArrayType array && nearest instanceof ArrayType) {
      check(
          ArrowTypes.plain(array.getElementType()),
          Fields.element(stored),
          path + ".item",
          problems);
    } else if (declared instanceof MapType map && nearest instanceof MapType) {
      check(
          ArrowTypes.plain(map.getKeyType()),
          Fields.element(stored).getChildren().get(0),
          path + ".key",
          problems);
      check(
          ArrowTypes.plain(map.getValueType()),
          Fields.element(stored).getChildren().get(1),
          path + ".value",
          problems);
    } else if (nearest == null
        || !(stored.getType() instanceof ArrowType.Null
            || (ColumnKind.isJson(stored)
                && (Variants.isOne(declared) || declared.is(LogicalTypeRoot.VARBINARY)))
            || readsAs(nearest, declared))) {
      problems.add(
          "column '%s' is declared as %s, and %s"
              .formatted(
                  path,
                  declared.asSummaryString(),
                  nearest == null
                      ? "Flink has no type for its " + Fields.describe(stored)
                      : "is " + nearest.asSummaryString()));
    }
  }

  private static boolean readsAs(LogicalType nearest, LogicalType declared) {
    return nearest.is(declared.getTypeRoot())
        || (nearest instanceof FloatType && declared instanceof DoubleType)
        || Stream.of(
                LogicalTypeFamily.EXACT_NUMERIC,
                LogicalTypeFamily.CHARACTER_STRING,
                LogicalTypeFamily.BINARY_STRING,
                LogicalTypeFamily.TIMESTAMP)
            .anyMatch(
                family ->
                    nearest.is(family)
                        && declared.is(family)
                        && !declared.is(LogicalTypeRoot.TIMESTAMP_WITH_TIME_ZONE));
  }

  /**
   * The declared columns whose values the engine compares as Flink does. Floats it does not, for
   * NaN and -0.0.
   */
  public static Set<String> comparable(RowType declared, List<Field> columns) {
    return declared.getFields().stream()
        .filter(
            field ->
                Fields.named(columns, field.getName())
                    .filter(
                        stored ->
                            stored.getDictionary() == null
                                && !ColumnKind.isJson(stored)
                                && !ColumnKind.isBlob(stored)
                                && compares(field.getType(), stored.getType()))
                    .isPresent())
        .map(RowType.RowField::getName)
        .collect(Collectors.toSet());
  }

  private static boolean compares(LogicalType declared, ArrowType stored) {
    return switch (declared.getTypeRoot()) {
      case BOOLEAN -> stored instanceof ArrowType.Bool;
      case TINYINT, SMALLINT, INTEGER, BIGINT, DECIMAL ->
          stored instanceof ArrowType.Int
              || (stored instanceof ArrowType.Decimal decimal
                  && decimal.getBitWidth() == 128
                  && decimal.getScale() >= 0);
      case VARCHAR -> Fields.isText(stored);
      case BINARY, VARBINARY ->
          Fields.isBytes(stored) || stored instanceof ArrowType.FixedSizeBinary;
      case DATE -> stored instanceof ArrowType.Date && Fields.width(stored) == Integer.BYTES;
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          stored instanceof ArrowType.Timestamp
              && digits(stored) <= LogicalTypeChecks.getPrecision(declared);
      default -> false;
    };
  }
}
