package io.lancetier.formats.csv;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.dataformat.csv.CsvSchema;
import io.lancetier.engine.LakeException;
import io.lancetier.formats.input.CutShortException;
import io.lancetier.formats.value.InputText;
import java.io.Closeable;
import java.io.IOException;
import java.io.Reader;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splits CSV text into its records' fields. */
public final class CsvLines implements Closeable {
  /**
   * One record.
   *
   * @param marked whether it starts with a byte order mark
   */
  public record Line(
      List<String> fields, long number, boolean quoted, boolean marked, boolean strayQuote) {
    public boolean isBlank() {
      return filled() == 0;
    }

    /** A spreadsheet saves an empty row as separators alone. */
    public boolean isEmptyRow() {
      return !quoted && !strayQuote && isBlank();
    }

    /** The number of fields, without the blank ones at the end. */
    int filled() {
      int count = fields.size();
      while (count > 0 && fields.get(count - 1).isBlank()) {
        count--;
      }
      return count;
    }
  }

  private final QuoteAwareParser parser;
  private final String file;
  private boolean started;
  private boolean strayQuote;
  private long line;

  CsvLines(Reader text, CsvSchema dialect, boolean trim, String file) throws IOException {
    this.file = file;
    parser = QuoteAwareParser.of(text, trim);
    parser.setSchema(dialect);
  }

  public @Nullable Line next() throws IOException {
    try {
      if (parser.nextToken() == null) {
        return null;
      }
      List<String> fields = new ArrayList<>();
      boolean quoted = false;
      boolean marked = false;
      strayQuote = false;
      while (nextField(fields.isEmpty())) {
        String text = parser.getText();
        String field = fields.isEmpty() ? InputText.withoutMark(text) : text;
        marked |= field.length() < text.length();
        quoted |= parser.fieldWasQuoted();
        fields.add(field);
      }
      Line next = new Line(fields, line, quoted, marked, strayQuote);
      started = started || !next.isBlank();
      return next;
    } catch (StreamConstraintsException e) {
      throw InputText.tooLong(
          "%s has a field near line %d".formatted(file, parser.currentTokenLocation().getLineNr()),
          " Check its quotes.");
    } catch (JsonProcessingException e) {
      String message =
          "%s is malformed near line %d: %s. Check its quotes."
              .formatted(file, parser.currentTokenLocation().getLineNr(), e.getOriginalMessage());
      throw e.getOriginalMessage().matches("(?s)(Missing closing quote|Unexpected EOF).*")
          ? new CutShortException(message, e)
          : new LakeException(message);
    }
  }

  /**
   * Text after a closing quote spoils one line, and reading goes on. After quotes that span lines
   * there is no telling where the next record starts.
   */
  private boolean nextField(boolean first) throws IOException {
    while (true) {
      try {
        boolean found = parser.nextToken() == JsonToken.VALUE_STRING;
        line = found && first ? parser.currentTokenLocation().getLineNr() : line;
        return found;
      } catch (JsonProcessingException e) {
        line = first ? parser.currentTokenLocation().getLineNr() : line;
        if (!started
            || !e.getOriginalMessage().startsWith("Unexpected character")
            || parser.currentLocation().getLineNr() != line) {
          throw e;
        }
        strayQuote = true;
      }
    }
  }

  @Override
  public void close() throws IOException {
    parser.close();
  }
}
