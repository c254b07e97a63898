package io.lancetier.flink.internal.compat.table;

import org.apache.flink.table.connector.sink.DynamicTableSink;

/** A SQL sink for which the column list of an INSERT matters. */
public interface TableSinkBase extends DynamicTableSink {
  /** Flink 1.20 merges no sinks, and does not ask. */
  boolean usesTargetColumns();
}
