package io.lancetier.cli.command;

import io.lancetier.cli.job.SqlScript;
import io.lancetier.cli.job.UsageException;
import io.lancetier.cli.run.LocalFlink;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.formats.value.InputText;
import io.lancetier.lake.config.Property;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.config.TableConfigOptions;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;

/** Runs SQL on a warehouse. */
@Command(
    name = "sql",
    description =
        "Run Flink SQL in batch mode on the tables at WAREHOUSE/<database>/<table>.lance. Rows are"
            + " printed as JSON Lines.")
public final class SqlCommand implements Callable<Integer> {
  private static final String CATALOG = "lance";

  @SuppressWarnings("NullAway.Init") // picocli sets it.
  @ParentCommand
  private Invocation main;

  @Parameters(
      index = "0",
      paramLabel = "WAREHOUSE",
      description = "The folder that holds the databases.")
  private String warehouse = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "STATEMENT",
      description = "Statements, with ; between them. The default is standard input.")
  private @Nullable String statements;

  @Option(
      names = {"-o", "--option"},
      paramLabel = "KEY=VALUE",
      description = "A property of the catalog. Repeat it for more.")
  private List<String> properties = new ArrayList<>();

  @Override
  public Integer call() throws Exception {
    Map<String, String> options = TableArguments.values(warehouse, properties, main.console());
    options.remove(Property.PATH.key());
    options.put(Property.WAREHOUSE.key(), warehouse);
    options.put("type", CATALOG);
    if (warehouse.replaceAll("/+$", "").endsWith(".lance")) {
      throw new UsageException(
          "This is a table. For out/events.lance, give the folder that holds out, and name the"
              + " table as `out`.events.");
    }
    SqlScript script =
        SqlScript.of(statements != null ? statements : InputText.decode(System.in.readAllBytes()));
    main.console().hide(text -> script.hideSecrets(TableLocation.hideSecrets(text, options)));
    TableEnvironment session =
        TableEnvironment.create(
            EnvironmentSettings.newInstance()
                .inBatchMode()
                .withConfiguration(
                    LocalFlink.configuration().set(TableConfigOptions.TABLE_DML_SYNC, true))
                .build());
    script.run(session, CATALOG, options, main.console().out());
    return 0;
  }
}
