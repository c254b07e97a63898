package io.lancetier.engine.filter;

import io.lancetier.engine.schema.SchemaException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import java.util.regex.Pattern;

/** Refuses a filter whose tree the engine could not walk. */
public final class FilterDepth {
  /** A chain of 400 ends the JVM. */
  public static final int MOST_OPERATORS = 300;

  /** What one comparison at the end of a chain may add, as in {@code NOT a.b NOT LIKE 'x'}. */
  private static final int LAST_COMPARISON = 8;

  /** The engine's parser gives up at 50, of which it needs a few for itself. */
  private static final int MOST_PARSER_DEPTH = 45;

  private static final Set<String> JUNCTIONS = Set.of("AND", "OR");
  private static final Pattern VALUE = Pattern.compile("(?s)[`'].+|" + Tokens.NUMBER);
  private static final Pattern SIGN = Pattern.compile("[-+*/%<>=|&^~.:]+");
  private static final Pattern WORD = Pattern.compile("\\w+");

  private FilterDepth() {}

  /** Checks the user's text, before anything else follows its brackets. */
  static void checkChains(Tokens tokens) {
    int depth = 0;
    int junctions = 0;
    for (int i = 0; i < tokens.size() && depth >= 0; i++) {
      depth += tokens.all().get(i).nesting();
      junctions += JUNCTIONS.contains(tokens.word(i)) ? 1 : 0;
      if (depth > MOST_OPERATORS) {
        throw tooDeep();
      }
    }
    if (depth != 0) {
      throw new SchemaException("The filter's parentheses do not match.");
    }
    int operators = junctions + Math.max(0, longestChain(tokens) - LAST_COMPARISON);
    if (operators > MOST_OPERATORS) {
      throw new SchemaException(
          "A filter may chain %d operators, such as OR, = or +, and this one chains %,d.%s"
              .formatted(
                  MOST_OPERATORS,
                  operators,
                  junctions > operators / 2 ? " List values with IN (...)." : ""));
    }
  }

  /**
   * The most operators, apart from AND and OR, on a way from the tree's root to a leaf. The parser
   * knows many that the engine refuses only later, so every token counts that may be one.
   */
  private static int longestChain(Tokens tokens) {
    int longest = 0;
    int chain = 0;
    int inner = 0;
    for (int i = 0; i < tokens.size(); i = tokens.closing(i) + 1) {
      String word = tokens.word(i);
      if (word.equals(",") || JUNCTIONS.contains(word)) {
        chain = 0;
        inner = 0;
      } else if (tokens.closing(i) > i) {
        chain += word.equals("[") ? 1 : 0;
        inner = Math.max(inner, longestChain(tokens.slice(i + 1, tokens.closing(i))));
      } else if (!isOperand(tokens, i)) {
        chain++;
      }
      longest = Math.max(longest, chain + inner);
    }
    return longest;
  }

  /** A word after an operand is an operator, such as LIKE. After a sign, it is a name. */
  private static boolean isOperand(Tokens tokens, int position) {
    String word = tokens.word(position);
    return tokens.string(position) != null
        || VALUE.matcher(word).matches()
        || (WORD.matcher(word).matches() && SIGN.matcher(tokens.word(position - 1)).matches());
  }

  /** Checks the printed text. The parser descends at each bracket, and at an operator before. */
  static void checkNesting(CharSequence sql) {
    Deque<Integer> depths = new ArrayDeque<>();
    int depth = 0;
    char previous = '(';
    char quote = 0;
    for (int i = 0; i < sql.length(); i++) {
      char next = sql.charAt(i);
      if (quote != 0) {
        quote = next == quote ? 0 : quote;
      } else if (next == '\'' || next == '`') {
        quote = next;
      } else if (next == '(' || next == '[') {
        depths.push(depth);
        depth += previous == '(' ? 1 : 2;
      } else if ((next == ')' || next == ']') && !depths.isEmpty()) {
        depth = depths.pop();
      }
      if (depth > MOST_PARSER_DEPTH) {
        throw tooDeep();
      }
      previous = next == ' ' ? previous : next;
    }
  }

  private static SchemaException tooDeep() {
    return new SchemaException(
        "The filter is nested too deeply: the engine reads about 15 levels of parentheses.");
  }
}
