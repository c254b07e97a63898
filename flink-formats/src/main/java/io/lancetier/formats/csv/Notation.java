package io.lancetier.formats.csv;

import io.lancetier.formats.value.TextValues;
import io.lancetier.lake.write.BadRowException;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.Month;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.types.logical.LogicalType;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites one column's numbers and dates from a spreadsheet's local style to the plain one. Where
 * a value can be read two ways, an option or the column's other values must settle it.
 */
public final class Notation {
  private static final Pattern WITH_POINT =
      Pattern.compile("[+-]?([0-9]+|[1-9][0-9]{0,2}([,'’\\h][0-9]{3}){1,12})(\\.[0-9]+)?");
  private static final Pattern WITH_COMMA =
      Pattern.compile(
          "[+-]?([0-9]+|[1-9][0-9]{0,2}([.'’\\h][0-9]{3}){1,12})(,[0-9]+([eE][+-][0-9]+)?)?");
  private static final Pattern DATE =
      Pattern.compile(
          "([0-9]{1,4}|[A-Za-z]{3,9})([./ -])([0-9]{1,2}|[A-Za-z]{3,9}),?\\2([0-9]{1,4})(?:(?:T|,?"
              + " )([0-9]{1,2})(:[0-9:.]+)\\h?([AaPp][Mm])?(.*))?");

  private final @Nullable Boolean commaGiven;
  private final @Nullable Boolean decimalComma;
  private final @Nullable Boolean dayFirst;

  public Notation(CsvSettings.ValueStyle given, List<String> values) {
    Set<Boolean> commas = new HashSet<>();
    Set<Boolean> days = new HashSet<>();
    for (String value : values) {
      String text = value.strip();
      boolean comma = WITH_COMMA.matcher(text).matches();
      if (comma != WITH_POINT.matcher(text).matches()) {
        commas.add(comma);
      }
      Matcher date = DATE.matcher(text);
      if (date.matches()
          && (date.group(1) + date.group(3)).matches("[0-9]{2,4}")
          && isMonth(date.group(1)) != isMonth(date.group(3))) {
        days.add(isMonth(date.group(3)));
      }
    }
    commaGiven = given.decimalComma();
    decimalComma =
        commaGiven != null ? commaGiven : commas.size() == 1 ? commas.iterator().next() : null;
    dayFirst =
        given.dayFirst() != null
            ? given.dayFirst()
            : days.size() == 1 ? days.iterator().next() : null;
  }

  private static boolean isMonth(String digits) {
    return Integer.parseInt(digits) <= 12;
  }

  /** The text as {@link TextValues} reads it, or unchanged if it has no known style. */
  String plain(String text, LogicalType type, String column) {
    return switch (type.getTypeRoot()) {
      case TINYINT, SMALLINT, INTEGER, BIGINT, FLOAT, DOUBLE, DECIMAL ->
          number(text.strip(), column);
      case DATE, TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          date(text.strip(), column);
      default -> text;
    };
  }

  public String number(String text, String column) {
    boolean plain = TextValues.isNumber(text);
    if (plain && !Boolean.TRUE.equals(decimalComma)) {
      return text;
    }
    String byPoint = WITH_POINT.matcher(text).matches() ? text.replaceAll("[,'’\\h]", "") : null;
    String byComma =
        WITH_COMMA.matcher(text).matches()
            ? text.replaceAll("[.'’\\h]", "").replace(',', '.')
            : null;
    if (commaGiven != null) {
      return Objects.requireNonNullElse(commaGiven ? byComma : byPoint, text);
    }
    if (byPoint == null || byComma == null || byPoint.equals(byComma)) {
      return byPoint != null ? byPoint : byComma != null ? byComma : text;
    }
    if (decimalComma == null || plain) {
      throw new BadRowException(
          column,
          "'%s' could be %s or %s; set 'csv.decimal-separator' to '.' or ','"
              .formatted(text, byPoint, byComma));
    }
    return decimalComma ? byComma : byPoint;
  }

  public String date(String text, String column) {
    if (text.startsWith("-", 4)
        && text.startsWith("-", 7)
        && (text.length() == 10 || text.startsWith(":", 13))
        && !text.endsWith("M")) {
      return text;
    }
    Matcher date = DATE.matcher(text);
    if (!date.matches()) {
      return text;
    }
    int first = part(date.group(1));
    int second = part(date.group(3));
    int last = part(date.group(4));
    if (date.group(1).matches("[0-9]{4}")) {
      return date.group(4).length() > 2 ? text : iso(first, second, last, date);
    }
    if (date.group(4).length() < 4) {
      throw new BadRowException(
          column, "'" + text + "' has a year without its century; save it with four digits");
    }
    return isDayFirst(date, text, column)
        ? iso(last, second, first, date)
        : iso(last, first, second, date);
  }

  private boolean isDayFirst(Matcher date, String text, String column) {
    if (!StringUtils.isNumeric(date.group(1) + date.group(3))) {
      return StringUtils.isNumeric(date.group(1));
    }
    if (dayFirst != null) {
      return dayFirst;
    }
    boolean could = isMonth(date.group(3));
    // No country writes the month first between dots.
    if (could
        && isMonth(date.group(1))
        && part(date.group(1)) != part(date.group(3))
        && !date.group(2).equals(".")) {
      throw new BadRowException(
          column,
          "the day and month of '"
              + text
              + "' could be either way round; set 'csv.date-order' to dmy or mdy");
    }
    return could;
  }

  /** A number, an English month's, or 0. */
  private static int part(String text) {
    return StringUtils.isNumeric(text)
        ? Integer.parseInt(text)
        : Stream.of(Month.values())
            .filter(month -> month.name().startsWith(text.toUpperCase(Locale.ROOT)))
            .mapToInt(Month::getValue)
            .findFirst()
            .orElse(0);
  }

  private static String iso(int year, int month, int day, Matcher date) {
    try {
      String plain = LocalDate.of(year, month, day).toString();
      if (date.group(5) == null) {
        return plain;
      }
      int hour = part(date.group(5));
      hour =
          date.group(7) == null || hour > 12
              ? hour
              : hour % 12 + (date.group(7).equalsIgnoreCase("pm") ? 12 : 0);
      return plain + (hour < 10 ? "T0" : "T") + hour + date.group(6) + date.group(8);
    } catch (DateTimeException e) {
      return date.group();
    }
  }
}
