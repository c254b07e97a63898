package io.lancetier.cli.run;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.store.Retry;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.runtime.instance.SlotSharingGroupId;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.table.api.config.OptimizerConfigOptions;

/** One job on a Flink cluster of its own inside this JVM, bound to loopback. */
final class EmbeddedJob implements AutoCloseable {
  private static final String LOOPBACK = "127.0.0.1";
  private static final long POLL_MILLIS = 50;
  private static final Duration START_WAIT = Duration.ofSeconds(30);

  private final JobGraph graph;
  private final MiniCluster cluster;
  private CompletableFuture<JobResult> result = new CompletableFuture<>();

  EmbeddedJob(Configuration config, StreamGraph streamGraph, List<MetricReporter> reporters) {
    graph = streamGraph.getJobGraph();
    int slots = Math.max(slotsFor(graph), config.get(TaskManagerOptions.NUM_TASK_SLOTS));
    cluster =
        new ReportingCluster(
            reporters,
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setNumTaskManagers(1)
                .setNumSlotsPerTaskManager(slots)
                .setCommonBindAddress(LOOPBACK)
                .build());
  }

  /** Each slot sharing group takes as many slots as its widest task. */
  private static int slotsFor(JobGraph graph) {
    Map<SlotSharingGroupId, Integer> widths = new HashMap<>();
    graph
        .getVertices()
        .forEach(
            task ->
                widths.merge(
                    task.getSlotSharingGroup().getSlotSharingGroupId(),
                    task.getParallelism(),
                    Math::max));
    return widths.values().stream().mapToInt(Integer::intValue).sum();
  }

  /** The settings that a job file's own go on top of. */
  static Configuration baseConfiguration() {
    return new Configuration()
        .set(RestOptions.BIND_ADDRESS, LOOPBACK)
        .set(RestOptions.BIND_PORT, "0")
        .set(RestOptions.ADDRESS, LOOPBACK)
        .set(JobManagerOptions.BIND_HOST, LOOPBACK)
        .set(JobManagerOptions.ADDRESS, LOOPBACK)
        .set(TaskManagerOptions.BIND_HOST, LOOPBACK)
        .set(TaskManagerOptions.HOST, LOOPBACK)
        .set(CoreOptions.DEFAULT_PARALLELISM, 1)
        // Hadoop's shutdown hook uses the job's class loader, and would print a stack trace.
        .set(CoreOptions.CHECK_LEAKED_CLASSLOADER, false)
        // A batch job's adaptive joins cannot run from a finished job graph.
        .set(
            OptimizerConfigOptions.TABLE_OPTIMIZER_ADAPTIVE_BROADCAST_JOIN_STRATEGY,
            OptimizerConfigOptions.AdaptiveBroadcastJoinStrategy.NONE)
        .set(
            OptimizerConfigOptions.TABLE_OPTIMIZER_ADAPTIVE_SKEWED_JOIN_OPTIMIZATION_STRATEGY,
            OptimizerConfigOptions.AdaptiveSkewedJoinOptimizationStrategy.NONE)
        // Flink would restart for ever on a bad row. EmbeddedRun restarts instead, where that can
        // help.
        .set(RestartStrategyOptions.RESTART_STRATEGY, "none");
  }

  JobID id() {
    return graph.getJobID();
  }

  void submit(SavepointRestoreSettings restore) throws Exception {
    graph.setSavepointRestoreSettings(restore);
    cluster.start();
    cluster.submitJob(graph).get();
    result = cluster.requestJobResult(id());
  }

  /**
   * Returns true when the job has finished and false when a stop is requested, and throws its
   * failure.
   */
  boolean awaitEnd(StopSignal stop, Runnable tick) throws Exception {
    while (!result.isDone() && !stop.isRequested()) {
      Retry.pause(Duration.ofMillis(POLL_MILLIS));
      tick.run();
    }
    if (result.isDone()) {
      result.get().toJobExecutionResult(EmbeddedJob.class.getClassLoader());
    }
    return result.isDone();
  }

  /** Stops with a savepoint and returns its path, or nothing if the job finished first. */
  Optional<String> stop(String directory) throws Exception {
    Instant giveUp = null;
    while (true) {
      try {
        String path =
            cluster.stopWithSavepoint(id(), directory, false, SavepointFormatType.CANONICAL).get();
        result.get();
        return Optional.of(path);
      } catch (ExecutionException e) {
        if (result.isDone()) {
          result.get().toJobExecutionResult(EmbeddedJob.class.getClassLoader());
          return Optional.empty();
        }
        // Flink refuses a savepoint while tasks are starting, finishing or failing.
        giveUp = giveUp != null ? giveUp : Instant.now().plus(START_WAIT);
        if (Instant.now().isAfter(giveUp)) {
          throw new LakeException(
              "The job stopped without a savepoint. No row is lost: the same command resumes from"
                  + " the last checkpoint.",
              e);
        }
        Retry.pause(Duration.ofMillis(POLL_MILLIS));
      }
    }
  }

  @Override
  public void close() throws IOException {
    try {
      if (cluster.isRunning() && !result.isDone()) {
        cluster
            .cancelJob(id())
            .thenCompose(accepted -> result)
            .handle((ended, failure) -> true)
            .get(START_WAIT.toSeconds(), TimeUnit.SECONDS);
      }
      cluster.close();
    } catch (Exception e) {
      throw new IOException("The embedded Flink did not shut down", e);
    }
  }
}
