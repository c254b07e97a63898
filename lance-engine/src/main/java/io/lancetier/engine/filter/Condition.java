package io.lancetier.engine.filter;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.Unicode;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * A filter of typed values, which becomes the engine's SQL without any user's text being read as
 * SQL.
 *
 * <p>Only what the engine evaluates as Flink does can be expressed. Floats cannot: the engine
 * orders NaN and -0.0 in another way.
 */
public sealed interface Condition extends Serializable {
  /** The most comparisons of a condition. A long chain of operators ends the JVM. */
  int MOST_TERMS = 90;

  /** The most levels of AND within OR, and the reverse. The engine's parser reads few more. */
  int MOST_DEPTH = 12;

  /** The most values of one IN. */
  int MOST_VALUES = 10_000;

  /** The comparisons, in SQL. */
  enum Operator {
    EQUAL("="),
    NOT_EQUAL("<>"),
    LESS("<"),
    LESS_OR_EQUAL("<="),
    GREATER(">"),
    GREATER_OR_EQUAL(">="),
    IN("IN"),
    NOT_IN("NOT IN"),
    IS_NULL("IS NULL"),
    IS_NOT_NULL("IS NOT NULL");

    private final String sql;

    Operator(String sql) {
      this.sql = sql;
    }
  }

  /** One column against literals, which are in SQL already. */
  record Term(String column, Operator operator, List<String> literals) implements Condition {}

  /** {@code all} means AND, and otherwise OR. */
  record Junction(boolean all, List<Condition> parts) implements Condition {}

  /**
   * Nothing unless each value is a whole number, decimal, boolean, text, bytes, date or wall-clock
   * time.
   */
  static Optional<Condition> term(String column, Operator operator, List<?> values) {
    List<String> literals = values.stream().flatMap(value -> literal(value).stream()).toList();
    boolean complete =
        literals.size() == values.size()
            && (!literals.isEmpty()
                || operator == Operator.IS_NULL
                || operator == Operator.IS_NOT_NULL);
    return complete && literals.size() <= MOST_VALUES
        ? Optional.of(new Term(column, operator, literals))
        : Optional.empty();
  }

  /** Nothing if a part is missing, or there are too many or they lie too deep. */
  static Optional<Condition> junction(boolean all, List<Optional<Condition>> parts) {
    Condition joined =
        new Junction(all, withLists(all, parts.stream().flatMap(Optional::stream).toList()));
    return !parts.isEmpty()
            && parts.stream().allMatch(Optional::isPresent)
            && joined.size() <= MOST_TERMS
            && joined.depth() <= MOST_DEPTH
        ? Optional.of(joined)
        : Optional.empty();
  }

  private static Optional<String> literal(@Nullable Object value) {
    if (value instanceof Long
        || value instanceof Integer
        || value instanceof Short
        || value instanceof Byte
        || value instanceof Boolean) {
      return Optional.of(value.toString());
    }
    if (value instanceof BigDecimal decimal) {
      return Optional.of(decimal.toPlainString());
    }
    if (value instanceof String text && Unicode.isWellFormed(text) && text.indexOf(0) < 0) {
      return Optional.of("'" + text.replace("'", "''") + "'");
    }
    if (value instanceof LocalDate date && isPlain(date)) {
      return Optional.of("DATE '" + date + "'");
    }
    if (value instanceof byte[] bytes) {
      return Optional.of("X'" + HexFormat.of().formatHex(bytes) + "'");
    }
    // With digits of a second, a time is fitted to its column's unit and range.
    return value instanceof LocalDateTime time && isPlain(time.toLocalDate())
        ? Optional.of(
            time.format(
                DateTimeFormatter.ofPattern(
                    "'TIMESTAMP '''uuuu-MM-dd HH:mm:ss.SSSSSSSSS''", Locale.ROOT)))
        : Optional.empty();
  }

  private static boolean isPlain(LocalDate date) {
    return date.getYear() >= 1 && date.getYear() <= 9999;
  }

  private Stream<Term> terms() {
    return this instanceof Junction junction
        ? junction.parts.stream().flatMap(part -> part.terms())
        : Stream.of((Term) this);
  }

  private int depth() {
    return this instanceof Junction junction
        ? 1 + junction.parts.stream().mapToInt(part -> part.depth()).max().orElse(0)
        : 0;
  }

  /** How many comparisons it has. */
  default int size() {
    return (int) terms().count();
  }

  /** The opposite, which like this one is unknown for a null. */
  default Condition negate() {
    if (this instanceof Junction junction) {
      return new Junction(!junction.all, junction.parts.stream().map(Condition::negate).toList());
    }
    Term term = (Term) this;
    return new Term(
        term.column,
        switch (term.operator) {
          case EQUAL -> Operator.NOT_EQUAL;
          case NOT_EQUAL -> Operator.EQUAL;
          case LESS -> Operator.GREATER_OR_EQUAL;
          case LESS_OR_EQUAL -> Operator.GREATER;
          case GREATER -> Operator.LESS_OR_EQUAL;
          case GREATER_OR_EQUAL -> Operator.LESS;
          case IN -> Operator.NOT_IN;
          case NOT_IN -> Operator.IN;
          case IS_NULL -> Operator.IS_NOT_NULL;
          case IS_NOT_NULL -> Operator.IS_NULL;
        },
        term.literals);
  }

  /** Planners spell a list of values out as a chain, which here becomes a list again. */
  private static List<Condition> withLists(boolean all, List<Condition> parts) {
    Operator single = all ? Operator.NOT_EQUAL : Operator.EQUAL;
    Operator list = all ? Operator.NOT_IN : Operator.IN;
    Map<String, List<String>> values = new LinkedHashMap<>();
    List<Condition> joined = new ArrayList<>();
    for (Condition part : parts) {
      if (part instanceof Term term && (term.operator == single || term.operator == list)) {
        values.computeIfAbsent(term.column, column -> new ArrayList<>()).addAll(term.literals);
      } else {
        joined.add(part);
      }
    }
    values.forEach(
        (column, literals) -> {
          for (int from = 0; from < literals.size(); from += MOST_VALUES) {
            joined.add(
                new Term(
                    column,
                    literals.size() == 1 ? single : list,
                    List.copyOf(
                        literals.subList(from, Math.min(literals.size(), from + MOST_VALUES)))));
          }
        });
    return joined;
  }

  /** Whether {@code schema} has its columns. */
  default boolean appliesTo(Schema schema) {
    return terms().allMatch(term -> Fields.named(schema.getFields(), term.column).isPresent());
  }

  private String sql() {
    if (this instanceof Junction junction) {
      return junction.parts.stream()
          .map(part -> part.sql())
          .collect(Collectors.joining(junction.all ? " AND " : " OR ", "(", ")"));
    }
    Term term = (Term) this;
    String values = String.join(", ", term.literals);
    return FilterSql.quote(term.column)
        + " "
        + term.operator.sql
        + " "
        + (term.operator == Operator.IN || term.operator == Operator.NOT_IN
            ? "(" + values + ")"
            : values);
  }

  /**
   * The filter for those of the conditions, all of which must hold, whose columns {@code schema}
   * has.
   */
  static Optional<String> filter(List<Condition> conditions, Schema schema) {
    return junction(
            true,
            conditions.stream()
                .filter(condition -> condition.appliesTo(schema))
                .map(Optional::of)
                .toList())
        .map(all -> FilterSql.of(all.sql(), schema));
  }
}
