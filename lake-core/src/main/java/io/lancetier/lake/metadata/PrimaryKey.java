package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.ConfigException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.KeyMarks;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The primary key that a table keeps, so that all of its writers agree on which rows they replace.
 *
 * <p>It is Lance's unenforced primary key, which other tools also read and set. Lance allows that
 * on NOT NULL columns only: on others the engine accepts the mark and then refuses the table's own
 * schema. Such a key is kept in the table's metadata instead. Lance lets no key change once it is
 * set, and the same holds here for both forms.
 */
public final class PrimaryKey {
  public static final StoredJson<Stored> JSON =
      new StoredJson<>("primary key of the table", Stored.class, 1);

  /** A key with a nullable column. */
  public record Stored(@JsonProperty("columns") List<String> columns) {}

  private PrimaryKey() {}

  /** The key's columns in their order, or an empty list if the table has no key. */
  public static List<String> of(Snapshot table) {
    List<String> marked = KeyMarks.of(table);
    if (!marked.isEmpty()) {
      return marked;
    }
    List<String> stored =
        JSON.find(table.metadata(), KeyMarks.METADATA_KEY).map(Stored::columns).orElse(List.of());
    // Metadata outlives a column that another tool has dropped or renamed.
    return stored.isEmpty() || Fields.names(table.schema().getFields()).containsAll(stored)
        ? stored
        : List.of();
  }

  /** Refuses a writer whose key is not the table's. The order of the columns does not matter. */
  public static void check(Snapshot table, List<String> key) {
    if (!key.isEmpty()) {
      requireSame(table, of(table), key);
    }
  }

  private static void requireSame(Snapshot table, List<String> kept, List<String> key) {
    if (!kept.isEmpty() && !Set.copyOf(kept).equals(Set.copyOf(forWriter(table, key)))) {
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
    if (declared.isEmpty()) {
      return of(table);
    }
    Renames renames = Renames.of(table.schema());
    return renames.entries().isEmpty() ? declared : renames.current(declared, of(table));
  }

  /** The columns, with those of the key NOT NULL. */
  public static List<Field> notNull(List<Field> columns, List<String> key) {
    return columns.stream()
        .map(column -> key.contains(column.getName()) ? Fields.withNullable(column, false) : column)
        .toList();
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
      KeyMarks.set(table, key, JSON.write(new Stored(key)));
    }
  }

  private static String describe(List<String> key) {
    return "(" + String.join(", ", key) + ")";
  }
}
