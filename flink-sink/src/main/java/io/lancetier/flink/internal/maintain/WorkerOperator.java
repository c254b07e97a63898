package io.lancetier.flink.internal.maintain;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.table.LanceTable;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.InstantiationUtil;

/**
 * Rewrites fragments and builds index shards, one task at a time. A task's failure is its result.
 */
final class WorkerOperator extends BackgroundOperator<byte[]> {
  private static final long serialVersionUID = 1L;

  private final List<TableOptions> tables;

  WorkerOperator(List<TableOptions> tables) {
    this.tables = tables;
  }

  @Override
  public void processElement(StreamRecord<byte[]> element)
      throws IOException, ClassNotFoundException {
    Exchange.Request request = Exchange.decode(element.getValue(), Exchange.Request.class);
    background.execute(
        () -> {
          TableOptions options = tables.get(request.table());
          try {
            emit(
                new Exchange.Response(
                    request.id(), request.task().run(new LanceTable(options), options), null));
          } catch (RuntimeException | Error e) {
            boolean sendable =
                e instanceof RuntimeException
                    && !(e instanceof CancellationException)
                    && InstantiationUtil.isSerializable(e);
            emit(
                new Exchange.Response(
                    request.id(),
                    null,
                    sendable ? (RuntimeException) e : new IllegalStateException(e.toString())));
          }
        });
  }
}
