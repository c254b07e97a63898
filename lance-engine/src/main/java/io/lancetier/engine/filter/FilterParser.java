package io.lancetier.engine.filter;

import io.lancetier.engine.filter.Condition.Call;
import io.lancetier.engine.filter.Condition.Junction;
import io.lancetier.engine.filter.Condition.Like;
import io.lancetier.engine.filter.Condition.Not;
import io.lancetier.engine.filter.Condition.Operator;
import io.lancetier.engine.filter.Condition.Pair;
import io.lancetier.engine.filter.Condition.Sql;
import io.lancetier.engine.filter.Condition.Term;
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
 * Reads a user's filter into a {@link Condition}. It knows the logic, and the comparisons of a
 * column that an index can answer. Any other SQL stays as it is, around the conditions in its
 * brackets, and the engine judges it.
 */
record FilterParser(Schema schema) {
  private static final Map<String, Operator> SIGNS =
      Map.of(
          "=",
          Operator.EQUAL,
          "==",
          Operator.EQUAL,
          "<>",
          Operator.NOT_EQUAL,
          "!=",
          Operator.NOT_EQUAL,
          "<",
          Operator.LESS,
          "<=",
          Operator.LESS_OR_EQUAL,
          ">",
          Operator.GREATER,
          ">=",
          Operator.GREATER_OR_EQUAL);
  private static final Set<String> WORDS = Set.of("NOT", "IN", "BETWEEN", "LIKE", "IS");

  /** What may be null, or would make a comparison part of a larger expression. */
  private static final Pattern NOT_CONSTANT =
      Pattern.compile(
          ".*NULL.*|TRY_CAST|NOT|IN|BETWEEN|I?LIKE|SIMILAR|IS|AND|OR|[<>=!~]+|_ROW\\w+");

