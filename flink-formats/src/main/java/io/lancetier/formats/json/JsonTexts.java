package io.lancetier.formats.json;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import io.lancetier.engine.LakeException;
import io.lancetier.formats.input.CutShortException;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.InputText;
import io.lancetier.formats.value.JsonValues;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.FilterReader;
import java.io.IOException;
import java.io.LineNumberReader;
import java.io.Reader;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The text of each record in a JSON file: of a line, of an array's element, or of an indented
 * object.
 */
public abstract class JsonTexts implements Closeable {
  /** The next record that is not blank, or null at the end. */
  public abstract @Nullable String next() throws IOException;

  /** Where the last record starts. */
  public abstract int line();

  public static JsonTexts open(InputFile file, JsonLayout layout) throws IOException {
    JsonLayout.Found found = layout.of(file);
    BufferedReader text = file.text();
    return found.spansLines()
        ? new Values(text, file.name(), found.path())
        : new Lines(new LineNumberReader(InputText.limitLines(text, file.name())));
  }

  private static final class Lines extends JsonTexts {
    private final LineNumberReader lines;

    Lines(LineNumberReader lines) {
      this.lines = lines;
    }

    @Override
    public @Nullable String next() throws IOException {
      for (String line = lines.readLine(); line != null; line = lines.readLine()) {
        String record = InputText.withoutMark(line);
        if (!record.isBlank()) {
          return record;
        }
      }
      return null;
    }

    @Override
    public int line() {
      return lines.getLineNumber();
    }

    @Override
    public void close() throws IOException {
      lines.close();
    }
  }

  private static final class Values extends JsonTexts {
    private static final int SLACK = 1 << 16;

    /** What the parser has read since {@link #keptFrom}. */
    private final StringBuilder kept = new StringBuilder();

    private final JsonParser parser;
    private final String file;
    private long keptFrom;
    private int line;
    private boolean ended;

    private final List<String> path;
    private boolean inList;

    Values(Reader text, String file, List<String> path) throws IOException {
      this.file = file;
      this.path = path;
      parser =
          JsonValues.JSON.createParser(
              new FilterReader(text) {
                @Override
                public int read(char[] buffer, int offset, int length) throws IOException {
                  int count = super.read(buffer, offset, length);
                  ended = count < 0;
                  kept.append(buffer, offset, Math.max(0, count));
                  if (kept.length() - SLACK > InputText.FITTING_CHARS) {
                    throw InputText.tooLong("%s has a record at line %d".formatted(file, line), "");
                  }
                  return count;
                }
              });
    }

    @Override
    public @Nullable String next() throws IOException {
      try {
        JsonToken token = path.isEmpty() ? nextValue() : nextWrapped();
        if (token == null) {
          return null;
        }
        line = parser.currentTokenLocation().getLineNr();
        int start = (int) (parser.currentTokenLocation().getCharOffset() - keptFrom);
        parser.skipChildren().finishToken();
        int end = (int) (parser.currentLocation().getCharOffset() - keptFrom);
        String record = kept.substring(start, end).replace("\r", "");
        if (end > SLACK) {
          kept.delete(0, end);
          keptFrom += end;
        }
        return record;
      } catch (JsonProcessingException e) {
        String message =
            "%s is malformed JSON at line %d, so the records after it cannot be found: %s."
                .formatted(file, parser.currentLocation().getLineNr(), JsonValues.describe(e));
        throw ended ? new CutShortException(message, e) : new LakeException(message);
      }
    }

    @Override
    public int line() {
      return line;
    }

    private @Nullable JsonToken nextValue() throws IOException {
      JsonToken token = parser.nextToken();
      while (token == JsonToken.END_ARRAY
          || (token == JsonToken.START_ARRAY && parser.getParsingContext().getParent().inRoot())) {
        token = parser.nextToken();
      }
      return token;
    }

    /** Each value of the file must have the list, as the pages of one answer do. */
    private @Nullable JsonToken nextWrapped() throws IOException {
      while (!inList || parser.nextToken() == JsonToken.END_ARRAY) {
        while (!parser.getParsingContext().inRoot()) {
          parser.nextToken();
        }
        if (parser.nextToken() == null) {
          return null;
        }
        line = parser.currentTokenLocation().getLineNr();
        inList = true;
        for (String member : path) {
          inList = inList && enter(member);
        }
        inList &= parser.hasToken(JsonToken.START_ARRAY);
        if (!inList) {
          throw new LakeException(
              "%s has no list '%s' in its value at line %d. Check 'json.records'."
                  .formatted(file, String.join(".", path), line));
        }
      }
      return parser.currentToken();
    }

    private boolean enter(String member) throws IOException {
      for (String name = parser.isExpectedStartObjectToken() ? parser.nextFieldName() : null;
          name != null;
          name = parser.nextFieldName()) {
        parser.nextToken();
        if (name.equals(member)) {
          return true;
        }
        parser.skipChildren();
      }
      return false;
    }

    @Override
    public void close() throws IOException {
      parser.close();
    }
  }
}
