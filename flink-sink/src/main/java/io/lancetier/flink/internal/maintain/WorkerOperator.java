package io.lancetier.flink.internal.maintain;

import io.lancetier.flink.internal.Initializer;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.InstantiationUtil;
import org.jspecify.annotations.Nullable;

/**
 * Hands tasks to its child processes, and sends their results on. A task's failure is its result.
 */
final class WorkerOperator extends EmittingOperator<byte[]> {
  private static final long serialVersionUID = 1L;

  private final SinkTables tables;
  private transient ProcessWorkers processes;

  WorkerOperator(SinkTables tables) {
    this.tables = tables;
  }

  @Initializer
  @Override
  public void open() throws Exception {
    super.open();
    processes = new ProcessWorkers();
  }

  @Override
  public void processElement(StreamRecord<byte[]> element) throws IOException {
    Exchange.decode(element.getValue(), Exchange.Request.class).ifPresent(this::submit);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Sending fails only once the operator has ended.
  private void submit(Exchange.Request request) {
    processes
        .submit(tables.forMaintenance(request.table()), request.task(), request.timeout())
        .whenComplete(
            (result, failure) ->
                emit(
                    new Exchange.Response(
                        request.id(),
                        result,
                        failure == null ? null : sendable(failure.getCause()))));
  }

  /** A cancellation here must not read as the planner's own. */
  private static RuntimeException sendable(@Nullable Throwable failure) {
    return failure instanceof RuntimeException known
            && !(known instanceof CancellationException)
            && InstantiationUtil.isSerializable(known)
        ? known
        : new IllegalStateException(String.valueOf(failure));
  }

  @Override
  public void close() throws Exception {
    if (processes != null) {
      processes.close();
    }
    super.close();
  }
}
