package io.lancetier.formats.csv;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.csv.CsvLines.Line;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.InputText;
import io.lancetier.formats.value.Notices;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the start of a CSV file shows of how it was saved: its delimiter, and the titles above its
 * header.
 */
public final class CsvHead {
  private static final int HEAD_CHARS = 1 << 18;
  private static final int LINES_FOR_DELIMITER = 100;
  private static final int MOST_TITLES = 20;
  private static final List<Character> DELIMITERS = List.of(',', ';', '\t', '|');
  private static final Pattern EXCEL_DELIMITER = Pattern.compile("(?i)\"?sep=(.)\"?\\R");

  private final CsvSettings settings;
  private final InputFile file;
  private final BufferedReader text;
  private final String head;

  /** The columns that a header must name. None where they are inferred. */
  private final List<String> columns;

  private final char delimiter;
  private final boolean trim;
  private final List<Line> lines;
  private final int titles;

  public CsvHead(CsvSettings settings, InputFile file, List<String> columns) throws IOException {
    this.settings = settings;
    this.file = file;
    this.columns = columns;
    text = file.text();
    head = file.peek(text, HEAD_CHARS);
    Matcher named = EXCEL_DELIMITER.matcher(head);
    boolean isNamed = named.lookingAt();
    delimiter =
        settings.delimiterGiven()
            ? settings.dialect().getColumnSeparator()
            : isNamed ? named.group(1).charAt(0) : likeliestDelimiter();
    List<Line> kept = split(delimiter, false, Integer.MAX_VALUE);
    titles = Math.max(titlesIn(kept), isNamed ? 1 : 0);
    boolean spaced = kept.size() > titles && isSpaced(kept.get(titles));
    Boolean asked = settings.style().trim();
    trim = asked != null ? asked : spaced && settings.style().inferred();
    if (spaced && asked == null && !trim) {
      Notices.warn(
          file.name()
              + " has a space after each delimiter, which text columns keep. Set 'csv.trim: true'"
              + " to remove them, or false to keep them without this warning.");
    }
    lines = trim ? split(delimiter, true, Integer.MAX_VALUE) : kept;
  }

  public char delimiter() {
    return delimiter;
  }

  /** The file's lines, from the one after its titles. */
  public CsvLines open() throws IOException {
    CsvLines all =
        new CsvLines(
            InputText.limitLines(text, file.name()),
            settings.dialect().withColumnSeparator(delimiter),
            trim,
            file.name());
    for (int left = titles; left > 0; ) {
      left -= requireNonNull(all.next()).isBlank() ? 0 : 1;
    }
    if (titles > (EXCEL_DELIMITER.matcher(head).lookingAt() ? 1 : 0)) {
      Notices.warn(
          "the header of %s is at line %d, and the text above it is left out."
              .formatted(file.name(), lines.get(titles).number()));
    }
    return all;
  }

  /** The lines of the file's start that follow {@code line}. */
  public List<Line> below(Line line) {
    return lines.stream().filter(other -> other.number() > line.number()).toList();
  }

  /** How the field at {@code place} writes numbers and dates. */
  public Notation notation(int place) {
    return new Notation(
        settings.style(),
        lines.stream()
            .skip(titles)
            .filter(line -> place >= 0 && place < line.fields().size())
            .map(line -> line.fields().get(place))
            .toList());
  }

  private static boolean isSpaced(Line line) {
    return line.fields().size() > 1
        && line.fields().stream().skip(1).allMatch(field -> field.startsWith(" "));
  }

  /** The head's whole lines that are not blank, up to the first that is malformed. */
  private List<Line> split(char by, boolean trimmed, int most) throws IOException {
    List<Line> found = new ArrayList<>();
    try (CsvLines parsed =
        new CsvLines(
            new StringReader(head),
            settings.dialect().withColumnSeparator(by),
            trimmed,
            file.name())) {
      for (Line line = parsed.next(); line != null && found.size() < most; line = parsed.next()) {
        if (!line.isBlank()) {
          found.add(line);
        }
      }
    } catch (LakeException malformed) {
      return found;
    }
    return (head.length() == HEAD_CHARS || (file.endsInLine() && found.size() > 2))
            && found.size() > 1
        ? found.subList(0, found.size() - 1)
        : found;
  }

  /** Of equally likely ones, the comma. */
  private char likeliestDelimiter() throws IOException {
    char best = ',';
    double bestScore = 0;
    for (char candidate : DELIMITERS) {
      double score = score(split(candidate, false, LINES_FOR_DELIMITER));
      if (score > bestScore) {
        best = candidate;
        bestScore = score;
      }
    }
    return best;
  }

  private double score(List<Line> split) {
    if (split.isEmpty()) {
      return 0;
    }
    List<Line> table = split.subList(titlesIn(split), split.size());
    int width = table.get(0).fields().size();
    long even =
        table.stream().filter(line -> line.fields().size() == width && !line.strayQuote()).count();
    if (!columns.isEmpty()) {
      return isHeader(table.get(0))
          ? 3
          : width == columns.size() ? 2 : width > 1 && even == table.size() ? 1 : 0;
    }
    // A wider table wins a tie, as where a header and each number have a comma too.
    return width == 1 ? 0 : 1 + (double) even / table.size() + width * 1e-9;
  }

  private boolean isHeader(Line line) {
    return !Boolean.FALSE.equals(settings.header())
        && ColumnNames.found(ColumnNames.places(columns, line.fields())) == columns.size();
  }

  /** Titles leave most cells blank. Where the columns are declared, a header must follow them. */
  private int titlesIn(List<Line> split) {
    if (Boolean.FALSE.equals(settings.header()) || split.isEmpty()) {
      return 0;
    }
    int usual = split.stream().mapToInt(Line::filled).sorted().toArray()[split.size() / 2];
    for (int i = 0; i < Math.min(MOST_TITLES + 1, split.size()); i++) {
      Line line = split.get(i);
      if (columns.isEmpty()) {
        // One bare word is rather the header of one column.
        boolean word =
            line.fields().size() == 1
                && !line.fields().get(0).matches("(?s)sep=.?|.*[ :#].*")
                && i + 1 < split.size()
                && split.get(i + 1).number() == line.number() + 1;
        if (line.filled() * 2 > usual || word) {
          return i;
        }
      } else if (isHeader(line)) {
        return i;
      } else if (line.fields().size() == columns.size() && line.filled() * 2 > columns.size()) {
        return 0;
      }
    }
    return 0;
  }
}
