package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.ColumnChanges;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.ColumnWidener;
import io.lancetier.lake.evolve.FileEvolution;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.MissingColumns;
import io.lancetier.lake.upsert.LastChanges;
import io.lancetier.lake.upsert.PartialUpdates;
import io.lancetier.lake.upsert.ReplacedRows;
import io.lancetier.lake.upsert.RowLocator;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.WriterOutput;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.RoaringBitmap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns writers' files into one version of a table. It knows nothing of checkpoints or sinks.
 *
 * <p>The caller opens the latest version, makes sure that its commit is not in the history yet, and
 * commits from that version under a fence of its own. If any commit under the same fence has landed
 * since, this one fails with a conflict, and the caller looks again. So of two racing attempts only
 * one lands.
 */
public final class FencedCommit {
  private static final Logger LOG = LoggerFactory.getLogger(FencedCommit.class);

  /** Two writers that upsert one table must each see the other's rows, so they share a fence. */
  static final String UPSERT_FENCE = "upserts";

  private final TableOptions options;
  private final RowLocator locator;
  private final List<String> declaredKey;
  private final PartialUpdates.Resolver partialUpdates;
  private final boolean truncates;
  private final boolean overwrite;
  private final Map<WrittenFile, List<String>> columns = new ConcurrentHashMap<>();
  private List<WriterOutput> outputs;
  private boolean overlapping;

  /** In a commit's transaction properties: the files of {@link PartialUpdates.Result#retracted}. */
  public record Retracted(@JsonProperty("files") List<WrittenFile> files) {
    static final String KEY = "lance_tier.retracted";
    public static final StoredJson<Retracted> JSON =
        new StoredJson<>("note of half-updated rows", Retracted.class, 1);
  }

  /**
   * A commit whose deletion files are written, and which no reader sees yet.
   *
   * @param unresolved how many values were marked as unchanged, had no earlier value, and are null
   */
  public record Staged(
      RowUpdate update,
      long rows,
      int fragments,
      long deletedRows,
      long unresolved,
      List<WrittenFile> retracted) {
    /** Commits with these transaction properties, and returns the new version. */
    public long commit(Map<String, String> properties) {
      Map<String, String> all = new HashMap<>(properties);
      if (!retracted.isEmpty()) {
        all.put(Retracted.KEY, Retracted.JSON.write(new Retracted(retracted)));
      }
      return update.commit(all);
    }
  }

  /**
   * Takes the files, which may be staged again after each failure.
   *
   * @param key the primary key; if it is empty, the table's applies, and without one the rows are
   *     appended
   * @param overlapping whether two outputs can share a key, of which the later then wins
   * @param overwrite whether the files replace all rows
   */
  public FencedCommit(
      TableOptions options,
      RowLocator locator,
      List<String> key,
      List<WriterOutput> outputs,
      boolean overlapping,
      boolean overwrite) {
    this.options = options;
    this.locator = locator;
    this.partialUpdates = new PartialUpdates.Resolver(locator, options);
    this.declaredKey = key;
    this.outputs = WriterOutput.sinceTruncate(outputs);
    this.overlapping = overlapping || key.isEmpty();
    this.truncates = outputs.stream().anyMatch(WriterOutput::truncates);
    this.overwrite = overwrite || truncates;
  }

  /**
   * Checks the files against {@code base}, and deletes the rows that they replace.
   *
   * @param previous the version of the caller's last commit, or 0
   */
  public Staged stage(Snapshot base, String fence, long previous) {
    return stage(base, fence, previous, List::of);
  }

