package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.chunk.ChunkFiles;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.KeptVectors;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.schema.MissingColumns;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.upsert.LastChanges;
import io.lancetier.lake.upsert.PartialUpdates;
import io.lancetier.lake.upsert.ReplacedRows;
import io.lancetier.lake.upsert.RowLocator;
import io.lancetier.lake.upsert.Tombstones;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.WriterOutput;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writers' files as the changes of one commit: their rows, and the deletion of those that they
 * replace.
 */
public final class WrittenChanges implements FencedCommit.Changes {
  private static final Logger LOG = LoggerFactory.getLogger(WrittenChanges.class);

  private final TableOptions options;
  private final RowLocator locator;
  private final List<String> declaredKey;
  private final PartialUpdates.Resolver partialUpdates;
  private final ChunkFiles chunks;
  private final KeptVectors vectors;
  private final boolean truncates;
  private final boolean overwrite;
  private final boolean syncs;

  private final List<WrittenFile> files;
  private final Set<String> touched = new HashSet<>();
  private FileAlignment alignment = FileAlignment.NONE;
  private Function<Snapshot, List<WrittenFile>> retracted = base -> List.of();
  private List<WriterOutput> outputs;
  private boolean overlapping;

  /**
   * Takes the files.
   *
   * @param key the primary key; if it is empty, the table's applies, and without one the rows are
   *     appended
   * @param overlapping whether two outputs can share a key, of which the later then wins
   * @param overwrite whether the files replace all rows
   */
  public WrittenChanges(
      TableOptions options,
      RowLocator locator,
      List<String> key,
      List<WriterOutput> outputs,
      boolean overlapping,
      boolean overwrite) {
    this.options = options;
    this.locator = locator;
    this.partialUpdates = new PartialUpdates.Resolver(locator, options);
    this.chunks = new ChunkFiles(options);
    this.vectors = new KeptVectors(locator);
    this.declaredKey = key;
    touch(outputs);
    this.outputs = WriterOutput.sinceTruncate(outputs);
    this.files = WriterOutput.rowsOf(this.outputs);
    this.overlapping = overlapping || key.isEmpty();
    this.truncates = outputs.stream().anyMatch(WriterOutput::truncates);
    this.syncs = overwrite && options.syncs();
    this.overwrite = (overwrite && !syncs) || truncates;
  }

  /** Has the files and the table brought to the same columns first. */
  public WrittenChanges aligned(FileAlignment policy) {
    alignment = policy;
    return this;
  }

  /** {@code earlier} gives the {@link FencedCommit.Retracted} files of the commit before. */
  WrittenChanges following(Function<Snapshot, List<WrittenFile>> earlier) {
    retracted = earlier;
    return this;
  }

  @Override
  public List<WrittenFile> files() {
    return files;
  }

  @Override
  public boolean isKeyed() {
    return !declaredKey.isEmpty();
  }

