package io.lancetier.fluss.table;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.lake.config.OptionKey;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.fluss.types.ArrayType;
import org.apache.fluss.types.DataType;
import org.apache.fluss.types.DataTypeChecks;
import org.apache.fluss.types.MapType;
import org.apache.fluss.types.RowType;

/**
 * The Arrow schema of a Fluss table. The types are those of Fluss's own plugin, which has no maps,
 * rows or vectors.
 */
public final class FlussTypes {
  private final Map<String, Integer> unusedVectorSizes;

  private FlussTypes(Map<String, Integer> vectorSizes) {
    unusedVectorSizes = new TreeMap<>(vectorSizes);
  }

  /**
   * {@code vectorSizes} are by dotted path. One that names no array of numbers is refused if {@code
   * strict}.
   */
  public static Schema schemaOf(RowType columns, Map<String, Integer> vectorSizes, boolean strict) {
    FlussTypes types = new FlussTypes(vectorSizes);
    Schema schema =
        new Schema(
            types.fields(columns, "").stream().map(field -> Fields.loosen(field, false)).toList());
    SchemaRules.check(schema);
    for (String path : strict ? types.unusedVectorSizes.keySet() : Set.<String>of()) {
      throw new ConfigException(
          path + OptionKey.VECTOR_SUFFIX,
          "'"
              + path
              + OptionKey.VECTOR_SUFFIX
              + "' must name an ARRAY of integers or floats."
              + Spelling.suggest(path, columns.getFieldNames()));
    }
    return schema;
  }

  private List<Field> fields(RowType row, String prefix) {
    return row.getFields().stream()
        .map(field -> field(field.getName(), prefix + field.getName(), field.getType()))
        .toList();
  }

  private Field field(String name, String path, DataType type) {
    if (type instanceof RowType row) {
      return of(name, type, ArrowType.Struct.INSTANCE, fields(row, path + "."));
    }
    if (type instanceof MapType map) {
      List<Field> entry =
          List.of(
              field("key", path + ".key", map.getKeyType().copy(false)),
              field("value", path + ".value", map.getValueType()));
      return of(
          name,
          type,
          new ArrowType.Map(false),
          List.of(new Field("entries", FieldType.notNullable(ArrowType.Struct.INSTANCE), entry)));
    }
    if (type instanceof ArrayType array) {
      Field element = field("element", path + ".item", array.getElementType());
      Integer size =
          element.getType() instanceof ArrowType.Int
                  || element.getType() instanceof ArrowType.FloatingPoint
              ? unusedVectorSizes.remove(path)
              : null;
      return size == null
          ? of(name, type, ArrowType.List.INSTANCE, List.of(element))
          : of(
              name,
              type,
              new ArrowType.FixedSizeList(size),
              List.of(Field.nullable("item", element.getType())));
    }
    return of(name, type, scalar(type), List.of());
  }

  private static Field of(String name, DataType type, ArrowType arrow, List<Field> children) {
    return new Field(name, new FieldType(type.isNullable(), arrow, null), children);
  }

  private static ArrowType scalar(DataType type) {
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> ArrowType.Bool.INSTANCE;
      case TINYINT -> new ArrowType.Int(Byte.SIZE, true);
      case SMALLINT -> new ArrowType.Int(Short.SIZE, true);
      case INTEGER -> new ArrowType.Int(Integer.SIZE, true);
      case BIGINT -> new ArrowType.Int(Long.SIZE, true);
      case FLOAT -> new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE);
      case DOUBLE -> new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
      case DECIMAL ->
          new ArrowType.Decimal(
              DataTypeChecks.getPrecision(type), DataTypeChecks.getScale(type), 128);
      case CHAR, STRING -> ArrowType.Utf8.INSTANCE;
      case BINARY -> new ArrowType.FixedSizeBinary(DataTypeChecks.getLength(type));
      case BYTES -> ArrowType.Binary.INSTANCE;
      case DATE -> new ArrowType.Date(DateUnit.DAY);
      case TIME_WITHOUT_TIME_ZONE ->
          new ArrowType.Time(
              Fields.unit(DataTypeChecks.getPrecision(type)),
              DataTypeChecks.getPrecision(type) > 3 ? Long.SIZE : Integer.SIZE);
      // An instant has no zone either.
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          new ArrowType.Timestamp(Fields.unit(DataTypeChecks.getPrecision(type)), null);
      default -> throw new SchemaException("Lance has no type for " + type.asSummaryString() + ".");
    };
  }
}
