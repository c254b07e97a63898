package io.lancetier.flink.internal.maintain;

import io.lancetier.flink.internal.Initializer;
import java.io.Serializable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** An operator whose work runs on a thread of its own, so that barriers pass it at once. */
abstract class BackgroundOperator<I> extends AbstractStreamOperator<byte[]>
    implements OneInputStreamOperator<I, byte[]> {
  private static final long serialVersionUID = 1L;

  /**
   * An engine call cannot be interrupted. One that takes longer ends by itself, and then finds its
   * lease gone.
   */
  private static final long CLOSE_WAIT_SECONDS = 20;

  transient ScheduledExecutorService background;
  transient MailboxExecutor mailbox;
  private transient boolean finished;

  @Initializer
  @Override
  public void open() throws Exception {
    mailbox =
        getContainingTask()
            .getMailboxExecutorFactory()
            .createExecutor(getOperatorConfig().getChainIndex());
    background =
        Executors.newSingleThreadScheduledExecutor(
            work -> {
              Thread thread = new Thread(work, "lance-tier-maintenance");
              thread.setDaemon(true);
              return thread;
            });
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
    background.shutdownNow();
  }

  @Override
  public void close() throws Exception {
    super.close();
    if (background != null) {
      background.shutdownNow();
      // An interrupted cycle still trims its reuse entries, also when the task is cancelled.
      boolean interrupted = Thread.interrupted();
      try {
        background.awaitTermination(CLOSE_WAIT_SECONDS, TimeUnit.SECONDS);
      } catch (InterruptedException e) {
        interrupted = true;
      } finally {
        if (interrupted) {
          Thread.currentThread().interrupt();
        }
      }
    }
  }
}
