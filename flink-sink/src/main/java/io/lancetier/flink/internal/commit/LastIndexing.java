package io.lancetier.flink.internal.commit;

import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.MaintenanceScheduler;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import java.util.Collection;
import java.util.EnumSet;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.util.ExceptionUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fills in the vectors and builds the declared indexes when a bounded job has committed its last
 * rows.
 *
 * <p>That commit follows the final checkpoint, after which no record can reach the maintenance
 * operators. So the committer does it as it closes.
 */
public final class LastIndexing {
  /** For a program that maintains the tables after the job. */
  public static final ConfigOption<Boolean> ENABLED =
      ConfigOptions.key("lance-tier.internal.last-indexing").booleanType().defaultValue(true);

  private static final Logger LOG = LoggerFactory.getLogger(LastIndexing.class);
  private static final long POLL_MILLIS = 200;

  private LastIndexing() {}

  /** The rows are committed, so a failure is logged and does not fail the job. */
  static void run(SinkTables tables, Collection<String> ids, BooleanSupplier canceled)
      throws InterruptedException {
    MaintenanceScheduler scheduler = new MaintenanceScheduler(UUID.randomUUID().toString());
    try (ProcessWorkers workers = new ProcessWorkers()) {
      for (String id : ids) {
        TableOptions table = tables.byId(id);
        boolean indexes = table.get(Property.MAINTENANCE_ENABLED) && !table.indexes().isEmpty();
        if (indexes || table.reachesModel()) {
          await(
              scheduler.runToCompletion(
                  tables.forMaintenance(id),
                  workers,
                  CycleListener.NONE,
                  indexes
                      ? EnumSet.of(MaintenancePlan.Step.EMBED, MaintenancePlan.Step.INDEX)
                      : EnumSet.of(MaintenancePlan.Step.EMBED)),
              table,
              canceled);
        }
      }
    } finally {
      scheduler.stop(false);
    }
  }

  private static void await(Future<Void> build, TableOptions table, BooleanSupplier canceled)
      throws InterruptedException {
    // Flink does not interrupt a task that is closing.
    while (!canceled.getAsBoolean()) {
      try {
        build.get(POLL_MILLIS, TimeUnit.MILLISECONDS);
        LOG.info("The vectors and indexes of {} have all of its rows", table.location());
        return;
      } catch (TimeoutException e) {
        LOG.trace("Still indexing {}", table.location());
      } catch (ExecutionException e) {
        LOG.warn(
            "The vectors or indexes of {} lack rows: {}\nBuild them with: lance-tier maintain {}",
            table.location(),
            ExceptionUtils.stripExecutionException(e).getMessage(),
            table.location());
        return;
      }
    }
  }
}
