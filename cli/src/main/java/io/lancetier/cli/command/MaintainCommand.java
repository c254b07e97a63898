package io.lancetier.cli.command;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.run.ClusterRun;
import io.lancetier.cli.run.MaintenancePass;
import io.lancetier.cli.run.Progress;
import io.lancetier.cli.run.StopSignal;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.admin.Inspection;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.ModelCheck;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** Runs maintenance as a bounded job. */
@Command(
    name = "maintain",
    description = "Embed, compact, index and clean up a table until nothing is left to do.")
public final class MaintainCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Mixin private TableArguments table = new TableArguments();

  @Option(names = "--dry-run", description = "Print the plan, and change nothing.")
  private boolean dryRun;

  @Override
  public Integer call() throws Exception {
    Console console = main.console();
    TableOptions options = table.options(console);
    List<String> plan;
    long version;
    try (Snapshot latest = TableArguments.open(options)) {
      version = latest.version();
      latest.requireKnownFeatures();
      DeclarationChecks.check(latest.schema(), options);
      if (!dryRun && !ClusterRun.isActive()) {
        ModelCheck.run(options, true);
      }
      plan = Inspection.plan(latest, options);
      if (!options.reachesModel()) {
        EmbedRules.of(latest)
            .forEach(
                (name, source) ->
                    new VectorColumns(options, name, source, "")
                        .lostSource(latest.schema())
                        .ifPresent(console::warn));
      }
      if (dryRun || plan.isEmpty()) {
        TableReport.leftAlone(latest).forEach(console::note);
      }
    }
    if (!dryRun) {
      // A retention that is given here is for this run alone.
      TableRules.store(options, false);
    }
    if (dryRun) {
      console.result(plan.isEmpty() ? "Nothing to do." : String.join("\n", plan));
    } else if (ClusterRun.isActive()) {
      ClusterRun.maintain(options);
    } else {
      try (StopSignal stop = new StopSignal()) {
        boolean done = MaintenancePass.run(options, stop, new Progress(console, List.of()));
        console.result(
            (!done
                    ? "Stopped. "
                    : plan.isEmpty()
                            && version
                                == new LanceTable(options).<Long>withLatest(Snapshot::version)
                        ? "Nothing to do. "
                        : "Maintained ")
                + Progress.describe(options));
      }
    }
    return 0;
  }
}
