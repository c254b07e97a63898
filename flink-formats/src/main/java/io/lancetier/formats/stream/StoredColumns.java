package io.lancetier.formats.stream;

import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.LanceTypes;
import io.lancetier.formats.debezium.ConnectField;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.SourceNotes;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Stands in for the schema of an event that has none, by what its table says of the same columns.
 */
final class StoredColumns {
  private StoredColumns() {}

  /** Those of {@code names} that the table has; none if there is no table. */
  static List<ConnectField> of(TableOptions options, List<String> names) {
    LanceTable table = new LanceTable(options);
    try (Snapshot latest = table.retry(table::find).orElse(null)) {
      List<Field> stored = latest == null ? List.of() : latest.schema().getFields();
      return names.stream()
          .flatMap(
              name ->
                  stored.stream()
                      .filter(
                          column ->
                              ColumnChanges.ownName(column)
                                  .equals(ColumnNames.storable(name, false)))
                      .flatMap(column -> describe(name, column).stream()))
          .toList();
    }
  }

  private static Optional<ConnectField> describe(String name, Field column) {
    return Optional.ofNullable(column.getMetadata().get(SourceNotes.SENT_AS))
        .map(sent -> ConnectField.parse(sent).as(name))
        .or(() -> LanceTypes.of(column).map(type -> ConnectField.declared(name, type.copy(true))))
        .map(
            field ->
                column.isNullable()
                    ? field
                    : new ConnectField(
                        name,
                        field.type(),
                        field.name(),
                        false,
                        null,
                        field.parameters(),
                        field.fields(),
                        field.items()));
  }
}
