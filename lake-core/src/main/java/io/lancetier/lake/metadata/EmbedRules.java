package io.lancetier.lake.metadata;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.schema.DeclarationChecks;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Which model is to fill which column, kept in the table's metadata. The columns follow once that
 * model has told its length, and has filled the one that replaces another's.
 */
public final class EmbedRules {
  private static final String KEY_PREFIX = "lance_tier.embed.";

  private EmbedRules() {}

  /** By column. A copy of a table has the columns without the metadata, and they say the same. */
  public static SortedMap<String, EmbeddedColumn.Source> of(Snapshot table) {
    SortedMap<String, EmbeddedColumn.Source> rules = new TreeMap<>();
    EmbeddedColumn.allOf(table.schema()).stream()
        .filter(column -> !column.name().endsWith(EmbeddedColumn.FORMER))
        .forEach(column -> rules.put(column.finalName(), column.source()));
    Map<String, String> metadata = table.metadata();
    for (String key : metadata.keySet()) {
      if (key.startsWith(KEY_PREFIX)) {
        rules.compute(
            key.substring(KEY_PREFIX.length()),
            (column, own) -> EmbeddedColumn.JSON.findUnlessNewer(metadata, key).orElse(null));
      }
    }
    return rules;
  }

  /** The table's rule with what {@code spec} changes of it; none if they leave something open. */
  public static Optional<EmbeddedColumn.Source> with(@Nullable Snapshot table, EmbedSpec spec) {
    Optional<EmbeddedColumn.Source> stored =
        Optional.ofNullable(table).map(latest -> of(latest).get(spec.column()));
    return Optional.ofNullable(spec.from())
        .or(() -> stored.map(EmbeddedColumn.Source::from))
        .flatMap(
            from ->
                Optional.ofNullable(spec.model())
                    .or(() -> stored.map(EmbeddedColumn.Source::model))
                    .map(model -> new EmbeddedColumn.Source(from, model)));
  }

  public static ConfigException incomplete(EmbedSpec spec) {
    return new ConfigException(
        spec.key("from"),
        "The table does not embed '%s' yet. Set both '%s' and '%s'."
            .formatted(spec.column(), spec.key("from"), spec.key("model")));
  }

  /** Stores the source or the model that {@code spec} gives. */
  public static void store(LanceTable table, EmbedSpec spec) {
    table.withLatest(
        latest -> {
          DeclarationChecks.checkEmbedding(latest.schema(), spec);
          return entry(spec.column())
              .store(
                  "store embedding",
                  latest,
                  Optional.of(with(latest, spec).orElseThrow(() -> incomplete(spec))));
        });
  }

  /** Forgets a column's rule. */
  public static void remove(LanceTable table, String column) {
    table.withLatest(latest -> entry(column).store("store embedding", latest, Optional.empty()));
  }

  private static MetadataEntry<EmbeddedColumn.Source> entry(String column) {
    return new MetadataEntry<>(KEY_PREFIX + column, EmbeddedColumn.JSON);
  }

  /** The rules as a user would set them. */
  public static Map<String, String> properties(Snapshot table) {
    Map<String, String> properties = new TreeMap<>();
    of(table)
        .forEach(
            (column, source) -> {
              properties.put(EmbedSpec.key(column, "from"), source.from());
              properties.put(EmbedSpec.key(column, "model"), source.model());
            });
    return properties;
  }
}
