package io.lancetier.flink.internal.route;

import org.apache.flink.table.data.RowData;

/** A row that names its table, as the operators see the public {@code DynamicRow}. */
public interface TableRow {
  RowSchema table();

  RowData row();
}
