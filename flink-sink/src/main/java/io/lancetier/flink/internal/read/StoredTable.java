package io.lancetier.flink.internal.read;

import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.Versions;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * What planning needs of the version that a query starts from.
 *
 * @param columns that version's, and those that the table has gained since, which read as null
 *     there
 * @param filterable that version's alone
 */
public record StoredTable(List<Field> columns, List<Field> filterable, long rows) {
  public static StoredTable of(TableOptions options) {
    try (Snapshot start = Versions.open(options)) {
      List<Field> own = Versions.columns(start);
      options
          .find(Property.READ_FILTER)
          .ifPresent(
              sql ->
                  start
                      .scan(new Scan().filter(FilterSql.of(sql, start.schema())).limit(1))
                      .close());
      List<Field> later =
          Versions.isPinned(options) ? start.table().withLatest(Versions::columns) : List.of();
      return new StoredTable(
          Stream.concat(
                  own.stream(),
                  later.stream().filter(column -> Fields.named(own, column.getName()).isEmpty()))
              .toList(),
          own,
          start.countRows());
    }
  }
}
