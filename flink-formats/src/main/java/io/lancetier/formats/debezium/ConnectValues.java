package io.lancetier.formats.debezium;

import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.TextValues;
import io.lancetier.lake.schema.JsonOutput;
import io.lancetier.lake.write.BadRowException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * Reads Debezium's values as declared types.
 *
 * <p>A value whose schema has a logical name is first spelled out, as {@code 19.99} or {@code
 * 2024-10-04}, and then read by the rules for any text. Without a schema, a value that could mean
 * two things is refused.
 */
public final class ConnectValues {
  private static final String WITH_SCHEMAS =
      "set value.converter.schemas.enable=true on the connector";
  private static final Pattern BASE64 = Pattern.compile("[A-Za-z0-9+/]*={0,2}");
  private static final Pattern HEX = Pattern.compile("[0-9a-f]+");
  private static final int MOST_DECIMAL_BYTES = 1 << 16;

  /** Debezium writes PostgreSQL's infinity as a day or a time beyond these. */
  private static final long MOST_DAYS = 2_146_000_000L;

  private static final long MOST_MILLIS = 9_223_000_000_000_000L;

  /** In milliseconds. A count below it may be of those, and one above it cannot. */
  private static final long YEAR_10000 = 253_402_300_800_000L;

  private final IdentityHashMap<RowType, NameMatch> names = new IdentityHashMap<>();
  private final JsonValues plain;
  private final boolean decimalsAsText;

  private final boolean settled;

  /**
   * With {@code settled}, the types are those of the source's own columns, so they tell a scale or
   * a unit that no schema gives.
   */
  public ConnectValues(ChangeOptions options, boolean settled) {
    this.settled = settled;
    plain = new JsonValues(options.get(BadRecords.FAIL_ON_MISSING_FIELD));
    decimalsAsText = options.get(ChangeOptions.DECIMALS_AS_TEXT);
  }

  public @Nullable Object read(
      String json, @Nullable ConnectField schema, LogicalType type, String column) {
    if (RawJson.isNull(json)) {
      return null;
    }
    try {
      Object value =
          readValue(json, schema == null && settled ? implied(json, type) : schema, type, column);
      if ((type.is(LogicalTypeRoot.DATE)
              && value instanceof Integer days
              && Math.abs((long) days) > MOST_DAYS)
          || (value instanceof TimestampData time
              && Math.abs(time.getMillisecond()) > MOST_MILLIS)) {
        throw infinite(column);
      }
      return value;
    } catch (ArithmeticException | IllegalArgumentException | DateTimeException e) {
      throw TextValues.misfit(
          RawJson.text(json),
          type,
          column,
          "is no " + (schema == null ? "value" : schema.logical()) + " that fits ");
    }
  }

  /** Null where the value could as well mean something else. */
  private @Nullable ConnectField implied(String json, LogicalType type) {
    if (type instanceof DecimalType decimal
        && !decimalsAsText
        && json.matches("\"(?![0-9]+\")([A-Za-z0-9+/=]{4})+\"")) {
      return ConnectField.named("Decimal", Map.of("scale", Integer.toString(decimal.getScale())));
    }
    if (!(type instanceof TimestampType time) || !json.matches("-?[0-9]{1,18}")) {
      return null;
    }
    long size = Math.abs(Long.parseLong(json));
    boolean millis = time.getPrecision() <= 3;
    return time.getPrecision() <= 6 && (size == 0 || millis == (size < YEAR_10000))
        ? ConnectField.named(millis ? "Timestamp" : "MicroTimestamp", Map.of())
        : null;
  }

  private static BadRowException infinite(String column) {
    return new BadRowException(column, "the time is infinite, and Lance has no such value");
  }

