package io.lancetier.engine.filter;

import io.lancetier.engine.schema.SchemaException;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Turns a user's SQL condition into one that the engine evaluates as SQL means it.
 *
 * <p>The engine takes a name in double quotes for a string ({@link Tokens}), overflows its stack on
 * a long chain of operators ({@link FilterDepth}), loses the difference between false and unknown
 * ({@link Logic}), and converts a literal to its column's type before comparing ({@link
 * Comparisons}). All else passes through.
 */
public final class FilterSql {
  private FilterSql() {}

  /**
   * Rewrites the condition.
   *
   * @throws SchemaException if the condition is too long or too deep, or its brackets do not match
   */
  public static String of(String sql, Schema schema) {
    Tokens tokens = Tokens.of(sql, schema);
    FilterDepth.checkChains(tokens);
    // The engine ignores whatever follows a complete condition, but not within parentheses.
    String filter = "(" + new Logic(schema).rowsWhere(tokens) + ")";
    FilterDepth.checkNesting(Tokens.of(filter, schema));
    return filter;
  }

  public static String quote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }
}
