package io.lancetier.cli.run;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobFileReader;
import io.lancetier.cli.job.JobLetters;
import io.lancetier.engine.LakeException;
import io.lancetier.lake.admin.replay.JobReplayer;
import io.lancetier.lake.admin.replay.Replayed;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Replays a job file's dead letters, for the command and for SQL's procedure. */
public final class Replayer implements JobReplayer {
  @Override
  public Replayed replay(String jobFile, boolean force, boolean dryRun) {
    JobFile job = read(Path.of(jobFile), System.getenv());
    try {
      return replay(job, step -> {}, force, dryRun);
    } catch (RuntimeException e) {
      // The cause is left out, since it may quote a secret.
      throw new LakeException(job.hideSecrets(Console.explain(e)));
    }
  }

  /** Columns that were inferred are those of the job's last run. */
  public static JobFile read(Path file, Map<String, String> environment) {
    return JobFileReader.read(file, environment, StateDir::columnsIn);
  }

  public static Replayed replay(
      JobFile job, Consumer<String> progress, boolean force, boolean dryRun) {
    Configuration config = LocalFlink.configuration();
    // These tell what a query means. The others are for the job itself.
    job.flink()
        .values()
        .forEach(
            (key, value) -> {
              if (key.startsWith("table.")) {
                config.setString(key, value);
              }
            });
    return new JobLetters(
            job, () -> new StreamExecutionEnvironment(config), progress, force, dryRun)
        .replay();
  }
}
