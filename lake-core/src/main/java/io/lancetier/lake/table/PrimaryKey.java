package io.lancetier.lake.table;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.lake.StoredJson;
import io.lancetier.lake.config.ConfigException;
import io.lancetier.lake.schema.Fields;
import io.lancetier.lake.schema.SchemaException;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;
import org.lance.schema.LanceField;

/**
 * The primary key that a table keeps, so that all of its writers agree on which rows they replace.
 *
 * <p>It is Lance's unenforced primary key, which other tools also read and set. Lance allows that
 * on NOT NULL columns only: on others the engine accepts the mark and then refuses the table's own
 * schema. Such a key is kept in the table's metadata instead. Lance lets no key change once it is
 * set, and the same holds here for both forms.
 */
public final class PrimaryKey {
  private static final String FIELD_MARK = "lance-schema:unenforced-primary-key";
  private static final String FIELD_POSITION = FIELD_MARK + ":position";
  static final String METADATA_KEY = "lance_tier.primary_key";
  public static final StoredJson<Stored> JSON =
      new StoredJson<>("primary key of the table", Stored.class, 1);

  /** A key with a nullable column. */
  public record Stored(@JsonProperty("columns") List<String> columns) {}

  private PrimaryKey() {}

  /** The key's columns in their order, or an empty list if the table has no key. */
  public static List<String> of(Snapshot table) {
    List<String> marked = table.hasDictionaries() ? List.of() : marked(table);
    if (!marked.isEmpty()) {
      return marked;
    }
    List<String> stored =
        JSON.find(table.metadata(), METADATA_KEY).map(Stored::columns).orElse(List.of());
    // Metadata outlives a column that another tool has dropped or renamed.
    return stored.isEmpty() || Fields.names(table.schema().getFields()).containsAll(stored)
        ? stored
        : List.of();
  }

  private static List<String> marked(Snapshot table) {
    Map<Integer, String> paths = table.columnPaths();
    return flatten(table.fields())
        .filter(LanceField::isUnenforcedPrimaryKey)
        .sorted(
            Comparator.comparingInt(
                field -> field.getUnenforcedPrimaryKeyPosition().orElse(Integer.MAX_VALUE)))
        .map(field -> paths.getOrDefault(field.getId(), field.getName()))
        .toList();
  }

  private static Stream<LanceField> flatten(List<LanceField> fields) {
    return fields.stream()
        .flatMap(field -> Stream.concat(Stream.of(field), flatten(field.getChildren())));
  }

  /** Refuses a writer whose key is not the table's. The order of the columns does not matter. */
  public static void check(Snapshot table, List<String> key) {
    if (!key.isEmpty()) {
      requireSame(table, of(table), key);
    }
  }

  private static void requireSame(Snapshot table, List<String> kept, List<String> key) {
    if (!kept.isEmpty() && !Set.copyOf(kept).equals(Set.copyOf(key))) {
      throw new ConfigException(
          "primary_key",
          ("The table %s has the primary key %s, and this sink has %s, which would replace the"
                  + " wrong rows. Declare the table's key. A key cannot be changed: for another"
                  + " one, write a new table.")
              .formatted(table.table(), describe(kept), describe(key)));
    }
  }

  /** The key by which a writer's rows replace others: its own, or else the table's. */
  public static List<String> forWriter(Snapshot table, List<String> declared) {
    return declared.isEmpty() ? of(table) : declared;
  }

  /** Refuses rows that cannot be upserted by {@code key}, which is the table's. */
  public static void requireColumns(LanceTable table, List<String> key, List<String> carried) {
    if (!carried.containsAll(key)) {
      throw new SchemaException(
          "The table %s has the primary key %s, and the stream lacks a column of it."
              .formatted(table, describe(key)));
    }
  }

  /**
   * Checks a writer's key, and gives it to a table that has none. Of two writers that try this at
   * once, one gets a conflict and must look at the table again.
   */
  public static void adopt(Snapshot table, List<String> key) {
    if (key.isEmpty()) {
      return;
    }
    List<String> kept = of(table);
    requireSame(table, kept, key);
    if (kept.isEmpty()) {
      set(table, key);
    }
  }

  private static void set(Snapshot table, List<String> key) {
    Map<Integer, UpdateMap> marks = new HashMap<>();
    for (LanceField field : table.fields()) {
      int position = key.indexOf(field.getName()) + 1;
      if (position > 0 && !field.isNullable()) {
        marks.put(
            field.getId(),
            UpdateMap.builder()
                .updates(Map.of(FIELD_MARK, "true", FIELD_POSITION, Integer.toString(position)))
                .build());
      }
    }
    boolean inSchema = marks.size() == key.size();
    // Both forms touch the metadata key, one by removing it, so that racing writers conflict.
    Map<String, String> metadata =
        Collections.singletonMap(METADATA_KEY, inSchema ? null : JSON.write(new Stored(key)));
    UpdateConfig update =
        UpdateConfig.builder()
            .fieldMetadataUpdates(inSchema ? marks : Map.of())
            .tableMetadataUpdates(UpdateMap.builder().updates(metadata).build())
            .build();
    table.table().commit("set primary key", table.version(), update, Map.of());
  }

  /** The schema of a new table with this key, whose columns must be NOT NULL. */
  static Schema mark(Schema schema, List<String> key) {
    return new Schema(
        schema.getFields().stream()
            .map(
                field ->
                    !key.contains(field.getName())
                        ? field
                        : new Field(
                            field.getName(),
                            new FieldType(
                                false,
                                field.getType(),
                                null,
                                Map.of(
                                    FIELD_MARK,
                                    "true",
                                    FIELD_POSITION,
                                    Integer.toString(key.indexOf(field.getName()) + 1))),
                            field.getChildren()))
            .toList());
  }

  private static String describe(List<String> key) {
    return "(" + String.join(", ", key) + ")";
  }
}
