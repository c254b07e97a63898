package io.lancetier.flink.internal.convert;

import org.apache.flink.table.data.RowData;

/**
 * Copies one value that is not null from a row to its column. Writers are chosen once for each
 * schema.
 */
@FunctionalInterface
interface ValueWriter {
  void write(RowData row, int position);
}
