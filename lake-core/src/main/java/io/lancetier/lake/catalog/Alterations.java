package io.lancetier.lake.catalog;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.evolve.VectorColumns;
import io.lancetier.lake.maintenance.index.IndexRecord;
import io.lancetier.lake.maintenance.index.VectorFit;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.EmbedRules;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.Widening;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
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

  private SchemaEvolution evolution() {
    return new SchemaEvolution(options, "ALTER TABLE " + UUID.randomUUID());
  }

  private static Optional<Field> column(Snapshot table, String name) {
    return Fields.named(table.schema().getFields(), name);
  }

  /** Adds nullable columns. */
  public void add(List<Field> columns) {
    evolution()
        .apply(
            latest -> {
              List<Field> absent =
                  columns.stream()
                      .filter(column -> column(latest, column.getName()).isEmpty())
                      .toList();
              // This refuses what the table's file format cannot hold.
              FileFormat.forNewTable(new Schema(absent), Optional.of(latest.format().label()));
              return SchemaChange.adding(latest.schema(), absent);
            });
  }

  /** Vectors that were made of the column stay, as a plain column. */
  public void drop(String name) {
    refuseIfChunked(name, true);
    embeddingsOf(name).forEach(column -> VectorColumns.withdraw(table(), column));
    evolution().drop(name);
  }

  /**
   * The caller stores the table's rules again afterwards. Until then the columns themselves say
   * which model fills them.
   */
  public void rename(String name, String newName) {
    refuseIfChunked(name, false);
    embeddingsOf(name).forEach(column -> EmbedRules.remove(table(), column));
    evolution().rename(name, newName);
  }

  /** Makes a column nullable, or of a type that {@link Widening} leads to, or both. */
  public void change(Field wanted) {
    evolution()
        .apply(
            latest -> SchemaChange.replacing(latest.schema(), wanted.getName(), stored -> wanted));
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
                TableRules.store(
                    options
                        .withDeclarationsOf(other -> false)
                        .with(Map.of(IndexSpec.key(column, "type"), "none")),
                    false));
    for (TableIndex index : indexes) {
      evolution()
          .exclusively(
              latest ->
                  TableIndex.named(latest, index.name())
                      .ifPresent(found -> ColumnChanges.dropIndex(latest, index.name())));
      table()
          .withLatest(
              latest ->
                  table()
                      .updateMetadata(
                          "forget index",
                          latest.version(),
                          Map.of(),
                          Set.of(
                              IndexRecord.KEY_PREFIX + index.name(),
                              VectorFit.KEY_PREFIX + index.name())));
    }
    return indexes.stream().map(TableIndex::name).toList();
  }

  /** The columns of vectors that have this name, or are made of the column that has. */
  private List<String> embeddingsOf(String name) {
    return table().withLatest(EmbedRules::of).entrySet().stream()
        .filter(rule -> name.equals(rule.getKey()) || name.equals(rule.getValue().from()))
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Refuses to drop the text or the number of chunks, and to rename the number. */
  public void refuseIfChunked(String name, boolean drops) {
    if (ChunkRule.governs(table().withLatest(Snapshot::schema), name)
        && (drops || name.equals(ChunkRule.NUMBER))) {
      throw new LakeException(
          "The table " + table() + " needs the column '" + name + "' for its chunks.");
    }
  }
}
