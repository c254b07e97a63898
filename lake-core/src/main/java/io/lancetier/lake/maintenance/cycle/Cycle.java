package io.lancetier.lake.maintenance.cycle;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.FragmentSizes;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** One maintenance cycle in progress. It is for one thread. */
public final class Cycle {
  private static final Duration LEAST_TIMEOUT = Duration.ofMinutes(5);
  private static final long BYTES_PER_MILLI = 1 << 10;
  private static final long MILLIS_PER_ROW = 2;

  private final LanceTable table;
  private final TableOptions options;
  private final Lease lease;
  private final Workers workers;
  private final CycleListener listener;
  private final boolean thorough;
  private Backoff backoff;
  private @Nullable Consumer<Set<Integer>> whileWaiting;

  /** A thorough cycle also tries the steps that wait out a back-off. */
  public Cycle(
      LanceTable table,
      TableOptions options,
      Lease lease,
      Workers workers,
      CycleListener listener,
      boolean thorough) {
    this.table = table;
    this.options = options;
    this.lease = lease;
    this.workers = workers;
    this.listener = listener;
    this.thorough = thorough;
    this.backoff = table.withLatest(Backoff::of);
  }

  public LanceTable table() {
    return table;
  }

  public TableOptions options() {
    return options;
  }

  public Lease lease() {
    return lease;
  }

  public CycleListener listener() {
    return listener;
  }

  /** The steps that this cycle must leave out. */
  public Backoff backoff() {
    return thorough ? Backoff.NONE : backoff;
  }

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

  /**
   * Starts a task that reads {@code fragments}. Their size sets its timeout, unless the properties
   * do.
   */
  public <R extends Serializable> Future<R> submit(Task<R> task, List<FragmentInfo> fragments) {
    long millis =
        fragments.stream()
            .mapToLong(
                fragment ->
                    Math.max(0, fragment.bytes()) / BYTES_PER_MILLI
                        + fragment.physicalRows() * MILLIS_PER_ROW)
            .sum();
    Duration estimate = LEAST_TIMEOUT.plusMillis(millis).multipliedBy(backoff.timeoutFactor());
    return workers.submit(
        options.withoutModels(), task, options.find(Property.TASK_TIMEOUT).orElse(estimate));
  }

  /** Has a worker run a task that may read the whole table, and waits for it. */
  public <R extends Serializable> R run(Task<R> task) {
    return runAll(List.of(task)).get(0);
  }

  /** Has a worker run a task, and returns false if it had to be ended after {@code limit}. */
  public boolean runWithin(Task<?> task, Duration limit) {
    try {
      Parallel.await(workers.submit(options.withoutModels(), task, limit));
      return true;
    } catch (CostlyFailure e) {
      if (!e.timedOut()) {
        throw e;
      }
      return false;
    }
  }

  /**
   * Runs the tasks in parallel and returns their results in order. All have ended before the first
   * failure is thrown.
   */
  public <R extends Serializable> List<R> runAll(List<? extends Task<R>> tasks) {
    return runAll(tasks, done -> {});
  }

  /** The same for the shards of an index, with a word on each that is built. */
  public <R extends Serializable> List<R> buildShards(String index, List<? extends Task<R>> tasks) {
    return runAll(
        tasks,
        done -> {
          if (tasks.size() > 1) {
            listener.progress("%s: %d of %d shards built".formatted(index, done, tasks.size()));
          }
        });
  }

  private <R extends Serializable> List<R> runAll(
      List<? extends Task<R>> tasks, IntConsumer progress) {
    List<FragmentInfo> fragments = table.withLatest(FragmentSizes::of);
    Set<Integer> inUse = fragments.stream().map(FragmentInfo::id).collect(toSet());
    List<Future<R>> futures = tasks.stream().map(task -> submit(task, fragments)).toList();
    List<R> results = new ArrayList<>();
    RuntimeException failure = null;
    for (Future<R> future : futures) {
      workUntilDone(future, inUse);
      try {
        results.add(Parallel.await(future));
        progress.accept(results.size());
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

  /**
   * Runs {@code action}. While that waits for the workers, {@code other} runs once in each
   * maintenance interval, and is told which fragments the workers may be reading.
   */
  public void alongside(Consumer<Set<Integer>> other, Runnable action) {
    whileWaiting = other;
    try {
      action.run();
    } finally {
      whileWaiting = null;
    }
  }

  private void workUntilDone(Future<?> future, Set<Integer> inUse) {
    Consumer<Set<Integer>> other = whileWaiting;
    whileWaiting = null;
    try {
      while (other != null
          && !Parallel.endsWithin(future, options.get(Property.MAINTENANCE_INTERVAL))) {
        other.accept(inUse);
      }
    } finally {
      whileWaiting = other;
    }
  }

  /**
   * Runs one step, unless it waits out a back-off. Its failure is reported and does not keep the
   * others from running. Returns whether it succeeded.
   */
  public boolean attempt(String step, Runnable action) {
    return attempt(step, List.of(), action);
  }

  /** The same for a step whose back-off keeps {@code fragments} from being compacted. */
  public boolean attempt(String step, List<Integer> fragments, Runnable action) {
    if (backoff().holds(step)) {
      return false;
    }
    try {
      action.run();
      succeeded(step);
      return true;
    } catch (Lease.LostException | CancellationException e) {
      throw e;
    } catch (RuntimeException e) {
      failed(step, fragments, e);
      return false;
    }
  }

  public void succeeded(String step) {
    remember(backoff.afterSuccess(step));
  }

  public void failed(String step, List<Integer> fragments, RuntimeException cause) {
    listener.failed(step, cause);
    if (cause instanceof CostlyFailure costly) {
      remember(
          backoff.afterFailure(
              step, fragments, costly, options.get(Property.MAINTENANCE_INTERVAL)));
    }
  }

  private void remember(Backoff next) {
    if (!next.equals(backoff)) {
      backoff = next;
      boolean none = next.steps().isEmpty();
      lease.store(
          "record back-off",
          none ? Map.of() : Map.of(Backoff.KEY, Backoff.JSON.write(next)),
          none ? Set.of(Backoff.KEY) : Set.of());
    }
  }
}
