package io.lancetier.engine.filter;

import io.lancetier.engine.filter.Condition.Junction;
import io.lancetier.engine.filter.Condition.Like;
import io.lancetier.engine.filter.Condition.Operator;
import io.lancetier.engine.filter.Condition.Sql;
import io.lancetier.engine.filter.Condition.Term;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes a test of how a text starts as a range, which an index answers rightly. Given the prefix
 * itself, a BTree reads each {@code _} and {@code %} in it as a wildcard.
 */
final class Prefix {
  private Prefix() {}

  /** The engine knows no other escape than the backslash. */
  static Condition of(Like like) {
    String pattern = like.pattern();
    boolean is = like.is();
    StringBuilder prefix = new StringBuilder();
    StringBuilder rest = new StringBuilder();
    StringBuilder whole = new StringBuilder();
    for (int i = 0; i < pattern.length(); i++) {
      boolean escaped = pattern.charAt(i) == like.escape() && i + 1 < pattern.length();
      i += escaped ? 1 : 0;
      char next = pattern.charAt(i);
      boolean wild = !escaped && (next == '%' || next == '_');
      (wild || !rest.isEmpty() ? rest : prefix).append(next);
      whole.append(!wild && "%_\\".indexOf(next) >= 0 ? "\\" : "").append(next);
    }
    if (rest.isEmpty()) {
      return new Term(
          like.column(), is ? Operator.EQUAL : Operator.NOT_EQUAL, Literal.text(prefix.toString()));
    }
    List<Condition> parts = range(like, prefix.toString());
    if (!rest.toString().equals("%")) {
      // For a null, the range keeps the whole unknown.
      parts.add(
          new Sql(
              "("
                  + FilterSql.name(like.column())
                  + " LIKE "
                  + Tokens.spell(whole.toString())
                  + (is ? ") IS NOT FALSE" : ") IS FALSE")));
    }
    return new Junction(is, parts);
  }

  private static List<Condition> range(Like like, String prefix) {
    List<Condition> bounds = new ArrayList<>();
    bounds.add(
        new Term(
            like.column(),
            like.is() ? Operator.GREATER_OR_EQUAL : Operator.LESS,
            Literal.text(prefix)));
    int[] points = prefix.codePoints().toArray();
    int last = points.length - 1;
    while (last >= 0 && points[last] == Character.MAX_CODE_POINT) {
      last--;
    }
    if (last >= 0) {
      points[last] =
          points[last] + 1 == Character.MIN_SURROGATE
              ? Character.MAX_SURROGATE + 1
              : points[last] + 1;
      bounds.add(
          new Term(
              like.column(),
              like.is() ? Operator.LESS : Operator.GREATER_OR_EQUAL,
              Literal.text(new String(points, 0, last + 1))));
    }
    return bounds;
  }
}