  @Override
  public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
    ColumnChanges.finishReplacing(base);
    // The table may have lost its key to a restore since the start, and been given another.
    PrimaryKey.adopt(base, declaredKey);
    List<String> key = PrimaryKey.forWriter(base, declaredKey);
    outputs = alignment.align(base, outputs, !key.isEmpty() && !overwrite);
    touch(outputs);
    if (declaredKey.isEmpty() && !key.isEmpty()) {
      columnsOfFiles(base)
          .forEach(carried -> PrimaryKey.requireColumns(base.table(), key, carried));
    }
    boolean ordered = !key.isEmpty() && SequenceRule.of(base).isPresent();
    if (ordered && overwrite) {
      new Tombstones(options).forget(0, base.version());
    }
    PartialUpdates.Result result =
        ordered
                || outputs.stream().anyMatch(output -> output.form() != null)
                || (!key.isEmpty() && mustKeepColumns(base))
            ? resolve(
                base,
                key,
                overwrite ? List.of() : alignment.alignRetracted(base, retracted.apply(base)))
            : whole(base, key);
    List<WrittenFile> rows = chunks.of(base, result.rows());
    touch(outputs);
    Stream.of(result.rows(), result.retracted(), rows)
        .flatMap(List::stream)
        .forEach(file -> touched.add(file.name()));
    vectors.add(base, update, rows);
    Map<Integer, RoaringBitmap> removed =
        syncs && !overwrite ? allBut(base, result.kept()) : result.replaced();
    locator.delete(base, update, removed);
    if (!key.isEmpty() || overwrite) {
      update.fence(FencedCommit.UPSERT_FENCE);
    }
    if (overwrite) {
      update.deleteAll();
    }
    return new FencedCommit.Effect(
        rows,
        truncates
            ? base.countRows()
            : removed.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum(),
        result.unresolved(),
        result.retracted());
  }

  private void touch(List<WriterOutput> some) {
    some.stream()
        .flatMap(output -> Stream.concat(output.rows().stream(), output.deletedKeys().stream()))
        .forEach(file -> touched.add(file.name()));
  }

  @Override
  public Set<String> touched() {
    Set<String> all = new HashSet<>(touched);
    all.addAll(vectors.unused());
    return all;
  }

  private static Map<Integer, RoaringBitmap> allBut(
      Snapshot base, Map<Integer, RoaringBitmap> kept) {
    Map<Integer, RoaringBitmap> rest = new RowAccess(base).deletedRows(base.fragmentIds());
    for (FragmentInfo fragment : base.fragments()) {
      RoaringBitmap rows = requireNonNull(rest.get(fragment.id()));
      rows.flip(0, fragment.physicalRows());
      rows.andNot(kept.getOrDefault(fragment.id(), new RoaringBitmap()));
    }
    rest.values().removeIf(RoaringBitmap::isEmpty);
    return rest;
  }

  /** Another tool can add a column at any time, so this is decided for each version anew. */
  private boolean mustKeepColumns(Snapshot base) {
    if (overwrite || !options.keepsMissingColumns()) {
      return false;
    }
    Schema schema = base.schema();
    return columnsOfFiles(base).stream()
        .anyMatch(carried -> !MissingColumns.of(schema, carried).isEmpty());
  }

  private List<List<String>> columnsOfFiles(Snapshot base) {
    return Parallel.map(
        WriterOutput.rowsOf(outputs),
        base.table().width(),
        file -> Fields.names(PendingFiles.schemaOf(base, file).getFields()));
  }

  private PartialUpdates.Result whole(Snapshot base, List<String> key) {

    if (!key.isEmpty() && overlapping) {
      outputs = List.of(LastChanges.merge(base.table(), outputs, key, options));
      overlapping = false;
    }
    return new PartialUpdates.Result(
        WriterOutput.rowsOf(outputs),
        key.isEmpty() || overwrite
            ? Map.of()
            : ReplacedRows.find(base, locator, outputs, key, options),
        List.of(),
        0,
        Map.of());
  }

  private PartialUpdates.Result resolve(Snapshot base, List<String> key, List<WrittenFile> halves) {
    try {
      return partialUpdates.resolve(base, key, outputs, halves, overwrite);
    } catch (BadRowException e) {
      String problem =
          "A row for %s has no value for column '%s', and no earlier row to take it from"
              .formatted(base.table(), e.column());
      boolean required =
          Fields.named(base.schema().getFields(), e.column())
              .filter(column -> !column.isNullable())
              .isPresent();
      if (!required) {
        throw e;
      }
      if (options.get(Property.SCHEMA_EVOLUTION) == Property.Evolution.NONE) {
        throw new LakeException(
            problem
                + ". The column is NOT NULL. Restore the job with 'schema_evolution' = add_columns"
                + " to make it nullable.");
      }
      LOG.warn("{}, so it can no longer be NOT NULL", problem);
      new SchemaEvolution(options).step(base, SchemaChange.loosening(base.schema(), e.column()));
      throw new EngineException(EngineException.Kind.CONFLICT, problem + ".");
    }
  }
}
