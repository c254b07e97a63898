package io.lancetier.engine;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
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
 * <p>Two releases can share a table. So unknown fields are ignored, an unknown enum value reads as
 * null, and each record pins its names. A change that older readers must not overlook takes a new
 * format number.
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

  private static final ObjectReader LENIENT =
      MAPPER
          .reader()
          .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .with(DeserializationFeature.READ_UNKNOWN_ENUM_VALUES_AS_NULL);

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
      return LENIENT.treeToValue(node, type);
    } catch (JsonProcessingException e) {
      throw damaged(e);
    }
  }

  /** Reads the value under {@code key}, if there is one. */
  public Optional<T> find(Map<String, String> values, String key) {
    return Optional.ofNullable(values.get(key)).map(this::read);
  }

  /** Like {@link #find}, for a caller that can do without a value of a newer format. */
  public Optional<T> findUnlessNewer(Map<String, String> values, String key) {
    return newer(values, key).isPresent() ? Optional.empty() : find(values, key);
  }

  /**
   * Like {@link #find}, for a form that each sink writes for itself. A value that does not hold the
   * sink's id is another sink's, and is not read, whatever its format.
   */
  public Optional<T> findOfSink(Map<String, String> values, String key, String sink) {
    return values.getOrDefault(key, "").contains(sink) ? find(values, key) : Optional.empty();
  }

  /** The raw value under {@code key}, if it has a newer format than this release reads. */
  public Optional<JsonNode> newer(Map<String, String> values, String key) {
    try {
      JsonNode node = MAPPER.readTree(values.getOrDefault(key, "{}"));
      return node.path(FORMAT).asInt() > format ? Optional.of(node) : Optional.empty();
    } catch (JsonProcessingException e) {
      throw damaged(e);
    }
  }

  private LakeException damaged(JsonProcessingException cause) {
    return new LakeException("The " + what + " is damaged: " + cause.getOriginalMessage(), cause);
  }
}
