package io.lancetier.cli.run;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.LanceJobs;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.embed.FillPlan;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.cleanup.Cleanup;
import java.time.Instant;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Maintains tables in an embedded Flink until nothing is left to do. */
public final class MaintenancePass {
  private MaintenancePass() {}

  /** Returns false if a signal stopped it first. Maintenance can stop at any step. */
  public static boolean run(TableOptions options, StopSignal stop, Progress progress)
      throws Exception {
    return !hasWork(options) || run(env -> LanceJobs.addMaintenance(env, options), stop, progress);
  }

  /** The same for the tables that a mirror has had. */
  static boolean run(Warehouse warehouse, StopSignal stop, Progress progress) throws Exception {
    List<String> ids =
        progress.tablesOf(warehouse).stream()
            .filter(id -> warehouse.byId(id).needsUpkeep() && hasWork(warehouse.forMaintenance(id)))
            .toList();
    return ids.isEmpty()
        || run(env -> LanceJobs.addMaintenance(env, warehouse, ids), stop, progress);
  }

  private static boolean hasWork(TableOptions options) {
    return new LanceTable(options)
        .withLatest(
            latest -> {
              boolean enabled = options.get(Property.MAINTENANCE_ENABLED);
              boolean work =
                  !FillPlan.describe(latest, options).isEmpty()
                      || (enabled
                          && MaintenancePlan.of(latest, options, true, true, Instant.now())
                              .hasWork());
              if (!work && enabled) {
                Cleanup.collectLeftovers(latest, options);
              }
              return work;
            });
  }

  private static boolean run(
      Consumer<StreamExecutionEnvironment> topology, StopSignal stop, Progress progress)
      throws Exception {
    progress.startMaintenance();
    Configuration config = EmbeddedJob.baseConfiguration();
    StreamExecutionEnvironment env = new StreamExecutionEnvironment(config);
    topology.accept(env);
    try (EmbeddedJob job = new EmbeddedJob(config, env.getStreamGraph(), progress.reporters())) {
      job.submit(SavepointRestoreSettings.none());
      return job.awaitEnd(stop, progress::tickMaintenance);
    }
  }
}
