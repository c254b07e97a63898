package io.lancetier.formats.stream;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.change.RowImages;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.debezium.ConnectValues;
import io.lancetier.formats.debezium.DebeziumEvent;
import io.lancetier.formats.debezium.DebeziumRows;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.write.BadRowException;
import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Reads Debezium's events for a whole database. Columns come from each event's schema, and the key
 * from its message's key.
 */
public final class MirrorReader extends ChangeReader {
  private static final long serialVersionUID = 1L;
  private static final int MOST_SCHEMAS = 10_000;

  /**
   * Which tables are mirrored, by {@code <database>.<table>}.
   *
   * @param keys for tables whose messages have no key
   */
  public record Selection(
      Pattern include, @Nullable Pattern exclude, Map<String, List<String>> keys)
      implements Serializable {
    boolean takes(String name) {
      return include.matcher(name).matches()
          && (exclude == null || !exclude.matcher(name).matches());
    }
  }

  private record Shape(TableName name, String source, String schema, List<String> key) {}

  private record Table(
      ChangeEncoder records, DebeziumRows rows, Map<String, ConnectField> columns) {}

  private final Selection selection;
  private transient Map<Shape, Table> tables;
  private transient Map<TableName, Set<String>> seenColumns;

  public MirrorReader(Selection selection, ChangeOptions options, Map<String, String> kafka) {
    super(options, kafka);
    this.selection = selection;
  }

  @Override
  public void open(OpenContext context) {
    super.open(context);
    tables = new HashMap<>();
    seenColumns = new HashMap<>();
  }

  @Override
  Read read(Message message) {
    return DebeziumEvent.parse(message).map(this::read).orElseGet(this::nothing);
  }

  private Read read(DebeziumEvent event) {
    TableName name = new TableName(event.database(), event.about("table"));
    if (name.database().isEmpty() || name.table().isEmpty()) {
      throw new BadRowException("", "the event's 'source' names no database and table");
    }
    if (!selection.takes(name.toString())) {
      return nothing();
    }
    boolean truncate = event.op().equals("t");
    Map<String, String> key = truncate ? Map.of() : event.key();
    List<String> keyColumns = truncate ? List.of() : keyColumns(name, key.keySet());
    if (tables.size() > MOST_SCHEMAS) {
      tables.clear();
    }
    String source = (event.about("name") + "/" + event.about("db")).replaceAll("^/|/$", "");
    Table table =
        tables.computeIfAbsent(
            new Shape(
                name, source, truncate ? "" : Objects.toString(event.schema(), "null"), keyColumns),
            shape -> describe(shape, event));
    try {
      if (keyColumns.isEmpty() && event.op().matches("[ud]")) {
        throw new BadRowException(
            "",
            "%s has no primary key, so it takes inserts only, and this is %s. Name a key under 'primary_keys', or leave the table out with 'exclude'"
                .formatted(name, event.op().equals("u") ? "an update" : "a delete"));
      }
      return new Read(table.records, table.rows.read(event, table.columns, key), event);
    } catch (BadRowException e) {
      return new Read(table.records, List.of(Change.bad(e)), event);
    }
  }

  private List<String> keyColumns(TableName name, Set<String> sent) {
    List<String> given = selection.keys.get(name.toString());
    if (given != null && !sent.isEmpty() && !sent.equals(Set.copyOf(given))) {
      throw new LakeException(
          "The messages of %s have the key %s, and 'primary_keys' says %s. Take the table out of 'primary_keys'."
              .formatted(name, sent, given));
    }
    return given != null ? given : List.copyOf(sent);
  }

  private Table describe(Shape shape, DebeziumEvent event) {
    ConnectField row =
        event.op().equals("t")
            ? null
            : event
                .rowSchema()
                .orElseThrow(
                    () ->
                        new BadRowException(
                            "",
                            "an event of "
                                + shape.name
                                + " has no schema, and a mirror takes its columns' types from that;"
                                + " set value.converter.schemas.enable=true on the connector, or"
                                + " declare the columns under 'tables'"));
    List<ConnectField> columns = row == null ? List.of() : row.children();
    Map<String, ConnectField> byName = row == null ? Map.of() : row.byColumn();
    for (String column : shape.key) {
      if (!byName.containsKey(column)) {
        throw new LakeException(
            "The key of %s names '%s', which is not one of its columns.%s"
                .formatted(shape.name, column, Spelling.suggest(column, byName.keySet())));
      }
    }
    MirroredTable table =
        new MirroredTable(
            shape.name.database(),
            shape.name.table(),
            shape.source,
            event.about("connector"),
            shape.key,
            columns.stream().map(ConnectField::essence).toList(),
            null);
    try {
      table.target();
    } catch (ValidationException e) {
      throw new BadRowException(
          "",
          "the schema of "
              + shape.name
              + " is malformed, or two names are alike once dots and backticks are _: "
              + e.getMessage());
    }
    RowType type = table.rowType();
    if (!shape.name.table().matches("[\\w-]([\\w.-]*[\\w-])?")) {
      warnings.accept(
          "LanceDB cannot open "
              + shape.name
              + " by its name, which has other than ASCII letters, digits, _, - and dots. Link its"
              + " folder under such a name, or open it by path with Lance.");
    }
    warnOfDefaults(shape.name, columns);
    return new Table(
        new ChangeEncoder(
            MirroredTable.JSON.write(table.withDefaults(columns, new ConnectValues(options))),
            type),
        new DebeziumRows(
            new RowImages(
                type,
                shape.key,
                false,
                column -> {
                  throw new BadRowException(column, "the event's schema lacks this column");
                }),
            options,
            warnings),
        byName);
  }

  /** The database computes such a default for the rows that it has, without any event. */
  private void warnOfDefaults(TableName name, List<ConnectField> columns) {
    Set<String> seen = seenColumns.computeIfAbsent(name, first -> new HashSet<>());
    boolean known = !seen.isEmpty();
    for (ConnectField column : columns) {
      if (seen.add(column.column()) && known && column.hasComputedDefault()) {
        warnings.accept(
            "The new column '%s' of %s has a computed default, which no event gives to the older rows. They are null there until they change, or Debezium takes a snapshot of the table."
                .formatted(column.column(), name));
      }
    }
  }

  @Override
  String columns() {
    return "";
  }

  @Override
  String topicOfTable(Message message) {
    return message.topic();
  }
}
