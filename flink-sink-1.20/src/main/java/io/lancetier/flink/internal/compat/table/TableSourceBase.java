package io.lancetier.flink.internal.compat.table;

import io.lancetier.flink.internal.query.NearestRows;
import java.util.Map;
import org.apache.flink.table.connector.source.DynamicTableSource;

/** A SQL source that VECTOR_SEARCH can run on. */
public interface TableSourceBase extends DynamicTableSource {
  /** Flink 1.20 has no such function, and does not ask. */
  NearestRows nearestRows(int position, Map<String, String> options);
}
