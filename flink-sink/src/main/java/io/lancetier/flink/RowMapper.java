package io.lancetier.flink;

import java.io.Serializable;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.data.RowData;

/** Turns a stream's element into a row of the sink's declared type. */
@PublicEvolving
@FunctionalInterface
public interface RowMapper<T> extends Serializable {
  /**
   * Returns the row. The sink copies it before the next call, so one object may be used again. With
   * a primary key this is called twice for each element, once to route it, and must give the same
   * key both times.
   */
  RowData map(T element);
}
