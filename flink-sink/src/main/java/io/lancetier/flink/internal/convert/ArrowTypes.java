package io.lancetier.flink.internal.convert;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.flink.internal.compat.Variants;
import io.lancetier.lake.config.OptionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BinaryType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DistinctType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;
import org.jspecify.annotations.Nullable;

/** The Arrow schema of a new table. */
public final class ArrowTypes {
  private final Map<String, Integer> unusedVectorSizes;
  private final List<String> problems = new ArrayList<>();
  private final List<String> arrays = new ArrayList<>();

  private ArrowTypes(Map<String, Integer> vectorSizes) {
    unusedVectorSizes = new TreeMap<>(vectorSizes);
  }

  /**
   * Converts the columns.
   *
   * @param vectorSizes by dotted path, in which {@code item} is an array's element and {@code
   *     value} a map's value
   */
  public static Schema schemaOf(RowType rowType, Map<String, Integer> vectorSizes) {
    ArrowTypes types = new ArrowTypes(vectorSizes);
    Schema schema =
        new Schema(
            types.fields(rowType, "", 1).stream()
                .map(field -> Fields.loosen(field, false))
                .toList());
    if (!types.problems.isEmpty()) {
      throw SchemaException.listing(
          "These columns cannot be stored in a Lance table:", types.problems);
    }
    for (String path : types.unusedVectorSizes.keySet()) {
      String key = path + OptionKey.VECTOR_SUFFIX;
      throw new ConfigException(
          key, "'" + key + "' must name an ARRAY column." + Spelling.suggest(path, types.arrays));
    }
    return schema;
  }

  /**
   * The type whose values {@code type} shares: a multiset is a map of counts, and a structured type
   * is a row.
   */
  public static LogicalType plain(LogicalType type) {
    return switch (type.getTypeRoot()) {
      case DISTINCT_TYPE -> plain(((DistinctType) type).getSourceType().copy(type.isNullable()));
      case STRUCTURED_TYPE -> LogicalTypeUtils.toRowType(type).copy(type.isNullable());
      case MULTISET ->
          new MapType(
              type.isNullable(), ((MultisetType) type).getElementType(), new IntType(false));
      default -> type;
    };
  }

  private List<Field> fields(RowType row, String prefix, int depth) {
    return row.getFields().stream()
        .map(field -> field(field.getName(), prefix + field.getName(), field.getType(), depth))
        .toList();
  }

  private Field field(String name, String path, LogicalType declared, int depth) {
    if (ExactTimes.isOne(declared)) {
      return ExactTimes.asTime(declared)
          .map(time -> field(name, path, time, depth))
          .orElseGet(
              () ->
                  nested(name, declared, new ArrowType.Duration(TimeUnit.MICROSECOND), List.of()));
    }
    LogicalType type = plain(declared);
    if (depth > SchemaRules.MAX_DEPTH) {
      return refuse(
          name, "column '" + path + "' is nested deeper than " + SchemaRules.MAX_DEPTH + " levels");
    }
    if (type instanceof RowType row) {
      return nested(name, type, ArrowType.Struct.INSTANCE, fields(row, path + ".", depth + 1));
    }
    if (type instanceof ArrayType array) {
      return array(name, path, array, depth);
    }
    if (type instanceof MapType map) {
      List<Field> entry =
          List.of(
              field("key", path + ".key", map.getKeyType().copy(false), depth + 2),
              field("value", path + ".value", map.getValueType(), depth + 2));
      return nested(
          name,
          type,
          new ArrowType.Map(false),
          List.of(new Field("entries", FieldType.notNullable(ArrowType.Struct.INSTANCE), entry)));
    }
    if (Variants.isOne(type)) {
      return ColumnKind.JSON.of(nested(name, type, ArrowType.Utf8.INSTANCE, List.of()));
    }
    ArrowType scalar = scalar(type);
    return scalar != null
        ? nested(name, type, scalar, List.of())
        : refuse(
            name,
            "column '"
                + path
                + "' is "
                + type.asSummaryString()
                + ", which Lance has no type for; cast it to another type");
  }

  private Field array(String name, String path, ArrayType array, int depth) {
    arrays.add(path);
    Integer size = unusedVectorSizes.remove(path);
    Field element = field("item", path + ".item", array.getElementType(), depth + 1);
    if (size == null) {
      return nested(name, array, ArrowType.List.INSTANCE, List.of(element));
    }
    if (!(element.getType() instanceof ArrowType.Int
        || element.getType() instanceof ArrowType.FloatingPoint)) {
      throw new ConfigException(
          path + OptionKey.VECTOR_SUFFIX,
          "'%s' needs an ARRAY of integers or floats, but column '%s' is %s."
              .formatted(path + OptionKey.VECTOR_SUFFIX, path, array.asSummaryString()));
    }
    // The engine makes a vector's elements nullable whatever it is told.
    return nested(
        name,
        array,
        new ArrowType.FixedSizeList(size),
        List.of(Field.nullable("item", element.getType())));
  }

  private static @Nullable ArrowType scalar(LogicalType type) {
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> ArrowType.Bool.INSTANCE;
      case TINYINT -> new ArrowType.Int(8, true);
      case SMALLINT -> new ArrowType.Int(16, true);
      case INTEGER -> new ArrowType.Int(32, true);
      case BIGINT -> new ArrowType.Int(64, true);
      case FLOAT -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case DOUBLE -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      case DECIMAL ->
          new ArrowType.Decimal(
              ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale(), 128);
      case CHAR, VARCHAR -> ArrowType.Utf8.INSTANCE;
      case BINARY ->
          ((BinaryType) type).getLength() == 0
              ? ArrowType.Binary.INSTANCE
              : new ArrowType.FixedSizeBinary(((BinaryType) type).getLength());
      case VARBINARY -> ArrowType.Binary.INSTANCE;
      case DATE -> new ArrowType.Date(DateUnit.DAY);
      case TIME_WITHOUT_TIME_ZONE ->
          new ArrowType.Time(unit(type), LogicalTypeChecks.getPrecision(type) > 3 ? 64 : 32);
      case TIMESTAMP_WITHOUT_TIME_ZONE -> new ArrowType.Timestamp(unit(type), null);
      // A zone given as an offset would abort the JVM.
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> new ArrowType.Timestamp(unit(type), "UTC");
      case INTERVAL_DAY_TIME -> new ArrowType.Duration(TimeUnit.MILLISECOND);
      default -> null;
    };
  }

  private static TimeUnit unit(LogicalType type) {
    return Fields.unit(LogicalTypeChecks.getPrecision(type));
  }

  private static Field nested(
      String name, LogicalType type, ArrowType arrow, List<Field> children) {
    return new Field(name, new FieldType(type.isNullable(), arrow, null), children);
  }

  private Field refuse(String name, String problem) {
    problems.add(problem);
    return Field.nullable(name, ArrowType.Null.INSTANCE);
  }
}
