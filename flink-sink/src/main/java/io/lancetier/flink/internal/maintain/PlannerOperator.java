package io.lancetier.flink.internal.maintain;

import io.lancetier.engine.Parallel;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.flink.internal.TableMetrics;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.MaintenanceScheduler;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.maintenance.cycle.Workers;
import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Runs the {@link MaintenanceScheduler}, and sends the heavy work of its cycles to the workers. Its
 * input names the tables, and tells it how long to live.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A cycle reports its own failures.
final class PlannerOperator extends EmittingOperator<String> implements BoundedOneInput {
  private static final long serialVersionUID = 1L;

  private final SinkTables tables;
  private final String owner;
  private final boolean toCompletion;
  private final Set<String> announced = new LinkedHashSet<>();
  private final Set<UUID> submitted = ConcurrentHashMap.newKeySet();
  private transient MaintenanceScheduler scheduler;

  /**
   * With {@code toCompletion}, it maintains each table once its input has ended, until nothing is
   * left to do.
   */
  PlannerOperator(SinkTables tables, String owner, boolean toCompletion) {
    this.tables = tables;
    this.owner = owner;
    this.toCompletion = toCompletion;
  }

  @Initializer
  @Override
  public void open() throws Exception {
    super.open();
    scheduler = new MaintenanceScheduler(owner);
    // A repair must not wait for the first checkpoint, at which the committer names its tables.
    if (!toCompletion) {
      tables.declared().forEach(this::schedule);
    }
  }

  @Override
  public void processElement(StreamRecord<String> element) {
    if (toCompletion) {
      announced.add(element.getValue());
    } else {
      schedule(element.getValue());
    }
  }

  private void schedule(String table) {
    TableOptions options = tables.forMaintenance(table);
    if (options.needsUpkeep() && announced.add(table)) {
      scheduler.add(options, workersFor(table), metricsOf(table));
    }
  }

  @Override
  public void endInput() throws InterruptedException {
    // One table's failure must not cost the others their turn.
    List<CompletableFuture<Void>> passes = new ArrayList<>();
    for (String table : toCompletion ? announced : Set.<String>of()) {
      passes.add(
          scheduler.runToCompletion(
              tables.forMaintenance(table),
              workersFor(table),
              metricsOf(table),
              tables.forMaintenance(table).get(Property.MAINTENANCE_ENABLED)
                  ? EnumSet.allOf(MaintenancePlan.Step.class)
                  : EnumSet.of(MaintenancePlan.Step.EMBED)));
    }
    CompletableFuture<Void> all =
        CompletableFuture.allOf(passes.toArray(CompletableFuture<?>[]::new));
    all.whenComplete((done, failure) -> mailbox.execute(() -> {}, "Wake the planner"));
    while (!all.isDone()) {
      mailbox.yield();
    }
    passes.forEach(Parallel::await);
  }

  private MaintenanceMetrics metricsOf(String table) {
    return new MaintenanceMetrics(
        TableMetrics.groupOf(getMetricGroup().addGroup("lance"), table),
        tables.forMaintenance(table));
  }

  private Workers workersFor(String table) {
    return new Workers() {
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
  }

  @Override
  public void finish() {
    super.finish();
    scheduler.interrupt();
  }

  @Override
  public void close() throws Exception {
    super.close();
    if (scheduler != null) {
      scheduler.stop(!getContainingTask().isFailing());
    }
    submitted.forEach(Exchange.AWAITED::remove);
  }
}
