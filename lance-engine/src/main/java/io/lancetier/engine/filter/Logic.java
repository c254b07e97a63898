package io.lancetier.engine.filter;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Writes a filter's AND, OR and NOT so that the engine cannot take an unknown for a truth.
 *
 * <p>The engine simplifies as if there were no nulls: {@code n NOT IN (1) OR n NOT IN (2)} becomes
 * true, and {@code n IN (1) AND n IN (2)} false, which a NOT then turns round. So every NOT is
 * moved down to a single comparison, which is turned round and, if it then excludes values, gets a
 * test for null beside it. Above that, it makes no difference whether a part is false or unknown.
 *
 * <p>A condition of a shape that is not known here is sealed, so that neither the simplifier nor an
 * index looks into it. That may be slow, and cannot be wrong.
 */
final class Logic {
  private static final Set<String> LABEL_FUNCTIONS =
      Set.of("ARRAY_HAS_ANY", "ARRAY_HAS_ALL", "ARRAY_HAS", "ARRAY_CONTAINS");

  /** An n-gram index keeps only these, and finds no row for a text that has none. */
  private static final Pattern TRIGRAM = Pattern.compile("\\p{Alnum}{3}");

  private final Comparisons comparisons;

  /** {@code parts} joined by {@code operator}, which is empty if there is only one. */
  private record Chain(String operator, List<String> parts) {
    String sql() {
      return parts.size() == 1
          ? parts.get(0)
          : parts.stream().collect(joining(") " + operator + " (", "(", ")"));
    }
  }

  Logic(Schema schema) {
    comparisons = new Comparisons(schema);
  }

  /** A condition that is true for just the rows for which this one is. */
  String rowsWhere(Tokens condition) {
    return rowsWhere(condition, true).sql();
  }

  private Chain rowsWhere(Tokens condition, boolean is) {
    for (String written : List.of("OR", "AND")) {
      List<Tokens> operands = condition.split(written);
      if (operands.size() > 1) {
        String operator = written.equals("OR") == is ? "OR" : "AND";
        List<String> parts = new ArrayList<>();
        for (Tokens operand : operands) {
          Chain part = rowsWhere(operand, is);
          parts.addAll(part.operator.equals(operator) ? part.parts : List.of(part.sql()));
        }
        return new Chain(operator, parts);
      }
    }
    if (condition.word(0).equals("NOT")) {
      return rowsWhere(condition.from(1), !is);
    }
    return condition.isEnclosedFrom(0)
        ? rowsWhere(condition.slice(1, condition.size() - 1), is)
        : new Chain("", List.of(single(condition, is)));
  }

  private String single(Tokens condition, boolean is) {
    if (comparisons.isNullTest(condition)) {
      return is ? condition.sql() : "NOT (" + condition.sql() + ")";
    }
    Comparisons.Match match = comparisons.match(condition, is);
    if (match == null || match.column() == null) {
      return is && isIndexedCall(condition)
          ? condition.sql()
          : "(" + value(condition) + ") IS " + (is ? "TRUE" : "FALSE");
    }
    return match.negated()
        ? match.column() + " IS NOT NULL AND (" + match.sql() + ")"
        : match.sql();
  }

  /** Whether it calls a function that an index is known to answer as a scan does. */
  private boolean isIndexedCall(Tokens call) {
    if (!call.isEnclosedFrom(1)) {
      return false;
    }
    List<Tokens> arguments = call.slice(2, call.size() - 1).split(",");
    if (arguments.size() != 2 || !comparisons.isConstant(arguments.get(1))) {
      return false;
    }
    String text = arguments.get(1).size() == 1 ? arguments.get(1).string(0) : null;
    return LABEL_FUNCTIONS.contains(call.word(0))
        || (call.word(0).equals("CONTAINS") && text != null && TRIGRAM.matcher(text).find());
  }

  /** An expression whose value is used, so that an unknown must stay one. */
  private String value(Tokens expression) {
    for (String operator : List.of("OR", "AND")) {
      List<Tokens> operands = expression.split(operator);
      if (operands.size() > 1) {
        // The simplifier merges only lists that it sees side by side.
        return operands.stream()
            .map(operand -> Comparisons.sealed(value(operand)))
            .collect(joining(" " + operator + " "));
      }
    }
    if (expression.word(0).equals("NOT")) {
      return "NOT " + value(expression.from(1));
    }
    Comparisons.Match match = expression.size() > 1 ? comparisons.match(expression, true) : null;
    return match == null ? operands(expression) : "(" + match.sql() + ")";
  }

  /** The text as it is, but for the expressions within its brackets. */
  private String operands(Tokens text) {
    StringBuilder sql = new StringBuilder();
    for (int i = 0; i < text.size(); i = text.closing(i) + 1) {
      sql.append(text.slice(i, i + 1).sql());
      int end = text.closing(i);
      if (end > i) {
        sql.append(
                text.slice(i + 1, end).split(",").stream()
                    .map(this::argument)
                    .collect(joining(",")))
            .append(text.word(end));
      }
    }
    return sql.toString();
  }

  private String argument(Tokens text) {
    int type = text.find("AS"::equals).stream().findFirst().orElse(text.size());
    return value(text.slice(0, type)) + text.from(type).sql();
  }
}
