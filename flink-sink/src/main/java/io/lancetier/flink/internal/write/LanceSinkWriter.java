package io.lancetier.flink.internal.write;

import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.ingest.WriteResult;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;

/** Writes one subtask's rows into files, and reports the files at each barrier. It has no state. */
public final class LanceSinkWriter<T> implements CommittingSinkWriter<T, String> {
  private final SubtaskTables tables;
  private final Dispatcher<T> dispatcher;

  public LanceSinkWriter(SinkTables sink, Dispatcher.Factory<T> rows, WriterInitContext context) {
    this.tables = new SubtaskTables(sink, context);
    this.dispatcher = rows.open(tables, context);
  }

  @Override
  public void write(T element, Context context) {
    dispatcher.write(element);
  }

  /** Flink calls {@link #prepareCommit} next, which does the work. */
  @Override
  public void flush(boolean endOfInput) {}

  @Override
  public Collection<String> prepareCommit() {
    List<WriteResult> results = tables.finish();
    dispatcher.afterBarrier();
    return results.stream().map(WriteResult.JSON::write).toList();
  }

  @Override
  public void close() {
    tables.close();
  }
}
