package io.lancetier.formats.database;

import io.lancetier.lake.schema.SourceNotes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Finds the renames of columns in one of MySQL's ALTER TABLE statements. */
final class MysqlRenames {
  /** A comment, a string, a quoted name, a word, or any other character. */
  private static final Pattern TOKEN =
      Pattern.compile(
          "(?s)(/\\*(?!!).*?\\*/|(?:--\\s|#)[^\\n"
              + "]*+|'(?:[^'\\\\]++|\\\\.)*+')|`((?:[^`]++|``)*+)`|\"((?:[^\"]++|\"\")*+)\"|[\\w$\\x{80}-\\x{FFFF}]++|\\S");

  private record Token(String text, boolean quoted) {
    boolean is(String keyword) {
      return !quoted && text.equalsIgnoreCase(keyword);
    }
  }

  private MysqlRenames() {}

  /**
   * Only what agrees with the table's columns {@code before} and {@code after} counts. They also
   * give the letter case.
   */
  static List<SourceNotes.Rename> in(
      String statement, Collection<String> before, Collection<String> after) {
    List<Token> tokens =
        TOKEN
            .matcher(statement)
            .results()
            .filter(token -> token.group(1) == null)
            .map(
                token ->
                    token.group(2) != null
                        ? new Token(token.group(2).replace("``", "`"), true)
                        : token.group(3) != null
                            ? new Token(token.group(3).replace("\"\"", "\""), true)
                            : new Token(token.group(), false))
            .toList();
    List<SourceNotes.Rename> renames = new ArrayList<>();
    for (int i = 0; i + 2 < tokens.size(); i++) {
      int from = i + (tokens.get(i + 1).is("COLUMN") ? 2 : 1);
      int to =
          tokens.get(i).is("CHANGE")
              ? from + 1
              : tokens.get(i).is("RENAME") && from == i + 2 ? from + 2 : tokens.size();
      if (to < tokens.size()) {
        Optional<String> old =
            before.stream().filter(tokens.get(from).text::equalsIgnoreCase).findFirst();
        Optional<String> now =
            after.stream().filter(tokens.get(to).text::equalsIgnoreCase).findFirst();
        if (old.isPresent() && now.isPresent() && !old.equals(now)) {
          renames.add(new SourceNotes.Rename(old.get(), now.get()));
        }
      }
    }
    return renames;
  }
}
