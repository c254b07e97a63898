package io.lancetier.formats.stream;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeFormats;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.change.RowImages;
import io.lancetier.formats.change.SourceTable;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.debezium.DebeziumEvent;
import io.lancetier.formats.debezium.DebeziumRows;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.write.BadRowException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Reads the change events of one table with declared columns. */
public final class TableChangeReader extends ChangeReader {
  private static final long serialVersionUID = 1L;
  private static final int MOST_SCHEMAS = 100;

  private final RowType type;
  private final List<String> key;
  private final TableOptions table;
  private final String uid;
  private transient ChangeRecords records;
  private transient SourceTable source;
  private transient RowImages images;
  private transient ChangeFormats formats;
  private transient DebeziumRows debezium;
  private transient Map<String, Map<String, ConnectField>> schemas;

  public TableChangeReader(
      RowType type,
      List<String> key,
      TableOptions table,
      String uid,
      ChangeOptions options,
      Map<String, String> kafka) {
    super(options, kafka);
    this.type = LanceTypes.withExactTimes(type);
    this.key = key;
    this.table = table;
    this.uid = uid;
  }

  @Override
  public void open(OpenContext context) {
    super.open(context);
    Set<String> undeclared = new HashSet<>();
    images =
        new RowImages(
            type,
            key,
            options.get(ChangeOptions.FAIL_ON_MISSING_FIELD),
            column -> {
              if (undeclared.size() < SchemaRules.MAX_FIELDS && undeclared.add(column)) {
                warnings.accept(
                    "The changes for %s have the column '%s', which is not declared under 'columns' and is left out.%s"
                        .formatted(
                            table.location().uri(),
                            column,
                            Spelling.suggest(column, type.getFieldNames())));
              }
            });
    records = new ChangeRecords("", type);
    source = new SourceTable(options, table, uid);
    formats = new ChangeFormats(images, options, source);
    debezium = new DebeziumRows(images, options, warnings);
    schemas = new HashMap<>();
  }

  @Override
  Read read(Message message) {
    if (!options.format().equals(ChangeOptions.DEBEZIUM)) {
      return new Read(records, formats.read(message));
    }
    return DebeziumEvent.parse(message)
        .filter(event -> source.takes(event.database(), event.about("table")))
        .map(event -> new Read(records, changesOf(event), event))
        .orElseGet(this::nothing);
  }

  /** A half of a change of key that is bad must still meet the other. */
  private List<Change> changesOf(DebeziumEvent event) {
    try {
      return debezium.read(event, columnsOf(event), Map.of());
    } catch (BadRowException e) {
      return List.of(Change.bad(e));
    }
  }

  @Override
  String columns() {
    return LanceTypes.serializable(type).copy(true).asSerializableString();
  }

  private Map<String, ConnectField> columnsOf(DebeziumEvent event) {
    if (schemas.size() > MOST_SCHEMAS) {
      schemas.clear();
    }
    return schemas.computeIfAbsent(
        Objects.toString(event.schema(), ""),
        schema ->
            event.rowSchema().map(ConnectField::byColumn).map(images::named).orElse(Map.of()));
  }

  @Override
  @Nullable String topicOfTable(Message message) {
    return null;
  }
}
