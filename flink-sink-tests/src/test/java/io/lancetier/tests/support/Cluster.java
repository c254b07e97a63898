package io.lancetier.tests.support;

import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;

/** One MiniCluster on loopback for the whole test run. */
public final class Cluster {
  private static MiniCluster cluster;

  private Cluster() {}

  private static synchronized MiniCluster get() throws Exception {
    cluster = cluster != null ? cluster : start();
    return cluster;
  }

  /** Without the bind settings, the REST and blob servers listen on every interface. */
  public static Configuration onLoopback() {
    Configuration config = new Configuration().set(RestOptions.BIND_PORT, "0");
    Stream.of(
            RestOptions.BIND_ADDRESS,
            RestOptions.ADDRESS,
            JobManagerOptions.BIND_HOST,
            JobManagerOptions.ADDRESS,
            TaskManagerOptions.BIND_HOST,
            TaskManagerOptions.HOST)
        .forEach(option -> config.set(option, Ports.LOOPBACK));
    return config;
  }

  /** Starts a cluster for one test alone. */
  public static MiniCluster start() throws Exception {
    Configuration config = onLoopback();
    config.setString("metrics.reporter.test.factory.class", Metrics.class.getName());
    MiniCluster started =
        new MiniCluster(
            new MiniClusterConfiguration.Builder()
                .setConfiguration(config)
                .setNumSlotsPerTaskManager(12)
                .setCommonBindAddress(Ports.LOOPBACK)
                .build());
    started.start();
    return started;
  }

  /** An environment that checkpoints often and restarts at once. A null value removes a setting. */
  public static StreamExecutionEnvironment env(int parallelism, String... keysAndValues) {
    Map<String, String> settings =
        new HashMap<>(
            Map.of(
                "parallelism.default",
                "" + parallelism,
                "execution.checkpointing.interval",
                "50ms",
                "restart-strategy.type",
                "fixed-delay",
                "restart-strategy.fixed-delay.attempts",
                "50",
                "restart-strategy.fixed-delay.delay",
                "10ms",
                "execution.checkpointing.tolerable-failed-checkpoints",
                "1000"));
    for (int i = 0; i < keysAndValues.length; i += 2) {
      settings.put(keysAndValues[i], keysAndValues[i + 1]);
    }
    settings.values().removeIf(Objects::isNull);
    return new StreamExecutionEnvironment(Configuration.fromMap(settings));
  }

  public static Job submit(StreamExecutionEnvironment env) throws Exception {
    return submit(env, null);
  }

  public static Job submit(StreamExecutionEnvironment env, String savepoint) throws Exception {
    return submit(env.getStreamGraph().getJobGraph(), savepoint);
  }

  public static Job submit(JobGraph graph, String savepoint) throws Exception {
    if (savepoint != null) {
      graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint));
    }
    get().submitJob(graph).get();
    return new Job(cluster, graph.getJobID(), cluster.requestJobResult(graph.getJobID()));
  }

  /** A submitted job. Closing it cancels it. */
  public record Job(MiniCluster cluster, JobID id, CompletableFuture<JobResult> result)
      implements AutoCloseable {
    public static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("test.patience", 90));

    public void awaitEnd() throws Exception {
      result
          .get(PATIENCE.toSeconds(), TimeUnit.SECONDS)
          .toJobExecutionResult(getClass().getClassLoader());
    }

    /** The stack trace of the job's failure. */
    public String awaitFailure() {
      return ExceptionUtils.stringifyException(catchThrowable(this::awaitEnd));
    }

    /** Waits for a condition, and fails with the job's own failure if it ends first. */
    public void awaitThat(Callable<Boolean> condition) {
      await()
          .atMost(PATIENCE)
          .pollInterval(Duration.ofMillis(25))
          .pollInSameThread()
          .until(
              () -> {
                if (result.isDone()) {
                  awaitEnd();
                }
                return condition.call();
              });
    }

    public void awaitRows(TableOptions table, long rows) {
      awaitThat(() -> exists(table) && Tables.ids(table).size() >= rows);
    }

    public static boolean exists(TableOptions table) {
      Optional<Snapshot> latest = new LanceTable(table).find();
      latest.ifPresent(Snapshot::close);
      return latest.isPresent();
    }

    /** Flink refuses these while tasks are starting. */
    private String whenRunning(Supplier<CompletableFuture<String>> request) {
      AtomicReference<String> path = new AtomicReference<>();
      awaitThat(
          () ->
              request.get().thenAccept(path::set).handle((done, failure) -> failure == null).get());
      return path.get();
    }

    public String checkpoint() {
      return whenRunning(() -> cluster.triggerCheckpoint(id));
    }

    public String savepoint(Path dir, SavepointFormatType format) {
      return whenRunning(() -> cluster.triggerSavepoint(id, dir.toUri().toString(), false, format));
    }

    public String stop(Path dir, SavepointFormatType format) throws Exception {
      String path =
          whenRunning(() -> cluster.stopWithSavepoint(id, dir.toUri().toString(), false, format));
      awaitEnd();
      return path;
    }

    @Override
    public void close() throws Exception {
      cluster.cancelJob(id).handle((accepted, alreadyEnded) -> true).get();
      result.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
  }
}
