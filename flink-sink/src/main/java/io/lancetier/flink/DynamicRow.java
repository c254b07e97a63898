package io.lancetier.flink;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.flink.internal.route.TableRow;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.data.RowData;

/** One change for a {@link DynamicLanceSink}. */
@PublicEvolving
public final class DynamicRow implements TableRow {
  private final TargetTable table;
  private final RowData row;

  private DynamicRow(TargetTable table, RowData row) {
    this.table = requireNonNull(table, "table");
    this.row = requireNonNull(row, "row");
  }

  /**
   * A row of the table's type. With a primary key, its kind says whether it is inserted, updated or
   * deleted.
   */
  public static DynamicRow of(TargetTable table, RowData row) {
    return new DynamicRow(table, row);
  }

  /**
   * Removes all earlier rows of the table. That is well defined only if one subtask sends all of
   * the table's changes.
   */
  public static DynamicRow truncate(TargetTable table) {
    return new DynamicRow(table, SpecialRows.TRUNCATE);
  }

  @Override
  public TargetTable table() {
    return table;
  }

  @Internal
  @Override
  public RowData row() {
    return row;
  }
}
