package io.lancetier.cli.job;

import io.lancetier.formats.files.FilesFactory;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.catalog.CatalogManager;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.operations.LoadModuleOperation;
import org.apache.flink.table.operations.Operation;
import org.apache.flink.table.operations.QueryOperation;
import org.apache.flink.table.operations.UseOperation;
import org.apache.flink.table.operations.command.SetOperation;
import org.apache.flink.table.operations.ddl.CreateOperation;
import org.apache.flink.table.operations.ddl.CreateTableOperation;

/** One statement under a job file's {@code sql} or {@code query}. */
public record SqlText(String text, String place, UnaryOperator<String> paths) {
  public SqlText(String text, String place) {
    this(text, place, UnaryOperator.identity());
  }

  /** This statement with the relative paths of its files starting elsewhere. */
  SqlText withPaths(UnaryOperator<String> resolver) {
    return new SqlText(text, place, resolver);
  }

  private static final Pattern OPTION =
      Pattern.compile("'([^']++)'\\s*+=\\s*+'([^']*+(?:''[^']*+)*+)'");

  /** The options that it sets, so that errors can hide those that are secret. */
  JobFile.Section options() {
    Map<String, String> values = new HashMap<>();
    OPTION
        .matcher(text)
        .results()
        .forEach(
            option -> {
              values.put(option.group(1), option.group(2));
              values.put(option.group(1) + " unquoted", option.group(2).replace("''", "'"));
            });
    return new JobFile.Section(values, Map.of(), place);
  }

  /**
   * Runs a statement that prepares for the queries. Rows move only through the job's own tables.
   */
  void prepare(TableEnvironment tables) {
    Refusals.blame(
        options(),
        () -> {
          Operation operation = parse(tables);
          if (operation instanceof SetOperation set && set.getKey().isPresent()) {
            return tables.getConfig().set(set.getKey().get(), set.getValue().orElse(""));
          }
          if (!(operation instanceof CreateOperation
              || operation instanceof UseOperation
              || operation instanceof LoadModuleOperation)) {
            throw options()
                .errorAt(
                    "",
                    "'sql' takes CREATE, USE, SET and LOAD MODULE. A SELECT goes under a table's"
                        + " 'query'.");
          }
          return operation instanceof CreateTableOperation create
                  && "filesystem".equals(create.getCatalogTable().getOptions().get("connector"))
              ? createFiles(tables, create)
              : tables.executeSql(text);
        });
  }

  /** Files that a query joins are read as those of a source are. */
  private boolean createFiles(TableEnvironment tables, CreateTableOperation create) {
    CatalogTable table = create.getCatalogTable();
    Map<String, String> options = new LinkedHashMap<>(table.getOptions());
    options.computeIfPresent(
        "path", (key, path) -> paths.apply(path.replaceFirst("^file:(//)?", "")));
    if (StrictFormats.apply("filesystem", options, false) && !table.isPartitioned()) {
      options.put("connector", FilesFactory.ID);
    }
    CatalogManager catalogs = ((TableEnvironmentInternal) tables).getCatalogManager();
    // No catalog is to keep these options.
    catalogs.createTemporaryTable(
        table.copy(options), create.getTableIdentifier(), create.isIgnoreIfExists());
    return true;
  }

  Table query(TableEnvironment tables) {
    return Refusals.blame(
        options(),
        () -> {
          if (!(parse(tables) instanceof QueryOperation)) {
            throw options().errorAt("", "'query' must be a SELECT from the view source.");
          }
          return tables.sqlQuery(text);
        });
  }

  Operation parse(TableEnvironment tables) {
    try {
      return ((TableEnvironmentInternal) tables).getParser().parse(text).get(0);
    } catch (IllegalArgumentException e) {
      throw options()
          .errorAt(
              "", "give one statement here, and each other as an item of its own under 'sql'.");
    }
  }

  @Override
  public String toString() {
    return "SQL at " + place;
  }
}
