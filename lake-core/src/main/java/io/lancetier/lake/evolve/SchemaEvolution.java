package io.lancetier.lake.evolve;

import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.MissingColumns;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.SchemaMatch;
import io.lancetier.lake.write.ColumnDefaults;
import io.lancetier.lake.write.TableTarget;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one way in which a table's columns change, whether a sink, Fluss or an ALTER TABLE asks for
 * it.
 *
 * <p>A change is worked out from one version and made a step at a time, each a version of its own.
 * So whoever comes after a crash or a lost race finds what is left to do.
 */
public final class SchemaEvolution {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaEvolution.class);

  private final TableOptions options;
  private final LanceTable table;
  private final String owner;
  private final Map<Field, ColumnFiller> fillers = new HashMap<>();

  /** For a job, whose next attempt takes the lease over from this one at once. */
  public SchemaEvolution(TableOptions options) {
    this(options, "widening");
  }

  /** {@code owner} is the name under which it takes the maintenance lease. */
  public SchemaEvolution(TableOptions options, String owner) {
    this.options = options;
    this.table = new LanceTable(options);
    this.owner = owner;
  }

  /**
   * Refuses a sink whose key or missing columns do not suit the table, and returns the key in
   * force.
   */
  public static List<String> check(
      Snapshot table, TableOptions options, List<String> columns, List<String> declared) {
    TieredVersions.refuseSinks(table);
    PrimaryKey.check(table, declared);
    List<String> key = PrimaryKey.forWriter(table, declared);
    PrimaryKey.requireColumns(table.table(), key, columns);
    ChunkDeclaration.checkKey(table.schema(), options.withDeclarationsOf(columns::contains), key);
    if (!key.isEmpty()) {
      MissingColumns.check(table.schema(), columns, options);
    }
    return key;
  }

  /** Gives the table the new columns of a stream that fits it otherwise, and the stream's key. */
  public void admit(Schema stream, List<String> key) {
    apply(
        latest ->
            SchemaChange.adding(
                latest.schema(), TableTarget.of(latest, options, stream).match().newColumns()));
    adoptKey(key);
  }

  /**
   * A stream's first columns with the types to which they have grown in the table, if there is one.
   */
  public Schema asGrown(Schema first) {
    try (Snapshot latest = table.retry(table::find).orElse(null)) {
      if (latest == null) {
        return first;
      }
    }
    finishWidening();
    return SchemaMatch.asIn(table.withLatest(Snapshot::schema), first);
  }

  /** Gives this key to a table that has none, and refuses a table with another. */
  public void adoptKey(List<String> key) {
    change(latest -> PrimaryKey.adopt(latest, key));
  }

  /** Makes the steps that {@code plan} finds in the latest version, until it finds none. */
  public void apply(Function<Snapshot, SchemaChange> plan) {
    boolean more = true;
    while (more) {
      more = awaitingLease(latest -> step(latest, plan.apply(latest)));
    }
  }

  /**
   * Makes the first step of a change, which spends the snapshot. Returns false if there is none.
   *
   * @throws Lease.BusyException if the step has to wait for maintenance
   */
  public boolean step(Snapshot latest, SchemaChange change) {
    List<Field> plain =
        change.added().stream().takeWhile(column -> !ColumnDefaults.has(column)).toList();
    if (!plain.isEmpty()) {
      ColumnChanges.add(latest, plain);
    } else if (!change.added().isEmpty()) {
      fillers
          .computeIfAbsent(change.added().get(0), column -> new ColumnFiller(column, options))
          .addTo(latest);
      fillers.clear();
    } else if (!change.nullable().isEmpty()) {
      // The engine would accept it, and then refuse to read the table.
      if (!Collections.disjoint(change.nullable(), PrimaryKey.of(latest))) {
        throw new SchemaException(
            "A column of the primary key of " + table + " cannot become nullable.");
      }
      LOG.info("The columns {} of {} become nullable", change.nullable(), table);
      ColumnChanges.makeNullable(latest, change.nullable());
    } else if (!change.widened().isEmpty()) {
      Field wide = change.widened().get(0);
      withLease(
          "the column '" + wide.getName() + "' is widened",
          fresh -> {
            if (fresh.schema().equals(latest.schema())) {
              LOG.info(
                  "The column '{}' of {} becomes {}", wide.getName(), table, Fields.describe(wide));
              ColumnWidener.widen(fresh, wide, options);
              finishWidening();
            }
          });
    } else {
      return false;
    }
    return true;
  }

  /** Ends a widening that was cut short. */
  public void finishWidening() {
    change(latest -> {});
  }

  public void drop(String column) {
    ifPresent(column, latest -> ColumnChanges.drop(latest, column));
  }

  /** The rules that lie in the columns' metadata follow in the same version. */
  public void rename(String column, String name) {
    ifPresent(
        column,
        latest -> {
          Schema schema = latest.schema();
          if (EmbeddedColumn.allOf(schema).isEmpty() && !ChunkRule.governs(schema, column)) {
            ColumnChanges.rename(latest, column, name);
          } else {
            ColumnChanges.relabel(
                latest,
                field ->
                    ChunkRule.afterRename(
                        EmbeddedColumn.afterRename(field, column, name), column, name),
                schema.getCustomMetadata());
          }
        });
  }

  private void ifPresent(String column, Consumer<Snapshot> action) {
    exclusively(
        latest ->
            Fields.named(latest.schema().getFields(), column)
                .ifPresent(found -> action.accept(latest)));
  }

  /** Makes a change that must not race an index build, once maintenance lets it. */
  public void exclusively(Consumer<Snapshot> action) {
    awaitingLease(
        latest -> {
          withLease("the table is altered", action);
          return true;
        });
  }

  private void change(Consumer<Snapshot> action) {
    awaitingLease(
        latest -> {
          action.accept(latest);
          return true;
        });
  }

  private boolean awaitingLease(Predicate<Snapshot> action) {
    return table.withLatest(
        latest -> {
          ColumnChanges.finishReplacing(latest);
          try {
            return action.test(latest);
          } catch (Lease.BusyException e) {
            throw new EngineException(
                EngineException.Kind.CONFLICT,
                "The table " + table + " cannot be altered until maintenance has ended its cycle.");
          }
        });
  }

  /** An index that was built meanwhile would name a field that is gone. */
  private void withLease(String what, Consumer<Snapshot> action) {
    try (Lease lease =
            Lease.acquire(table, owner)
                .orElseThrow(
                    () -> new Lease.BusyException(what + " once maintenance has ended its cycle"));
        Snapshot fresh = table.latest()) {
      lease.check(fresh);
      action.accept(fresh);
    }
  }
}
