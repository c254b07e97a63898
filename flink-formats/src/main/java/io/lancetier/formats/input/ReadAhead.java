package io.lancetier.formats.input;

import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.function.RunnableWithException;
import org.jspecify.annotations.Nullable;

/** Lets a source read on a thread of its own, and hands what it has read to the task's. */
public final class ReadAhead<T> {
  private final String name;
  private final BlockingQueue<T> queue;
  private @Nullable Thread thread;

  /** A library can swallow the interrupt. */
  private volatile boolean stopped;

  private volatile @Nullable Throwable failure;
  private volatile CompletableFuture<Void> available = new CompletableFuture<>();

  public ReadAhead(String name, int batches) {
    this.name = name;
    this.queue = new ArrayBlockingQueue<>(batches);
  }

  /** Does nothing if it has been started. */
  public void start(RunnableWithException reading) {
    if (thread == null) {
      thread =
          new Thread(
              () -> {
                try {
                  reading.run();
                } catch (Throwable e) {
                  failure = e;
                  wake();
                }
              },
              name);
      thread.setDaemon(true);
      thread.start();
    }
  }

  public boolean isStopped() {
    return stopped;
  }

  /** For the reading thread, which it ends after a stop. */
  public void offer(T batch) throws InterruptedException {
    if (stopped) {
      throw new InterruptedException();
    }
    queue.put(batch);
    wake();
  }

  /** Passes the next batch on, or after the last one throws what has ended the reading. */
  public InputStatus poll(Consumer<T> taker) throws Exception {
    if (available.isDone()) {
      available = new CompletableFuture<>();
    }
    Throwable failed = failure;
    T batch = queue.poll();
    if (batch == null) {
      if (failed != null) {
        ExceptionUtils.rethrowException(failed);
      }
      return InputStatus.NOTHING_AVAILABLE;
    }
    taker.accept(batch);
    // Flink may stop polling, as for a checkpoint, and then waits for the future.
    wake();
    return InputStatus.MORE_AVAILABLE;
  }

  public CompletableFuture<Void> isAvailable() {
    return available;
  }

  /** Has Flink poll again. */
  public void wake() {
    available.complete(null);
  }

  public void stop(Duration wait) throws InterruptedException {
    stopped = true;
    if (thread != null) {
      thread.interrupt();
      TimeUnit.MILLISECONDS.timedJoin(thread, wait.toMillis());
    }
  }
}
