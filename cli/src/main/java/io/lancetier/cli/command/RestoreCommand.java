package io.lancetier.cli.command;

import io.lancetier.lake.admin.Report;
import io.lancetier.lake.admin.Restore;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Gives a table its earlier rows. */
@Command(
    name = "restore",
    description =
        "Give a table the rows of an earlier version, as a new one. Running jobs and changelog"
            + " readers go on.")
public final class RestoreCommand extends ReportCommand {
  @Mixin private TableArguments table = new TableArguments();

  @Mixin
  @SuppressWarnings("UnusedVariable")
  private HelpOptions help = new HelpOptions();

  @Option(
      names = "--version",
      required = true,
      paramLabel = "V",
      description = "A number, a tag or a time.")
  private String version = "";

  @Option(names = "--dry-run", description = "Say what it would do, and change nothing.")
  private boolean dryRun;

  @Override
  Report report() {
    return withWorkers(table, context -> Restore.run(context, version, dryRun));
  }
}
