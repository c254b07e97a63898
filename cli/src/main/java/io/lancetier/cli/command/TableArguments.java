package io.lancetier.cli.command;

import io.lancetier.cli.console.Console;
import io.lancetier.cli.job.UsageException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.Versions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The table that a command works on, and its properties. */
final class TableArguments {
  @Spec(Spec.Target.MIXEE)
  private CommandSpec command = CommandSpec.create();

  @Parameters(
      index = "0",
      paramLabel = "TABLE",
      description = "The table: a path, or an address such as s3://bucket/events.lance.")
  private String path = "";

  @Option(
      names = {"-o", "--option"},
      paramLabel = "KEY=VALUE",
      description = "A table property. Repeat it for more.")
  private List<String> properties = new ArrayList<>();

  TableOptions options(Console console) {
    Map<String, String> values = values(path, properties, console);
    TableOptions options = TableOptions.parse(values);
    CommandOptions.of(command.name()).check(values.keySet());
    return options;
  }

  /** The same for a table that must be there. */
  TableOptions existing(Console console) {
    TableOptions options = options(console);
    latest(options).close();
    return options;
  }

  /** The options of {@code -o} with the path. From now on the console hides their secrets. */
  static Map<String, String> values(String path, List<String> properties, Console console) {
    Map<String, String> values = new LinkedHashMap<>();
    for (String property : properties) {
      int equals = property.indexOf('=');
      if (equals < 1) {
        throw new UsageException("-o takes KEY=VALUE, such as -o cleanup.retain_for=7d.");
      }
      values.put(property.substring(0, equals), property.substring(equals + 1));
    }
    if (values.putIfAbsent(Property.PATH.key(), path) != null) {
      throw new UsageException("Give the table as the argument TABLE, not with -o path.");
    }
    console.hide(text -> TableLocation.hideSecrets(text, values));
    return values;
  }

  /** Opens the version that the options name, or else the latest. */
  static Snapshot open(TableOptions options) {
    Snapshot latest = latest(options);
    if (!Versions.isPinned(options)) {
      return latest;
    }
    try (latest) {
      return Versions.open(options);
    } catch (LakeException e) {
      throw new UsageException(String.valueOf(e.getMessage()));
    }
  }

  /** Does not wait out an outage: a person is waiting. */
  private static Snapshot latest(TableOptions options) {
    return new LanceTable(options)
        .find()
        .orElseThrow(
            () ->
                new UsageException(
                    "There is no Lance table at "
                        + options.location()
                        + ". Check the path; a table is a folder with _versions in it."));
  }
}
