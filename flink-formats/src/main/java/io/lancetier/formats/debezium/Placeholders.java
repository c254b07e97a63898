package io.lancetier.formats.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.StoredJson;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;

/**
 * What Debezium sends for a large PostgreSQL value that an update did not touch. The marker takes a
 * form for each type.
 */
final class Placeholders {
  private final Set<String> forms = new HashSet<>();
  private final int longest;

  Placeholders(String marker) {
    byte[] bytes = marker.getBytes(UTF_8);
    List<Object> values = new ArrayList<>();
    for (String text :
        List.of(
            marker,
            Base64.getEncoder().encodeToString(bytes),
            Base64.getUrlEncoder().encodeToString(bytes),
            HexFormat.of().formatHex(bytes))) {
      values.addAll(List.of(text, List.of(text)));
    }
    values.add(IntStream.range(0, bytes.length).map(i -> bytes[i]).toArray());
    values.add(List.of(UUID.nameUUIDFromBytes(bytes).toString()));
    values.add(Map.of(marker, marker));
    values.add(StoredJson.MAPPER.valueToTree(Map.of(marker, marker)).toString());
    values.forEach(value -> forms.add(compact(StoredJson.MAPPER.valueToTree(value).toString())));
    // An array may have been printed with spaces.
    longest = 2 * forms.stream().mapToInt(String::length).max().orElse(0);
  }

  boolean isOne(String json) {
    return json.length() <= longest && forms.contains(compact(json));
  }

  private static String compact(String json) {
    return json.startsWith("\"") ? json : StringUtils.deleteWhitespace(json);
  }
}
