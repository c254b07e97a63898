package io.lancetier.cli.command;

import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.run.Replayer;
import io.lancetier.lake.admin.Report;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Replays dead letters. */
@Command(
    name = "replay",
    description = "Send the dead letters of a job's tables through the job as it is defined now.")
public final class ReplayCommand extends ReportCommand {
  @Parameters(paramLabel = "JOB.yaml", description = "The job file.")
  private Path file = Path.of("");

  @Option(
      names = "--force",
      description =
          "Also land a letter that lacks some of its record, or of which nothing tells whether its"
              + " key's row is newer.")
  private boolean force;

  @Option(names = "--dry-run", description = "Say what it would do, and change nothing.")
  private boolean dryRun;

  @Override
  Report report() {
    JobFile job = Replayer.read(file, main.environment());
    main.console().hide(job::hideSecrets);
    return Replayer.replay(job, main.console()::note, force, dryRun);
  }
}
