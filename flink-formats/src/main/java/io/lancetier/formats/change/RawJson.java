package io.lancetier.formats.change;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.lancetier.formats.value.JsonValues;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Takes JSON apart without reading its values, whose types are known only once the whole event has
 * been seen. Each part is its own JSON text.
 */
public final class RawJson {
  private RawJson() {}

  public static boolean isNull(@Nullable String json) {
    return json == null || json.equals("null");
  }

  /** The members of an object in their order; none for any other value. */
  public static Map<String, String> members(@Nullable String json) {
    Map<String, String> members = new LinkedHashMap<>();
    return json == null
        ? members
        : JsonValues.whole(
            json,
            "",
            parser -> {
              if (parser.currentToken() != JsonToken.START_OBJECT) {
                parser.skipChildren();
                return members;
              }
              for (String name = parser.nextFieldName();
                  name != null;
                  name = parser.nextFieldName()) {
                parser.nextToken();
                members.put(name, current(parser, json));
              }
              return members;
            });
  }

  /** The elements of an array; none for any other value. */
  public static List<String> elements(@Nullable String json) {
    List<String> elements = new ArrayList<>();
    return json == null || !json.startsWith("[")
        ? elements
        : JsonValues.whole(
            json,
            "",
            parser -> {
              while (parser.nextToken() != JsonToken.END_ARRAY) {
                elements.add(current(parser, json));
              }
              return elements;
            });
  }

  /** What a string says, any other value as it is written, and nothing for null. */
  public static String text(@Nullable String json) {
    if (json == null || isNull(json)) {
      return "";
    }
    if (!json.startsWith("\"")) {
      return json;
    }
    return json.indexOf('\\') < 0
        ? json.substring(1, json.length() - 1)
        : JsonValues.whole(json, "", JsonParser::getText);
  }

  private static String current(JsonParser parser, String json) throws IOException {
    int start = (int) parser.currentTokenLocation().getCharOffset();
    if (parser.currentToken().isScalarValue() && parser.currentToken() != JsonToken.VALUE_STRING) {
      return parser.getText();
    }
    parser.skipChildren().finishToken();
    return json.substring(start, (int) parser.currentLocation().getCharOffset());
  }
}
