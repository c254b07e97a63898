package io.lancetier.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.cli.command.ChangesCommand;
import io.lancetier.cli.command.EraseCommand;
import io.lancetier.cli.command.HistoryCommand;
import io.lancetier.cli.command.InspectCommand;
import io.lancetier.cli.command.Invocation;
import io.lancetier.cli.command.LoadCommand;
import io.lancetier.cli.command.MaintainCommand;
import io.lancetier.cli.command.ReplayCommand;
import io.lancetier.cli.command.RestoreCommand;
import io.lancetier.cli.command.RunCommand;
import io.lancetier.cli.command.ScanCommand;
import io.lancetier.cli.command.SqlCommand;
import io.lancetier.cli.command.TagCommand;
import io.lancetier.cli.command.VerifyCommand;
import io.lancetier.cli.console.Console;
import io.lancetier.cli.console.ResultStream;
import io.lancetier.cli.job.UsageException;
import io.lancetier.cli.run.ClusterRun;
import io.lancetier.cli.run.TemporaryFiles;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The entry point of {@code bin/lance-tier}, and of the job jar that {@code flink run} takes. */
@Command(
    name = "lance-tier",
    mixinStandardHelpOptions = true,
    scope = CommandLine.ScopeType.INHERIT,
    versionProvider = Main.class,
    description = "Tiers streams into Lance tables exactly once, and keeps the tables healthy.",
    subcommands = {
      LoadCommand.class,
      RunCommand.class,
      InspectCommand.class,
      ScanCommand.class,
      MaintainCommand.class,
      HistoryCommand.class,
      ChangesCommand.class,
      TagCommand.class,
      RestoreCommand.class,
      EraseCommand.class,
      ReplayCommand.class,
      VerifyCommand.class,
      SqlCommand.class,
      CommandLine.HelpCommand.class
    })
public final class Main implements CommandLine.IVersionProvider, Invocation {
  static final int FAILED = 1;
  static final int BAD_USAGE = 2;

  @Option(
      names = "--verbose",
      scope = CommandLine.ScopeType.INHERIT,
      description = "Add the stack trace to an error.")
  private boolean verbose;

  private final Console console;
  private final Map<String, String> environment;

  /** For picocli, which asks an instance for the version. */
  Main() {
    this(System.out, System.err, Map.of());
  }

  private Main(PrintStream out, PrintStream err, Map<String, String> environment) {
    this.console = new Console(out, err);
    this.environment = environment;
  }

  public static void main(String[] args) {
    int status =
        run(
            args,
            new FileOutputStream(FileDescriptor.out),
            new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8),
            System.getenv(),
            ClusterRun.isActive() ? () -> {} : TemporaryFiles::gather);
    if (!ClusterRun.isActive()) {
      System.exit(status);
    } else if (status != 0) {
      // Flink's client, or a JobManager, owns this JVM.
      throw new IllegalStateException(
          "lance-tier ended with status " + status + "; the reason is printed above.");
    }
  }

  /** Runs one command and returns its exit status. */
  public static int run(
      String[] args, OutputStream output, PrintStream err, Map<String, String> environment) {
    return run(args, output, err, environment, () -> {});
  }

  private static int run(
      String[] args,
      OutputStream output,
      PrintStream err,
      Map<String, String> environment,
      Runnable prepare) {
    ResultStream results = new ResultStream(output);
    // JSON is UTF-8 whatever the locale.
    PrintStream out = new PrintStream(results, true, UTF_8);
    Main main = new Main(out, err, environment);
    int status =
        new CommandLine(main)
            .setOut(new PrintWriter(out, true, UTF_8))
            .setErr(new PrintWriter(err, true, UTF_8))
            .setExpandAtFiles(false)
            .setExecutionStrategy(parsed -> main.execute(parsed, prepare))
            .setExecutionExceptionHandler((failure, command, parsed) -> main.report(failure))
            .execute(args);
    return results
        .loss()
        .map(why -> main.report(new LakeException("The output is incomplete: " + why + ".")))
        .orElse(status);
  }

  private int execute(CommandLine.ParseResult parsed, Runnable prepare) {
    Integer helped = CommandLine.executeHelpRequest(parsed);
    if (helped != null) {
      return helped;
    }
    try {
      if (parsed.hasSubcommand()) {
        prepare.run();
      }
    } catch (LakeException | UncheckedIOException e) {
      return report(e);
    }
    try {
      return new CommandLine.RunLast().execute(parsed);
    } catch (LinkageError | OutOfMemoryError e) {
      return report(e);
    }
  }

  private int report(Throwable failure) {
    console.error(failure, verbose);
    return failure instanceof UsageException
            || failure instanceof ConfigException
            || failure instanceof SchemaException
        ? BAD_USAGE
        : FAILED;
  }

  @Override
  public Console console() {
    return console;
  }

  @Override
  public Map<String, String> environment() {
    return environment;
  }

  @Override
  public String[] getVersion() {
    return new String[] {
      "lance-tier "
          + Objects.toString(
              Main.class.getPackage().getImplementationVersion(), "(development build)")
    };
  }
}