  private @Nullable Object readValue(
      String json, @Nullable ConnectField schema, LogicalType type, String column) {
    String logical = schema == null ? "" : schema.logical();
    if (type instanceof ArrayType array && logical.equals("SparseDoubleVector")) {
      return plain.value(dense(RawJson.members(json)), array, column);
    }
    if (type instanceof ArrayType array
        && json.startsWith("[")
        && !array
            .getElementType()
            .isAnyOf(LogicalTypeFamily.APPROXIMATE_NUMERIC, LogicalTypeFamily.INTEGER_NUMERIC)) {
      return elements(json, schema, array, column);
    }
    if (type instanceof ArrayType array
        && schema != null
        && schema.items() != null
        && !schema.items().logical().isEmpty()) {
      return elements(json, schema, array, column);
    }
    if (type instanceof RowType row && json.startsWith("{")) {
      NameMatch match = names.computeIfAbsent(row, same -> new NameMatch(row.getFieldNames()));
      Map<String, String> members = match.rename(RawJson.members(json));
      Map<String, ConnectField> children =
          schema == null ? Map.of() : match.rename(schema.byColumn());
      return GenericRowData.of(
          row.getFields().stream()
              .map(
                  field ->
                      read(
                          members.getOrDefault(field.getName(), "null"),
                          children.get(field.getName()),
                          field.getType(),
                          column + "." + field.getName()))
              .toArray());
    }
    String spelled =
        schema == null ? withoutSchema(json, type, column) : spell(json, schema, type, column);
    if (spelled == null && json.startsWith("\"") && isTime(type)) {
      spelled = RawJson.text(json);
    }
    if (isDuration(type) && (spelled != null || json.startsWith("\"P"))) {
      spelled = Intervals.withoutMonths(spelled != null ? spelled : RawJson.text(json));
    }
    if (spelled == null) {
      return plain.value(json, type, column);
    }
    if (isTime(type) && spelled.matches("(?i)[+-]?infinity")) {
      throw infinite(column);
    }
    // In text, Debezium ends even a date or a wall-clock time with Z.
    boolean local = isTime(type) && !type.is(LogicalTypeRoot.TIMESTAMP_WITH_LOCAL_TIME_ZONE);
    return TextValues.parse(
        local && spelled.endsWith("Z") ? spelled.substring(0, spelled.length() - 1) : spelled,
        type,
        column);
  }

  private ArrayData elements(
      String json, @Nullable ConnectField schema, ArrayType type, String column) {
    if (!json.startsWith("[")) {
      throw TextValues.misfit(json, type, column, "is not a valid ");
    }
    List<@Nullable Object> elements = new ArrayList<>();
    RawJson.elements(json)
        .forEach(
            element ->
                elements.add(
                    read(
                        element,
                        schema == null ? null : schema.items(),
                        type.getElementType(),
                        column + "[]")));
    return JsonValues.arrayOf(elements, type.getElementType());
  }

  private static boolean isTime(LogicalType type) {
    return type.is(LogicalTypeFamily.DATETIME) || LanceTypes.asTime(type).isPresent();
  }

  private static boolean isDuration(LogicalType type) {
    return type.is(LogicalTypeRoot.INTERVAL_DAY_TIME)
        || (LanceTypes.isExact(type) && !isTime(type));
  }

  private @Nullable String withoutSchema(String json, LogicalType type, String column) {
    boolean text = json.startsWith("\"");
    if (type.is(LogicalTypeRoot.DECIMAL) && json.startsWith("{")) {
      return variableScale(RawJson.members(json));
    }
    if (type.is(LogicalTypeRoot.DECIMAL)
        && text
        && !decimalsAsText
        && json.length() % 4 == 2
        && BASE64.matcher(RawJson.text(json)).matches()) {
      throw new BadRowException(
          column,
          json
              + " may be the Base64 of a decimal, whose scale only the event's schema gives; "
              + WITH_SCHEMAS
              + ", or set decimal.handling.mode=string there and 'debezium-json.decimals-as-text:"
              + " true' here");
    }
    if (text || !Character.isDigit(json.charAt(json.length() - 1))) {
      return null;
    }
    if (type.is(LogicalTypeRoot.DATE)) {
      return LocalDate.ofEpochDay(Long.parseLong(json)).toString();
    }
    if (isTime(type) || type.is(LogicalTypeRoot.INTERVAL_DAY_TIME)) {
      throw new BadRowException(
          column,
          json
              + " counts a unit that only the event's schema gives; "
              + WITH_SCHEMAS
              + (isTime(type) ? ", or time.precision.mode=isostring" : ""));
    }
    return null;
  }

