package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.Map;
import java.util.Optional;

/**
 * The column that puts a key's events in order, kept in the table's metadata so that every writer
 * goes by it.
 *
 * @param retention how long a delete is remembered, in ISO 8601
 */
public record SequenceRule(
    @JsonProperty("column") String column, @JsonProperty("retention") String retention) {
  public static final StoredJson<SequenceRule> JSON =
      new StoredJson<>("sequence column", SequenceRule.class, 1);
  private static final String KEY = "lance_tier.sequence";

  /** Metadata outlives a column that another tool has dropped. */
  public static Optional<SequenceRule> of(Snapshot table) {
    return JSON.find(table.metadata(), KEY)
        .filter(rule -> Fields.named(table.schema().getFields(), rule.column).isPresent());
  }

  /** A writer's properties, with the table's rule unless they set or withdraw one. */
  public static TableOptions addTo(TableOptions options, Snapshot table) {
    return options.isSet(Property.SEQUENCE_COLUMN)
        ? options
        : of(table)
            .map(rule -> options.with(Map.of(Property.SEQUENCE_COLUMN.key(), rule.column)))
            .orElse(options);
  }

  /** Makes the table's rule that of the properties. A retention that they do not mention stays. */
  public static void store(TableOptions options) {
    new LanceTable(options)
        .withLatest(
            latest -> {
              String retention =
                  of(latest)
                      .filter(stored -> !options.isSet(Property.SEQUENCE_RETENTION))
                      .map(SequenceRule::retention)
                      .orElse(options.get(Property.SEQUENCE_RETENTION).toString());
              Optional<SequenceRule> rule =
                  addTo(options, latest)
                      .sequenceColumn()
                      .map(column -> new SequenceRule(column, retention));
              rule.ifPresent(
                  given -> DeclarationChecks.checkSequence(latest.schema(), given.column));
              return new MetadataEntry<>(KEY, JSON).store("store sequence", latest, rule);
            });
  }

  /** The rule as a user would set it. */
  public Map<String, String> properties() {
    return Map.of(
        Property.SEQUENCE_COLUMN.key(), column, Property.SEQUENCE_RETENTION.key(), retention);
  }
}
