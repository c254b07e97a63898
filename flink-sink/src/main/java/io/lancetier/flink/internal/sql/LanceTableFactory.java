package io.lancetier.flink.internal.sql;

import static java.util.stream.Collectors.toSet;

import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;
import org.jspecify.annotations.Nullable;

/** Serves {@code 'connector' = 'lance'}. */
public final class LanceTableFactory implements DynamicTableSinkFactory, DynamicTableSourceFactory {
  /** What a catalog knows of its tables, and does not show as their options. */
  public interface Binding {
    /** The options with the catalog's own, and the table's place. */
    Map<String, String> complete(ObjectPath table, Map<String, String> options);

    /** What to make, if the statement that writes this table is also to create it. */
    Optional<Creation> creationOf(ObjectPath table, ResolvedCatalogTable definition);
  }

  private final @Nullable Binding catalog;
  private final ReplaceStatements.Reading before = ReplaceStatements.nextFactory();

  public LanceTableFactory() {
    this(null);
  }

  public LanceTableFactory(@Nullable Binding catalog) {
    this.catalog = catalog;
  }

  @Override
  public String factoryIdentifier() {
    return "lance";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of();
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Stream.concat(
            Property.all().stream()
                .map(property -> ConfigOptions.key(property.key()).stringType().noDefaultValue()),
            SqlOptions.ALL.stream())
        .collect(toSet());
  }

  /**
   * Checks no option: Flink answers an exception from here by printing every option, and hides only
   * the secrets that it knows.
   */
  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    return catalog == null
        ? new LanceTableSink(tableOf(context), ReplaceStatements.of(context, before), null)
        : new LanceTableSink(
            tableOf(context),
            ReplaceStatements.Intent.ADD,
            catalog
                .creationOf(context.getObjectIdentifier().toObjectPath(), context.getCatalogTable())
                .orElse(null));
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    if (catalog == null) {
      ReplaceStatements.redefines(context);
    }
    SqlTable table = tableOf(context);
    return Planning.READING_ROW_CHANGE.isNow()
        ? new LanceTableSource(table)
        : new FilteredTableSource(table);
  }

  private SqlTable tableOf(Context context) {
    Map<String, String> options = new HashMap<>(context.getCatalogTable().getOptions());
    options.remove(FactoryUtil.CONNECTOR.key());
    options.remove(FactoryUtil.PROPERTY_VERSION.key());
    if (catalog != null) {
      // A catalog keeps the length of a vector whose column is yet to be added.
      List<String> columns = context.getCatalogTable().getResolvedSchema().getColumnNames();
      options
          .keySet()
          .removeIf(
              key ->
                  key.endsWith(OptionKey.VECTOR_SUFFIX)
                      && !columns.contains(StringUtils.substringBefore(key, '.')));
    }
    return new SqlTable(
        context.getCatalogTable(),
        context.getObjectIdentifier(),
        catalog == null
            ? options
            : catalog.complete(context.getObjectIdentifier().toObjectPath(), options),
        catalog != null);
  }
}
