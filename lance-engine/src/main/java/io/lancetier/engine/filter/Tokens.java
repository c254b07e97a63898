package io.lancetier.engine.filter;

import static java.util.stream.Collectors.joining;

import io.lancetier.engine.schema.Aliases;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** A stretch of a filter's text, with its names and strings spelled as the engine needs them. */
record Tokens(List<Token> all) {
  static final String NUMBER = "(?:\\d++\\.?+\\d*+|\\.\\d++)(?:[eE][+-]?\\d{1,3})?+(?!\\w)";

  private static final Pattern TOKEN =
      Pattern.compile(
          "(?s)((?:\\s++|--[^\\n]*+|/\\*.*?\\*/)*+)"
              + "('(?:[^']++|'')*+'|\"(?:[^\"]++|\"\")*+\"|`(?:[^`]++|``)*+`|"
              + NUMBER
              + "|[\\w\\P{ASCII}]++|[<>!=]=|<>|\\|\\||::|.|$)");
  private static final Pattern PIECE = Pattern.compile("[\\x{0}-\\x{FFFF}]++|(.)");

  /**
   * One word, value or sign.
   *
   * @param gap a space where the text had white space or a comment before the token
   * @param string what it says, if it is a string
   */
  record Token(String gap, String text, @Nullable String string) {
    /** 1 for an opening bracket of either kind, and -1 for a closing one. */
    int nesting() {
      return switch (text) {
        case "(", "[" -> 1;
        case ")", "]" -> -1;
        default -> 0;
      };
    }
  }

  static Tokens of(String sql, Schema schema) {
    Set<String> names = new HashSet<>();
    addNames(schema.getFields(), names);
    return new Tokens(
        TOKEN
            .matcher(sql)
            .results()
            .filter(match -> !match.group(2).isEmpty())
            .map(match -> token(match.group(1).isEmpty() ? "" : " ", match.group(2), names))
            .toList());
  }

  private static void addNames(List<Field> fields, Set<String> names) {
    for (Field field : fields) {
      names.add(field.getName());
      addNames(field.getChildren(), names);
    }
  }

  /**
   * Double quotes are around a name. As a string, a misspelled one would match all rows or none.
   */
  private static Token token(String gap, String text, Set<String> names) {
    char first = text.charAt(0);
    if (text.length() < 2 || (first != '"' && first != '\'')) {
      boolean foreign = names.contains(text) && !text.matches("\\p{ASCII}*");
      return new Token(gap, foreign ? FilterSql.quote(text) : text, null);
    }
    String content = text.substring(1, text.length() - 1).replace("" + first + first, "" + first);
    return first == '"'
        ? new Token(gap, FilterSql.quote(content), null)
        : new Token(gap, spell(content), content);
  }

  /** A string in SQL. The SDK cannot pass an emoji to the engine, so that goes by its number. */
  static String spell(String text) {
    if (!Aliases.isUnreadable(text)) {
      return "'" + text.replace("'", "''") + "'";
    }
    return PIECE
        .matcher(text)
        .results()
        .map(
            piece ->
                piece.group(1) != null
                    ? "chr(" + piece.group().codePointAt(0) + ")"
                    : spell(piece.group()))
        .collect(joining(", ", "concat(", ")"));
  }

  int size() {
    return all.size();
  }

  /** The token in capitals, or nothing beyond either end. */
  String word(int position) {
    return position < 0 || position >= size()
        ? ""
        : all.get(position).text.toUpperCase(Locale.ROOT);
  }

  /** What the token says, if it is a string. */
  @Nullable String string(int position) {
    return position < size() ? all.get(position).string : null;
  }

  Tokens slice(int from, int to) {
    return new Tokens(all.subList(from, to));
  }

  Tokens from(int position) {
    return slice(Math.min(position, size()), size());
  }

  /** Where the bracket at {@code position} closes. */
  int closing(int position) {
    int end = position;
    for (int depth = all.get(end).nesting(); depth > 0; depth += all.get(end).nesting()) {
      end++;
    }
    return end;
  }

  /** Whether the parenthesis at {@code position} closes at the very end. */
  boolean isEnclosedFrom(int position) {
    return word(position).equals("(")
        && closing(position) == size() - 1
        && word(size() - 1).equals(")");
  }

  /** The stretches between the commas in the bracket that opens at {@code position}. */
  List<Tokens> arguments(int position) {
    return slice(position + 1, closing(position)).split(",");
  }

  /** The positions of such words outside all brackets. The AND of a BETWEEN is none of them. */
  List<Integer> find(Predicate<String> words) {
    List<Integer> found = new ArrayList<>();
    boolean between = false;
    for (int i = 0; i < size(); i = closing(i) + 1) {
      String word = word(i);
      if (between && word.equals("AND")) {
        between = false;
      } else if (!word(i - 1).equals(".")) {
        between |= word.equals("BETWEEN");
        if (words.test(word)) {
          found.add(i);
        }
      }
    }
    return found;
  }

  /** The stretches between the occurrences of {@code word} that {@link #find} gives. */
  List<Tokens> split(String word) {
    List<Tokens> parts = new ArrayList<>();
    int start = 0;
    for (int end : find(word::equals)) {
      parts.add(slice(start, end));
      start = end + 1;
    }
    parts.add(from(start));
    return parts;
  }

  String sql() {
    return all.stream().map(token -> token.gap + token.text).collect(joining());
  }
}
