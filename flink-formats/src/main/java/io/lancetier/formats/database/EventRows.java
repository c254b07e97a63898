package io.lancetier.formats.database;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.formats.debezium.DebeziumRows;
import io.lancetier.formats.stream.LoggedRenames;
import io.lancetier.lake.config.TableName;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Turns Debezium's records into the rows that {@link ChangeReader} takes: JSON, as Kafka Connect
 * would have sent it.
 */
final class EventRows {
  static final TypeInformation<Row> TYPE =
      Types.ROW(
          Types.PRIMITIVE_ARRAY(Types.BYTE),
          Types.STRING,
          Types.STRING,
          Types.STRING,
          Types.STRING);

  private static final int MOST_SCHEMAS = 10_000;

  private final JsonConverter json = new JsonConverter();
  private final IdentityHashMap<Schema, String> schemas = new IdentityHashMap<>();
  private final IdentityHashMap<LogPosition.Table, String> renames = new IdentityHashMap<>();

  EventRows() {
    json.configure(Map.of("schemas.enable", "false", "replace.null.with.default", "false"), false);
  }

  Row of(SourceRecord record, LogPosition.Table table, String epoch) {
    if (schemas.size() + renames.size() > MOST_SCHEMAS) {
      schemas.clear();
      renames.clear();
    }
    byte[] mended = mendedKey(record, table);
    // Without any header, each delete would pass for half of a change of key.
    String header =
        Stream.of(DebeziumRows.NEW_KEY, DebeziumRows.OLD_KEY)
            .filter(name -> record.headers().lastWithName(name) != null)
            .findFirst()
            .orElse(mended == null ? "" : DebeziumRows.UNSPLIT);
    return Row.of(
        mended == null ? json.fromConnectData("", record.keySchema(), record.key()) : mended,
        new String(json.fromConnectData("", record.valueSchema(), record.value()), UTF_8),
        schemas.computeIfAbsent(
            record.valueSchema(), schema -> json.asJsonSchema(schema).toString()),
        header,
        renames.computeIfAbsent(
            table, same -> LoggedRenames.JSON.write(new LoggedRenames(epoch, table.renames()))));
  }

  /**
   * Debezium takes the names of PostgreSQL's key from the catalog, so an event from before a rename
   * lacks some or all of it.
   */
  private byte @Nullable [] mendedKey(SourceRecord record, LogPosition.Table table) {
    Struct event = (Struct) record.value();
    Struct image =
        Optional.ofNullable((Struct) event.getWithoutDefault("after"))
            .orElse((Struct) event.getWithoutDefault("before"));
    List<String> key =
        table.key().stream().map(number -> table.columns().getOrDefault(number, "")).toList();
    if (image == null
        || (record.key() != null && record.keySchema().fields().size() >= key.size())
        || key.isEmpty()
        || key.stream().anyMatch(name -> image.schema().field(name) == null)) {
      return null;
    }
    SchemaBuilder schema = SchemaBuilder.struct();
    key.forEach(name -> schema.field(name, image.schema().field(name).schema()));
    Struct value = new Struct(schema.build());
    key.forEach(name -> value.put(name, image.get(name)));
    return json.fromConnectData("", value.schema(), value);
  }

  /** Empties a table before its snapshot, which may follow one that was cut short. */
  static Row truncate(Database database, TableName table) {
    ObjectNode event = StoredJson.MAPPER.createObjectNode().put("op", "t");
    boolean postgres = database.kind() == Database.Kind.POSTGRES;
    event
        .putObject("source")
        .put("connector", database.kind().scheme)
        .put("name", ConnectorTask.SERVER)
        .put("db", postgres ? database.name() : table.database())
        .put("schema", table.database())
        .put("table", table.table());
    return Row.of(null, event.toString(), null, "", "");
  }
}
