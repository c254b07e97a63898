package io.lancetier.formats.value;

import com.fasterxml.jackson.core.io.NumberInput;
import io.lancetier.engine.schema.Unicode;
import io.lancetier.flink.LanceTypes;
import io.lancetier.lake.write.BadRowException;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoField;
import java.util.Base64;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.DayTimeIntervalType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.TimeType;
import org.jspecify.annotations.Nullable;

/**
 * Reads a scalar from text. What does not fit its type exactly is refused, never wrapped, cut or
 * made null.
 */
public final class TextValues {
  private static final Pattern SQL_INTERVAL =
      Pattern.compile("([+-]?)(?:(\\d+) )?(\\d+):([0-5]\\d):([0-5]\\d(?:\\.\\d+)?)");

  public static final Pattern OFFSET = Pattern.compile("(?i)(Z|[+-][0-9]{2}(:?[0-9]{2})?)$");
  private static final String PLAIN_TIME = "0000-00-00T00:00:00.000000000";
  private static final int LONGEST_NUMBER = 1000;
  private static final int LONGEST_QUOTE = 60;
  private static final int DATE_LENGTH = "2000-01-01".length();

  private TextValues() {}

  public static Object parse(String raw, LogicalType type, String column) {
    if (type.is(LogicalTypeFamily.CHARACTER_STRING)) {
      return string(raw, column);
    }
    String text = raw.strip();
    try {
      return switch (type.getTypeRoot()) {
        case BOOLEAN -> flag(text);
        case TINYINT -> number(text).byteValueExact();
        case SMALLINT -> number(text).shortValueExact();
        case INTEGER -> Math.toIntExact(whole(text));
        case BIGINT -> whole(text);
        case FLOAT -> (float) floating(text, true);
        case DOUBLE -> floating(text, false);
        case DECIMAL -> decimal(number(text), (DecimalType) type);
        case BINARY, VARBINARY -> Base64.getDecoder().decode(text);
        case DATE -> Math.toIntExact(LocalDate.parse(text).toEpochDay());
        case TIME_WITHOUT_TIME_ZONE -> time(LocalTime.parse(text), (TimeType) type);
        case TIMESTAMP_WITHOUT_TIME_ZONE -> timestamp(text, false);
        case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> timestamp(text, true);
        case INTERVAL_DAY_TIME ->
            isNumber(text)
                ? number(text).longValueExact()
                : millis(duration(text), (DayTimeIntervalType) type);
        case DISTINCT_TYPE ->
            LanceTypes.asTime(type).isPresent()
                ? LocalTime.parse(text).toNanoOfDay()
                : micros(duration(text));
        default -> throw new IllegalArgumentException();
      };
    } catch (ArithmeticException e) {
      throw misfit(raw, type, column, "overflows or has more digits than ");
    } catch (IllegalArgumentException | DateTimeException e) {
      throw misfit(raw, type, column, "is not a valid ");
    }
  }

  /** ISO 8601, or SQL's {@code -1 02:03:04.5}, whose hours may also pass a day as in MySQL. */
  private static Duration duration(String text) {
    Matcher clock = SQL_INTERVAL.matcher(text);
    return Duration.parse(
        clock.matches()
            ? "%sP%sDT%sH%sM%sS"
                .formatted(
                    clock.group(1),
                    Objects.toString(clock.group(2), "0"),
                    clock.group(3),
                    clock.group(4),
                    clock.group(5))
            : text.replaceFirst("^P0Y0M(?=.)", "P"));
  }

  public static BadRowException misfit(
      String text, LogicalType declared, String column, String verb) {
    LogicalType type =
        LanceTypes.asTime(declared).isPresent()
            ? LanceTypes.asTime(declared).orElseThrow()
            : LanceTypes.isExact(declared)
                ? new DayTimeIntervalType(DayTimeIntervalType.DayTimeResolution.DAY_TO_SECOND)
                : declared;
    String hint =
        switch (type.getTypeRoot()) {
          case BOOLEAN -> ", which is true or false";
          case DATE -> ", such as 2026-01-31";
          case TIME_WITHOUT_TIME_ZONE ->
              ", such as 23:59:30.123"
                  + (LanceTypes.isExact(declared)
                      ? ""
                      : "; Flink carries milliseconds at most, so finer times need STRING");
          case TIMESTAMP_WITHOUT_TIME_ZONE ->
              ", such as 2026-01-31 23:59:30"
                  + (text.contains(":") && OFFSET.matcher(text).find()
                      ? "; a time with a zone needs TIMESTAMP_LTZ"
                      : "");
          case TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
              ", such as 2026-01-31T23:59:30Z"
                  + (text.matches(".*:[0-9.]+") ? "; a time without a zone needs TIMESTAMP" : "");
          case BINARY, VARBINARY -> " in Base64";
          default -> "";
        };
    return new BadRowException(
        column,
        "'"
            + StringUtils.abbreviate(text, LONGEST_QUOTE + "...".length())
            + "' "
            + verb
            + type.asSummaryString()
            + hint);
  }

  private static StringData string(String text, String column) {
    if (!Unicode.isWellFormed(text)) {
      throw new BadRowException(
          column,
          Unicode.ILL_FORMED + ": it has bytes that are not UTF-8, or half of a surrogate pair");
    }
    return StringData.fromString(text);
  }

