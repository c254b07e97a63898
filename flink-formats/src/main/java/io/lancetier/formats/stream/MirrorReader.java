package io.lancetier.formats.stream;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.change.RawJson;
import io.lancetier.formats.change.RowImages;
import io.lancetier.formats.change.SourceTable;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.debezium.ConnectValues;
import io.lancetier.formats.debezium.DebeziumEvent;
import io.lancetier.formats.debezium.DebeziumRows;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.write.BadRowException;
import java.io.Serializable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/**
 * Reads Debezium's events for a whole database. Columns come from each event's schema, or else from
 * its table, and the key from its message's key.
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
    @Override
    public String toString() {
      return include + " but not " + exclude;
    }

    public boolean takes(String name) {
      return include.matcher(name).matches()
          && (exclude == null || !exclude.matcher(name).matches());
    }
  }

  /**
   * Where the rows go.
   *
   * @param only for a sink with a path, its key and the uid of its source; null for a warehouse
   */
  public record Target(SinkTables tables, @Nullable Only only) implements Serializable {}

  /** A table that takes the events of one upstream table, by its own key. */
  public record Only(List<String> key, String uid) implements Serializable {}

  /** {@code names} are the columns of an event without a schema. */
  private record Shape(
      TableName name,
      String source,
      String schema,
      List<String> names,
      String renames,
      List<String> key) {}

  private record Table(
      ChangeEncoder records, DebeziumRows rows, Map<String, ConnectField> columns) {}

  private final Selection selection;
  private final Target target;
  private transient @Nullable SourceTable single;
  private transient Map<TableName, Map<String, ConnectField>> lastSchemas;
  private transient Map<Shape, Table> tables;
  private transient Map<TableName, Set<String>> seenColumns;

  public MirrorReader(
      Selection selection, Target target, ChangeOptions options, Map<String, String> kafka) {
    super(options, kafka);
    this.target = target;
    this.selection = selection;
  }

  @Override
  public void start(Consumer<String> warned) {
    super.start(warned);
    tables = new HashMap<>();
    seenColumns = new HashMap<>();
    lastSchemas = new HashMap<>();
    single =
        target.only == null
            ? null
            : new SourceTable(options, target.tables.shared(), target.only.uid);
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
    if (!selection.takes(name.toString())
        || (single != null && !single.takes(name.database(), name.table()))) {
      return nothing();
    }
    boolean truncate = event.op().equals("t");
    Map<String, String> key = truncate || target.only != null ? Map.of() : event.key();
    List<String> keyColumns =
        truncate
            ? List.of()
            : target.only != null ? target.only.key : keyColumns(name, key.keySet());
    if (tables.size() > MOST_SCHEMAS) {
      tables.clear();
    }
    String source = (event.about("name") + "/" + event.about("db")).replaceAll("^/|/$", "");
    Table table =
        tables.computeIfAbsent(
            new Shape(
                name,
                source,
                truncate ? "" : Objects.toString(event.schema(), "null"),
                truncate || event.schema() != null ? List.of() : namesIn(event, key),
                event.message().renames(),
                keyColumns),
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
    boolean settled = !event.op().equals("t") && event.schema() == null;
    List<ConnectField> columns =
        event.op().equals("t")
            ? List.of()
            : settled
                ? withoutSchema(shape)
                : event
                    .rowSchema()
                    .orElseThrow(
                        () ->
                            new BadRowException(
                                "", "the schema of an event of " + shape.name + " has no 'after'"))
                    .children();
    Map<String, ConnectField> byName =
        columns.stream()
            .collect(
                Collectors.toMap(ConnectField::column, column -> column, (first, second) -> first));
    if (!settled && !columns.isEmpty()) {
      lastSchemas.put(shape.name, Map.copyOf(byName));
    }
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
            null,
            shape.renames.isEmpty() ? null : LoggedRenames.JSON.read(shape.renames));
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
    if (target.only == null && !shape.name.table().matches("[\\w-]([\\w.-]*[\\w-])?")) {
      warnings.accept(
          "LanceDB cannot open "
              + shape.name
              + " by its name, which has other than ASCII letters, digits, _, - and dots. Link its"
              + " folder under such a name, or open it by path with Lance.");
    }
    warnOfDefaults(shape.name, columns);
    ConnectValues values = new ConnectValues(options, settled);
    byName.values().removeIf(column -> column.declaredType().isPresent());
    return new Table(
        new ChangeEncoder(MirroredTable.JSON.write(table.withDefaults(columns, values)), type),
        new DebeziumRows(
            new RowImages(
                type,
                shape.key,
                false,
                column -> {
                  throw new BadRowException(column, "the event's schema lacks this column");
                }),
            options,
            values,
            warnings),
        byName);
  }

  private static List<String> namesIn(DebeziumEvent event, Map<String, String> key) {
    Set<String> names =
        new LinkedHashSet<>(
            RawJson.members(event.payload().get(event.op().equals("d") ? "before" : "after"))
                .keySet());
    names.addAll(key.keySet());
    return List.copyOf(names);
  }

  /** A table may still be on its way, if the first events had schemas. */
  private List<ConnectField> withoutSchema(Shape shape) {
    Map<String, ConnectField> known = new HashMap<>(lastSchemas.getOrDefault(shape.name, Map.of()));
    if (!known.keySet().containsAll(shape.names) && shape.name.problem().isEmpty()) {
      StoredColumns.of(target.tables.ofRows(shape.name.id()), shape.names)
          .forEach(column -> known.putIfAbsent(column.column(), column));
    }
    for (String name : shape.names) {
      if (!known.containsKey(name)) {
        throw new BadRowException(
            known.isEmpty() ? "" : name,
            "an event of "
                + shape.name
                + " has no schema, and no table gives "
                + (known.isEmpty() ? "its columns' types" : "this column's type")
                + "; set value.converter.schemas.enable=true on the connector, or create the table"
                + " with its columns");
      }
    }
    return shape.names.stream().map(name -> requireNonNull(known.get(name))).toList();
  }

  /** The columns of such events whose types a table can be made with before it has seen any. */
  public static RowType plainColumnsOf(ConnectField envelope) {
    List<ConnectField> columns =
        envelope.byColumn().getOrDefault("after", envelope).children().stream()
            .filter(column -> !column.isVector() && !column.logical().equals("Json"))
            .toList();
    return new RowType(
        new MirroredTable("", "", "", "postgresql", List.of(), columns, null, null)
            .target().rowType().getFields().stream()
                .filter(field -> !LogicalTypeChecks.hasNested(field.getType(), LanceTypes::isExact))
                .toList());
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
  @Nullable String topicOfTable(Message message) {
    return target.only == null ? message.topic() : null;
  }
}
