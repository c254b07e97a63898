package io.lancetier.engine.filter;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.filter.Condition.Junction;
import io.lancetier.engine.filter.Condition.Operator;
import io.lancetier.engine.filter.Condition.Sql;
import io.lancetier.engine.filter.Condition.Term;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Prints a condition as SQL that the engine evaluates as SQL means it.
 *
 * <p>The engine takes a name in double quotes for a string ({@link Tokens}), overflows its stack on
 * a long chain of operators ({@link FilterDepth}), loses the difference between false and unknown
 * ({@link Logic}), and converts a literal to its column's type before comparing ({@link
 * Comparisons}). All else passes through.
 */
public final class FilterSql {
  private FilterSql() {}

  /**
   * For a user's own text.
   *
   * @throws SchemaException if the condition is too long or too deep, or its brackets do not match
   */
  public static String of(String text, Schema schema) {
    Tokens tokens = Tokens.of(text, schema);
    FilterDepth.checkChains(tokens);
    return of(new FilterParser(schema).parse(tokens), schema);
  }

  /** For a condition that {@linkplain Condition#appliesTo applies to} the schema. */
  public static String of(Condition condition, Schema schema) {
    // The engine ignores whatever follows a complete condition, but not within parentheses.
    StringBuilder sql = new StringBuilder();
    print(new Sql("(", new Logic(schema).rowsWhere(condition), ")"), sql);
    FilterDepth.checkNesting(sql);
    return sql.toString();
  }

  /**
   * A whole number, finite float, decimal, boolean, text, bytes, date or wall-clock time as a user
   * would write it in a filter.
   */
  public static Optional<String> literal(Object value) {
    boolean fraction =
        (value instanceof Float || value instanceof Double)
            && Double.isFinite(((Number) value).doubleValue());
    return Literal.of(
            fraction || value instanceof BigInteger ? new BigDecimal(value.toString()) : value)
        .map(Literal::sql);
  }

  public static String quote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  static String name(List<String> column) {
    return column.stream().map(FilterSql::quote).collect(joining("."));
  }

  /** {@link Logic} leaves no other kinds of node than these. */
  private static void print(Condition node, StringBuilder out) {
    if (node instanceof Junction junction) {
      List<Condition> parts = junction.parts();
      boolean several = parts.size() > 1;
      for (int i = 0; i < parts.size(); i++) {
        out.append(i == 0 ? "" : junction.all() ? " AND " : " OR ");
        print(several ? new Sql("(", parts.get(i), ")") : parts.get(i), out);
      }
    } else if (node instanceof Term term) {
      String values = term.literals().stream().map(Literal::sql).collect(joining(", "));
      boolean list = term.operator() == Operator.IN || term.operator() == Operator.NOT_IN;
      out.append(
          String.join(
              " ", name(term.column()), term.operator().sql, list ? "(" + values + ")" : values));
    } else {
      Sql sql = (Sql) node;
      out.append(sql.texts().get(0));
      for (int i = 0; i < sql.parts().size(); i++) {
        print(sql.parts().get(i), out);
        out.append(sql.texts().get(i + 1));
      }
    }
  }
}
