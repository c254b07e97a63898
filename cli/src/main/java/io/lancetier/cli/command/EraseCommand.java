package io.lancetier.cli.command;

import io.lancetier.cli.job.UsageException;
import io.lancetier.lake.admin.Report;
import io.lancetier.lake.admin.erase.Eraser;
import io.lancetier.lake.admin.erase.Erasure;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Erases rows. */
@Command(
    name = "erase",
    description =
        "Delete rows, and remove their bytes from every file of the table. This gives up its"
            + " history.")
public final class EraseCommand extends ReportCommand {
  @Mixin private TableArguments table = new TableArguments();

  @Option(
      names = "--where",
      required = true,
      paramLabel = "SQL",
      description = "The rows, such as \"customer = 7\".")
  private String filter = "";

  @Option(names = "--yes", description = "Do not ask. Without a terminal this is needed.")
  private boolean yes;

  @Option(
      names = "--force",
      description =
          "Go on although no version has the rows, and wait for no reader and no other machine.")
  private boolean force;

  @Option(names = "--dry-run", description = "Say what it would do, and change nothing.")
  private boolean dryRun;

  @Override
  Report report() {
    return withWorkers(
        table,
        context -> {
          Eraser eraser = new Eraser(context, filter, force, Eraser.PATIENCE);
          if (dryRun) {
            return eraser.plan();
          }
          if (!yes) {
            Erasure plan = eraser.plan();
            plan.lines().forEach(main.console()::note);
            if (plan.found() && !main.console().confirms("This cannot be undone. Erase?")) {
              throw new UsageException(
                  "Nothing was erased. To go on without being asked, add --yes.");
            }
          }
          return eraser.run();
        });
  }
}
