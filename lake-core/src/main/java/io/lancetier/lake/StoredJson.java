package io.lancetier.lake;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Map;
import java.util.Optional;

/**
 * The JSON of everything that outlives a process: an object whose {@code format} field versions the
 * rest.
 *
 * @param what how errors call this stored form
 * @param format the version that this release writes, and the only one that it reads
 */
public record StoredJson<T>(String what, Class<T> type, int format) {
  private static final String FORMAT = "format";

  public static final ObjectMapper MAPPER =
      JsonMapper.builder()
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .build();

  public String write(T value) {
    ObjectNode node = MAPPER.createObjectNode().put(FORMAT, format);
    node.setAll(MAPPER.<ObjectNode>valueToTree(value));
    return node.toString();
  }

  public T read(String json) {
    try {
      if (!(MAPPER.readTree(json) instanceof ObjectNode node) || !node.path(FORMAT).isInt()) {
        throw new LakeException("The " + what + " is damaged: it has no format number.");
      }
      int found = node.remove(FORMAT).asInt();
      if (found != format) {
        throw new LakeException(
            "The %s has format %d, and this release of Lance Tier reads format %d. Run the release that wrote it, or a newer one."
                .formatted(what, found, format));
      }
      return MAPPER.treeToValue(node, type);
    } catch (JsonProcessingException e) {
      throw new LakeException("The " + what + " is damaged: " + e.getOriginalMessage(), e);
    }
  }

  /** Reads the value under {@code key}, if there is one. */
  public Optional<T> find(Map<String, String> values, String key) {
    return Optional.ofNullable(values.get(key)).map(this::read);
  }
}
