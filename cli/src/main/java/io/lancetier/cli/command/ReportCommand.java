package io.lancetier.cli.command;

import com.fasterxml.jackson.core.JsonProcessingException;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.admin.AdminContext;
import io.lancetier.lake.admin.Report;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import java.util.concurrent.Callable;
import java.util.function.Function;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** A command that ends with a report, for people or as JSON. */
abstract class ReportCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  Invocation main;

  @Option(names = "--json", description = "Print JSON.")
  private boolean json;

  abstract Report report();

  @Override
  public final Integer call() throws JsonProcessingException {
    Report report = report();
    main.console()
        .result(
            json
                ? StoredJson.MAPPER
                    .writerWithDefaultPrettyPrinter()
                    .writeValueAsString(report.json())
                : String.join("\n", report.lines()));
    return report.failed() ? 1 : 0;
  }

  /** Runs work on an existing table, with worker processes. */
  final Report withWorkers(TableArguments table, Function<AdminContext, Report> work) {
    try (ProcessWorkers workers = new ProcessWorkers()) {
      return work.apply(
          new AdminContext(table.existing(main.console()), workers, main.console()::note));
    }
  }
}