  private static final Pattern NUMBER = Pattern.compile(Tokens.NUMBER);
  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)[ T](\\d\\d:\\d\\d:\\d\\d(?:\\.\\d{1,9})?)(Z|[+-]\\d\\d:\\d\\d)?");

  private record Column(List<String> path, Field field) {}

  Condition parse(Tokens text) {
    for (String word : List.of("OR", "AND")) {
      List<Tokens> operands = text.split(word);
      if (operands.size() > 1) {
        List<Condition> parts = new ArrayList<>();
        for (Tokens operand : operands) {
          parts.add(parse(operand));
        }
        return new Junction(word.equals("AND"), parts);
      }
    }
    if (text.word(0).equals("NOT")) {
      return new Not(parse(text.from(1)));
    }
    if (text.size() > 2 && text.isEnclosedFrom(0) && text.arguments(0).size() == 1) {
      return parse(text.arguments(0).get(0));
    }
    List<Integer> operators = text.find(word -> SIGNS.containsKey(word) || WORDS.contains(word));
    Condition known = operators.isEmpty() ? flagOrCall(text) : comparison(text, operators.get(0));
    return known != null ? known : other(text);
  }

  private @Nullable Condition comparison(Tokens text, int at) {
    Column column = column(text.slice(0, at));
    Operator sign = SIGNS.get(text.word(at));
    if (sign != null) {
      Column right = column(text.from(at + 1));
      if (column == null) {
        return right == null ? null : term(right, sign.mirrored(), text.slice(0, at));
      }
      return right == null
          ? term(column, sign, text.from(at + 1))
          : new Pair(column.path, sign, right.path);
    }
    if (column == null) {
      return null;
    }
    int word = text.word(at).equals("NOT") ? at + 1 : at;
    Tokens rest = text.from(word + 1);
    Condition plain =
        switch (text.word(word)) {
          case "IN" ->
              rest.isEnclosedFrom(0)
                  ? new Term(
                      column.path,
                      Operator.IN,
                      rest.arguments(0).stream().map(FilterParser::literal).toList())
                  : null;
          case "BETWEEN" -> between(column, rest.split("AND"));
          case "LIKE" -> like(column, rest);
          case "IS" -> word == at ? nullTest(column, rest) : null;
          default -> null;
        };
    return plain == null || word == at ? plain : plain.negate();
  }

  private @Nullable Condition term(Column column, Operator operator, Tokens constant) {
    return isConstant(constant) ? new Term(column.path, operator, literal(constant)) : null;
  }

  private @Nullable Condition between(Column column, List<Tokens> bounds) {
    Condition from = term(column, Operator.GREATER_OR_EQUAL, bounds.get(0));
    Condition to = bounds.size() == 2 ? term(column, Operator.LESS_OR_EQUAL, bounds.get(1)) : null;
    return from == null || to == null ? null : new Junction(true, from, to);
  }

  private static @Nullable Condition like(Column column, Tokens rest) {
    String pattern = rest.string(0);
    String escape =
        rest.size() == 1
            ? "\\"
            : rest.size() == 3 && rest.word(1).equals("ESCAPE") ? rest.string(2) : null;
    return pattern != null
            && escape != null
            && escape.length() == 1
            && Fields.isText(column.field.getType())
        ? new Like(column.path, true, pattern, escape.charAt(0))
        : null;
  }

  private static @Nullable Condition nullTest(Column column, Tokens rest) {
    int not = rest.word(0).equals("NOT") ? 1 : 0;
    return rest.size() == not + 1 && rest.word(not).equals("NULL")
        ? new Term(column.path, not == 1 ? Operator.IS_NOT_NULL : Operator.IS_NULL)
        : null;
  }

  private @Nullable Condition flagOrCall(Tokens text) {
    Column flag = column(text);
    if (flag != null && flag.field.getType() instanceof ArrowType.Bool) {
      return new Term(flag.path, Operator.EQUAL, Literal.plain("true"));
    }
    List<Tokens> arguments = text.isEnclosedFrom(1) ? text.arguments(1) : List.of();
    if (arguments.size() != 2 || !isConstant(arguments.get(1))) {
      return null;
    }
    Column column = column(arguments.get(0));
    String string = arguments.get(1).size() == 1 ? arguments.get(1).string(0) : null;
    return text.word(0).equals("STARTS_WITH")
            && column != null
            && string != null
            && Fields.isText(column.field.getType())
        ? new Like(column.path, true, string.replaceAll("[%_!]", "!$0") + "%", '!')
        : new Call(text.word(0), string, other(text));
  }

  private Sql other(Tokens text) {
    List<String> texts = new ArrayList<>();
    List<Condition> parts = new ArrayList<>();
    StringBuilder open = new StringBuilder();
    for (int i = 0; i < text.size(); i = text.closing(i) + 1) {
      open.append(text.slice(i, i + 1).sql());
      if (text.closing(i) > i) {
        for (Tokens argument : text.arguments(i)) {
          int type = argument.find("AS"::equals).stream().findFirst().orElse(argument.size());
          texts.add(open.toString());
          parts.add(parse(argument.slice(0, type)));
          open = new StringBuilder(" " + argument.from(type).sql() + ",");
        }
        open.replace(open.length() - 1, open.length(), text.word(text.closing(i)));
      }
    }
    texts.add(open.toString());
    return new Sql(texts, parts);
  }

  /** Whether it is the same for every row, and not null. */
  private boolean isConstant(Tokens text) {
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
      path.add(field.getName());
      if (i == text.size() - 1) {
        return new Column(path, field);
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

  private static Literal literal(Tokens text) {
    if (text.isEnclosedFrom(0)) {
      Literal inner = literal(text.slice(1, text.size() - 1));
      return inner.value() != null ? inner : Literal.other(text.sql());
    }
    int last = text.size() - 1;
    if (text.word(0).equals("TIMESTAMP") && last == (text.word(1).equals("(") ? 4 : 1)) {
      return time(Objects.toString(text.string(last), ""), text.sql());
    }
    String sign = text.word(0).matches("[-+]") ? text.word(0) : "";
    if (last == sign.length() && NUMBER.matcher(text.word(last)).matches()) {
      return new Literal(Literal.Kind.NUMBER, text.sql(), new BigDecimal(sign + text.word(last)));
    }
    boolean plain =
        last == 0
            ? text.string(0) != null || text.word(0).matches("TRUE|FALSE")
            : last == 1 && text.word(0).matches("DATE|X") && text.string(1) != null;
    return plain ? Literal.plain(text.sql()) : Literal.other(text.sql());
  }

  private static Literal time(String text, String sql) {
    Matcher time = TIME.matcher(text);
    try {
      return time.matches()
          ? Literal.time(
              Instant.parse(
                  time.group(1) + "T" + time.group(2) + Objects.toString(time.group(3), "Z")),
              sql)
          : Literal.other(sql);
    } catch (DateTimeParseException e) {
      return Literal.other(sql);
    }
  }
}
