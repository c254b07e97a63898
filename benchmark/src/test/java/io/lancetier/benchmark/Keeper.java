package io.lancetier.benchmark;

import io.lancetier.benchmark.Workload.Row;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** Writes and maintains a table, which it has loaded and indexed when it is made. */
interface Keeper extends AutoCloseable {
  /** Returns the milliseconds from the first row to the end of the commit. */
  double commit(List<Row> rows) throws IOException;

  /** Returns the milliseconds that it took. */
  double maintain() throws IOException;

  /** The processes that do this work. */
  Stream<ProcessHandle> processes();

  @Override
  void close();
}
