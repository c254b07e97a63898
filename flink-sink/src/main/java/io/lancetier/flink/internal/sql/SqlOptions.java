package io.lancetier.flink.internal.sql;

import io.lancetier.engine.ConfigException;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.connector.source.lookup.LookupOptions;

/** The options that only SQL has. They choose the plan, and never reach a table. */
public final class SqlOptions {

  /** It chooses nothing, but a catalog's table can have stored it, and must still open. */
  private static final String RETIRED = "sink.changelog_mode";

  static final ConfigOption<Integer> SCAN_PARALLELISM =
      ConfigOptions.key("scan.parallelism").intType().noDefaultValue();
  static final List<ConfigOption<?>> ALL =
      List.of(
          SCAN_PARALLELISM,
          LookupOptions.CACHE_TYPE,
          LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_ACCESS,
          LookupOptions.PARTIAL_CACHE_EXPIRE_AFTER_WRITE,
          LookupOptions.PARTIAL_CACHE_CACHE_MISSING_KEY,
          LookupOptions.PARTIAL_CACHE_MAX_ROWS,
          LookupOptions.FULL_CACHE_RELOAD_STRATEGY,
          LookupOptions.FULL_CACHE_PERIODIC_RELOAD_INTERVAL,
          LookupOptions.FULL_CACHE_PERIODIC_RELOAD_SCHEDULE_MODE,
          LookupOptions.FULL_CACHE_TIMED_RELOAD_ISO_TIME,
          LookupOptions.FULL_CACHE_TIMED_RELOAD_INTERVAL_IN_DAYS,
          LookupOptions.MAX_RETRIES);

  private SqlOptions() {}

  public static boolean isOne(String key) {
    return key.equals(RETIRED) || ALL.stream().anyMatch(option -> option.key().equals(key));
  }

  /** Planning its query in another way without a word could lose deletes. */
  static void refuseRetract(SqlTable table) {
    if (!table.given().getOrDefault(RETIRED, "upsert").equalsIgnoreCase("upsert")) {
      throw new ConfigException(
          RETIRED,
          "'"
              + RETIRED
              + "' no longer exists. Remove it from "
              + table
              + ", in a catalog with ALTER TABLE ... RESET. Before you restore a savepoint, or if"
              + " the change source declares no key, read the upgrade step in CHANGELOG.md.");
    }
  }
}
