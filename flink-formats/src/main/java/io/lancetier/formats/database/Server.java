package io.lancetier.formats.database;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.stream.MirrorReader;
import io.lancetier.lake.config.TableName;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.connect.source.SourceTask;

/** What a mirror asks of its database beside the log, on a connection of its own. */
abstract class Server implements AutoCloseable {
  final Database database;
  final MirrorReader.Selection selection;
  private final Connection connection;

  Server(Database database, MirrorReader.Selection selection, Driver driver) throws SQLException {
    this.database = database;
    this.selection = selection;
    this.connection = database.connect(driver);
  }

  /**
   * Names each setting or grant that is missing, and makes the server ready for a snapshot, whose
   * tables it returns.
   */
  abstract Map<TableName, LogPosition.Table> begin() throws SQLException;

  /** The same checks, and that the log still reaches back to the position. */
  abstract void resume(LogPosition position) throws SQLException;

  /**
   * Is called every few seconds. Returns the tables that need a snapshot of their own, which it has
   * made ready for one.
   */
  abstract Map<TableName, LogPosition.Table> tend(Map<String, LogPosition.Table> known)
      throws SQLException;

  /** Is called before such a snapshot. What it holds is let go by {@link #release}. */
  LogPosition.Table hold(TableName name, LogPosition.Table table) throws SQLException {
    return table;
  }

  void release() throws SQLException {}

  /** The table as an event with these columns has it. */
  LogPosition.Table follow(LogPosition.Table table, List<String> columns) throws SQLException {
    return table;
  }

  abstract SourceTask newTask();

  /** Debezium's settings for this kind of server. */
  abstract Map<String, String> settings(Collection<String> tables) throws SQLException;

  /** What is stored of the offset of a record that ends a transaction or a snapshot. */
  abstract Map<String, Object> resumable(Map<String, Object> offset);

  /** The offset that lets the server free its log up to a stored one. */
  Map<String, Object> confirming(Map<String, Object> stored) {
    return stored;
  }

  /** A list of expressions, as Debezium takes it, that match these names. */
  static String patternsOf(Stream<String> names) {
    return names
        .map(
            name ->
                name.codePoints()
                    .mapToObj(
                        c ->
                            c < 128 && Character.isLetterOrDigit(c)
                                ? Character.toString(c)
                                : "\\x{" + Integer.toHexString(c) + "}")
                    .collect(Collectors.joining()))
        .collect(Collectors.joining(","));
  }

  /** Refuses the server if there is any problem. */
  final void refuse(List<String> problems) {
    if (!problems.isEmpty()) {
      throw new LakeException(
          "Cannot mirror " + database + ":\n  - " + String.join("\n  - ", problems));
    }
  }

  /** Runs a statement, and returns its rows with each value as text, and nothing for null. */
  final List<List<String>> run(String sql, Object... parameters) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      List<List<String>> rows = new ArrayList<>();
      for (ResultSet result = statement.execute() ? statement.getResultSet() : null;
          result != null && result.next(); ) {
        List<String> row = new ArrayList<>();
        for (int column = 1; column <= result.getMetaData().getColumnCount(); column++) {
          row.add(Objects.toString(result.getString(column), ""));
        }
        rows.add(row);
      }
      return rows;
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }
}
