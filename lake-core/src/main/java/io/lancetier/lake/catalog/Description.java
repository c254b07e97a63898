package io.lancetier.lake.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.EmbedSpec;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.metadata.Retention;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.EmbeddedColumn;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.commons.lang3.StringUtils;

/**
 * What a catalog keeps of a table beside its columns and key, in the table's metadata.
 *
 * @param properties by their canonical keys. In the store, the declared indexes and retention are
 *     where every maintainer finds them.
 */
public record Description(
    @JsonProperty("comment") String comment,
    @JsonProperty("column_comments") Map<String, String> columnComments,
    @JsonProperty("properties") Map<String, String> properties)
    implements Serializable {
  public static final StoredJson<Description> JSON =
      new StoredJson<>("description of the table", Description.class, 1);
  private static final String KEY = "lance_tier.description";
  private static final Description NONE = new Description("", Map.of(), Map.of());

  /** With the table's vector lengths, declared indexes and retention among its properties. */
  public static Description of(Snapshot table) {
    Description stored = JSON.find(table.metadata(), KEY).orElse(NONE);
    Map<String, String> properties = new TreeMap<>(stored.properties);
    properties.keySet().removeIf(EmbedSpec::isAccess);
    properties.putAll(EmbedRules.properties(table));
    ChunkRule.of(table.schema()).ifPresent(rule -> properties.putAll(rule.properties()));
    Declarations declared = Declarations.of(table);
    declared
        .indexes()
        .forEach(
            (column, settings) ->
                settings.forEach(
                    (setting, value) -> properties.put(IndexSpec.key(column, setting), value)));
    if (declared.retainFor() != null) {
      properties.put(Property.RETAIN_FOR.key(), declared.retainFor());
    }
    Retention.stored(table).ifPresent(time -> properties.put(Property.RETAIN_ALL_FOR.key(), time));
    SequenceRule.of(table).ifPresent(rule -> properties.putAll(rule.properties()));
    ExpiryRule.stored(table).ifPresent(rule -> properties.putAll(rule.properties()));
    table.schema().getFields().stream()
        .filter(column -> !EmbeddedColumn.isDerived(column))
        .forEach(column -> addVectors(column, column.getName(), properties));
    return new Description(stored.comment, new TreeMap<>(stored.columnComments), properties);
  }

  private static void addVectors(Field field, String path, Map<String, String> properties) {
    if (field.getType() instanceof ArrowType.FixedSizeList vector) {
      ArrowType element = Fields.element(field).getType();
      if (element instanceof ArrowType.Int || element instanceof ArrowType.FloatingPoint) {
        properties.put(path + OptionKey.VECTOR_SUFFIX, Integer.toString(vector.getListSize()));
      }
    } else if (field.getType() instanceof ArrowType.Map) {
      addVectors(Fields.element(field).getChildren().get(1), path + ".value", properties);
    } else {
      field
          .getChildren()
          .forEach(
              child ->
                  addVectors(
                      child,
                      path + "." + (Fields.isList(field.getType()) ? "item" : child.getName()),
                      properties));
    }
  }

  /**
   * Makes this the table's description, declared indexes and retention. {@code options} hold its
   * checked properties.
   */
  public void store(TableOptions options) {
    Map<String, String> plain = new TreeMap<>(properties);
    List<String> columns =
        new LanceTable(options).withLatest(latest -> Fields.names(latest.schema().getFields()));
    plain
        .keySet()
        .removeIf(
            key ->
                key.endsWith(OptionKey.VECTOR_SUFFIX)
                    ? columns.contains(StringUtils.substringBefore(key, '.'))
                    : key.startsWith("index.")
                        || key.startsWith("expiry.")
                        || key.startsWith("sequence_")
                        || key.startsWith("chunk.")
                        || key.endsWith(".embed.from")
                        || key.endsWith(".embed.model")
                        || key.startsWith("cleanup."));
    Map<String, Map<String, String>> indexes = options.indexSettings();
    indexes.values().removeIf(IndexSpec::isWithdrawn);
    Declarations declared =
        new Declarations(
            indexes, options.find(Property.RETAIN_FOR).map(Duration::toString).orElse(null));
    ExpiryRule.store(options);
    SequenceRule.store(
        options.with(
            Map.of(Property.SEQUENCE_COLUMN.key(), options.sequenceColumn().orElse("none"))));
    Retention.store(options);
    LanceTable table = new LanceTable(options);
    table.withLatest(EmbedRules::of).keySet().stream()
        .filter(column -> !properties.containsKey(EmbedSpec.key(column, "model")))
        .forEach(column -> VectorColumns.withdraw(table, column));
    TableRules.storeDerived(options.withDeclarationsOf(columns::contains));
    Description kept = new Description(comment, columnComments, plain);
    table.withLatest(
        latest -> {
          // These fail on the record of a newer release, which must not be written over.
          boolean same =
              JSON.find(latest.metadata(), KEY).orElse(NONE).equals(kept)
                  && Declarations.JSON
                      .find(latest.metadata(), Declarations.KEY)
                      .orElse(new Declarations(Map.of(), null))
                      .equals(declared);
          return same
              ? 0L
              : table.updateMetadata(
                  "describe",
                  latest.version(),
                  Map.of(
                      KEY, JSON.write(kept), Declarations.KEY, Declarations.JSON.write(declared)),
                  Set.of());
        });
  }
}
