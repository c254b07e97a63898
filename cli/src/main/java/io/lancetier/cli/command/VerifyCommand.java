package io.lancetier.cli.command;

import io.lancetier.lake.admin.Report;
import io.lancetier.lake.admin.Verification;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Checks a table. */
@Command(
    name = "verify",
    description =
        "Check that every file is whole, keys are unique, and each index agrees with a scan. The"
            + " status is 1 if not.")
public final class VerifyCommand extends ReportCommand {
  @Mixin private TableArguments table = new TableArguments();

  @Option(names = "--repair", description = "Build each wrong index again.")
  private boolean repair;

  @Override
  Report report() {
    return withWorkers(table, context -> Verification.run(context, repair));
  }
}
