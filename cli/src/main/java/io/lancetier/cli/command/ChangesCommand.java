package io.lancetier.cli.command;

import io.lancetier.lake.admin.Changes;
import java.io.PrintStream;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParentCommand;

/** Prints the difference between two versions. */
@Command(
    name = "changes",
    description =
        "Print the rows that differ between two versions as JSON Lines, with _change as delete or"
            + " insert.")
public final class ChangesCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Mixin private TableArguments table = new TableArguments();

  @Option(
      names = "--from",
      required = true,
      paramLabel = "V",
      description = "A number, a tag or a time.")
  private String from = "";

  @Option(names = "--to", paramLabel = "V", description = "The default is the latest version.")
  private @Nullable String to;

  @Option(names = "--json", description = "It prints JSON in any case.")
  @SuppressWarnings("UnusedVariable")
  private boolean json;

  @Override
  public Integer call() {
    PrintStream out = main.console().out();
    try {
      Changes.forEach(
          table.existing(main.console()),
          from,
          to,
          line -> {
            out.println(line);
            if (out.checkError()) {
              throw new CancellationException("Nobody reads the output");
            }
          });
    } catch (CancellationException e) {
      // Main tells a closed pipe from a full disk.
      return 0;
    }
    return 0;
  }
}
