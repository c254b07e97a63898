package io.lancetier.flink.internal.catalog;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.store.TableLocation;
import io.lancetier.lake.catalog.Directory;
import io.lancetier.lake.catalog.WarehouseDirectory;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CommonCatalogOptions;
import org.apache.flink.table.catalog.exceptions.CatalogException;
import org.apache.flink.table.factories.CatalogFactory;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * Serves {@code 'type' = 'lance'}. Flink answers a failed CREATE CATALOG by printing every option,
 * so a catalog with a secret is checked at its first use.
 */
public class LanceCatalogFactory implements CatalogFactory {
  static final String DEFAULT_DATABASE = "default-database";

  /** The names that lance-flink's catalog has for these. */
  private static final Map<String, String> ALIASES =
      Map.of(
          "s3-access-key",
          "access_key_id",
          "s3-secret-key",
          "secret_access_key",
          "s3-region",
          "region",
          "s3-endpoint",
          "endpoint",
          "s3-allow-http",
          "allow_http",
          "s3-virtual-hosted-style",
          "storage.virtual_hosted_style_request");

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
    return Set.of();
  }

  @Override
  public Catalog createCatalog(Context context) {
    Map<String, String> options = new HashMap<>();
    context
        .getOptions()
        .forEach((key, value) -> options.put(ALIASES.getOrDefault(key, key), value));
    options.remove(CommonCatalogOptions.CATALOG_TYPE.key());
    options.remove(FactoryUtil.PROPERTY_VERSION.key());
    String database = Objects.requireNonNullElse(options.remove(DEFAULT_DATABASE), "default");
    Map<String, String> defaults = new ConcurrentHashMap<>();
    return new LanceCatalog(
        context.getName(),
        database,
        () -> {
          Map<String, String> own = new HashMap<>(options);
          own.keySet().removeIf(this::isTableProperty);
          Map<String, String> properties = new HashMap<>(options);
          properties.keySet().removeAll(own.keySet());
          Map<String, String> storage = new HashMap<>();
          TableOptions.canonical(properties)
              .forEach(
                  (key, value) ->
                      (Definitions.isStorage(key) ? storage : defaults).put(key, value));
          Definitions.refuseUnkept(
              defaults.keySet().stream().filter(key -> !EmbedSpec.isAccess(key)).collect(toSet()));
          return open(own, storage, database);
        },
        defaults,
        options.keySet().stream().noneMatch(TableLocation::isSecret));
  }

  boolean isTableProperty(String key) {
    return !key.equals(Property.WAREHOUSE.key());
  }

  /** {@code own} are the options that are no table properties. */
  Directory open(Map<String, String> own, Map<String, String> storage, String defaultDatabase) {
    String warehouse = own.get(Property.WAREHOUSE.key());
    if (warehouse == null) {
      throw new CatalogException("Set 'warehouse' to the folder that holds the databases.");
    }
    return new WarehouseDirectory(warehouse, storage);
  }
}
