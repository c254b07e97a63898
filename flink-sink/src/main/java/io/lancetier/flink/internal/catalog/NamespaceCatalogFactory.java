package io.lancetier.flink.internal.catalog;

import io.lancetier.engine.ConfigException;
import io.lancetier.lake.catalog.Directory;
import io.lancetier.lake.catalog.NamespaceDirectory;
import io.lancetier.lake.config.OptionKey;
import java.util.Map;
import org.apache.flink.table.catalog.exceptions.CatalogException;

/**
 * Serves {@code 'type' = 'lance-namespace'}. An option that is no table property goes to the
 * namespace.
 */
public final class NamespaceCatalogFactory extends LanceCatalogFactory {
  @Override
  public String factoryIdentifier() {
    return "lance-namespace";
  }

  @Override
  boolean isTableProperty(String key) {
    try {
      OptionKey.of(key);
      return true;
    } catch (ConfigException e) {
      return false;
    }
  }

  @Override
  Directory open(Map<String, String> own, Map<String, String> storage, String defaultDatabase) {
    String impl = own.remove("impl");
    if (!("dir".equals(impl) && own.containsKey("root"))
        && !("rest".equals(impl) && own.containsKey("uri"))) {
      throw new CatalogException("Set 'impl' to dir, with a 'root', or to rest, with a 'uri'.");
    }
    return new NamespaceDirectory(impl.equals("rest"), own, storage, defaultDatabase);
  }
}
