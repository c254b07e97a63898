package io.lancetier.engine.filter;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.filter.Condition.Call;
import io.lancetier.engine.filter.Condition.Junction;
import io.lancetier.engine.filter.Condition.Not;
import io.lancetier.engine.filter.Condition.Operator;
import io.lancetier.engine.filter.Condition.Sql;
import io.lancetier.engine.filter.Condition.Term;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Rewrites a condition's AND, OR and NOT so that the engine cannot take an unknown for a truth.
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

  Logic(Schema schema) {
    comparisons = new Comparisons(schema);
  }

  /** A condition that is true for just the rows for which this one is. */
  Condition rowsWhere(Condition condition) {
    Condition node = withoutNot(condition);
    if (node instanceof Junction junction) {
      List<Condition> parts = new ArrayList<>();
      addOperands(junction, parts);
      return new Junction(junction.all(), parts);
    }
    if (node instanceof Not not) {
      return new Sql("(", value(not.part()), ") IS FALSE");
    }
    Comparisons.Match match = comparisons.rewrite(node);
    if (match == null || match.column() == null) {
      return isIndexed(node) ? value(node) : new Sql("(", value(node), ") IS TRUE");
    }
    return match.excludes()
        ? new Junction(true, new Term(match.column(), Operator.IS_NOT_NULL), match.condition())
        : match.condition();
  }

  /** Moves a NOT at the top down, if the node below has an opposite of its own kind. */
  private static Condition withoutNot(Condition node) {
    return node instanceof Not not ? withoutNot(not.part()).negate() : node;
  }

  /** A chain of one operator needs no parentheses, of which the engine reads few. */
  private void addOperands(Junction chain, List<Condition> operands) {
    for (Condition part : chain.parts()) {
      Condition node = withoutNot(part);
      if (node instanceof Junction inner && inner.all() == chain.all()) {
        addOperands(inner, operands);
      } else {
        operands.add(rowsWhere(node));
      }
    }
  }

  /** Whether it calls a function that an index is known to answer as a scan does. */
  private static boolean isIndexed(Condition node) {
    return node instanceof Call call
        && (LABEL_FUNCTIONS.contains(call.function())
            || (call.function().equals("CONTAINS")
                && call.text() != null
                && TRIGRAM.matcher(call.text()).find()));
  }

  /** An expression whose value is used, so that an unknown must stay one. */
  private Condition value(Condition node) {
    if (node instanceof Junction junction) {
      List<String> texts = new ArrayList<>(List.of("", ""));
      texts.addAll(
          1, Collections.nCopies(junction.parts().size() - 1, junction.all() ? " AND " : " OR "));
      // The simplifier merges only lists that it sees side by side.
      return new Sql(texts, values(junction.parts()).stream().map(Comparisons::sealed).toList());
    }
    if (node instanceof Not not) {
      return new Sql("NOT (", value(not.part()), ")");
    }
    if (node instanceof Call call) {
      return value(call.whole());
    }
    if (node instanceof Sql sql) {
      return new Sql(sql.texts(), values(sql.parts()));
    }
    return requireNonNull(comparisons.rewrite(node)).condition();
  }

  private List<Condition> values(List<Condition> nodes) {
    List<Condition> values = new ArrayList<>();
    for (Condition node : nodes) {
      values.add(value(node));
    }
    return values;
  }
}
