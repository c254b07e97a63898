package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.DeclarationChecks;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Which rows are too old, kept in the table's metadata so that every maintainer deletes the same.
 *
 * @param after the age, in ISO 8601
 */
public record ExpiryRule(
    @JsonProperty("column") String column, @JsonProperty("after") String after) {
  public static final StoredJson<ExpiryRule> JSON =
      new StoredJson<>("rule of expiry", ExpiryRule.class, 1);
  private static final String KEY = "lance_tier.expiry";

  /** A rule of a newer format is left to that release. */
  public static Optional<ExpiryRule> stored(Snapshot table) {
    return JSON.findUnlessNewer(table.metadata(), KEY);
  }

  /** The rule that the properties give or withdraw, and otherwise the table's. */
  public static Optional<ExpiryRule> of(Snapshot table, TableOptions options) {
    return options.isSet(Property.EXPIRY_AFTER) ? given(options) : stored(table);
  }

  private static Optional<ExpiryRule> given(TableOptions options) {
    return options
        .find(Property.EXPIRY_AFTER)
        .filter(age -> !age.isZero())
        .map(age -> new ExpiryRule(options.get(Property.EXPIRY_COLUMN), age.toString()));
  }

  /** Makes the table's rule that of the properties, which is none if they have none. */
  public static void store(TableOptions options) {
    Optional<ExpiryRule> rule = given(options);
    LanceTable table = new LanceTable(options);
    table.withLatest(
        latest -> {
          rule.ifPresent(given -> DeclarationChecks.checkExpiry(latest.schema(), given.column));
          return new MetadataEntry<>(KEY, JSON).store("store expiry", latest, rule);
        });
  }

  public Duration age() {
    return Duration.parse(after);
  }

  /** The rule as a user would set it. */
  public Map<String, String> properties() {
    return new TreeMap<>(
        Map.of(Property.EXPIRY_COLUMN.key(), column, Property.EXPIRY_AFTER.key(), after));
  }
}