  /**
   * The value in words, or null if it is to be read as it was sent. A column that is declared as a
   * plain number or as bytes takes an encoded value as it is.
   */
  private static @Nullable String spell(
      String json, ConnectField schema, LogicalType type, String column) {
    String logical = schema.logical();
    if (type.is(LogicalTypeFamily.BINARY_STRING)) {
      if (schema.is("string") && HEX.matcher(RawJson.text(json)).matches()) {
        throw new BadRowException(
            column,
            "the value may be hex or Base64; set binary.handling.mode=bytes on the connector");
      }
      return schema.is("string") ? RawJson.text(json).replace('-', '+').replace('_', '/') : null;
    }
    boolean number = type.is(LogicalTypeFamily.NUMERIC);
    return switch (logical) {
      case "Decimal" ->
          json.startsWith("\"")
              ? decimal(
                  RawJson.text(json),
                  schema.parameter("scale").orElseThrow(IllegalArgumentException::new))
              : json;
      case "VariableScaleDecimal" ->
          type instanceof RowType ? null : variableScale(RawJson.members(json));
      case "Bits" ->
          number
              ? new BigInteger(1, reversed(Base64.getDecoder().decode(RawJson.text(json))))
                  .toString()
              : null;
      case "Date" -> number ? null : LocalDate.ofEpochDay(Long.parseLong(json)).toString();
      case "Time", "MicroTime", "NanoTime" ->
          number ? null : time(Duration.of(Long.parseLong(json), unit(logical)), type);
      case "Timestamp", "MicroTimestamp", "NanoTimestamp" ->
          number ? null : timestamp(Long.parseLong(json), unit(logical), column);
      case "MicroDuration", "NanoDuration" ->
          number
              ? null
              : Duration.of(new BigDecimal(json).longValueExact(), unit(logical)).toString();
      default ->
          logical.startsWith("Structured")
              ? StructuredTimes.spell(logical, RawJson.members(json))
              : null;
    };
  }

  private static ChronoUnit unit(String logical) {
    return logical.startsWith("Micro")
        ? ChronoUnit.MICROS
        : logical.startsWith("Nano") ? ChronoUnit.NANOS : ChronoUnit.MILLIS;
  }

  private static String timestamp(long count, ChronoUnit unit, String column) {
    // PostgreSQL's driver has one pair of numbers for infinity, whatever the unit.
    if (Math.abs(count / 1000) > MOST_MILLIS) {
      throw infinite(column);
    }
    return JsonOutput.text(
        LocalDateTime.ofInstant(Instant.EPOCH.plus(count, unit), ZoneOffset.UTC));
  }

  /** MySQL's TIME can be negative, or longer than a day. */
  private static String time(Duration sinceMidnight, LogicalType type) {
    boolean ofDay = !sinceMidnight.isNegative() && sinceMidnight.toDays() == 0;
    return ofDay && (isTime(type) || type.is(LogicalTypeFamily.CHARACTER_STRING))
        ? JsonOutput.text(LocalTime.ofNanoOfDay(sinceMidnight.toNanos()))
        : sinceMidnight.toString();
  }

  private static String variableScale(Map<String, String> value) {
    return decimal(
        RawJson.text(value.get("value")), Short.parseShort(RawJson.text(value.get("scale"))));
  }

  private static String decimal(String base64, int scale) {
    if (base64.length() > MOST_DECIMAL_BYTES) {
      throw new ArithmeticException();
    }
    return new BigDecimal(new BigInteger(Base64.getDecoder().decode(base64)), scale)
        .toPlainString();
  }

  private static byte[] reversed(byte[] bytes) {
    ArrayUtils.reverse(bytes);
    return bytes;
  }

  /** A sparse vector has its length, and pairs of a position from 1 and a value. */
  private static String dense(Map<String, String> sparse) {
    int length = Integer.parseInt(RawJson.text(sparse.get("dimensions")));
    if (length < 1 || length > SchemaRules.MAX_VECTOR_SIZE) {
      throw new IllegalArgumentException();
    }
    String[] values = new String[length];
    Arrays.fill(values, "0");
    for (String entry : RawJson.elements(sparse.get("vector"))) {
      List<String> pair = RawJson.elements(entry);
      int position = pair.size() == 2 ? Integer.parseInt(pair.get(0)) : 0;
      if (position < 1 || position > length) {
        throw new IllegalArgumentException();
      }
      values[position - 1] = pair.get(1);
    }
    return "[" + String.join(",", values) + "]";
  }
}
