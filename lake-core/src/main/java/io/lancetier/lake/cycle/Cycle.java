package io.lancetier.lake.cycle;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.table.LanceTable;
import io.lancetier.lake.table.Retry;
import io.lancetier.lake.table.Snapshot;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;

/** One maintenance cycle in progress. */
public record Cycle(
    LanceTable table, TableOptions options, Lease lease, Workers workers, CycleListener listener) {

  /**
   * Applies {@code action} to a fresh handle that shows the lease as still held. Only opening it is
   * tried again.
   */
  public <T> T fresh(Function<Snapshot, T> action) {
    try (Snapshot latest = table.retry(table::latest)) {
      lease.check(latest);
      return action.apply(latest);
    }
  }

  public void onFresh(Consumer<Snapshot> action) {
    fresh(
        latest -> {
          action.accept(latest);
          return true;
        });
  }

  public <R extends Serializable> Future<R> submit(Task<R> task) {
    return workers.submit(options, task);
  }

  /**
   * Runs the tasks in parallel and returns their results in order. All have ended before the first
   * failure is thrown.
   */
  public <R extends Serializable> List<R> runAll(String what, List<? extends Task<R>> tasks) {
    List<Future<R>> futures = tasks.stream().map(this::submit).toList();
    List<R> results = new ArrayList<>();
    RuntimeException failure = null;
    for (Future<R> future : futures) {
      try {
        results.add(await(future));
        if (tasks.size() > 1) {
          listener.progress(
              "%s: %d of %d shards built".formatted(what, results.size(), tasks.size()));
        }
      } catch (CancellationException e) {
        throw e;
      } catch (RuntimeException e) {
        failure = failure != null ? failure : e;
      }
    }
    if (failure != null) {
      throw failure;
    }
    return results;
  }

  public static <R> R await(Future<R> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      throw Retry.cancelled(e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }

  /**
   * Runs one step. Its failure is reported and does not keep the others from running. Returns
   * whether it succeeded.
   */
  public boolean attempt(String step, Runnable action) {
    try {
      action.run();
      return true;
    } catch (Lease.LostException | CancellationException e) {
      throw e;
    } catch (RuntimeException e) {
      listener.failed(step, e);
      return false;
    }
  }
}
