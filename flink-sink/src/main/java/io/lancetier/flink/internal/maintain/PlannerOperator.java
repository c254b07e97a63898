package io.lancetier.flink.internal.maintain;

import io.lancetier.engine.Parallel;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.maintenance.cycle.Workers;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Runs the cycles, and sends their heavy work to the workers. Tables take turns. Its input tells it
 * how long to live, and may name further tables.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A cycle reports its own failures.
final class PlannerOperator<I> extends BackgroundOperator<I> implements BoundedOneInput {
  private static final long serialVersionUID = 1L;

  private final MaintainedTables tables;
  private final String owner;
  private final boolean toCompletion;
  private final Set<String> announced = new HashSet<>();
  private final List<Maintainer> maintainers = new ArrayList<>();
  private final Set<UUID> submitted = ConcurrentHashMap.newKeySet();

  PlannerOperator(MaintainedTables tables, String owner, boolean toCompletion) {
    this.tables = tables;
    this.owner = owner;
    this.toCompletion = toCompletion;
  }

  @Override
  public void open() throws Exception {
    super.open();
    if (!toCompletion) {
      tables.initial().forEach(this::schedule);
    }
  }

  private void schedule(String table) {
    MaintenanceMetrics tableMetrics = metricsOf(table);
    Maintainer maintainer = maintainer(table, tableMetrics);
    long interval = tables.options(table).get(Property.MAINTENANCE_INTERVAL).toMillis();
    maintainers.add(maintainer);
    // A repair does not wait for the first cycle.
    background.execute(
        () -> {
          if (maintainer.needsRepair()) {
            runCycle(maintainer, tableMetrics);
          }
        });
    // A job that is restarted more often than the interval must still get to maintain its table.
    background.scheduleWithFixedDelay(
        () -> runCycle(maintainer, tableMetrics),
        Math.min(interval, TimeUnit.MINUTES.toMillis(1)),
        interval,
        TimeUnit.MILLISECONDS);
  }

  private static void runCycle(Maintainer maintainer, MaintenanceMetrics tableMetrics) {
    try {
      tableMetrics.cycleEnded(maintainer.runCycle(false));
    } catch (CancellationException e) {
      LOG.debug("Maintenance stops with its task");
    } catch (RuntimeException | Error e) {
      // Anything thrown from here would silently end the schedule.
      LOG.warn("A maintenance cycle failed", e);
      tableMetrics.failed("run the cycle", new IllegalStateException(e));
    }
  }

  @Override
  public void processElement(StreamRecord<I> element) {
    if (element.getValue() instanceof String table
        && tables.options(table).get(Property.MAINTENANCE_ENABLED)
        && announced.add(table)) {
      schedule(table);
    }
  }

  @Override
  public void endInput() throws InterruptedException {
    // One table's failure must not cost the others their turn.
    List<CompletableFuture<Void>> passes = new ArrayList<>();
    for (String table : toCompletion ? tables.initial() : List.<String>of()) {
      CompletableFuture<Void> pass =
          CompletableFuture.runAsync(
              maintainer(table, metricsOf(table))::runToCompletion, background);
      pass.whenComplete((done, failure) -> mailbox.execute(() -> {}, "Wake the planner"));
      while (!pass.isDone()) {
        mailbox.yield();
      }
      passes.add(pass);
    }
    passes.forEach(Parallel::await);
  }

  private MaintenanceMetrics metricsOf(String table) {
    return new MaintenanceMetrics(
        tables.metrics(getMetricGroup().addGroup("lance"), table), tables.options(table));
  }

  private Maintainer maintainer(String table, CycleListener listener) {
    Workers workers =
        new Workers() {
          @Override
          @SuppressWarnings("unchecked")
          public <R extends Serializable> Future<R> submit(
              TableOptions options, Task<R> task, Duration timeout) {
            UUID id = UUID.randomUUID();
            CompletableFuture<Serializable> result = new CompletableFuture<>();
            Exchange.AWAITED.put(id, result);
            submitted.add(id);
            emit(new Exchange.Request(id, table, task, timeout));
            return (Future<R>) result.whenComplete((value, failure) -> submitted.remove(id));
          }
        };
    return new Maintainer(tables.options(table), owner, workers, listener);
  }

  @Override
  public void close() throws Exception {
    super.close();
    submitted.forEach(Exchange.AWAITED::remove);
    // After a failure the next attempt may hold the lease already.
    if (background != null && background.isTerminated() && !getContainingTask().isFailing()) {
      for (Maintainer maintainer : maintainers) {
        try {
          maintainer.stop();
        } catch (RuntimeException e) {
          LOG.warn("Reuse entries are left to the next maintenance: {}", e.getMessage());
        }
      }
    }
  }
}
