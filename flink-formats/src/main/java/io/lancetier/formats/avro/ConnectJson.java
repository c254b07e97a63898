package io.lancetier.formats.avro;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.avro.JsonProperties;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.jspecify.annotations.Nullable;

/**
 * Turns what an Avro converter of Kafka Connect has written into what its JSON converter would
 * have, which the reader of Debezium's events takes. It is for one thread.
 */
public final class ConnectJson {
  private static final Map<Schema.Type, String> TYPES =
      Map.of(
          Schema.Type.INT,
          "int32",
          Schema.Type.LONG,
          "int64",
          Schema.Type.RECORD,
          "struct",
          Schema.Type.FIXED,
          "bytes",
          Schema.Type.ENUM,
          "string");

  private final SchemaRegistry registry;
  private final IdentityHashMap<Schema, String> schemas = new IdentityHashMap<>();

  /** A message's payload and its schema, each as JSON. */
  public record Converted(String payload, String schema) {}

  public ConnectJson(SchemaRegistry registry) {
    this.registry = registry;
  }

  public Converted read(byte[] message) {
    SchemaRegistry.Datum datum = registry.read(message);
    StringWriter text = new StringWriter();
    try (JsonGenerator out = JsonValues.JSON.createGenerator(text)) {
      write(datum.value(), out);
    } catch (IOException e) {
      throw new BadRowException("", "the message cannot be read as an event: " + e.getMessage());
    }
    return new Converted(
        text.toString(), schemas.computeIfAbsent(datum.schema(), ConnectJson::schemaOf));
  }

  public static String schemaOf(Schema schema) {
    return describe(schema, 0).toString();
  }

  private static ObjectNode describe(Schema given, int depth) {
    List<Schema> choices =
        given.isUnion()
            ? given.getTypes().stream()
                .filter(choice -> choice.getType() != Schema.Type.NULL)
                .toList()
            : List.of(given);
    if (choices.size() != 1 || depth > SchemaRules.MAX_DEPTH) {
      throw new BadRowException(
          "",
          "the event's Avro schema has a choice of types, or is nested deeper than "
              + SchemaRules.MAX_DEPTH
              + " levels");
    }
    Schema schema = choices.get(0);
    ObjectNode node =
        StoredJson.MAPPER
            .createObjectNode()
            .put(
                "type",
                Objects.requireNonNullElse(
                    schema.getProp("connect.type"),
                    TYPES.getOrDefault(schema.getType(), schema.getType().getName())))
            .put("optional", given.isNullable())
            .put(
                "name",
                Objects.requireNonNullElse(
                    schema.getProp("connect.name"),
                    schema.getType() == Schema.Type.RECORD ? schema.getFullName() : ""));
    node.set(
        "parameters", StoredJson.MAPPER.valueToTree(schema.getObjectProp("connect.parameters")));
    Object fallback = schema.getObjectProp("connect.default");
    // Avro spells bytes as one character each.
    node.set(
        "default",
        StoredJson.MAPPER.valueToTree(
            fallback instanceof String text && schema.getType() == Schema.Type.BYTES
                ? text.getBytes(ISO_8859_1)
                : fallback == JsonProperties.NULL_VALUE ? null : fallback));
    if (schema.getType() == Schema.Type.ARRAY) {
      node.set("items", describe(schema.getElementType(), depth + 1));
    } else if (schema.getType() == Schema.Type.RECORD) {
      ArrayNode fields = node.putArray("fields");
      schema
          .getFields()
          .forEach(
              field -> fields.add(describe(field.schema(), depth + 1).put("field", field.name())));
    }
    return node;
  }

  private static void write(@Nullable Object value, JsonGenerator out) throws IOException {
    if (value instanceof GenericRecord row) {
      out.writeStartObject();
      for (Schema.Field field : row.getSchema().getFields()) {
        out.writeFieldName(field.name());
        write(row.get(field.pos()), out);
      }
      out.writeEndObject();
    } else if (value instanceof Map<?, ?> map) {
      out.writeStartObject();
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        out.writeFieldName(entry.getKey().toString());
        write(entry.getValue(), out);
      }
      out.writeEndObject();
    } else if (value instanceof Collection<?> elements) {
      out.writeStartArray();
      for (Object element : elements) {
        write(element, out);
      }
      out.writeEndArray();
    } else if (value instanceof ByteBuffer || value instanceof GenericFixed) {
      out.writeBinary(AvroColumn.bytes(value));
    } else {
      out.writeObject(
          value == null || value instanceof Number || value instanceof Boolean
              ? value
              : value.toString());
    }
  }
}
