package io.lancetier.formats.json;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import io.lancetier.formats.input.InputFile;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.Notices;
import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.ZipException;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.jspecify.annotations.Nullable;

/**
 * Finds where the records of a JSON file are: on its lines, in values that span lines, or in a list
 * that one object wraps.
 *
 * @param records the dotted path of that list; null to go by the file, and empty for none
 * @param columns a member with a column's name is that column's value, and no wrapper
 */
public record JsonLayout(@Nullable String records, List<String> columns) {
  public static final ConfigOption<String> RECORDS =
      ConfigOptions.key("records").stringType().noDefaultValue();

  /** What web services and exports call their list, and what they send beside it. */
  private static final Pattern LIST =
      Pattern.compile("(?i)data|results?|records|rows|value|features|documents|entries");

  private static final Pattern ENVELOPE =
      Pattern.compile(
          "(?i)[_@$].*|meta(data)?|links|schema|pagination|paging|(total|next|prev|page|per_?page|has_?(more|next)).*|count|offset|limit|cursor|status|success|ok|errors?|object|type|crs|bbox");

  /**
   * What a file has been found to be.
   *
   * @param path the members on the way to a wrapped list
   */
  record Found(boolean spansLines, List<String> path) {}

  Found of(InputFile file) throws IOException {
    if (records != null && !records.isEmpty()) {
      return new Found(true, List.of(records.split("\\.", -1)));
    }
    String list = null;
    int members = 0;
    boolean envelope = records == null;
    try (JsonParser parser = JsonValues.JSON.createParser(file.text())) {
      try {
        JsonToken first = parser.nextToken();
        int line = parser.currentTokenLocation().getLineNr();
        if (first != JsonToken.START_OBJECT) {
          return new Found(
              first == JsonToken.START_ARRAY
                  && List.of(JsonToken.START_OBJECT, JsonToken.END_ARRAY)
                      .contains(parser.nextToken()),
              List.of());
        }
        for (String name = parser.nextFieldName();
            name != null;
            name = parser.nextFieldName(), members++) {

          boolean objects = skipValue(parser);
          if (objects && list == null && new NameMatch(columns).find(name).isEmpty()) {
            list = name;
          } else {
            envelope &= ENVELOPE.matcher(name).matches() && !columns.contains(name);
          }
        }
        boolean spans = parser.currentTokenLocation().getLineNr() > line;
        boolean alone = list != null && records == null && parser.nextToken() == null;
        boolean wraps = alone && envelope && (members == 1 || LIST.matcher(list).matches());
        if (alone && !wraps) {
          Notices.warn(
              "%s is one object, so it makes one row. For a row of each element of its '%s', set 'json.records' to that name."
                  .formatted(file.name(), list));
        }
        return new Found(spans || wraps, wraps ? List.of(requireNonNull(list)) : List.of());
      } catch (JsonProcessingException malformed) {
        return new Found(startsAsDocument(file), List.of());
      }
    } catch (EOFException | ZipException e) {
      return new Found(startsAsDocument(file), List.of());
    }
  }

  /** Reads past the next value, and returns whether it is a list that starts with an object. */
  private static boolean skipValue(JsonParser parser) throws IOException {
    if (parser.nextToken() != JsonToken.START_ARRAY) {
      parser.skipChildren();
      return false;
    }
    boolean objects = parser.nextToken() == JsonToken.START_OBJECT;
    for (; parser.currentToken() != JsonToken.END_ARRAY; parser.nextToken()) {
      parser.skipChildren();
    }
    return objects;
  }

  /**
   * For a file whose first value is malformed. Anything else is JSON Lines, where that spoils only
   * its own line.
   */
  private static boolean startsAsDocument(InputFile file) throws IOException {
    try (BufferedReader text = file.text()) {
      return Pattern.compile("\\s*+(\\[\\s*+([{\\]]|\\z)|\\{\\h*+\\R)")
          .matcher(file.peek(text, 4096))
          .lookingAt();
    }
  }
}
