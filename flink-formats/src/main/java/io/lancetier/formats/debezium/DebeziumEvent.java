package io.lancetier.formats.debezium;

import io.lancetier.formats.change.Message;
import io.lancetier.formats.change.RawJson;
import io.lancetier.lake.write.BadRowException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One of Debezium's change events, bare or inside Kafka Connect's envelope.
 *
 * @param schema the envelope's schema as JSON, or null
 */
public record DebeziumEvent(
    Message message,
    @Nullable String schema,
    Map<String, String> payload,
    Map<String, String> source,
    String op) {
  /**
   * Members that tell the other records of a connector: transaction marks, schema changes and
   * notifications.
   */
  private static final List<List<String>> OTHER_RECORDS =
      List.of(
          List.of("status", "event_count"),
          List.of("ddl", "source"),
          List.of("tableChanges"),
          List.of("aggregate_type", "additional_data"));

  /**
   * Nothing for a record that changes no table, such as a tombstone, a heartbeat or a logical
   * message.
   */
  public static Optional<DebeziumEvent> parse(Message message) {
    if (message.text().isBlank() || message.text().strip().equals("null")) {
      return Optional.empty();
    }
    Map<String, String> outer = RawJson.members(message.text());
    Map<String, String> payload = payload(outer);
    String op = RawJson.text(payload.get("op"));
    if (op.matches("[crudt]")) {
      return Optional.of(
          new DebeziumEvent(
              message,
              RawJson.isNull(outer.get("schema")) ? message.schema() : outer.get("schema"),
              payload,
              RawJson.members(payload.get("source")),
              op));
    }
    boolean other =
        op.equals("m")
            || "null".equals(outer.get("payload"))
            || payload.keySet().equals(Set.of("ts_ms"))
            || OTHER_RECORDS.stream().anyMatch(payload.keySet()::containsAll);
    if (!other) {
      throw new BadRowException(
          "",
          "the record is no Debezium change: its 'op' is not c, r, u, d or t"
              + (op.isEmpty() && !payload.isEmpty()
                  ? "; if the connector unwraps its events, take ExtractNewRecordState out"
                  : ""));
    }
    return Optional.empty();
  }

  private static Map<String, String> payload(Map<String, String> outer) {
    return outer.containsKey("payload")
            && !outer.containsKey("op")
            && (outer.containsKey("schema") || outer.size() == 1)
        ? RawJson.members(outer.get("payload"))
        : outer;
  }

  /** The columns and values of the message's key; none if it has no key of Debezium's. */
  public Map<String, String> key() {
    String text = message.keyText().strip();
    Map<String, String> outer = RawJson.members(text.startsWith("{") ? text : null);
    Map<String, String> key =
        outer.keySet().equals(Set.of("schema", "payload")) ? payload(outer) : outer;
    // Topic routing adds this to tell the tables apart.
    key.remove("__dbz__physicalTableIdentifier");
    return key;
  }

  public String about(String name) {
    return RawJson.text(source.get(name));
  }

  /** The schema that the table is in, or its database where there are none. */
  public String database() {
    return about("schema").isEmpty() ? about("db") : about("schema");
  }

  public boolean isOfPostgres() {
    return about("connector").equals("postgresql");
  }

  /** The schema of the table's rows, if the event has one. */
  public Optional<ConnectField> rowSchema() {
    return Optional.ofNullable(schema)
        .map(ConnectField::parse)
        .flatMap(envelope -> envelope.child("after").or(() -> envelope.child("before")));
  }
}
