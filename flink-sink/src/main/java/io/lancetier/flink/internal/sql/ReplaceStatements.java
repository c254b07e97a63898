package io.lancetier.flink.internal.sql;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.factories.DynamicTableFactory;

/**
 * Recognises the sink of a {@code [CREATE OR] REPLACE TABLE ... AS SELECT} outside a Lance catalog.
 *
 * <p>Flink runs that statement as DROP TABLE, CREATE TABLE and INSERT INTO, and dropping a
 * connector's table leaves its rows. The connector gets one sure sign of the difference, and only
 * with 'table.rtas-ctas.atomicity-enabled': before the drop, Flink makes a sink to see whether it
 * is {@code SupportsStaging}. Saying yes would leave the catalog to the connector, which cannot
 * reach it. So the question is only noted, and the sink that the same thread makes next overwrites.
 *
 * <p>Without that setting there are two hints, which are enough to refuse but not to remove rows.
 * Flink makes every factory anew to find the connector of each table that the query reads, and ours
 * then sees which statement it is reading. And a name that comes back with another definition has
 * been dropped and created.
 */
final class ReplaceStatements {
  /** What a sink's statement is known to do with the table's rows. */
  enum Intent {
    ADD,
    REPLACE,
    /** It may be a REPLACE TABLE. */
    UNCLEAR,
    /** It seems to be a CREATE TABLE AS, which expects no rows. */
    CREATE
  }

  /** The statement that Flink was reading when it made a factory. */
  enum Reading {
    INSERT,
    REPLACE,
    CREATE,
    OTHER
  }

  private static final ThreadLocal<Map<ObjectIdentifier, Schema>> ANNOUNCED =
      ThreadLocal.withInitial(HashMap::new);

  /** A name, since a thread that outlives this class's loader must not hold one of its objects. */
  private static final ThreadLocal<String> LAST_READING =
      ThreadLocal.withInitial(Reading.OTHER::name);

  /** Each session has a class loader of its own. */
  private static final Map<ClassLoader, Map<ObjectIdentifier, Schema>> DEFINITIONS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private ReplaceStatements() {}

  /** Notes that a factory is being made, and tells for what the one before it was. */
  static Reading nextFactory() {
    Reading before = Reading.valueOf(LAST_READING.get());
    Reading now = Reading.OTHER;
    if (Planning.READING_REPLACE.isNow()) {
      now = Reading.REPLACE;
    } else if (Planning.READING_CREATE.isNow() || Planning.CREATING.isNow()) {
      now = Reading.CREATE;
    } else if (Planning.READING_INSERT.isNow()) {
      now = Reading.INSERT;
    }
    LAST_READING.set(now.name());
    return before;
  }

  /** Notes a table's definition, and tells whether it has taken the place of another. */
  @SuppressWarnings("ReferenceEquality") // ALTER TABLE keeps the other columns' very objects.
  static boolean redefines(DynamicTableFactory.Context context) {
    Schema schema = context.getCatalogTable().getUnresolvedSchema();
    Schema earlier =
        context.isTemporary()
            ? null
            : DEFINITIONS
                .computeIfAbsent(context.getClassLoader(), session -> new ConcurrentHashMap<>())
                .put(context.getObjectIdentifier(), schema);
    return earlier != null
        && earlier.getColumns().stream()
            .noneMatch(column -> schema.getColumns().stream().anyMatch(now -> now == column));
  }

  /** Must be asked once for each sink that the factory makes. */
  @SuppressWarnings("ReferenceEquality") // An equal table may be another statement's.
  static Intent of(DynamicTableFactory.Context context, Reading before) {
    ObjectIdentifier name = context.getObjectIdentifier();
    Schema schema = context.getCatalogTable().getUnresolvedSchema();
    if (Planning.REPLACING.isNow()) {
      ANNOUNCED.get().put(name, schema);
      return Intent.ADD;
    }
    Schema announced = ANNOUNCED.get().remove(name);
    if (ANNOUNCED.get().isEmpty()) {
      ANNOUNCED.remove();
    }
    boolean redefined = redefines(context);
    if (announced == null && before == Reading.CREATE) {
      return Intent.CREATE;
    }
    if (announced == null) {
      boolean hinted = before == Reading.REPLACE || (redefined && before != Reading.INSERT);
      return hinted && !context.isTemporary() ? Intent.UNCLEAR : Intent.ADD;
    }
    // Only the very same object proves that this is the table which the statement declared.
    if (announced != schema) {
      throw new ValidationException(
          "Cannot tell whether this statement replaces the rows of "
              + name
              + ", since its catalog does not return the table that REPLACE TABLE declared. Nothing"
              + " was written. Use INSERT OVERWRITE to replace the rows, or INSERT INTO to add to"
              + " them.");
    }
    return Intent.REPLACE;
  }

  /** For a table that has rows. */
  static ValidationException refusal(SqlTable table, Intent intent) {
    String problem =
        intent == Intent.CREATE
            ? " is new to this catalog, but the Lance table at its path has rows already."
            : " has been dropped and declared again, which leaves its rows, and Flink does not say"
                + " whether by REPLACE TABLE.";
    return new ValidationException(
        table
            + problem
            + " Nothing was written. To replace the rows, use REPLACE TABLE after SET"
            + " 'table.rtas-ctas.atomicity-enabled' = 'true', INSERT OVERWRITE, or a Lance"
            + " catalog. To add to them, declare the table with 'write_mode' = 'append'.");
  }
}
