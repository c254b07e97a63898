package io.lancetier.cli.command;

import io.lancetier.cli.job.InferredColumns;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobFileReader;
import io.lancetier.cli.job.UsageException;
import io.lancetier.cli.run.ClusterRun;
import io.lancetier.cli.run.EmbeddedRun;
import io.lancetier.cli.run.MetricsServer;
import io.lancetier.cli.run.StateDir;
import io.lancetier.formats.value.Notices;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** Runs a job file. */
@Command(
    name = "run",
    description =
        "Run a job file on an embedded Flink, resuming where it last stopped. Ctrl-C stops it with"
            + " a savepoint.")
public final class RunCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Parameters(paramLabel = "JOB.yaml", description = "The job file.")
  private Path file = Path.of("");

  @Option(
      names = "--from-savepoint",
      paramLabel = "PATH",
      description = "Start from this savepoint or retained checkpoint.")
  private @Nullable String savepoint;

  @Option(
      names = "--fresh",
      description =
          "Ignore the saved state and read the sources from their start. The tables keep their"
              + " rows.")
  private boolean fresh;

  @Option(
      names = "--metrics",
      paramLabel = "[HOST:]PORT",
      description = "Serve Prometheus metrics at /metrics. The default host is 127.0.0.1.")
  private @Nullable String metrics;

  @Override
  public Integer call() throws Exception {
    if (fresh && savepoint != null) {
      throw new UsageException("Give --from-savepoint or --fresh, not both.");
    }
    if (metrics != null && ClusterRun.isActive()) {
      throw new UsageException(
          "--metrics is for the embedded Flink. A cluster has metric reporters of its own.");
    }
    MetricsServer server = new MetricsServer();
    Runnable unfollow = Notices.follow(main.console()::warn);
    Runnable unfollowNotes = Notices.followNotes(main.console()::note);
    try {
      JobFile job = JobFileReader.read(file, main.environment(), this::earlierColumns);
      main.console().describe(job);
      CommandOptions.check(job);
      if (ClusterRun.isActive()) {
        ClusterRun.run(job, savepoint, main.console());
      } else {
        if (metrics != null) {
          main.console().note("Metrics: " + server.listen(metrics));
        }
        new EmbeddedRun(job, main.console(), metrics == null ? List.of() : List.of(server))
            .run(savepoint, fresh);
      }
    } finally {
      server.stop();
      unfollow.run();
      unfollowNotes.run();
    }
    return 0;
  }

  private Map<String, InferredColumns> earlierColumns(Path stateDir) {
    if (savepoint != null || (ClusterRun.isActive() && ClusterRun.restores())) {
      return StateDir.columnsIn(stateDir);
    }
    return fresh || ClusterRun.isActive() ? Map.of() : StateDir.columnsToResume(stateDir);
  }
}
