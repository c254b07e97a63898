package io.lancetier.flink.internal.convert;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.schema.FileFormat;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BinaryType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.CharType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DayTimeIntervalType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.SmallIntType;
import org.apache.flink.table.types.logical.TimeType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.TinyIntType;
import org.apache.flink.table.types.logical.VarBinaryType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;

/** Random Flink types, and values of them beside the JSON that reading them back must give. */
final class RandomData {
  private static final JsonNodeFactory JSON = JsonNodeFactory.instance;

  record Value(Object internal, JsonNode expected) {}

  private final SplittableRandom random;
  private final FileFormat format;
  final Map<String, Integer> vectorSizes = new HashMap<>();

  RandomData(SplittableRandom random, FileFormat format) {
    this.random = random;
    this.format = format;
  }

  RowType row(String prefix, int depth) {
    return new RowType(
        IntStream.range(0, 1 + random.nextInt(depth == 0 ? 6 : 3))
            .mapToObj(i -> new RowType.RowField("F " + i, type(prefix + "F " + i, depth + 1)))
            .toList());
  }

  private LogicalType type(String path, int depth) {
    int choice = depth > 3 ? 9 : random.nextInt(10);
    if (choice == 0) {
      vectorSizes.put(path, 1 + random.nextInt(70));
    }
    LogicalType type =
        switch (choice) {
          case 0 ->
              new ArrayType(
                  List.of(new FloatType(), new DoubleType(), new TinyIntType(), new IntType())
                      .get(random.nextInt(4)));
          case 1, 2 -> new ArrayType(type(path + ".item", depth + 1));
          case 3 -> row(path + ".", depth);
          case 4 ->
              format == FileFormat.V2_2
                  ? new MapType(
                      random.nextBoolean() ? new IntType() : VarCharType.STRING_TYPE,
                      type(path + ".value", depth + 1))
                  : scalar();
          default -> scalar();
        };
    // Format 2.0 cannot hold a null ROW.
    return type.copy(
        random.nextInt(4) > 0 && !(type instanceof RowType && format == FileFormat.V2_0));
  }

  private LogicalType scalar() {
    int precision = 1 + random.nextInt(38);
    List<LogicalType> types =
        List.of(
            new BooleanType(),
            new TinyIntType(),
            new SmallIntType(),
            new IntType(),
            new BigIntType(),
            new FloatType(),
            new DoubleType(),
            new DecimalType(precision, random.nextInt(precision + 1)),
            new CharType(5),
            VarCharType.STRING_TYPE,
            new BinaryType(1 + random.nextInt(20)),
            new VarBinaryType(100),
            new DateType(),
            new TimeType(random.nextInt(10)),
            new TimestampType(random.nextInt(10)),
            new LocalZonedTimestampType(random.nextInt(10)),
            new DayTimeIntervalType(DayTimeIntervalType.DayTimeResolution.DAY_TO_SECOND));
    return types.get(random.nextInt(types.size()));
  }

  Value rowValue(RowType type, String prefix) {
    GenericRowData row = new GenericRowData(type.getFieldCount());
    ObjectNode expected = JSON.objectNode();
    for (int i = 0; i < type.getFieldCount(); i++) {
      Value value = value(type.getTypeAt(i), prefix + type.getFieldNames().get(i));
      row.setField(i, value.internal);
      expected.set(type.getFieldNames().get(i), value.expected);
    }
    return new Value(row, expected);
  }

