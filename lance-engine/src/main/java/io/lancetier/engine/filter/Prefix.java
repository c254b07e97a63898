package io.lancetier.engine.filter;

/**
 * Writes a test of how a text starts as a range, which an index answers rightly. Given the prefix
 * itself, a BTree reads each {@code _} and {@code %} in it as a wildcard.
 *
 * @param is false for the opposite test
 */
record Prefix(String column, boolean is) {

  String startsWith(String prefix) {
    String range = column + (is ? " >= " : " < ") + Tokens.spell(prefix);
    int[] points = prefix.codePoints().toArray();
    int last = points.length - 1;
    while (last >= 0 && points[last] == Character.MAX_CODE_POINT) {
      last--;
    }
    if (last < 0) {
      return range;
    }
    points[last] =
        points[last] + 1 == Character.MIN_SURROGATE
            ? Character.MAX_SURROGATE + 1
            : points[last] + 1;
    return range
        + (is ? " AND " : " OR ")
        + column
        + (is ? " < " : " >= ")
        + Tokens.spell(new String(points, 0, last + 1));
  }

  /** The engine knows no other {@code escape} than the backslash. */
  String like(String pattern, char escape) {
    StringBuilder prefix = new StringBuilder();
    StringBuilder rest = new StringBuilder();
    StringBuilder whole = new StringBuilder();
    for (int i = 0; i < pattern.length(); i++) {
      boolean escaped = pattern.charAt(i) == escape && i + 1 < pattern.length();
      i += escaped ? 1 : 0;
      char next = pattern.charAt(i);
      boolean wild = !escaped && (next == '%' || next == '_');
      (wild || !rest.isEmpty() ? rest : prefix).append(next);
      whole.append(!wild && "%_\\".indexOf(next) >= 0 ? "\\" : "").append(next);
    }
    if (rest.isEmpty()) {
      return column + (is ? " = " : " <> ") + Tokens.spell(prefix.toString());
    }
    String range = startsWith(prefix.toString());
    String like = "(" + column + " LIKE " + Tokens.spell(whole.toString()) + ")";
    // For a null, the range keeps the whole unknown.
    return rest.toString().equals("%")
        ? range
        : range + (is ? " AND " + like + " IS NOT FALSE" : " OR " + like + " IS FALSE");
  }
}
