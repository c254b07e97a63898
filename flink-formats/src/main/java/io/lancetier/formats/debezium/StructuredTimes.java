package io.lancetier.formats.debezium;

import io.lancetier.formats.change.RawJson;
import io.lancetier.lake.schema.JsonOutput;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.Period;
import java.time.ZoneOffset;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Spells out the times that Debezium sends as a struct of their parts, under {@code
 * time.precision.mode=structured}.
 */
final class StructuredTimes {
  private StructuredTimes() {}

  /** ISO 8601, or null for a logical type that is not known. */
  static @Nullable String spell(String logical, Map<String, String> parts) {
    String special = RawJson.text(parts.get("specialValue"));
    if (!special.isEmpty()) {
      return special.startsWith("NEGATIVE") ? "-infinity" : "infinity";
    }
    return switch (logical) {
      case "StructuredDate" -> date(parts).toString();
      case "StructuredTime" -> JsonOutput.text(time(parts));
      case "StructuredTimestamp" -> JsonOutput.text(date(parts).atTime(time(parts)));
      case "StructuredZonedTime" -> JsonOutput.text(time(parts)) + offset(parts);
      case "StructuredZonedTimestamp" ->
          JsonOutput.text(date(parts).atTime(time(parts))) + offset(parts);
      case "StructuredDuration" -> duration(parts);
      default -> null;
    };
  }

  private static LocalDate date(Map<String, String> parts) {
    return LocalDate.of(part(parts, "year"), part(parts, "month"), part(parts, "day"));
  }

  private static LocalTime time(Map<String, String> parts) {
    return LocalTime.of(
        part(parts, "hour"), part(parts, "minute"), part(parts, "second"), part(parts, "nanos"));
  }

  private static ZoneOffset offset(Map<String, String> parts) {
    return ZoneOffset.ofTotalSeconds(part(parts, "offsetSeconds"));
  }

  private static String duration(Map<String, String> parts) {
    Period period = Period.of(part(parts, "years"), part(parts, "months"), part(parts, "days"));
    Duration time =
        Duration.ofHours(part(parts, "hours"))
            .plusMinutes(part(parts, "minutes"))
            .plusSeconds(part(parts, "seconds"))
            .plusNanos(part(parts, "nanos"));
    return period.isZero() ? time.toString() : period + time.toString().substring(1);
  }

  private static int part(Map<String, String> parts, String name) {
    return RawJson.isNull(parts.get(name)) ? 0 : Integer.parseInt(parts.get(name));
  }
}
