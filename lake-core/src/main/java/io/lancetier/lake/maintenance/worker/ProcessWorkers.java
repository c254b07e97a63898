package io.lancetier.lake.maintenance.worker;

import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.maintenance.cycle.Workers;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One worker: a child process for each {@link Task.Lane}, started when a task needs it and ended
 * when it has been idle.
 */
public final class ProcessWorkers implements Workers, AutoCloseable {
  /**
   * Long enough for the next task of a cycle. Between cycles the memory goes back to the machine.
   */
  private static final long IDLE_SECONDS = 20;

  private static final long CLOSE_WAIT_SECONDS = 5;

  private final Runner compaction = new Runner();
  private final Runner indexing = new Runner();

  @Override
  public <R extends Serializable> CompletableFuture<R> submit(
      TableOptions options, Task<R> task, Duration timeout) {
    Runner runner = task.lane() == Task.Lane.COMPACTION ? compaction : indexing;
    return CompletableFuture.supplyAsync(() -> runner.run(options, task, timeout), runner.executor);
  }

  /** The process belongs to the executor's one thread, and ends with it. */
  private static final class Runner {
    final ThreadPoolExecutor executor =
        new ThreadPoolExecutor(
            0, 1, IDLE_SECONDS, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), RunnerThread::new);

    @SuppressWarnings("unchecked")
    <R extends Serializable> R run(TableOptions options, Task<R> task, Duration timeout) {
      RunnerThread thread = (RunnerThread) Thread.currentThread();
      if (thread.process == null || !thread.process.reserve(task)) {
        thread.process =
            new WorkerProcess(
                options
                    .find(Property.TASK_MEMORY)
                    .map(MemoryBudget::new)
                    .orElse(MemoryBudget.SHARED),
                task.needsOptimizer());
      }
      return (R) thread.process.run(options, task, timeout);
    }
  }

  private static final class RunnerThread extends Thread {
    @Nullable WorkerProcess process;

    RunnerThread(Runnable work) {
      super(work, "lance-tier-worker");
      setDaemon(true);
    }

    @Override
    public void run() {
      try {
        super.run();
      } finally {
        if (process != null) {
          process.close();
        }
      }
    }
  }

  /** Ends the processes, and with them any task that is running. */
  @Override
  public void close() {
    List<ExecutorService> executors = List.of(compaction.executor, indexing.executor);
    executors.forEach(ExecutorService::shutdownNow);
    try {
      for (ExecutorService executor : executors) {
        executor.awaitTermination(CLOSE_WAIT_SECONDS, TimeUnit.SECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
