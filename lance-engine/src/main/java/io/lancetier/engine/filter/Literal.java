package io.lancetier.engine.filter;

import io.lancetier.engine.schema.Unicode;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a column is compared with.
 *
 * @param sql its spelling for the engine, escaped
 * @param value a number's, or a time's seconds since the epoch
 */
public record Literal(Kind kind, String sql, @Nullable BigDecimal value) implements Serializable {
  private static final DateTimeFormatter TIMESTAMP =
      DateTimeFormatter.ofPattern("'TIMESTAMP '''uuuu-MM-dd HH:mm:ss.SSSSSSSSS''", Locale.ROOT);

  private static final Pattern QUOTED_NUMBER = Pattern.compile("'([-+]?" + Tokens.NUMBER + ")'");

  /** What is known of it. */
  public enum Kind {
    NUMBER,
    TIME,
    /** A text, bytes, date or truth value, which has one type and one spelling. */
    PLAIN,
    /** Any other SQL, which may be null or name a column. */
    OTHER
  }

  static Literal plain(String sql) {
    return new Literal(Kind.PLAIN, sql, null);
  }

  static Literal text(String text) {
    return plain(Tokens.spell(text));
  }

  static Literal other(String sql) {
    return new Literal(Kind.OTHER, sql, null);
  }

  static Literal time(Instant time, String sql) {
    return new Literal(
        Kind.TIME,
        sql,
        BigDecimal.valueOf(time.getEpochSecond()).add(BigDecimal.valueOf(time.getNano(), 9)));
  }

  /**
   * Nothing unless it is a whole number, decimal, boolean, text, bytes, date or wall-clock time.
   */
  static Optional<Literal> of(@Nullable Object value) {
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte) {
      return of(BigDecimal.valueOf(((Number) value).longValue()));
    }
    if (value instanceof BigDecimal number) {
      return Optional.of(new Literal(Kind.NUMBER, number.toPlainString(), number));
    }
    if (value instanceof Boolean) {
      return Optional.of(plain(value.toString()));
    }
    if (value instanceof String text && Unicode.isWellFormed(text) && text.indexOf(0) < 0) {
      return Optional.of(text(text));
    }
    if (value instanceof LocalDate date && isSpellable(date)) {
      return Optional.of(plain("DATE '" + date + "'"));
    }
    if (value instanceof byte[] bytes) {
      return Optional.of(plain("X'" + HexFormat.of().formatHex(bytes) + "'"));
    }
    return value instanceof LocalDateTime time && isSpellable(time.toLocalDate())
        ? Optional.of(time(time.toInstant(ZoneOffset.UTC), TIMESTAMP.format(time)))
        : Optional.empty();
  }

  /** The number that this text spells, or else itself. */
  Literal unquoted() {
    Matcher number = QUOTED_NUMBER.matcher(sql.strip());
    return kind == Kind.PLAIN && number.matches()
        ? new Literal(Kind.NUMBER, number.group(1), new BigDecimal(number.group(1)))
        : this;
  }

  private static boolean isSpellable(LocalDate date) {
    return date.getYear() >= 1 && date.getYear() <= 9999;
  }
}
