package io.lancetier.formats.parquet;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;
import org.apache.flink.table.data.TimestampData;

/**
 * What a file's footer says about how its dates and times are to be read.
 *
 * <p>Spark before 3 and Hive before 3.1 count days in a calendar that is Julian until 1582, and
 * Spark takes the old offsets of its zone from the classes of that calendar. Hive turns wall-clock
 * times into UTC.
 */
final class WriterDialect {
  private static final String SPARK = "org.apache.spark.";
  private static final long MICROS_PER_DAY = 86_400_000_000L;
  private static final long JULIAN_EPOCH = 2_440_588;
  private static final long FIRST_GREGORIAN_DAY = LocalDate.of(1582, 10, 15).toEpochDay();
  private static final long YEAR_1900 = Instant.parse("1900-01-01T00:00:00Z").toEpochMilli();
  private static final long MOST_NANO_MILLIS = Long.MAX_VALUE / 1_000_000 - 1;

  private final boolean spark;
  private final boolean oldDates;
  private final boolean oldInt96;
  private final ZoneId sparkZone;
  private final ZoneId hiveZone;
  private boolean sawFarTime;

  WriterDialect(Map<String, String> footer) {
    spark = footer.keySet().stream().anyMatch(key -> key.startsWith(SPARK));
    String version = footer.getOrDefault(SPARK + "version", "");
    boolean spark2 = spark && version.matches("|[012]\\..*");
    oldDates =
        spark2
            || footer.containsKey(SPARK + "legacyDateTime")
            || "false".equals(footer.get("writer.date.proleptic"));
    oldInt96 = spark2 || version.startsWith("3.0.") || footer.containsKey(SPARK + "legacyINT96");
    sparkZone = ZoneId.of(footer.getOrDefault(SPARK + "timeZone", "UTC"), ZoneId.SHORT_IDS);
    hiveZone = ZoneId.of(footer.getOrDefault("writer.time.zone", "UTC"), ZoneId.SHORT_IDS);
  }

  /** Spark has microseconds alone. */
  int int96Digits() {
    return spark ? 6 : 9;
  }

  /** Whether {@link #int96} has given a time that a column of nanoseconds cannot hold. */
  boolean sawFarTime() {
    return sawFarTime;
  }

  int date(int days) {
    return !oldDates || days >= FIRST_GREGORIAN_DAY
        ? days
        : (int)
            proleptic(days * (MICROS_PER_DAY / 1000), ZoneOffset.UTC).toLocalDate().toEpochDay();
  }

  TimestampData instant(TimestampData time) {
    return spark && oldDates ? rebased(time) : time;
  }

  TimestampData int96(long nanos, int julianDay) {
    // Spark lets the sum wrap for the last years that it has, so it wraps back here.
    long micros = (julianDay - JULIAN_EPOCH) * MICROS_PER_DAY + Math.floorDiv(nanos, 1000);
    TimestampData time =
        TimestampData.fromEpochMillis(
            Math.floorDiv(micros, 1000),
            Math.floorMod(micros, 1000) * 1000 + Math.floorMod(nanos, 1000));
    time = oldInt96 ? rebased(time) : time;
    time =
        hiveZone.normalized().equals(ZoneOffset.UTC)
            ? time
            : TimestampData.fromLocalDateTime(LocalDateTime.ofInstant(time.toInstant(), hiveZone));
    sawFarTime |= Math.abs(time.getMillisecond()) > MOST_NANO_MILLIS;
    return time;
  }

  private TimestampData rebased(TimestampData time) {
    return time.getMillisecond() >= YEAR_1900
        ? time
        : TimestampData.fromEpochMillis(
            proleptic(time.getMillisecond(), sparkZone)
                .atZone(sparkZone)
                .toInstant()
                .toEpochMilli(),
            time.getNanoOfMillisecond());
  }

  /**
   * The time that reads as the old calendar shows this one. A leap day that only that has becomes
   * the first of March.
   */
  private static LocalDateTime proleptic(long millis, ZoneId zone) {
    GregorianCalendar old = new GregorianCalendar(TimeZone.getTimeZone(zone), Locale.ROOT);
    old.setTimeInMillis(millis);
    int year =
        old.get(Calendar.ERA) == GregorianCalendar.BC
            ? 1 - old.get(Calendar.YEAR)
            : old.get(Calendar.YEAR);
    return LocalDateTime.of(
            year,
            old.get(Calendar.MONTH) + 1,
            1,
            old.get(Calendar.HOUR_OF_DAY),
            old.get(Calendar.MINUTE),
            old.get(Calendar.SECOND),
            old.get(Calendar.MILLISECOND) * 1_000_000)
        .plusDays(old.get(Calendar.DAY_OF_MONTH) - 1L);
  }
}
