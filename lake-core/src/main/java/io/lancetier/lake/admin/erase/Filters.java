package io.lancetier.lake.admin.erase;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import java.util.Optional;

/** Tries a user's filter on rows that need not have its columns. */
final class Filters {
  private Filters() {}

  /** The engine's form of it, if it applies to these rows. */
  static Optional<String> forEngine(Snapshot rows, String filter) {
    try {
      return Optional.of(require(rows, filter));
    } catch (ConfigException | SchemaException e) {
      return Optional.empty();
    }
  }

  /** The same, or the reason why not. */
  static String require(Snapshot rows, String filter) {
    if (filter.isBlank()) {
      throw new ConfigException("filter", "The filter is empty. Name the rows, as in \"id = 7\".");
    }
    String sql = FilterSql.of(filter, rows.schema());
    try {
      rows.scan(new Scan().columns(List.of()).withAddresses().filter(sql).withoutIndexes().limit(1))
          .close();
      return sql;
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.DENIED
          || String.valueOf(e.getMessage()).contains("error sending request")) {
        throw e;
      }
      throw new ConfigException(
          "filter",
          e.getMessage()
              + "\n"
              + "  Check the filter: text goes in 'single quotes', and names with capitals or"
              + " spaces in `backticks`.");
    }
  }
}
