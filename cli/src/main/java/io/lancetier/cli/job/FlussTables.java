package io.lancetier.cli.job;

import io.lancetier.engine.Spelling;
import io.lancetier.formats.value.RowTypes;
import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.ApiExpression;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Expressions;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogDescriptor;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeCasts;

/** Makes a table of a {@code fluss} source. */
final class FlussTables {
  static final String DEFAULT_DATABASE = "fluss";

  private FlussTables() {}

  /**
   * Fluss's connector takes the table's name from its identifier, and its schema and bucketing from
   * its catalog.
   */
  @SuppressWarnings(
      "deprecation") // A catalog without a factory of its own can be registered no other way.
  static SourceTables.Source of(
      StreamTableEnvironment env, JobFile.TableJob job, Map<String, String> options) {
    String database = Objects.requireNonNullElse(options.remove("database"), DEFAULT_DATABASE);
    String name = Objects.requireNonNullElse(options.remove("table"), "");
    String catalog = "fluss-" + job.uid();
    Catalog fluss = catalog(env, catalog, job.source());
    CatalogTable stored = stored(fluss, job.source());
    Map<String, String> merged = new HashMap<>(stored.getOptions());
    merged.putAll(options);
    String tiered = stored.getOptions().get("table.datalake.lance.warehouse");
    if (tiered != null
        && Boolean.parseBoolean(stored.getOptions().get("table.datalake.enabled"))
        && TableOptions.parse(Map.of("warehouse", tiered, "database", database, "table", name))
            .location()
            .uri()
            .equals(job.sink().options().location().uri())) {
      throw job.sinkOptions()
          .errorAt(
              "",
              "Fluss itself tiers this table to "
                  + job.sink().options().location()
                  + ", so each row would be there twice. Write to another place.");
    }
    // A copy of the table carries the source's own options. Only a catalog can name Fluss's
    // factory.
    String copies = catalog + "-source";
    GenericInMemoryCatalog memory =
        new GenericInMemoryCatalog(copies, database) {
          @Override
          public Optional<Factory> getFactory() {
            return fluss.getFactory();
          }
        };
    try {
      memory.createTable(new ObjectPath(database, name), stored.copy(merged), false);
    } catch (TableAlreadyExistException | DatabaseNotExistException e) {
      throw new IllegalStateException("A new catalog has its default database, and no table", e);
    }
    env.registerCatalog(copies, memory);
    Table table = env.from(ObjectIdentifier.of(copies, database, name).asSerializableString());
    List<String> storedKey =
        table
            .getResolvedSchema()
            .getPrimaryKey()
            .map(UniqueConstraint::getColumns)
            .orElse(List.of());
    return new SourceTables.Source(
        table.select(
            job.columns().type().getFields().stream()
                .map(field -> flussColumn(table, field, job))
                .toArray(ApiExpression[]::new)),
        !storedKey.isEmpty() && Set.copyOf(storedKey).equals(Set.copyOf(job.sink().key())));
  }

  static RowType columns(JobFile.Section source) {
    Catalog fluss =
        catalog(TableEnvironment.create(EnvironmentSettings.inStreamingMode()), "fluss", source);
    try {
      return new RowType(
          stored(fluss, source).getUnresolvedSchema().getColumns().stream()
              .flatMap(
                  column ->
                      column instanceof Schema.UnresolvedPhysicalColumn physical
                              && physical.getDataType() instanceof DataType type
                          ? Stream.of(new RowType.RowField(column.getName(), type.getLogicalType()))
                          : Stream.empty())
              .toList());
    } finally {
      fluss.close();
    }
  }

  private static Catalog catalog(TableEnvironment env, String name, JobFile.Section source) {
    if (!source.values().containsKey("table")
        || !source.values().containsKey("bootstrap.servers")) {
      throw source.errorAt(
          "",
          "a fluss source needs 'bootstrap.servers' and 'table', and 'database' unless that is"
              + " 'fluss'.");
    }
    Configuration options = new Configuration();
    options.setString("type", "fluss");
    source
        .values()
        .forEach(
            (key, value) -> {
              if (key.equals("bootstrap.servers") || key.startsWith("client.security.")) {
                options.setString(key, value);
              }
            });
    env.createCatalog(name, CatalogDescriptor.of(name, options));
    return env.getCatalog(name).orElseThrow();
  }

  private static CatalogTable stored(Catalog catalog, JobFile.Section source) {
    ObjectPath path =
        new ObjectPath(
            source.values().getOrDefault("database", DEFAULT_DATABASE),
            source.values().get("table"));
    try {
      return (CatalogTable) catalog.getTable(path);
    } catch (TableNotExistException e) {
      throw source.errorAt(
          "table", "Fluss has no table " + path.getFullName() + ". Check 'database' and 'table'.");
    }
  }

  private static ApiExpression flussColumn(
      Table table, RowType.RowField field, JobFile.TableJob job) {
    String name = field.getName();
    LogicalType stored =
        table
            .getResolvedSchema()
            .getColumn(name)
            .map(column -> RowTypes.nullable(column.getDataType().getLogicalType()))
            .orElseThrow(
                () ->
                    job.source()
                        .errorAt(
                            "table",
                            "the Fluss table has no column '"
                                + name
                                + "'."
                                + Spelling.suggest(
                                    name, table.getResolvedSchema().getColumnNames())));
    if (!LogicalTypeCasts.supportsAvoidingCast(stored, RowTypes.nullable(field.getType()))) {
      throw job.source()
          .errorAt(
              "table",
              "column '%s' is %s in Fluss and %s under 'columns'. Declare it as Fluss has it."
                  .formatted(name, stored.asSummaryString(), field.getType().asSummaryString()));
    }
    return Expressions.$(name);
  }
}
