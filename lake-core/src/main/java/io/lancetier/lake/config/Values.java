package io.lancetier.lake.config;

import static java.util.stream.Collectors.joining;

import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parsers of property values. Each throws an exception whose message says what it expects. */
final class Values {
  private static final Pattern AMOUNT = Pattern.compile("\\+?([0-9]{1,19})\\s*(\\p{L}*)");

  private static final String AGE = "an age of at least 1s in s, min, h or d, such as 30d, or none";

  private Values() {}

  static Function<String, Integer> intFrom(int least) {
    return text -> {
      if (!text.matches("\\+?[0-9]{1,10}")
          || Long.parseLong(text) < least
          || Long.parseLong(text) > Integer.MAX_VALUE) {
        throw new IllegalArgumentException(
            "a whole number from " + least + " to " + Integer.MAX_VALUE);
      }
      return Integer.parseInt(text);
    };
  }

  static Long version(String text) {
    if (!text.matches("[1-9][0-9]{0,17}")) {
      throw new IllegalArgumentException("a table version, which is a whole number above 0");
    }
    return Long.parseLong(text);
  }

  static Function<String, Long> sizeFrom(long least) {
    return text -> {
      long bytes = amount(text, Values::bytesPer);
      if (bytes < least) {
        throw new IllegalArgumentException(
            "a size such as 16mb or 16777216, at least " + least + " bytes");
      }
      return bytes;
    };
  }

  static Function<String, Duration> durationFrom(long leastMillis) {
    return text -> {
      long nanos =
          text.regionMatches(true, 0, "P", 0, 1) ? isoNanos(text) : amount(text, Values::nanosPer);
      if (nanos < leastMillis * 1_000_000) {
        throw new IllegalArgumentException(
            "a duration such as 30s, 10 min or 7d, from " + leastMillis + " ms to 100000d");
      }
      return Duration.ofNanos(nanos);
    };
  }

  /** A bare number would mean milliseconds, and cost a user who means days the table's history. */
  static Duration retention(String text) {
    if (text.matches("\\+?0*[1-9][0-9]*")) {
      throw new IllegalArgumentException("a duration with its unit, such as 30d");
    }
    return durationFrom(0).apply(text);
  }

  /**
   * Zero stands for "none". A bare number or an "m" could be taken for far more than it is, and
   * rows would be gone.
   */
  static Duration age(String text) {
    if (text.equalsIgnoreCase("none")) {
      return Duration.ZERO;
    }
    try {
      if (!text.matches("(?i)[^a-zµ]*m?")) {
        return durationFrom(1000).apply(text);
      }
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(AGE, e);
    }
    throw new IllegalArgumentException(AGE);
  }

  /** A time without a zone would mean another version on each machine. */
  static Instant instant(String text) {
    try {
      return text.matches("[0-9]{1,15}")
          ? Instant.ofEpochMilli(Long.parseLong(text))
          : OffsetDateTime.parse(text.replace(' ', 'T')).toInstant();
    } catch (DateTimeParseException e) {
      throw new IllegalArgumentException(
          "milliseconds since 1970, or a time with its offset such as 2026-01-31T12:00:00Z", e);
    }
  }

  static Double ratio(String text) {
    if (!text.matches("[0-9]*\\.?[0-9]+([eE]-?[0-9]+)?") || Double.parseDouble(text) > 1) {
      throw new IllegalArgumentException("a number from 0 to 1, such as 0.1");
    }
    return Double.parseDouble(text);
  }

  static Boolean flag(String text) {
    if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
      throw new IllegalArgumentException("true or false");
    }
    return Boolean.parseBoolean(text);
  }

  static String text(String text) {
    if (text.isEmpty()) {
      throw new IllegalArgumentException("some text");
    }
    return text;
  }

  static String fileFormat(String text) {
    if (!List.of("2.0", "2.1", "2.2").contains(text)) {
      throw new IllegalArgumentException("2.0, 2.1 or 2.2");
    }
    return text;
  }

  static <E extends Enum<E>> Function<String, E> oneOf(Class<E> type) {
    List<E> choices = List.of(type.getEnumConstants());
    return text ->
        choices.stream()
            .filter(choice -> fold(choice.name()).equals(fold(text)))
            .findFirst()
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        choices.stream()
                            .map(choice -> fold(choice.name()))
                            .collect(joining(", ", "one of ", ""))));
  }

  /** The spelling in which letter case and hyphens make no difference. Keeps the length. */
  static String fold(String text) {
    char[] chars = text.toCharArray();
    for (int i = 0; i < chars.length; i++) {
      chars[i] = chars[i] == '-' ? '_' : Character.toLowerCase(chars[i]);
    }
    return new String(chars);
  }

  /** The number times its unit, or -1 if it is malformed or too large. */
  private static long amount(String text, ToLongFunction<String> units) {
    Matcher matcher = AMOUNT.matcher(text);
    long unit = matcher.matches() ? units.applyAsLong(fold(matcher.group(2))) : -1;
    if (unit < 0) {
      return -1;
    }
    BigInteger amount = new BigInteger(matcher.group(1)).multiply(BigInteger.valueOf(unit));
    return amount.bitLength() < Long.SIZE ? amount.longValue() : -1;
  }

  private static long isoNanos(String text) {
    try {
      return Duration.parse(text).toNanos();
    } catch (DateTimeParseException | ArithmeticException e) {
      return -1;
    }
  }

  private static long bytesPer(String unit) {
    return switch (unit) {
      case "", "b", "bytes" -> 1;
      case "k", "kb", "kib", "kibibytes" -> 1L << 10;
      case "m", "mb", "mib", "mebibytes" -> 1L << 20;
      case "g", "gb", "gib", "gibibytes" -> 1L << 30;
      case "t", "tb", "tib", "tebibytes" -> 1L << 40;
      default -> -1;
    };
  }

  private static long nanosPer(String unit) {
    return switch (unit) {
      case "ns", "nano", "nanos", "nanosecond", "nanoseconds" -> 1;
      case "µs", "micro", "micros", "microsecond", "microseconds" -> 1_000;
      case "", "ms", "milli", "millis", "millisecond", "milliseconds" -> 1_000_000;
      case "s", "sec", "secs", "second", "seconds" -> TimeUnit.SECONDS.toNanos(1);
      case "m", "min", "minute", "minutes" -> TimeUnit.MINUTES.toNanos(1);
      case "h", "hour", "hours" -> TimeUnit.HOURS.toNanos(1);
      case "d", "day", "days" -> TimeUnit.DAYS.toNanos(1);
      default -> -1;
    };
  }
}
