package io.lancetier.cli.run;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobGraphs;
import io.lancetier.flink.LanceJobs;
import io.lancetier.lake.config.TableOptions;
import java.io.IOException;
import java.util.function.Supplier;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.jspecify.annotations.Nullable;

/**
 * Submits a job to the cluster when {@code flink run} started this program. The client never loads
 * the engine for a job file that declares its columns.
 */
public final class ClusterRun {
  private ClusterRun() {}

  public static boolean isActive() {
    return !StreamExecutionEnvironment.areExplicitEnvironmentsAllowed();
  }

  public static boolean restores() {
    return StreamExecutionEnvironment.getExecutionEnvironment()
            .getConfiguration()
            .get(StateRecoveryOptions.SAVEPOINT_PATH)
        != null;
  }

  public static void run(JobFile job, @Nullable String savepoint, Console console)
      throws Exception {
    Configuration config =
        JobGraphs.configuration(
            job,
            Configuration.fromMap(
                StreamExecutionEnvironment.getExecutionEnvironment().getConfiguration().toMap()));
    if (savepoint != null) {
      config.set(StateRecoveryOptions.SAVEPOINT_PATH, savepoint);
    }
    Supplier<StreamExecutionEnvironment> environment =
        () -> StreamExecutionEnvironment.getExecutionEnvironment(config);
    StreamGraph graph = JobGraphs.build(job, null, environment);
    try {
      StateDir.noteColumns(job);
    } catch (IOException e) {
      console.warn(
          "cannot note the inferred columns in "
              + job.stateDir()
              + ", so a restore infers them anew. Declare them under 'columns'.");
    }
    environment.get().execute(graph);
  }

  public static void maintain(TableOptions options) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    LanceJobs.addMaintenance(env, options);
    env.execute("Maintain " + options.location());
  }
}
