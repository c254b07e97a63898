package io.lancetier.flink.internal.write;

import java.io.Serializable;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** Maps a stream's elements to rows, and hands each to the writer of its table. */
public interface Dispatcher<T> {
  /** Makes one for each subtask. */
  interface Factory<T> extends Serializable {
    Dispatcher<T> open(SubtaskTables tables, WriterInitContext context);
  }

  void write(T element);

  /** Hears that all files have been finished. */
  default void afterBarrier() {}
}
