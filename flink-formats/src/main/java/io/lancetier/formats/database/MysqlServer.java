package io.lancetier.formats.database;

import io.debezium.connector.mysql.MySqlConnector;
import io.debezium.connector.mysql.MySqlConnectorTask;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.formats.value.Notices;
import io.lancetier.lake.config.TableName;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.connect.source.SourceTask;

/** MySQL. Its log has every table's definition, so a table that is made later needs no snapshot. */
final class MysqlServer extends Server {
  private static final Map<String, String> NEEDED =
      new TreeMap<>(
          Map.of(
              "log_bin",
              "ON",
              "binlog_format",
              "ROW",
              "binlog_row_image",
              "FULL",
              "binlog_row_value_options",
              ""));
  private static final int FIRST_SERVER_ID = 1 << 20;

  /**
   * The log's client tells of each connection on standard error. A logger keeps its level only
   * while it is held.
   */
  private static final java.util.logging.Logger CLIENT =
      java.util.logging.Logger.getLogger("com.github.shyiko");

  private final String name;

  MysqlServer(Database database, MirrorReader.Selection selection, String name)
      throws SQLException {
    super(database, selection, new com.mysql.cj.jdbc.Driver());
    this.name = name;
    CLIENT.setLevel(java.util.logging.Level.WARNING);
  }

  private List<String> problemsOfServer(String... privileges) throws SQLException {
    List<String> problems = new ArrayList<>();
    for (Map.Entry<String, String> needed : NEEDED.entrySet()) {
      for (List<String> found :
          run("SHOW GLOBAL VARIABLES WHERE Variable_name = ?", needed.getKey())) {
        if (!found.get(1).equalsIgnoreCase(needed.getValue())) {
          problems.add(
              "%s is %s. Set it to '%s' in the server's configuration, and restart the server."
                  .formatted(needed.getKey(), found.get(1), needed.getValue()));
        }
      }
    }
    String global =
        run("SHOW GRANTS").stream()
            .map(row -> row.get(0))
            .filter(grant -> grant.contains(" ON *.* TO "))
            .collect(Collectors.joining(" "));
    String missing =
        Stream.concat(Stream.of("REPLICATION SLAVE", "REPLICATION CLIENT"), Stream.of(privileges))
            .filter(privilege -> !global.contains(privilege) && !global.contains("ALL PRIVILEGES"))
            .collect(Collectors.joining(", "));
    if (!missing.isEmpty()) {
      problems.add(
          "the user lacks a privilege. Run GRANT "
              + missing
              + " ON *.* TO '"
              + run("SELECT CURRENT_USER()").get(0).get(0).replace("@", "'@'")
              + "'.");
    }
    return problems;
  }

  private List<TableName> listed() throws SQLException {
    return run(
            """
            SELECT table_schema, table_name FROM information_schema.tables
            WHERE table_type = 'BASE TABLE' AND table_schema NOT IN ('mysql', 'sys', 'performance_schema') AND ? IN ('', table_schema)
            ORDER BY 1, 2\
            """,
            database.name())
        .stream()
        .map(row -> new TableName(row.get(0), row.get(1)))
        .filter(table -> selection.takes(table.toString()))
        .toList();
  }

  @Override
  Map<TableName, LogPosition.Table> begin() throws SQLException {
    // The snapshot locks all tables for the moment in which it reads their definitions.
    List<String> problems =
        database.settings().containsKey(Database.DEBEZIUM + "snapshot.locking.mode")
            ? problemsOfServer()
            : problemsOfServer("RELOAD");
    Map<TableName, LogPosition.Table> tables = new LinkedHashMap<>();
    listed().forEach(table -> tables.put(table, LogPosition.Table.NEW));
    if (tables.isEmpty()) {
      problems.add(
          "the user sees no table that 'include' and 'exclude' take. Their names are such as"
              + " shop.orders, and it needs SELECT on them.");
    }
    refuse(problems);
    for (List<String> child :
        run(
            "SELECT DISTINCT constraint_schema, table_name FROM"
                + " information_schema.referential_constraints WHERE delete_rule IN ('CASCADE',"
                + " 'SET NULL') OR update_rule IN ('CASCADE', 'SET NULL')")) {
      if (tables.containsKey(new TableName(child.get(0), child.get(1)))
          && run("SHOW GLOBAL VARIABLES WHERE Variable_name = 'innodb_native_foreign_keys' AND"
                  + " Value = 'OFF'")
              .isEmpty()) {
        Notices.warn(
            "a foreign key of %s.%s changes rows by a cascade, which this server leaves out of its log. Those changes are not mirrored."
                .formatted(child.get(0), child.get(1)));
      }
    }
    return tables;
  }

  @Override
  void resume(LogPosition position) throws SQLException {
    refuse(problemsOfServer());
    String file = String.valueOf(position.offset().get("file"));
    String loss =
        !position.offset().containsKey("gtids")
                && run("SHOW BINARY LOGS").stream().noneMatch(log -> log.get(0).equals(file))
            ? "the server no longer has its log " + file + ", so changes are missing"
            : listed().stream()
                .filter(
                    table ->
                        !position.selection().equals(selection.toString())
                            && !position.tables().containsKey(table.toString()))
                .map(table -> "the mirror now takes " + table + ", and has no snapshot of it")
                .findFirst()
                .orElse(null);
    refuse(
        loss == null
            ? List.of()
            : List.of(loss + ". Start with --fresh, which takes a new snapshot."));
  }

  @Override
  Map<TableName, LogPosition.Table> tend(Map<String, LogPosition.Table> known) throws SQLException {
    run("SELECT 1");
    return Map.of();
  }

  @Override
  SourceTask newTask() {
    return new MySqlConnectorTask();
  }

  @Override
  Map<String, String> settings(Collection<String> tables) {
    Map<String, String> settings =
        new HashMap<>(
            Map.of(
                "connector.class", MySqlConnector.class.getName(),
                // The server ends the connection of another reader with the same id.
                "database.server.id",
                    database
                        .settings()
                        .getOrDefault(
                            Database.SERVER_ID,
                            Integer.toString(FIRST_SERVER_ID + (name.hashCode() >>> 2))),
                "database.ssl.mode",
                    database.driver().getOrDefault("sslMode", "preferred").toLowerCase(Locale.ROOT),
                "snapshot.include.collection.list", patternsOf(tables.stream()),
                "bigint.unsigned.handling.mode", "precise",
                "connect.keep.alive", "false",
                "schema.history.internal", SavedHistory.class.getName()));
    if (!database.name().isEmpty()) {
      settings.put("database.include.list", patternsOf(Stream.of(database.name())));
    }
    return settings;
  }

  @Override
  Map<String, Object> resumable(Map<String, Object> offset) {
    Map<String, Object> stored = new TreeMap<>(offset);
    stored
        .entrySet()
        .removeIf(entry -> entry.getValue() == null || entry.getKey().startsWith("transaction_"));
    return stored;
  }
}