  /** The same for a caller that knows that commit's retracted files even if its version is gone. */
  Staged stage(Snapshot base, String fence, long previous, Supplier<List<WrittenFile>> ifGone) {
    if (options.isOneOfMany()) {
      ColumnChanges.finishReplacing(base);
    }
    // The table may have lost its key to a restore since the start, and been given another.
    PrimaryKey.adopt(base, declaredKey);
    List<String> key = PrimaryKey.forWriter(base, declaredKey);
    if (options.isOneOfMany()) {
      outputs = evolution(base).align(outputs, !key.isEmpty() && !overwrite);
    }
    if (declaredKey.isEmpty() && !key.isEmpty()) {
      columnsOfFiles(base)
          .forEach(carried -> PrimaryKey.requireColumns(base.table(), key, carried));
    }
    PartialUpdates.Result result =
        outputs.stream().anyMatch(output -> output.form() != null)
                || (!key.isEmpty() && mustKeepColumns(base))
            ? resolve(
                base,
                key,
                previous == 0 || overwrite ? List.of() : retracted(base, previous, ifGone))
            : whole(base, key);
    RowUpdate update = new RowUpdate(base);
    update.fence(fence);
    update.add(result.rows());
    locator.delete(base, update, result.replaced());
    if (!key.isEmpty() || overwrite) {
      update.fence(UPSERT_FENCE);
    }
    if (overwrite) {
      update.deleteAll();
    }
    return new Staged(
        update,
        result.rows().stream().mapToLong(WrittenFile::rows).sum(),
        result.rows().size(),
        truncates
            ? base.countRows()
            : result.replaced().values().stream()
                .mapToLong(RoaringBitmap::getLongCardinality)
                .sum(),
        result.unresolved(),
        result.retracted());
  }

  /**
   * Widening takes the maintenance lease, since an index that was built meanwhile would name a
   * field that is gone.
   */
  private FileEvolution evolution(Snapshot base) {
    return new FileEvolution(
        base,
        options,
        column -> {
          try (Lease lease =
                  Lease.acquire(base.table(), "widening")
                      .orElseThrow(
                          () ->
                              new Lease.BusyException(
                                  "the column '"
                                      + column.getName()
                                      + "' is widened once maintenance has ended its cycle"));
              Snapshot fresh = base.table().latest()) {
            lease.check(fresh);
            if (fresh.schema().equals(base.schema())) {
              ColumnWidener.widen(fresh, column, options);
            }
          }
        });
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
        outputs.stream().flatMap(output -> output.rows().stream()).toList(),
        base.table().width(),
        file -> {
          if (!columns.containsKey(file)) {
            try (LanceFile opened = PendingFiles.open(base.table(), file)) {
              columns.put(file, Fields.names(opened.schema().getFields()));
            }
          }
          return requireNonNull(columns.get(file));
        });
  }

  private PartialUpdates.Result whole(Snapshot base, List<String> key) {
    long memory = options.get(Property.MAX_KEY_MEMORY);
    if (!key.isEmpty() && overlapping) {
      outputs = List.of(LastChanges.merge(base.table(), outputs, key, memory));
      overlapping = false;
    }
    return new PartialUpdates.Result(
        outputs.stream().flatMap(output -> output.rows().stream()).toList(),
        key.isEmpty() || overwrite
            ? Map.of()
            : ReplacedRows.find(base, locator, outputs, key, memory),
        List.of(),
        0);
  }

  private List<WrittenFile> retracted(
      Snapshot base, long previous, Supplier<List<WrittenFile>> ifGone) {
    List<WrittenFile> files =
        base.historyAt(previous)
            .map(
                entry ->
                    Retracted.JSON
                        .find(entry.properties(), Retracted.KEY)
                        .map(Retracted::files)
                        .orElse(List.of()))
            .orElseGet(ifGone);
    return options.isOneOfMany() ? evolution(base).widenThoseLeft(files) : files;
  }

  private PartialUpdates.Result resolve(
      Snapshot base, List<String> key, List<WrittenFile> retracted) {
    try {
      return partialUpdates.resolve(base, key, outputs, retracted, overwrite);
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
      LOG.warn("{}, so the column becomes nullable", problem);
      ColumnChanges.makeNullable(base, List.of(e.column()));
      throw new EngineException(EngineException.Kind.CONFLICT, problem + ".");
    }
  }
}
