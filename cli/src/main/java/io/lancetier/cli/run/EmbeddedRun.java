package io.lancetier.cli.run;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobGraphs;
import io.lancetier.cli.job.UsageException;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.LanceJobs;
import io.lancetier.flink.LanceTypes;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.MissingVectorsException;
import io.lancetier.lake.embed.ModelCheck;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.schema.ColumnKinds;
import io.lancetier.lake.schema.SchemaMatch;
import io.lancetier.lake.write.TableTarget;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExternalizedCheckpointRetention;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobStatusHook;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Runs a job file in this JVM: checks it, resumes it, restarts it where that can help, and stops it
 * with a savepoint.
 */
public final class EmbeddedRun {
  private final JobFile job;
  private final Console console;
  private final Configuration config;
  private final List<MetricReporter> reporters;

  /** Set for a job without checkpoints. */
  private @Nullable BatchId batchId;

  /** Flink calls this before it removes a finished job's checkpoints. */
  private record MarkFinished(String marker) implements JobStatusHook {
    @Override
    public void onFinished(JobID id) {
      try {
        Files.writeString(Path.of(marker), id.toString());
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public void onCreated(JobID id) {}

    @Override
    public void onFailed(JobID id, Throwable cause) {}

    @Override
    public void onCanceled(JobID id) {}
  }

  public EmbeddedRun(JobFile job, Console console) {
    this(job, console, List.of());
  }

  public EmbeddedRun(JobFile job, Console console, List<MetricReporter> reporters) {
    this.reporters = reporters;
    this.job = job;
    this.console = console;
    this.config =
        JobGraphs.configuration(
                job,
                EmbeddedJob.baseConfiguration()
                    .set(
                        CheckpointingOptions.CHECKPOINTS_DIRECTORY,
                        StateDir.checkpointsIn(job.stateDir())))
            // Resuming looks for checkpoints under the job's id, and needs them kept.
            .set(CheckpointingOptions.CREATE_CHECKPOINT_SUB_DIR, true)
            // The whole of maintenance follows the job.
            .set(LanceJobs.INDEX_AT_END, false)
            .set(LanceJobs.CHECK_MODELS, false)
            .set(
                CheckpointingOptions.EXTERNALIZED_CHECKPOINT_RETENTION,
                ExternalizedCheckpointRetention.RETAIN_ON_CANCELLATION);
  }

  public void run(@Nullable String savepoint, boolean fresh) throws Exception {
    // Nothing has been created yet, so a signal may simply end the process.
    StreamGraph graph = buildGraph();
    job.tables().forEach(this::checkTable);
    job.tables().forEach(table -> ModelCheck.run(table.sink().options(), true));
    job.mirrors()
        .forEach(
            mirror -> mirror.warehouse().variants().forEach(table -> ModelCheck.run(table, false)));
    if (savepoint != null && !StateDir.isRestorable(savepoint)) {
      throw new UsageException(
          savepoint
              + " is not a savepoint: it has no _metadata file. Give the path that the stop"
              + " printed.");
    }
    Progress progress =
        new Progress(console, job.mirrors().stream().map(JobFile.Mirror::warehouse).toList())
            .alsoTo(reporters);
    try (StopSignal stop = new StopSignal();
        StateDir state = new StateDir(job.stateDir())) {
      boolean resume = !fresh && savepoint == null;
      if (resume && state.lastRunFinished()) {
        console.note("The last run wrote all of its rows before it was ended. Finishing that run.");
      } else {
        Optional<String> from =
            resume
                ? state.resumePoint()
                : Optional.ofNullable(savepoint).map(EmbeddedRun::absolute);
        StateDir.noteColumns(job);
        batchId = identity(graph, resume ? state.lastRun() : Optional.empty());
        if (!runUntilEnd(batchId == null ? graph : buildGraph(), state, from, stop, progress)) {
          return;
        }
      }
      List<MissingVectorsException> missing = new ArrayList<>();
      boolean maintained = maintain(stop, progress, missing);
      summarize(progress);
      if (maintained) {
        state.complete();
      }
      if (!missing.isEmpty()) {
        throw missing.get(0);
      }
    }
  }

  /**
   * Without checkpoints each table commits at its own end. Under the identity of the unfinished
   * run, a table that has done so is not written again.
   */
  private @Nullable BatchId identity(StreamGraph graph, Optional<StateDir.Run> unfinished) {
    Optional<BatchId> earlier = unfinished.map(StateDir.Run::batchId);
    if (graph.getCheckpointConfig().isCheckpointingEnabled()) {
      if (earlier.isPresent()) {
        throw new UsageException(
            "The last run had no checkpoints and did not finish, so a run with checkpoints cannot"
                + " tell which tables have their rows. Finish it with its own settings, or start"
                + " anew with --fresh.");
      }
      return null;
    }
    earlier.ifPresent(
        run ->
            console.note(
                "Resuming the last run. The tables that it committed are not written again."));
    return earlier.orElseGet(BatchId::mint);
  }

  private void summarize(Progress progress) {
    job.tables().stream()
        .map(table -> progress.summary(table.sink().options()))
        .distinct()
        .forEach(console::result);
    job.mirrors().forEach(mirror -> progress.summary(mirror).forEach(console::result));
  }

  private StreamGraph buildGraph() {
    return JobGraphs.build(job, batchId, () -> new StreamExecutionEnvironment(config));
  }

  private static String absolute(String path) {
    return TableLocation.hasScheme(path) ? path : Path.of(path).toAbsolutePath().toString();
  }

  /** Refuses a stream that does not fit its existing table, before anything is created. */
  private void checkTable(JobFile.TableJob table) {
    TableOptions options = table.sink().options();
    LanceTable lance = new LanceTable(options);
    lance
        .retry(
            () ->
                console.note(
                    "The store of "
                        + lance
                        + " does not answer. Trying again until 'retry_timeout'."),
            lance::find)
        .ifPresent(
            latest -> {
              try (latest) {
                Schema stream =
                    ColumnKinds.apply(
                        LanceTypes.schemaOf(table.sink().rowType(), options.vectorSizes()),
                        options.columnKinds());
                TableTarget.of(
                    latest,
                    options,
                    table.grows() ? SchemaMatch.asIn(latest.schema(), stream) : stream);
                SchemaEvolution.check(
                    latest, options, table.sink().rowType().getFieldNames(), table.sink().key());
              } catch (SchemaException | ConfigException e) {
                throw new UsageException(table.sinkOptions().place() + ": " + e.getMessage());
              }
            });
  }

  /** Returns true if the input has ended, and false after a stop. */
  private boolean runUntilEnd(
      StreamGraph first, StateDir state, Optional<String> start, StopSignal stop, Progress progress)
      throws Exception {
    StreamGraph graph = first;
    Optional<String> from = start;
    Restarts restarts = new Restarts();
    while (true) {
      Instant started = Instant.now();
      long committed = progress.committedRows();
      from.ifPresent(path -> console.note("Resuming from " + path));

      graph.registerJobStatusHook(new MarkFinished(state.finishedMarker().toString()));
      try (EmbeddedJob embedded = new EmbeddedJob(config, graph, progress.reporters())) {
        state.begin(
            new StateDir.Run(
                job.stateDir().toString(),
                embedded.id().toString(),
                config.get(CheckpointingOptions.CHECKPOINTS_DIRECTORY) + "/" + embedded.id(),
                from.orElse(null),
                batchId));
        embedded.submit(
            from.map(
                    path ->
                        SavepointRestoreSettings.forPath(
                            path,
                            config.get(StateRecoveryOptions.SAVEPOINT_IGNORE_UNCLAIMED_STATE)))
                .orElse(SavepointRestoreSettings.none()));
        return embedded.awaitEnd(stop, progress::tick) || !stop(embedded, state, progress);
      } catch (org.apache.flink.runtime.client.JobExecutionException e) {
        Optional<String> next = state.resumePoint();
        Optional<Duration> pause =
            restarts.after(
                Duration.between(started, Instant.now()),
                !next.equals(from) && progress.committedRows() > committed);
        if (pause.isEmpty() || stop.isRequested() || isPermanent(e)) {
          if (next.equals(start) && (batchId == null || start.isPresent())) {
            // A start that was refused must not cost the job its newest state.
            state.revert();
          }
          throw explained(e);
        }
        console.note(
            "The job failed, and will restart: "
                + Console.explain(e).lines().findFirst().orElse(""));
        Retry.pause(pause.get());
        from = next;
        graph = buildGraph();
      }
    }
  }

  /** Returns false if the job finished before it could be stopped. */
  private boolean stop(EmbeddedJob embedded, StateDir state, Progress progress) throws Exception {
    if (batchId != null) {
      throw new LakeException(
          "Stopped without a savepoint, since the job has no checkpoints. The same command writes"
              + " the tables that are not committed yet.");
    }
    console.note("Stopping with a savepoint. Press Ctrl-C again to end at once.");
    Retry.outage()
        .ifPresent(cause -> console.note("The stop waits up to 'retry_timeout' for: " + cause));
    Optional<String> savepoint = embedded.stop(state.savepointsOf(embedded.id().toString()));
    if (savepoint.isPresent()) {
      state.stoppedAt(savepoint.get());
      summarize(progress);
      console.result("Savepoint: " + savepoint.get().replaceFirst("^file:", ""));
    }
    return savepoint.isPresent();
  }

  private static boolean isPermanent(Exception failure) {
    return Console.causes(failure).stream()
        .anyMatch(
            cause ->
                cause instanceof LakeException
                    || cause instanceof OutOfMemoryError
                    || cause instanceof IllegalArgumentException
                    || (cause instanceof EngineException engine && !engine.isTransient())
                    || cause instanceof org.apache.flink.runtime.client.JobInitializationException
                    || String.valueOf(cause.getMessage())
                        .matches("(?s)(Corrupt|Failed to deserialize).*"));
  }

  /** Flink's file source says this of the state that a watched folder saves. */
  private static boolean isOfWatchedFolder(Throwable cause) {
    return "Unknown version: 2".equals(cause.getMessage());
  }

  private static Exception explained(Exception failure) {
    if (Console.causes(failure).stream().anyMatch(EmbeddedRun::isOfWatchedFolder)) {
      return new LakeException(
          "The saved state is of a run that watched its folder. Put 'source.monitor-interval' back,"
              + " or start anew with --fresh.",
          failure);
    }
    boolean orphaned =
        Console.causes(failure).stream()
            .anyMatch(
                cause ->
                    String.valueOf(cause.getMessage())
                        .contains("Cannot map checkpoint/savepoint state"));
    return !orphaned
        ? failure
        : new LakeException(
            "The saved state has a table that the job file no longer has, or has under another"
                + " path. Put it back, or start anew with --fresh. To drop just that table's state,"
                + " set 'execution.state-recovery.ignore-unclaimed-state: true' under 'flink'.",
            failure);
  }

  /**
   * The rows are committed, so a failure here is reported, and only {@code missing} vectors fail
   * the run. Returns false after a stop.
   */
  private boolean maintain(
      StopSignal stop, Progress progress, List<MissingVectorsException> missing) {
    List<Callable<Boolean>> passes = new ArrayList<>();
    job.tables().stream()
        .flatMap(each -> each.sink().tables().stream())
        .filter(TableOptions::needsUpkeep)
        .forEach(table -> passes.add(() -> MaintenancePass.run(table, stop, progress)));
    job.mirrors()
        .forEach(
            mirror -> passes.add(() -> MaintenancePass.run(mirror.warehouse(), stop, progress)));
    for (Callable<Boolean> pass : passes) {
      try {
        if (!pass.call()) {
          return false;
        }
      } catch (Exception e) {
        ExceptionUtils.findSerializedThrowable(
                e, MissingVectorsException.class, getClass().getClassLoader())
            .ifPresentOrElse(missing::add, () -> console.note("warning: " + Console.explain(e)));
      }
    }
    return true;
  }
}
