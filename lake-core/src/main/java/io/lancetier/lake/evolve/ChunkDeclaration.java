package io.lancetier.lake.evolve;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ChunkRule;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Gives a table its {@link ChunkRule}. */
public final class ChunkDeclaration {
  private ChunkDeclaration() {}

  /** Only the size can change once there are rows: a document is put together by the other two. */
  static void store(TableOptions options) {
    ChunkRule.given(options)
        .ifPresent(
            given -> new LanceTable(options).withLatest(latest -> store(latest, given, options)));
  }

  private static boolean store(Snapshot latest, ChunkRule given, TableOptions options) {
    Schema schema = latest.schema();
    Optional<ChunkRule> stored = ChunkRule.of(schema);
    ChunkRule rule =
        stored
            .map(
                old ->
                    new ChunkRule(
                        given.column(),
                        options.isSet(Property.CHUNK_SIZE) ? given.size() : old.size(),
                        options.isSet(Property.CHUNK_OVERLAP) ? given.overlap() : old.overlap()))
            .orElse(given);
    if (stored.equals(Optional.of(rule))) {
      return false;
    }
    options.with(rule.properties());
    if (latest.countRows() > 0
        && stored
            .filter(old -> old.column().equals(rule.column()) && old.overlap() == rule.overlap())
            .isEmpty()) {
      throw refusal(
          "The table %s has rows that are %s. Only 'chunk.size' can change; for other chunks, write a new table."
              .formatted(
                  latest.table(),
                  stored.map(old -> "cut by " + old.properties()).orElse("whole documents")));
    }
    Optional<Field> numbers = Fields.named(schema.getFields(), ChunkRule.NUMBER);
    if (numbers.isEmpty()) {
      ColumnChanges.add(latest, List.of(rule.numbers()));
    } else if (numbers.get().getType().equals(ChunkRule.NUMBER_TYPE)
        && numbers.get().isNullable()) {
      ColumnChanges.keep(
          latest,
          schema.getFields().stream()
              .map(field -> field.equals(numbers.get()) ? rule.numbers() : field)
              .toList());
    } else {
      throw refusal(
          "The column 'chunk' is to number the chunks, as a nullable INT. Give the one that is"
              + " there another name.");
    }
    return true;
  }

  /** Refuses a key that cannot tell which chunks make up a document. */
  public static void checkKey(Schema table, TableOptions options, List<String> key) {
    ChunkRule.given(options)
        .or(() -> ChunkRule.of(table))
        .filter(
            rule -> key.isEmpty() || key.contains(rule.column()) || key.contains(ChunkRule.NUMBER))
        .ifPresent(
            rule -> {
              throw refusal(
                  "Chunks need the primary key of their document, without '%s' and 'chunk', and %s has %s."
                      .formatted(
                          rule.column(),
                          options.location(),
                          key.isEmpty() ? "no key" : "the key " + key));
            });
  }

  private static ConfigException refusal(String message) {
    return new ConfigException(Property.CHUNK_COLUMN.key(), message);
  }
}
