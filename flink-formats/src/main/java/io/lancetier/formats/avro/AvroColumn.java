package io.lancetier.formats.avro;

import com.fasterxml.jackson.core.JsonParser;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.flink.SinkRows;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.UnitedTypes;
import io.lancetier.lake.schema.ArrowJson;
import io.lancetier.lake.schema.JsonOutput;
import io.lancetier.lake.write.BadRowException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.Conversions;
import org.apache.avro.LogicalTypes;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.util.Utf8;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/**
 * The Flink type that holds all values of an Avro schema, and what turns one that is not null into
 * it.
 */
public record AvroColumn(LogicalType type, UnaryOperator<Object> convert) {
  private static final LogicalType TEXT = VarCharType.STRING_TYPE;

  /** A whole record. A field is read under its alias if only that is among the {@code columns}. */
  public static AvroColumn ofRecord(Schema schema, List<String> columns) {
    if (schema.getType() != Schema.Type.RECORD || schema.getFields().isEmpty()) {
      throw new BadRowException(
          "", "the Avro schema is no record with fields, but " + schema.getType().getName());
    }
    return row(schema, List.of(), columns);
  }

  public RowType rowType() {
    return (RowType) type;
  }

  private @Nullable Object of(@Nullable Object value) {
    return value == null ? null : convert.apply(value);
  }

  /** {@code around} has the schemas above this one. */
  private static AvroColumn of(Schema schema, List<Schema> around) {
    List<Schema> inside = Stream.concat(around.stream(), Stream.of(schema)).toList();
    // No table has a type that contains itself.
    if (around.size() >= SchemaRules.MAX_DEPTH / 2
        || (schema.getType() == Schema.Type.RECORD
            && (schema.getFields().isEmpty()
                || around.stream()
                    .anyMatch(outer -> outer.getFullName().equals(schema.getFullName()))))) {
      return asJson();
    }
    return switch (schema.getType()) {
      case RECORD -> row(schema, around, List.of());
      case UNION -> union(schema, around);
      case ARRAY -> {
        AvroColumn element = of(schema.getElementType(), inside);
        yield new AvroColumn(
            new ArrayType(element.type),
            value ->
                JsonValues.arrayOf(
                    ((Collection<?>) value).stream().map(element::of).toList(), element.type));
      }
      case MAP -> {
        AvroColumn values = of(schema.getValueType(), inside);
        yield new AvroColumn(
            new MapType(TEXT, values.type),
            value -> {
              Map<Object, @Nullable Object> entries = new LinkedHashMap<>();
              ((Map<?, ?>) value).forEach((key, entry) -> entries.put(text(key), values.of(entry)));
              return new GenericMapData(entries);
            });
      }
      default -> scalar(schema);
    };
  }

  private static AvroColumn row(Schema schema, List<Schema> around, List<String> columns) {
    List<Schema> inside = Stream.concat(around.stream(), Stream.of(schema)).toList();
    List<AvroColumn> values =
        schema.getFields().stream().map(field -> of(field.schema(), inside)).toList();
    List<RowType.RowField> fields = new ArrayList<>();
    for (Schema.Field field : schema.getFields()) {
      String name =
          field.aliases().stream()
              .filter(
                  alias ->
                      columns.contains(alias)
                          && !columns.contains(field.name())
                          && schema.getField(alias) == null)
              .findFirst()
              .orElse(field.name());
      fields.add(
          new RowType.RowField(
              ColumnNames.storable(name, !around.isEmpty()), values.get(field.pos()).type));
    }
    return new AvroColumn(
        new RowType(fields),
        value -> {
          GenericRowData row = new GenericRowData(values.size());
          for (int i = 0; i < values.size(); i++) {
            row.setField(i, values.get(i).of(((IndexedRecord) value).get(i)));
          }
          return row;
        });
  }