  private static boolean flag(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "1" -> true;
      case "false", "0" -> false;
      default -> throw new IllegalArgumentException();
    };
  }

  private static long whole(String text) {
    int start = text.startsWith("-") ? 1 : 0;
    return text.length() < 19 && skipDigits(text, start) == text.length()
        ? Long.parseLong(text)
        : number(text).longValueExact();
  }

  private static BigDecimal number(String text) {
    if (!isNumber(text)) {
      throw new NumberFormatException();
    }
    return new BigDecimal(text);
  }

  /** Java's parsers take more: other scripts' digits, hexadecimal, and suffixes. */
  public static boolean isNumber(String text) {
    int start = skipSign(text, 0);
    int end = skipDigits(text, start);
    int digits = end - start;
    if (text.startsWith(".", end)) {
      int fraction = end + 1;
      end = skipDigits(text, fraction);
      digits += end - fraction;
    }
    if (end < text.length() && (text.charAt(end) == 'e' || text.charAt(end) == 'E')) {
      int exponent = skipSign(text, end + 1);
      end = skipDigits(text, exponent);
      digits = end == exponent || end - exponent > 4 ? 0 : digits;
    }
    return digits > 0 && end == text.length() && end <= LONGEST_NUMBER;
  }

  private static int skipSign(String text, int at) {
    return text.startsWith("-", at) || text.startsWith("+", at) ? at + 1 : at;
  }

  private static int skipDigits(String text, int from) {
    int at = from;
    while (at < text.length() && text.charAt(at) >= '0' && text.charAt(at) <= '9') {
      at++;
    }
    return at;
  }

  private static double floating(String text, boolean single) {
    if (!isNumber(text)) {
      return switch (text.toLowerCase(Locale.ROOT)) {
        case "nan" -> Double.NaN;
        case "inf", "+inf", "infinity", "+infinity" -> Double.POSITIVE_INFINITY;
        case "-inf", "-infinity" -> Double.NEGATIVE_INFINITY;
        default -> throw new NumberFormatException();
      };
    }
    double value =
        single ? NumberInput.parseFloat(text, true) : NumberInput.parseDouble(text, true);
    if (Double.isInfinite(value)) {
      throw new ArithmeticException();
    }
    return value;
  }

  /** Further decimals are rounded, as a cast to the declared type would. */
  private static DecimalData decimal(BigDecimal value, DecimalType type) {
    DecimalData data = DecimalData.fromBigDecimal(value, type.getPrecision(), type.getScale());
    if (data == null) {
      throw new ArithmeticException();
    }
    return data;
  }

  /** Flink carries a time as milliseconds, whatever precision it is declared with. */
  private static int time(LocalTime time, TimeType type) {
    if (type.getPrecision() > 3 && time.toNanoOfDay() % 1_000_000 != 0) {
      throw new ArithmeticException();
    }
    return time.get(ChronoField.MILLI_OF_DAY);
  }

  /** Flink carries an interval as milliseconds, whatever its precision. */
  private static long millis(Duration duration, DayTimeIntervalType type) {
    if (type.getFractionalPrecision() > 3 && duration.toNanosPart() % 1_000_000 != 0) {
      throw new ArithmeticException();
    }
    return duration.toMillis();
  }

  private static long micros(Duration duration) {
    return Math.addExact(
        Math.multiplyExact(duration.getSeconds(), 1_000_000L), duration.getNano() / 1000);
  }

  private static int digitsAt(String text, int from, int to) {
    return Integer.parseUnsignedInt(text, from, to, 10);
  }

  /** The usual layouts, which java.time's parser would take five times as long over. */
  private static @Nullable TimestampData plainTimestamp(String text, boolean zoned) {
    int end = text.length() - (zoned ? 1 : 0);
    if (end < PLAIN_TIME.length() - 10
        || end > PLAIN_TIME.length()
        || (zoned && !text.endsWith("Z"))) {
      return null;
    }
    int nanos = 0;
    for (int i = 0; i < PLAIN_TIME.length(); i++) {
      char wanted = PLAIN_TIME.charAt(i);
      char found = i < end ? text.charAt(i) : wanted;
      if (wanted == '0'
          ? found < '0' || found > '9'
          : found != wanted && !(wanted == 'T' && found == ' ')) {
        return null;
      }
      nanos = i < 20 ? 0 : nanos * 10 + found - '0';
    }
    return TimestampData.fromLocalDateTime(
        LocalDateTime.of(
            digitsAt(text, 0, 4),
            digitsAt(text, 5, 7),
            digitsAt(text, 8, 10),
            digitsAt(text, 11, 13),
            digitsAt(text, 14, 16),
            digitsAt(text, 17, 19),
            nanos));
  }

  private static TimestampData timestamp(String text, boolean zoned) {
    TimestampData plain = plainTimestamp(text, zoned);
    if (plain != null) {
      return plain;
    }
    String iso =
        text.length() > DATE_LENGTH && text.charAt(DATE_LENGTH) == ' '
            ? text.replaceFirst(" ", "T")
            : text;
    Matcher offset = OFFSET.matcher(iso);
    if (zoned && !offset.find()) {
      throw new IllegalArgumentException();
    }
    Instant instant =
        zoned
            ? LocalDateTime.parse(iso.substring(0, offset.start()).strip())
                .toInstant(ZoneOffset.of(offset.group().toUpperCase(Locale.ROOT)))
            : LocalDateTime.parse(iso).toInstant(ZoneOffset.UTC);
    return TimestampData.fromEpochMillis(
        instant.toEpochMilli(), instant.get(ChronoField.NANO_OF_SECOND) % 1_000_000);
  }
}
