package io.lancetier.fluss.table;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.commons.lang3.Strings;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The cluster's {@code datalake.lance.*} settings, and how a table's properties go on top of them.
 *
 * <p>As in Fluss's own plugin, a setting that is no table property is an option of the object
 * store.
 */
public final class LakeOptions implements Serializable {
  private static final long serialVersionUID = 1L;
  private static final Logger LOG = LoggerFactory.getLogger(LakeOptions.class);

  /** In rising order of precedence. Fluss lets only the last be altered. */
  private static final List<String> PREFIXES = List.of("", "lance.", "lance-tier.");

  /** What Fluss's own plugin takes from a table without a prefix. */
  private static final Pattern BARE_KEYS =
      Pattern.compile(
          "batch_size|max_row_per_file|max_rows_per_group|max_bytes_per_file|.+"
              + Pattern.quote(OptionKey.VECTOR_SUFFIX));

  /** Its options for reading, which mean nothing here. */
  private static final Set<String> UNUSED = Set.of("block_size", "version");

  /**
   * Every server, job and reader must find the table in one place, and a table's properties are no
   * secret.
   */
  private static final Pattern CLUSTER_ONLY =
      Pattern.compile("path|warehouse|database|table|storage\\..*");

  /** Fluss's servers keep to themselves only the settings with such a word in their names. */
  private static final Pattern WITHHELD = Pattern.compile("(?i)password|secret|key");

  /** Puts one of those words into any setting's name. */
  private static final String SECRET_PREFIX = "secret.";

  private final Map<String, String> cluster;

  public LakeOptions(Map<String, String> cluster) {
    this.cluster = new HashMap<>(cluster);
  }

  /** The properties of a table that has none of its own. Their location means nothing. */
  public TableOptions shared() {
    return of("_", "_", Map.of(), false);
  }

  /**
   * The properties of one table.
   *
   * @param strict whether a bad {@code lance.*} property is refused. Otherwise it is left out:
   *     Fluss's own plugin has let it in, and Fluss lets nobody alter it.
   * @throws ConfigException naming the key at fault
   */
  public TableOptions of(
      String database, String table, Map<String, String> custom, boolean strict) {
    // A round never waits for a compaction.
    Map<String, String> values = new HashMap<>(Map.of(Property.MAX_PAUSE.key(), "0s"));
    cluster.forEach(
        (key, value) -> {
          if (!UNUSED.contains(key)) {
            values.put(TableOptions.check(property(key), value), value);
          }
        });
    if (!values.containsKey(Property.WAREHOUSE.key())) {
      throw new ConfigException(
          Property.WAREHOUSE.key(),
          "Set 'datalake.lance.warehouse' to the folder that holds the tables.");
    }
    for (String prefix : PREFIXES) {
      new TreeMap<>(custom)
          .forEach(
              (key, value) -> {
                try {
                  if (prefix.isEmpty()
                      ? BARE_KEYS.matcher(key).matches()
                          && PREFIXES.stream().skip(1).noneMatch(key::startsWith)
                      : key.startsWith(prefix)) {
                    values.put(canonical(key, key.substring(prefix.length()), value), value);
                  }
                } catch (ConfigException e) {
                  if (strict || prefix.equals("lance-tier.")) {
                    throw e;
                  }
                  LOG.warn(
                      "Ignoring the property '{}' of {}.{}: {}",
                      key,
                      database,
                      table,
                      e.getMessage());
                }
              });
    }
    values.putAll(Map.of(Property.DATABASE.key(), database, Property.TABLE.key(), table));
    TableOptions options = TableOptions.parse(values);
    if (!options.columnKinds().isEmpty() || options.isSet(Property.SEQUENCE_COLUMN)) {
      throw new ConfigException(
          Property.SEQUENCE_COLUMN.key(),
          "Neither '<column>.type' nor 'sequence_column' applies to a table that Fluss tiers, whose"
              + " types and order are Fluss's.");
    }
    if (options.overwrites()) {
      throw new ConfigException(
          Property.WRITE_MODE.key(),
          "'write_mode' = overwrite does not apply to a table that Fluss tiers.");
    }
    return options;
  }

  /**
   * Refuses a secret that Fluss's servers would give to every client, as an option of each table.
   *
   * @throws ConfigException naming the key
   */
  public void refusePublishedSecrets() {
    cluster.forEach(
        (key, value) -> {
          boolean secret =
              (OptionKey.of(property(key)).canonical().startsWith("storage.")
                      && TableLocation.isSecret(key))
                  || !TableLocation.hideSecrets(value, Map.of()).equals(value);
          if (secret && !WITHHELD.matcher(key).find()) {
            throw new ConfigException(
                key,
                "Fluss would show 'datalake.lance.%s' to every client, as in SHOW CREATE TABLE. Set it as 'datalake.lance.%s%1$s', which Fluss withholds, or through the store's environment variable."
                    .formatted(key, SECRET_PREFIX));
          }
        });
  }

  private static String property(String setting) {
    String key = Strings.CS.removeStart(setting, SECRET_PREFIX);
    return isProperty(key) ? key : "storage." + key;
  }

  private static boolean isProperty(String key) {
    try {
      OptionKey.of(key);
      return true;
    } catch (ConfigException e) {
      return false;
    }
  }

  private static String canonical(String typed, String key, String value) {
    if ((CLUSTER_ONLY.matcher(OptionKey.of(key).canonical()).matches()
            && !key.endsWith(OptionKey.VECTOR_SUFFIX))
        || EmbedSpec.isAccess(OptionKey.of(key).canonical())) {
      throw new ConfigException(
          typed,
          "'"
              + typed
              + "' cannot be set for one table. Set it for the cluster, as 'datalake.lance."
              + key
              + "'.");
    }
    return TableOptions.check(key, value);
  }
}
