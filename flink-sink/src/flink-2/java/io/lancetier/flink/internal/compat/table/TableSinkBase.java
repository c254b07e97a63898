package io.lancetier.flink.internal.compat.table;

import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsTargetColumnWriting;

/** A SQL sink for which the column list of an INSERT matters. */
public interface TableSinkBase extends DynamicTableSink, SupportsTargetColumnWriting {
  /** Whether the planner must not merge two INSERTs with different lists into one sink. */
  boolean usesTargetColumns();

  @Override
  default boolean applyTargetColumns(int[][] columns) {
    return usesTargetColumns();
  }
}
