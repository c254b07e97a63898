package io.lancetier.formats.stream;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.formats.change.Change;
import io.lancetier.formats.change.ChangeFormats;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.formats.change.RowImages;
import io.lancetier.formats.change.SourceTable;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.debezium.ConnectValues;
import io.lancetier.formats.debezium.DebeziumEvent;
import io.lancetier.formats.debezium.DebeziumRows;
import io.lancetier.formats.value.BadRecords;
import io.lancetier.lake.write.BadRowException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.flink.table.types.logical.RowType;

/** Reads one table's events into changes of its declared columns. It is for one thread. */
final class TableEvents {
  private static final int MOST_SCHEMAS = 100;

  private final SourceTable source;
  private final RowImages images;
  private final ChangeFormats formats;
  private final DebeziumRows debezium;
  private final boolean isDebezium;
  private final ChangeEncoder encoder;
  private final Map<String, Map<String, ConnectField>> schemas = new HashMap<>();

  TableEvents(
      RowType type,
      List<String> key,
      ChangeOptions options,
      SourceTable source,
      Consumer<String> warnings) {
    this.source = source;
    Set<String> undeclared = new HashSet<>();
    images =
        new RowImages(
            type,
            key,
            options.get(BadRecords.FAIL_ON_MISSING_FIELD),
            column -> {
              if (undeclared.size() < SchemaRules.MAX_FIELDS && undeclared.add(column)) {
                warnings.accept(
                    "The changes for %s have the column '%s', which is not declared under 'columns' and is left out.%s"
                        .formatted(
                            source.target(),
                            column,
                            Spelling.suggest(column, type.getFieldNames())));
              }
            });
    formats = new ChangeFormats(images, options, source);
    debezium = new DebeziumRows(images, options, new ConnectValues(options, false), warnings);
    isDebezium = options.isDebezium();
    encoder = new ChangeEncoder("", type);
  }

  ChangeReader.Read read(Message message) {
    if (!isDebezium) {
      return new ChangeReader.Read(encoder, formats.read(message));
    }
    return DebeziumEvent.parse(message)
        .filter(event -> source.takes(event.database(), event.about("table")))
        .map(event -> new ChangeReader.Read(encoder, changesOf(event), event))
        .orElseGet(() -> new ChangeReader.Read(encoder, List.of()));
  }

  /** A half of a change of key that is bad must still meet the other. */
  private List<Change> changesOf(DebeziumEvent event) {
    try {
      return debezium.read(event, columnsOf(event), Map.of());
    } catch (BadRowException e) {
      return List.of(Change.bad(e));
    }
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
}
