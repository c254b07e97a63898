package io.lancetier.flink.internal.maintain;

import io.lancetier.flink.internal.Initializer;
import java.io.Serializable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** An operator whose work runs on other threads, so that barriers pass it at once. */
abstract class EmittingOperator<I> extends AbstractStreamOperator<byte[]>
    implements OneInputStreamOperator<I, byte[]> {
  private static final long serialVersionUID = 1L;

  transient MailboxExecutor mailbox;
  private transient boolean finished;

  @Initializer
  @Override
  public void open() throws Exception {
    mailbox =
        getContainingTask()
            .getMailboxExecutorFactory()
            .createExecutor(getOperatorConfig().getChainIndex());
  }

  /** Sends a message downstream from any thread, unless the operator has ended. */
  final void emit(Serializable message) {
    byte[] bytes = Exchange.encode(message);
    try {
      mailbox.execute(
          () -> {
            if (!finished) {
              output.collect(new StreamRecord<>(bytes));
            }
          },
          "Lance maintenance");
    } catch (RejectedExecutionException e) {
      throw new CancellationException("The task has ended");
    }
  }

  @Override
  public void finish() {
    finished = true;
  }
}
