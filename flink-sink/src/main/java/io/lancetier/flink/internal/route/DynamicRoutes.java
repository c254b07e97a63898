package io.lancetier.flink.internal.route;

import io.lancetier.flink.internal.convert.KeyHash;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.lake.write.BadRowException;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.SerializableFunction;

/**
 * Routes by table and key. The rows of a table without a key that come from one subtask stay
 * together.
 */
public final class DynamicRoutes<T> implements Router.Routes<T> {
  private static final long serialVersionUID = 1L;
  private static final int MOST_SCHEMAS = 10_000;

  private final SerializableFunction<T, ? extends TableRow> mapper;
  private final Map<RowSchema, KeyHash<RowData>> hashes = new HashMap<>();

  private final boolean byName;

  /** Without {@code byName}, all rows go to one table, whatever they name. */
  public DynamicRoutes(SerializableFunction<T, ? extends TableRow> mapper, boolean byName) {
    this.byName = byName;
    this.mapper = mapper;
  }

  @Override
  public OptionalInt of(T element, int subtask) {
    TableRow change;
    try {
      change = mapper.apply(element);
    } catch (BadRowException e) {
      return OptionalInt.of(subtask);
    }
    RowSchema table = change.table();
    if (SpecialRows.isTruncate(change.row())) {
      return OptionalInt.empty();
    }
    int name =
        byName ? 31 * table.name().database().hashCode() + table.name().table().hashCode() : 0;
    if (table.primaryKey().isEmpty() || change.row() instanceof SpecialRows.Unreadable) {
      return OptionalInt.of(name + subtask);
    }
    if (hashes.size() > MOST_SCHEMAS) {
      hashes.clear();
    }
    return OptionalInt.of(
        31 * name
            + hashes.computeIfAbsent(table, DynamicRoutes::keyHash).acrossTypes(change.row()));
  }

  /** A key that names no column is for the writer to report. */
  private static KeyHash<RowData> keyHash(RowSchema table) {
    return new KeyHash<>(
        table.rowType(),
        table.primaryKey().stream().filter(table.rowType().getFieldNames()::contains).toList(),
        row -> row);
  }
}
