package io.lancetier.cli.command;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.LoadJob;
import io.lancetier.cli.job.UsageException;
import io.lancetier.cli.run.ClusterRun;
import io.lancetier.cli.run.EmbeddedRun;
import io.lancetier.cli.run.StateDir;
import io.lancetier.formats.value.Notices;
import io.lancetier.lake.config.Property;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** Loads files without a job file. */
@Command(
    name = "load",
    description =
        "Load a file or a folder into a table, and infer its columns. An unfinished load resumes.")
public final class LoadCommand implements Callable<Integer> {
  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Parameters(
      index = "0",
      paramLabel = "FILE",
      description =
          "JSON Lines, a JSON array, CSV, TSV, Parquet, Avro or ORC, gzipped or not, or a folder of"
              + " them.")
  private String input = "";

  @Parameters(
      index = "1",
      paramLabel = "TABLE",
      description = "The table: a path, or an address such as s3://bucket/events.lance.")
  private String table = "";

  @Option(
      names = "--key",
      paramLabel = "NAME",
      split = ",",
      description = "The primary key. A row then replaces the one with its key.")
  private List<String> key = new ArrayList<>();

  @Option(
      names = "--sync",
      description =
          "Make the table equal to the input: also delete the rows that it lacks, and leave"
              + " unchanged rows as they are. It needs a key.")
  private boolean sync;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description =
          "json, csv, tsv, parquet, avro, orc or whole-file. The default follows the extension.")
  private @Nullable String format;

  @Option(
      names = {"-o", "--option"},
      paramLabel = "KEY=VALUE",
      description =
          "A table property, or an option that starts with csv., json., whole-file. or source."
              + " Repeat it for more.")
  private List<String> options = new ArrayList<>();

  @Option(
      names = "--fresh",
      description =
          "Read from the start, although an earlier load is unfinished. The table keeps its rows.")
  private boolean fresh;

  @Override
  public Integer call() throws Exception {
    Console console = main.console();
    Map<String, String> values =
        new LinkedHashMap<>(TableArguments.values(table, options, console));
    if (sync
        && !Objects.requireNonNullElse(values.put(Property.WRITE_MODE.key(), "sync"), "sync")
            .equalsIgnoreCase("sync")) {
      throw new UsageException("Give --sync or 'write_mode', not both.");
    }
    LoadJob load = new LoadJob(input, format, key.stream().map(String::strip).toList(), values);
    if (ClusterRun.isActive()) {
      throw new UsageException(
          "load runs in its own process. For a cluster, write a job file without 'columns'.");
    }
    Runnable unfollow = Notices.follow(console::warn);
    try {
      JobFile job = load.read(state -> fresh ? Map.of() : StateDir.columnsToResume(state));
      console.describe(job);
      CommandOptions.check(job);
      try {
        new EmbeddedRun(job, console).run(null, fresh);
      } finally {
        StateDir.removeIfIdle(job.stateDir());
      }
    } finally {
      unfollow.run();
    }
    return 0;
  }
}
