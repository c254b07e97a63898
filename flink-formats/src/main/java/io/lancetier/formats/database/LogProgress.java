package io.lancetier.formats.database;

import io.lancetier.formats.value.Notices;
import io.lancetier.lake.config.TableName;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.types.Row;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Picks the changes among a connector's records that are to be passed on, and keeps the position
 * behind them.
 *
 * <p>The offset moves only between transactions. Within one, the changes are counted, and after a
 * restart the server sends it again and as many are skipped. So a checkpoint can fall anywhere in a
 * transaction of any size.
 */
final class LogProgress {
  private static final Pattern TABLE_ID =
      Pattern.compile("\"((?:[^\"]|\"\")*)\"\\.\"((?:[^\"]|\"\")*)\"");

  private final Server server;
  private final LogPosition start;
  private final EventRows events = new EventRows();
  private final Map<String, Long> emitted;
  private final Map<String, Long> toSkip;

  /** The tables of the snapshot that is under way, which are known once it is complete. */
  private final Map<String, LogPosition.Table> joining = new HashMap<>();

  private final Map<String, Schema> lastSchemas = new HashMap<>();
  private Map<String, LogPosition.Table> tables;
  private Map<String, Object> offset;
  private boolean inTransaction;

  /** With {@code snapshot}, the records start with the rows of those tables. */
  LogProgress(Server server, LogPosition start, Map<TableName, LogPosition.Table> snapshot) {
    this.server = server;
    this.start = start;
    snapshot.forEach((name, table) -> joining.put(name.toString(), table));
    tables = new HashMap<>(start.tables());
    tables.keySet().removeIf(name -> !server.selection.takes(name) || joining.containsKey(name));
    emitted = new HashMap<>(start.emitted());
    toSkip = new HashMap<>(emitted);
    toSkip
        .keySet()
        .retainAll(start.tables().keySet().stream().filter(server.selection::takes).toList());
    offset = start.offset();
  }

  boolean isInSnapshot() {
    return !joining.isEmpty();
  }

  /** {@code history} is the connector's. */
  LogPosition position(List<String> history) {
    return new LogPosition(
        start.name(),
        start.epoch(),
        server.selection.toString(),
        offset,
        Map.copyOf(emitted),
        tables,
        offset.isEmpty() ? List.of() : List.copyOf(history));
  }

  void take(SourceRecord record, List<Row> out) throws SQLException {
    Struct value = (Struct) record.value();
    Map<String, Object> at = new HashMap<>(record.sourceOffset());
    if (value != null && value.schema().field("after") != null) {
      change(record, value, out);
      return;
    }
    if (value != null && value.schema().field("tableChanges") != null) {
      define(value, out);
    } else if (value != null && value.schema().field("event_count") != null) {
      inTransaction = value.getString("status").equals("BEGIN");
    } else if (server.database.kind() == Database.Kind.POSTGRES && !isInSnapshot()) {
      // Only the end of a transaction is a place from which that server sends whole ones.
      return;
    }
    if (isInSnapshot()) {
      if (!at.containsKey("snapshot") || Boolean.TRUE.equals(at.get("snapshot_completed"))) {
        endSnapshot(at);
      }
    } else if (!inTransaction && toSkip.isEmpty()) {
      offset = server.resumable(at);
      emitted.clear();
    }
  }

  private void endSnapshot(Map<String, Object> at) {
    tables = new HashMap<>(tables);
    tables.putAll(joining);
    joining.clear();
    offset = offset.isEmpty() ? server.resumable(at) : offset;
  }

  private void change(SourceRecord record, Struct event, List<Row> out) throws SQLException {
    Struct source = event.getStruct("source");
    String name =
        source.getString(source.schema().field("schema") == null ? "db" : "schema")
            + "."
            + source.getString("table");
    LogPosition.Table table = (isInSnapshot() ? joining : tables).get(name);
    if (table == null) {
      return;
    }
    if (!isInSnapshot()) {
      if (table.joinedAt() > 0 && source.getInt64("lsn") < table.joinedAt()) {
        return;
      }
      if (toSkip.containsKey(name)) {
        toSkip.computeIfPresent(name, (same, left) -> left > 1 ? left - 1 : null);
        return;
      }
      emitted.merge(name, 1L, Long::sum);
    }
    Schema columns = event.schema().field("after").schema();
    if (!isInSnapshot() && hasNewSchema(name, columns)) {
      table = server.follow(table, columns.fields().stream().map(Field::name).toList());
      put(name, table);
    }
    out.add(events.of(record, table, start.epoch()));
  }

  @SuppressWarnings(
      "ReferenceEquality") // Debezium keeps one object for as long as a table stays the same.
  private boolean hasNewSchema(String table, Schema columns) {
    return lastSchemas.put(table, columns) != columns;
  }

  /** One of MySQL's statements, or in a snapshot a table as it is. */
  private void define(Struct statement, List<Row> out) {
    for (Struct change :
        Objects.requireNonNullElse(statement.<Struct>getArray("tableChanges"), List.<Struct>of())) {
      // Such as "shop"."orders", and after a comma the name before a RENAME TABLE.
      Matcher id = TABLE_ID.matcher(change.getString("id"));
      Struct definition = change.getStruct("table");
      if (definition == null || !id.lookingAt()) {
        continue;
      }
      TableName name =
          new TableName(id.group(1).replace("\"\"", "\""), id.group(2).replace("\"\"", "\""));
      if (!server.selection.takes(name.toString())
          || (isInSnapshot() && !joining.containsKey(name.toString()))) {
        continue;
      }
      Map<Integer, String> columns =
          definition.<Struct>getArray("columns").stream()
              .collect(
                  Collectors.toMap(
                      column -> column.getInt32("position"), column -> column.getString("name")));
      LogPosition.Table known = (isInSnapshot() ? joining : tables).get(name.toString());
      String ddl = statement.getString("ddl");
      if (!isInSnapshot()
          && change.getString("type").equals("CREATE")
          && (known == null || !ddl.matches("(?is).*?\\bIF\\s+NOT\\s+EXISTS\\b.*"))) {
        out.add(EventRows.truncate(server.database, name));
      } else if (known == null) {
        Notices.warn(
            name
                + " has got its name by a rename, so its table lacks the rows from before. Start"
                + " with --fresh for a new snapshot.");
      }
      known = known != null ? known : LogPosition.Table.NEW;
      put(
          name.toString(),
          known.renamed(
              change.getString("type").equals("ALTER")
                  ? MysqlRenames.in(ddl, known.columns().values(), columns.values())
                  : List.of(),
              columns));
    }
  }

  /** A position that has been handed out keeps its own map. */
  private void put(String name, LogPosition.Table table) {
    if (isInSnapshot()) {
      joining.put(name, table);
    } else if (!table.equals(tables.get(name))) {
      tables = new HashMap<>(tables);
      tables.put(name, table);
    }
  }
}
