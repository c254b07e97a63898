package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import java.util.Map;
import java.util.Set;

/**
 * Whose rows a table of a warehouse holds, so that two sources never share one unnoticed.
 *
 * @param name the table's name with its letter case, which some file systems ignore
 * @param source where the rows come from, or empty if the sink does not say
 */
public record Origin(@JsonProperty("name") String name, @JsonProperty("source") String source) {
  public static final StoredJson<Origin> JSON =
      new StoredJson<>("origin of the table", Origin.class, 1);
  private static final String KEY = "lance_tier.origin";

  /**
   * Gives this origin to a table that has none, and refuses a table of another. Of racing callers
   * one gets a conflict.
   */
  public void claim(Snapshot table) {
    Origin kept = JSON.find(table.metadata(), KEY).orElse(null);
    if (kept != null
        && (!kept.name.equals(name)
            || !(source.isEmpty() || kept.source.isEmpty() || kept.source.equals(source)))) {
      throw new ConfigException(
          Property.WAREHOUSE.key(),
          "The table %s holds the rows of %s, and those of %s would go there too. Give each a 'warehouse' of its own, or leave one out."
              .formatted(table.table(), kept.describe(), describe()));
    }
    if (kept == null || (kept.source.isEmpty() && !source.isEmpty())) {
      table
          .table()
          .updateMetadata("store origin", table.version(), Map.of(KEY, JSON.write(this)), Set.of());
    }
  }

  private String describe() {
    return name + (source.isEmpty() ? "" : " in " + source);
  }
}
