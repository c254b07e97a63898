package io.lancetier.lake.catalog;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.ColumnWidener;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.index.IndexRecord;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.schema.Widening;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * Changes a table's columns and indexes. What could race an index build waits for the maintenance
 * lease.
 */
public record Alterations(TableOptions options) {
  private LanceTable table() {
    return new LanceTable(options);
  }

  private void change(Consumer<Snapshot> change) {
    table()
        .withLatest(
            latest -> {
              change.accept(latest);
              return true;
            });
  }

  private void withLease(Consumer<Snapshot> change) {
    LanceTable table = table();
    try (Lease lease =
        table.retry(
            () ->
                Lease.acquire(table, "ALTER TABLE " + UUID.randomUUID())
                    .orElseThrow(
                        () ->
                            new EngineException(
                                EngineException.Kind.CONFLICT,
                                "The table "
                                    + table
                                    + " cannot be altered until maintenance has ended its"
                                    + " cycle.")))) {
      change(
          latest -> {
            lease.check(latest);
            change.accept(latest);
          });
    }
  }

  private static Optional<Field> column(Snapshot table, String name) {
    return Fields.named(table.schema().getFields(), name);
  }

  /** Adds nullable columns. */
  public void add(List<Field> columns) {
    change(
        latest -> {
          List<Field> absent =
              columns.stream()
                  .filter(column -> column(latest, column.getName()).isEmpty())
                  .toList();
          if (!absent.isEmpty()) {
            // This refuses what the table's file format cannot hold.
            FileFormat.forNewTable(new Schema(absent), Optional.of(latest.format().label()));
            ColumnChanges.add(latest, absent);
          }
        });
  }

  public void drop(String name) {
    withLease(latest -> column(latest, name).ifPresent(column -> ColumnChanges.drop(latest, name)));
  }

  public void rename(String name, String newName) {
    withLease(
        latest ->
            column(latest, name).ifPresent(column -> ColumnChanges.rename(latest, name, newName)));
  }

  public void makeNullable(String name) {
    change(latest -> ColumnChanges.makeNullable(latest, List.of(name)));
  }

  /** Gives a column a type that {@link Widening} leads to. */
  public void widen(Field wide) {
    withLease(
        latest -> {
          ColumnChanges.finishReplacing(latest);
          Field stored = column(latest, wide.getName()).orElseThrow();
          if (Widening.leadsTo(stored, wide)) {
            ColumnWidener.widen(latest, Fields.withNullable(wide, stored.isNullable()), options);
          }
        });
  }

  /**
   * Drops the index of this name, or those of this column, and their declarations. Returns their
   * names.
   */
  public List<String> dropIndexes(String nameOrColumn) {
    List<TableIndex> indexes =
        table().withLatest(TableIndex::of).stream()
            .filter(
                index -> index.name().equals(nameOrColumn) || index.column().equals(nameOrColumn))
            .toList();
    if (indexes.isEmpty()
        && !table().withLatest(Declarations::of).indexes().containsKey(nameOrColumn)) {
      throw new LakeException(
          "The table "
              + table()
              + " has no index called '"
              + nameOrColumn
              + "', and none on such a column.");
    }
    Stream.concat(Stream.of(nameOrColumn), indexes.stream().map(TableIndex::column))
        .distinct()
        .forEach(
            column ->
                Declarations.store(
                    options
                        .withIndexesOf(other -> false)
                        .with(Map.of(IndexSpec.key(column, "type"), "none")),
                    false));
    for (TableIndex index : indexes) {
      withLease(
          latest ->
              TableIndex.named(latest, index.name())
                  .ifPresent(found -> ColumnChanges.dropIndex(latest, index.name())));
      change(
          latest ->
              table()
                  .updateMetadata(
                      "forget index",
                      latest.version(),
                      Map.of(),
                      Set.of(IndexRecord.KEY_PREFIX + index.name())));
    }
    return indexes.stream().map(TableIndex::name).toList();
  }
}
