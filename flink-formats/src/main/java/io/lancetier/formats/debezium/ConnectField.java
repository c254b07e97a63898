package io.lancetier.formats.debezium;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.write.BadRowException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.jspecify.annotations.Nullable;

/**
 * A schema of Kafka Connect, as its JSON converter writes it.
 *
 * @param field its name in the struct around it
 * @param type how its values are written
 * @param name the logical type, which says what they mean
 */
@JsonIgnoreProperties(ignoreUnknown = true)
@JsonInclude(JsonInclude.Include.NON_NULL)
public record ConnectField(
    @JsonProperty("field") @Nullable String field,
    @JsonProperty("type") @Nullable String type,
    @JsonProperty("name") @Nullable String name,
    @JsonProperty("optional") @Nullable Boolean optional,
    @JsonProperty("default") @Nullable JsonNode fallback,
    @JsonProperty("parameters") @Nullable Map<String, String> parameters,
    @JsonProperty("fields") @Nullable List<ConnectField> fields,
    @JsonProperty("items") @Nullable ConnectField items) {
  private static final List<String> NAMESPACES =
      List.of("io.debezium.", "org.apache.kafka.connect.data.");

  private static final String DECLARED = "declared";

  public static ConnectField parse(String json) {
    try {
      return StoredJson.MAPPER.readValue(json, ConnectField.class);
    } catch (JsonProcessingException e) {
      throw new BadRowException("", "the event's 'schema' is not one of Kafka Connect");
    }
  }

  static ConnectField named(String logical, Map<String, String> parameters) {
    return new ConnectField(
        null, null, NAMESPACES.get(0) + logical, null, null, parameters, null, null);
  }

  /** A column of which only its type in Flink is known. */
  public static ConnectField declared(String column, LogicalType type) {
    return new ConnectField(
        column,
        DECLARED,
        null,
        true,
        null,
        Map.of(DECLARED, type.asSerializableString()),
        null,
        null);
  }

  public Optional<LogicalType> declaredType() {
    return text(DECLARED)
        .filter(any -> is(DECLARED))
        .map(text -> LogicalTypeParser.parse(text, getClass().getClassLoader()));
  }

  /** This schema for a column of another name, which may be null. */
  public ConnectField as(String column) {
    return new ConnectField(column, type, name, true, null, parameters, fields, items);
  }

  /** The last part of the logical name, if it is Debezium's or Kafka Connect's. */
  public String logical() {
    return name != null && NAMESPACES.stream().anyMatch(name::startsWith)
        ? name.substring(name.lastIndexOf('.') + 1)
        : "";
  }

  public boolean isVector() {
    return logical().endsWith("Vector");
  }

  boolean is(String written) {
    return written.equals(type);
  }

  public String column() {
    return Objects.toString(field, "");
  }

  public List<ConnectField> children() {
    return fields == null ? List.of() : fields;
  }

  Optional<ConnectField> child(String column) {
    return children().stream().filter(child -> column.equals(child.field)).findFirst();
  }

  public Map<String, ConnectField> byColumn() {
    return children().stream()
        .collect(Collectors.toMap(ConnectField::column, child -> child, (first, second) -> first));
  }

  Optional<String> text(String parameter) {
    return Optional.ofNullable(parameters).map(all -> all.get(parameter));
  }

  public OptionalInt parameter(String key) {
    String value = text(key).orElse(null);
    return value != null && value.matches("-?[0-9]{1,4}")
        ? OptionalInt.of(Integer.parseInt(value))
        : OptionalInt.empty();
  }

  /** The column's default as JSON, if it has one. */
  public Optional<String> defaultJson() {
    return Optional.ofNullable(fallback).filter(value -> !value.isNull()).map(JsonNode::toString);
  }

  /**
   * Whether the default stands for a function. Debezium gives each one the zero of its type, which
   * for a time or a UUID is hardly ever meant.
   */
  public boolean hasComputedDefault() {
    return logical().matches("Uuid|.*(Date|Time|Timestamp)")
        && defaultJson().filter(json -> json.matches("\"?(1970-01-01)?[-0:.TZ]*\"?")).isPresent();
  }

  /** Without what no type depends on, such as an enum's values. */
  public ConnectField essence() {
    return new ConnectField(
        field,
        type,
        logical().isEmpty() ? null : name,
        optional,
        null,
        logical().equals("Decimal") || is(DECLARED) ? parameters : null,
        fields == null ? null : fields.stream().map(ConnectField::essence).toList(),
        items == null ? null : items.essence());
  }
}
