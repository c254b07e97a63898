package io.lancetier.formats.debezium;

import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads an interval that has years or months, which no duration has. */
final class Intervals {
  private static final Pattern ISO =
      Pattern.compile("P(?=-?\\d+[YM])(?:(-?\\d+)Y)?(?:(-?\\d+)M)?(?:(-?\\d+)D)?(T.+)?");

  /** 30.4375 days, as Debezium counts when it sends an interval as a number. */
  private static final Duration MONTH = Duration.ofDays(30).plusHours(10).plusMinutes(30);

  private static final int MONTHS_IN_YEAR = 12;

  private Intervals() {}

  /** ISO 8601 without years and months. Any other text stays as it is. */
  static String withoutMonths(String text) {
    Matcher parts = ISO.matcher(text);
    if (!parts.matches()) {
      return text;
    }
    return MONTH
        .multipliedBy(MONTHS_IN_YEAR * number(parts.group(1)) + number(parts.group(2)))
        .plusDays(number(parts.group(3)))
        .plus(parts.group(4) == null ? Duration.ZERO : Duration.parse("P" + parts.group(4)))
        .toString();
  }

  private static long number(@Nullable String digits) {
    return digits == null ? 0 : Integer.parseInt(digits);
  }
}
