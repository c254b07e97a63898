package io.lancetier.engine.filter;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.filter.Condition.Junction;
import io.lancetier.engine.filter.Condition.Like;
import io.lancetier.engine.filter.Condition.Operator;
import io.lancetier.engine.filter.Condition.Pair;
import io.lancetier.engine.filter.Condition.Sql;
import io.lancetier.engine.filter.Condition.Term;
import io.lancetier.engine.schema.Fields;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Rewrites a comparison so that the engine gets it right, and an index can still answer it. */
record Comparisons(Schema schema) {
  /**
   * A comparison as the engine is to get it.
   *
   * @param column it is unknown just where this column is null; without one, it may be anywhere
   * @param excludes whether it holds for all values but some
   */
  record Match(@Nullable List<String> column, Condition condition, boolean excludes) {}

  /**
   * Null for a node that is no comparison. It is spelled without NOT: below one, the engine gives a
   * literal another type, and then takes it for another value.
   */
  @Nullable Match rewrite(Condition node) {
    if (node instanceof Like like) {
      return new Match(like.column(), Prefix.of(like), !like.is());
    }
    if (node instanceof Pair pair) {
      boolean floats = isFloat(pair.left()) || isFloat(pair.right());
      Function<List<String>, String> side = floats ? Comparisons::number : FilterSql::name;
      return new Match(
          null,
          new Sql(
              side.apply(pair.left()) + " " + pair.operator().sql + " " + side.apply(pair.right())),
          false);
    }
    if (!(node instanceof Term given)) {
      return null;
    }
    ColumnLiterals held = ColumnLiterals.of(given.column(), field(given.column()));
    // The engine would compare the column's values as text, in which 19.0 is not 19.
    Term term =
        held != null && held.kind() == Literal.Kind.NUMBER
            ? new Term(
                given.column(),
                given.operator(),
                given.literals().stream().map(Literal::unquoted).toList())
            : given;
    return switch (term.operator()) {
      case IS_NULL, IS_NOT_NULL -> new Match(term.column(), term, false);
      case EQUAL, IN -> in(term, held, true);
      case NOT_EQUAL, NOT_IN -> in(term, held, false);
      default -> {
        Literal bound = term.literals().get(0);
        yield new Match(
            term.column(),
            held != null && bound.kind() == held.kind()
                ? held.order(term.operator(), requireNonNull(bound.value()))
                : term,
            false);
      }
    };
  }

  private static Match in(Term term, @Nullable ColumnLiterals held, boolean is) {
    List<BigDecimal> values = new ArrayList<>();
    List<Literal> others = new ArrayList<>();
    for (Literal literal : term.literals()) {
      if (held != null && literal.kind() == held.kind()) {
        values.add(requireNonNull(literal.value()));
      } else {
        others.add(literal);
      }
    }
    // The engine merges two lists by their items' types and spelling, which only then are uniform.
    boolean uniform =
        others.stream().allMatch(literal -> held == null && literal.kind() == Literal.Kind.PLAIN);
    Condition list = new Term(term.column(), is ? Operator.IN : Operator.NOT_IN, others);
    if (held != null && !values.isEmpty()) {
      list =
          others.isEmpty()
              ? held.in(values, is)
              : new Junction(!is, sealed(held.in(values, is)), sealed(list));
    }
    return new Match(uniform ? term.column() : null, list, !is);
  }

  /** The same truth value, in which the engine's simplifier sees no list. */
  static Condition sealed(Condition condition) {
    return new Sql("CAST(CAST((", condition, ") AS INT) AS BOOLEAN)");
  }

  private Field field(List<String> column) {
    Field field = schema.findField(column.get(0));
    for (String name : column.subList(1, column.size())) {
      field = Fields.named(field.getChildren(), name).orElseThrow();
    }
    return field;
  }

  private boolean isFloat(List<String> column) {
    return field(column).getType() instanceof ArrowType.FloatingPoint;
  }

  /** The engine compares floats by their bits. Adding zero leaves one zero, and nanvl one NaN. */
  private static String number(List<String> column) {
    return "nanvl(CAST(" + FilterSql.name(column) + " AS DOUBLE) + 0.0, CAST('NaN' AS DOUBLE))";
  }
}
