package io.lancetier.cli.command;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.admin.Inspection;
import io.lancetier.lake.admin.Report;
import io.lancetier.lake.config.TableOptions;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** Prints a table's health. */
@Command(
    name = "inspect",
    description =
        "Show a table's health: schema, fragments, indexes, sinks, where its bytes are, and what"
            + " maintenance will do next.")
public final class InspectCommand extends ReportCommand {
  @Mixin private TableArguments table = new TableArguments();

  @Override
  Report report() {
    TableOptions options = table.options(main.console());
    try (Snapshot version = TableArguments.open(options)) {
      return Inspection.of(version, options);
    }
  }
}
