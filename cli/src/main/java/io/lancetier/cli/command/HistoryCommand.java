package io.lancetier.cli.command;

import io.lancetier.lake.admin.History;
import io.lancetier.lake.admin.Report;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Lists a table's versions. */
@Command(
    name = "history",
    description =
        "List a table's versions, oldest first, with who made each and the rows that it added and"
            + " removed.")
public final class HistoryCommand extends ReportCommand {
  @Mixin private TableArguments table = new TableArguments();

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "List the newest N. The default is all.")
  private int limit = Integer.MAX_VALUE;

  @Override
  Report report() {
    return History.of(table.existing(main.console()), limit);
  }
}
