package io.lancetier.engine.filter;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.schema.Fields;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Recognises the comparison of one column with constants, which an index can answer. Where they are
 * numbers or times, the column's {@link ColumnLiterals} writes it again.
 */
final class Comparisons {
  private static final Map<String, String> MIRRORED =
      Map.of(
          "=", "=", "==", "=", "<>", "<>", "!=", "<>", "<", ">", "<=", ">=", ">", "<", ">=", "<=");
  private static final Map<String, String> OPPOSITE =
      Map.of("<", ">=", "<=", ">", ">", "<=", ">=", "<");
  private static final Set<String> WORDS = Set.of("NOT", "IN", "BETWEEN", "LIKE", "IS");

  /** What may be null, or would make a comparison part of a larger expression. */
  private static final Pattern NOT_CONSTANT =
      Pattern.compile(
          ".*NULL.*|TRY_CAST|NOT|IN|BETWEEN|I?LIKE|SIMILAR|IS|AND|OR|[<>=!~]+|_ROW\\w+");

  private static final Pattern NUMBER = Pattern.compile(Tokens.NUMBER);
  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)[ T](\\d\\d:\\d\\d:\\d\\d(?:\\.\\d{1,9})?)(Z|[+-]\\d\\d:\\d\\d)?");

  /** A number or, if {@code time} is set, seconds since the epoch. */
  record Literal(BigDecimal value, boolean time) {}

  /**
   * A comparison as the engine is to get it.
   *
   * @param column it is unknown just where this column is null; without one, it may be anywhere
   * @param negated whether it holds for all values but some
   */
  record Match(@Nullable String column, String sql, boolean negated) {}

  private record Column(String sql, Field field) {}

  private final Schema schema;

  Comparisons(Schema schema) {
    this.schema = schema;
  }

  /**
   * The comparison or, unless {@code is}, its opposite. That is spelled without NOT: below one, the
   * engine gives a literal another type, and then takes it for another value.
   */
  @Nullable Match match(Tokens text, boolean is) {
    List<Integer> operators = text.find(word -> MIRRORED.containsKey(word) || WORDS.contains(word));
    if (operators.isEmpty()) {
      return withoutOperator(text, is);
    }
    int at = operators.get(0);
    Column column = column(text.slice(0, at));
    String mirrored = MIRRORED.get(text.word(at));
    if (mirrored != null) {
      Column right = column(text.from(at + 1));
      if (column != null && right != null && (isFloat(column) || isFloat(right))) {
        String sql = number(column) + " " + text.word(at) + " " + number(right);
        return new Match(null, is ? sql : "NOT (" + sql + ")", false);
      }
      // Mirroring twice gives an operator its one spelling.
      return column != null
          ? compare(column, requireNonNull(MIRRORED.get(mirrored)), text.from(at + 1), is)
          : right != null ? compare(right, mirrored, text.slice(0, at), is) : null;
    }
    if (column == null) {
      return null;
    }
    int not = text.word(at).equals("NOT") ? 1 : 0;
    boolean holds = is == (not == 0);
    Tokens rest = text.from(at + not + 1);
    return switch (text.word(at + not)) {
      case "IN" ->
          rest.isEnclosedFrom(0)
              ? in(column, rest.slice(1, rest.size() - 1).split(","), holds)
              : null;
      case "BETWEEN" -> between(column, rest.split("AND"), holds);
      case "LIKE" -> like(column, rest, holds);
      default -> null;
    };
  }

  /** {@code IS NULL} or {@code IS NOT NULL} of a column, which is never unknown. */
  boolean isNullTest(Tokens text) {
    int at = text.size() - (text.word(text.size() - 2).equals("NOT") ? 3 : 2);
    return text.word(at).equals("IS")
        && text.word(text.size() - 1).equals("NULL")
        && column(text.slice(0, at)) != null;
  }

  private static boolean isFloat(Column column) {
    return column.field.getType() instanceof ArrowType.FloatingPoint;
  }

  /** The engine compares floats by their bits. Adding zero leaves one zero, and nanvl one NaN. */
  private static String number(Column column) {
    return "nanvl(CAST(" + column.sql + " AS DOUBLE) + 0.0, CAST('NaN' AS DOUBLE))";
  }

  private @Nullable Match withoutOperator(Tokens text, boolean is) {
    Column flag = column(text);
    if (flag != null && flag.field.getType() instanceof ArrowType.Bool) {
      return new Match(flag.sql, flag.sql + " = " + is, false);
    }
    if (!text.word(0).equals("STARTS_WITH") || !text.isEnclosedFrom(1)) {
      return null;
    }
    List<Tokens> arguments = text.slice(2, text.size() - 1).split(",");
    Column column = column(arguments.get(0));
    String prefix =
        arguments.size() == 2 && arguments.get(1).size() == 1 ? arguments.get(1).string(0) : null;
    return column != null && prefix != null && Fields.isText(column.field.getType())
        ? new Match(column.sql, new Prefix(column.sql, is).startsWith(prefix), !is)
        : null;
  }

  private @Nullable Match compare(Column column, String operator, Tokens constant, boolean is) {
    if (!isConstant(constant)) {
      return null;
    }
    if (!OPPOSITE.containsKey(operator)) {
      return in(column, List.of(constant), is == operator.equals("="));
    }
    String wanted = is ? operator : requireNonNull(OPPOSITE.get(operator));
    ColumnLiterals domain = ColumnLiterals.of(column.sql, column.field);
    Literal literal = literal(constant);
    return new Match(
        column.sql,
        domain != null && literal != null && domain.takes(literal)
            ? domain.order(wanted, literal.value)
            : column.sql + " " + wanted + " " + constant.sql(),
        false);
  }

  private Match in(Column column, List<Tokens> list, boolean is) {
    ColumnLiterals domain = ColumnLiterals.of(column.sql, column.field);
    List<BigDecimal> values = new ArrayList<>();
    List<String> others = new ArrayList<>();
    // The engine merges two lists by their items' types and spelling, which only then are uniform.
    boolean uniform = true;
    for (Tokens item : list) {
      Literal literal = literal(item);
      if (domain != null && literal != null && domain.takes(literal)) {
        values.add(literal.value);
      } else {
        others.add(item.sql());
        uniform &= domain == null && isPlain(item);
      }
    }
    List<String> parts = new ArrayList<>();
    if (domain != null && !values.isEmpty()) {
      parts.add(domain.in(values, is));
    }
    if (!others.isEmpty()) {
      parts.add(column.sql + (is ? " IN (" : " NOT IN (") + String.join(",", others) + ")");
    }
    return new Match(
        uniform ? column.sql : null,
        parts.size() == 1 ? parts.get(0) : join(sealed(parts.get(0)), sealed(parts.get(1)), !is),
        !is);
  }

  /** The same truth value, in which the engine's simplifier sees no list. */
  static String sealed(String condition) {
    return "CAST(CAST((" + condition + ") AS INT) AS BOOLEAN)";
  }

  private static String join(String one, String other, boolean both) {
    return "(" + one + (both ? ") AND (" : ") OR (") + other + ")";
  }

  private static boolean isPlain(Tokens item) {
    return item.size() == 1
        ? item.string(0) != null || item.word(0).matches("TRUE|FALSE")
        : item.size() == 2 && item.word(0).matches("DATE|X") && item.string(1) != null;
  }

  private @Nullable Match between(Column column, List<Tokens> bounds, boolean is) {
    Match from = compare(column, ">=", bounds.get(0), is);
    Match to = bounds.size() == 2 ? compare(column, "<=", bounds.get(1), is) : null;
    return from == null || to == null
        ? null
        : new Match(column.sql, join(from.sql, to.sql, is), false);
  }

  private static @Nullable Match like(Column column, Tokens rest, boolean is) {
    String pattern = rest.string(0);
    String escape =
        rest.size() == 1
            ? "\\"
            : rest.size() == 3 && rest.word(1).equals("ESCAPE") ? rest.string(2) : null;
    return pattern != null
            && escape != null
            && escape.length() == 1
            && Fields.isText(column.field.getType())
        ? new Match(column.sql, new Prefix(column.sql, is).like(pattern, escape.charAt(0)), !is)
        : null;
  }

  /** Whether it is the same for every row, and not null. */
  boolean isConstant(Tokens text) {
    return text.size() > 0
        && IntStream.range(0, text.size())
            .noneMatch(
                i ->
                    text.string(i) == null
                        && (NOT_CONSTANT.matcher(text.word(i)).matches() || isColumn(text, i)));
  }

  /** A column may have the name of a type, as in {@code DATE '2026-01-01'}. */
  private boolean isColumn(Tokens text, int position) {
    return text.string(position + 1) == null
        && field(schema.getFields(), text.all().get(position).text()).isPresent();
  }

  private @Nullable Column column(Tokens text) {
    if (text.isEnclosedFrom(0)) {
      return column(text.slice(1, text.size() - 1));
    }
    List<Field> fields = schema.getFields();
    List<String> path = new ArrayList<>();
    for (int i = 0; i < text.size() && (i == 0 || text.word(i - 1).equals(".")); i += 2) {
      Field field = field(fields, text.all().get(i).text()).orElse(null);
      if (field == null) {
        return null;
      }
      path.add(FilterSql.quote(field.getName()));
      if (i == text.size() - 1) {
        return new Column(String.join(".", path), field);
      }
      fields = field.getChildren();
    }
    return null;
  }

  /** Without quotes, a name matches whatever its letter case, as in the engine. */
  private static Optional<Field> field(List<Field> fields, String text) {
    if (text.startsWith("`")) {
      return fields.stream()
          .filter(each -> FilterSql.quote(each.getName()).equals(text))
          .findFirst();
    }
    if (!text.matches("(?i)(?!true$|false$|null$)[\\p{L}_].*")) {
      return Optional.empty();
    }
    return Fields.named(fields, text)
        .or(
            () ->
                fields.stream().filter(each -> each.getName().equalsIgnoreCase(text)).findFirst());
  }

  private static @Nullable Literal literal(Tokens text) {
    if (text.isEnclosedFrom(0)) {
      return literal(text.slice(1, text.size() - 1));
    }
    int last = text.size() - 1;
    if (text.word(0).equals("TIMESTAMP") && last == (text.word(1).equals("(") ? 4 : 1)) {
      Matcher time = TIME.matcher(Objects.toString(text.string(last), ""));
      return time.matches()
          ? instant(time.group(1) + "T" + time.group(2) + Objects.toString(time.group(3), "Z"))
          : null;
    }
    String sign = text.word(0).matches("[-+]") ? text.word(0) : "";
    return last == sign.length() && NUMBER.matcher(text.word(last)).matches()
        ? new Literal(new BigDecimal(sign + text.word(last)), false)
        : null;
  }

  private static @Nullable Literal instant(String text) {
    try {
      Instant time = Instant.parse(text);
      return new Literal(
          BigDecimal.valueOf(time.getEpochSecond()).add(BigDecimal.valueOf(time.getNano(), 9)),
          true);
    } catch (DateTimeParseException e) {
      return null;
    }
  }
}