  private Value value(LogicalType type, String path) {
    if (type.isNullable() && random.nextInt(path.endsWith(".item") ? 40 : 5) == 0) {
      return new Value(null, JSON.nullNode());
    }
    if (type instanceof RowType row) {
      return rowValue(row, path + ".");
    }
    if (type instanceof ArrayType array) {
      List<Value> items =
          Stream.generate(() -> value(array.getElementType(), path + ".item"))
              .limit(
                  vectorSizes.getOrDefault(path, random.nextInt(random.nextInt(8) == 0 ? 12 : 3)))
              .toList();
      Object[] storage =
          (Object[])
              java.lang.reflect.Array.newInstance(
                  LogicalTypeUtils.toInternalConversionClass(array.getElementType()), 0);
      return new Value(
          new GenericArrayData(items.stream().map(Value::internal).toList().toArray(storage)),
          JSON.arrayNode().addAll(items.stream().map(Value::expected).toList()));
    }
    if (type instanceof MapType map) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      ObjectNode expected = JSON.objectNode();
      for (int key = random.nextInt(4); key > 0; key--) {
        Value value = value(map.getValueType(), path + ".value");
        entries.put(
            map.getKeyType() instanceof IntType ? (Object) key : StringData.fromString("" + key),
            value.internal);
        expected.set("" + key, value.expected);
      }
      return new Value(new GenericMapData(entries), expected);
    }
    return scalarValue(type);
  }

  private Value scalarValue(LogicalType type) {
    long bits =
        List.of(
                0L,
                -1L,
                Long.MIN_VALUE,
                Long.MAX_VALUE,
                random.nextLong(),
                random.nextLong(),
                random.nextLong(100))
            .get(random.nextInt(7));
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> new Value(bits < 0, JSON.booleanNode(bits < 0));
      case TINYINT -> number((byte) bits);
      case SMALLINT -> number((short) bits);
      case INTEGER -> number((int) bits);
      case BIGINT -> number(bits);
      case FLOAT -> number(Float.intBitsToFloat((int) bits));
      case DOUBLE -> number(Double.longBitsToDouble(bits));
      case DECIMAL -> {
        DecimalType decimal = (DecimalType) type;
        BigDecimal value =
            new BigDecimal(
                BigInteger.valueOf(bits)
                    .pow(3)
                    .remainder(BigInteger.TEN.pow(decimal.getPrecision())),
                decimal.getScale());
        yield new Value(
            DecimalData.fromBigDecimal(value, decimal.getPrecision(), decimal.getScale()),
            JSON.numberNode(value));
      }
      case CHAR, VARCHAR -> {
        String text =
            random
                .ints(random.nextInt(12), 0, 6)
                .mapToObj(List.of("a", "\u00e9", "\u4e16", "\ud83d\ude00", "\0", " ")::get)
                .collect(joining());
        yield new Value(StringData.fromString(text), JSON.textNode(text));
      }
      case BINARY, VARBINARY -> {
        byte[] bytes =
            new byte[type instanceof BinaryType fixed ? fixed.getLength() : random.nextInt(30)];
        random.nextBytes(bytes);
        yield new Value(bytes, JSON.textNode(Base64.getEncoder().encodeToString(bytes)));
      }
      case DATE ->
          new Value(
              (int) (bits % 700_000),
              JSON.textNode(LocalDate.ofEpochDay(bits % 700_000).toString()));
      case INTERVAL_DAY_TIME ->
          new Value(bits / 4, JSON.textNode(Duration.ofMillis(bits / 4).toString()));
      default -> time(type);
    };
  }

  private Value time(LogicalType type) {
    int precision =
        Math.min(LogicalTypeChecks.getPrecision(type), type instanceof TimeType ? 3 : 9);
    int step = (int) Math.pow(10, 9 - precision);
    LocalDateTime time =
        LocalDateTime.ofEpochSecond(
            random.nextLong(-9_000_000_000L, 9_000_000_000L),
            random.nextInt(1_000_000_000) / step * step,
            ZoneOffset.UTC);
    if (type instanceof TimeType) {
      return new Value(
          time.get(ChronoField.MILLI_OF_DAY),
          JSON.textNode(time.format(DateTimeFormatter.ISO_LOCAL_TIME)));
    }
    return new Value(
        TimestampData.fromLocalDateTime(time),
        JSON.textNode(
            type instanceof TimestampType
                ? time.format(DateTimeFormatter.ISO_LOCAL_DATE_TIME)
                : time.toInstant(ZoneOffset.UTC).toString()));
  }

  private static Value number(Number value) {
    return new Value(
        value,
        Double.isFinite(value.doubleValue())
            ? JSON.numberNode(new BigDecimal(value.toString()))
            : JSON.textNode(value.toString()));
  }
}
