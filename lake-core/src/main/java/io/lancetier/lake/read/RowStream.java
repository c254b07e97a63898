package io.lancetier.lake.read;

import io.lancetier.engine.table.Batches;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Rows in a fixed order, a few MiB at a time. */
public interface RowStream<R> extends AutoCloseable {
  /** Makes rows that outlast their batch. */
  interface Decoder<R> {
    List<R> rows(Batches current);
  }

  /** The next rows, which may be none, or null at the end. */
  @Nullable List<R> next();

  @Override
  void close();
}