  /** Numbers of several widths share the widest. Any other choice of types is text. */
  private static AvroColumn union(Schema schema, List<Schema> around) {
    List<Schema> choices =
        schema.getTypes().stream().filter(choice -> choice.getType() != Schema.Type.NULL).toList();
    if (choices.size() < 2) {
      return choices.isEmpty() ? same(UnitedTypes.UNKNOWN) : of(choices.get(0), around);
    }
    Set<String> kinds =
        choices.stream()
            .map(choice -> choice.getLogicalType() == null ? choice.getType().getName() : "")
            .collect(Collectors.toSet());
    if (Set.of("int", "long").containsAll(kinds)) {
      return new AvroColumn(new BigIntType(), value -> ((Number) value).longValue());
    }
    if (Set.of("int", "float", "double").containsAll(kinds)) {
      return new AvroColumn(new DoubleType(), value -> ((Number) value).doubleValue());
    }
    List<AvroColumn> all = schema.getTypes().stream().map(choice -> of(choice, around)).toList();
    return new AvroColumn(
        TEXT,
        value -> {
          AvroColumn choice = all.get(GenericData.get().resolveUnion(schema, value));
          String json =
              SinkRows.fieldToJson(GenericRowData.of(choice.of(value)), RowType.of(choice.type));
          return StringData.fromString(
              json.startsWith("\"") ? JsonValues.whole(json, "", JsonParser::getText) : json);
        });
  }

  private static AvroColumn asJson() {
    return new AvroColumn(TEXT, value -> StringData.fromString(GenericData.get().toString(value)));
  }

  private static AvroColumn scalar(Schema schema) {
    if (schema.getLogicalType() instanceof LogicalTypes.Decimal decimal) {
      return decimal.getPrecision() > DecimalType.MAX_PRECISION
          ? printed(value -> decimalOf(value, decimal).toPlainString())
          : new AvroColumn(
              new DecimalType(decimal.getPrecision(), decimal.getScale()),
              value ->
                  Optional.ofNullable(
                          DecimalData.fromBigDecimal(
                              decimalOf(value, decimal),
                              decimal.getPrecision(),
                              decimal.getScale()))
                      .orElseThrow(
                          () ->
                              new BadRowException(
                                  "", "a decimal has more digits than its Avro schema allows")));
    }
    String logical = schema.getLogicalType() == null ? "" : schema.getLogicalType().getName();
    if (logical.contains("timestamp-")) {
      int digits = logical.endsWith("millis") ? 3 : logical.endsWith("micros") ? 6 : 9;
      return new AvroColumn(
          logical.startsWith("local")
              ? new TimestampType(digits)
              : new LocalZonedTimestampType(digits),
          value -> TimestampData.fromInstant(ArrowJson.instant((long) value, Fields.unit(digits))));
    }
    return switch (logical.isEmpty()
            || (logical.equals("uuid") && schema.getType() == Schema.Type.STRING)
        ? schema.getType().getName()
        : logical) {
      case "null" -> same(UnitedTypes.UNKNOWN);
      case "boolean" -> same(new BooleanType());
      case "int" -> same(new IntType());
      case "long" -> same(new BigIntType());
      case "float" -> same(new FloatType());
      case "double" -> same(new DoubleType());
      case "string", "enum" -> new AvroColumn(TEXT, AvroColumn::text);
      case "date" -> same(new DateType());
      case "time-millis" -> same(new TimeType(3));
      // Flink carries a time of day in milliseconds.
      case "time-micros" ->
          printed(value -> JsonOutput.text(LocalTime.ofNanoOfDay((long) value * 1000)));
      case "uuid" ->
          printed(
              value ->
                  new Conversions.UUIDConversion()
                      .fromFixed((GenericFixed) value, schema, schema.getLogicalType())
                      .toString());
      case "big-decimal" ->
          printed(
              value ->
                  new Conversions.BigDecimalConversion()
                      .fromBytes((ByteBuffer) value, schema, schema.getLogicalType())
                      .toString());
      default -> new AvroColumn(new VarBinaryType(VarBinaryType.MAX_LENGTH), AvroColumn::bytes);
    };
  }

  private static AvroColumn same(LogicalType type) {
    return new AvroColumn(type, UnaryOperator.identity());
  }

  private static AvroColumn printed(Function<Object, String> print) {
    return new AvroColumn(TEXT, value -> StringData.fromString(print.apply(value)));
  }

  private static Object text(Object value) {
    return value instanceof Utf8 stored
        ? StringData.fromBytes(stored.getBytes(), 0, stored.getByteLength())
        : StringData.fromString(value.toString());
  }

  private static BigDecimal decimalOf(Object value, LogicalTypes.Decimal type) {
    return new BigDecimal(new BigInteger(bytes(value)), type.getScale());
  }

  static byte[] bytes(Object value) {
    if (value instanceof GenericFixed fixed) {
      return fixed.bytes();
    }
    byte[] bytes = new byte[((ByteBuffer) value).remaining()];
    ((ByteBuffer) value).duplicate().get(bytes);
    return bytes;
  }
}
