package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.KeptVectors;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.upsert.RowLocator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * SQL's TRUNCATE, DELETE and UPDATE, each as one version. They share the fence of upserts, so a
 * running sink sees them.
 */
public final class RowStatements {

  private RowStatements() {}

  /** Rows to delete by their addresses, and files to add. */
  private record ByAddress(
      Map<Integer, RoaringBitmap> offsets, List<WrittenFile> files, @Nullable KeptVectors vectors)
      implements FencedCommit.Changes {
    @Override
    public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
      update.delete(offsets);
      if (vectors != null) {
        vectors.add(base, update, files);
      }
      return new FencedCommit.Effect(files, count(), 0, List.of());
    }

    long count() {
      return offsets.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum();
    }
  }

  /** The rows that a selection finds in the version that it was last shown. */
  private static final class BySelection implements FencedCommit.Changes {
    private final Selection rows;
    private @Nullable ByAddress matches;
    private long count;

    BySelection(Selection rows) {
      this.rows = rows;
    }

    boolean findIn(Snapshot latest) {
      matches =
          rows.filter(latest.schema())
              .map(
                  filter -> {
                    Map<Integer, RoaringBitmap> offsets = new HashMap<>();
                    for (int fragment : latest.fragmentIds()) {
                      offsets.put(
                          fragment,
                          SplitReader.matches(
                              latest, new Scan().fragments(List.of(fragment)).filter(filter)));
                    }
                    offsets.values().removeIf(RoaringBitmap::isEmpty);
                    return new ByAddress(offsets, List.of(), null);
                  })
              .orElse(null);
      count = matches == null ? latest.countRows() : matches.count();
      return count > 0;
    }

    @Override
    public FencedCommit.Effect applyTo(Snapshot base, RowUpdate update) {
      if (matches != null) {
        return matches.applyTo(base, update);
      }
      update.deleteAll();
      return new FencedCommit.Effect(List.of(), count, 0, List.of());
    }

    @Override
    public List<WrittenFile> files() {
      return List.of();
    }
  }

  /** Deletes the selected rows of the latest version, and returns how many there were. */
  public static long delete(Selection rows) {
    return delete(rows, CommitNote.STATEMENT_KEY, UUID.randomUUID().toString());
  }

  /** The same, in a version that has {@code id} as its transaction property {@code idKey}. */
  public static long delete(Selection rows, String idKey, String id) {
    BySelection changes = new BySelection(rows);
    land(
        new FencedCommit(FencedCommit.UPSERT_FENCE, changes, false),
        rows.table(),
        Map.entry(idKey, id),
        rows.table().withLatest(Snapshot::version),
        changes::findIn);
    return changes.count;
  }

  /**
   * Deletes rows that a job has read, and adds its files, unless an earlier try with this {@code
   * id} has. It fails if another writer has moved or changed any of those rows since.
   */
  public static void change(
      TableOptions options,
      String id,
      VersionMark read,
      Map<Integer, RoaringBitmap> offsets,
      List<WrittenFile> files) {
    LanceTable table = new LanceTable(options);
    try (RowLocator locator = new RowLocator(options)) {
      land(
          new FencedCommit(
              FencedCommit.UPSERT_FENCE,
              new ByAddress(offsets, files, new KeptVectors(locator)),
              true),
          table,
          Map.entry(CommitNote.STATEMENT_KEY, id),
          read.version(),
          latest -> {
            if (latest.version() != read.version()) {
              try (Snapshot earlier = read.open(table)) {
                requireUnchanged(earlier, latest, offsets, files.isEmpty());
              }
            }
            return !offsets.isEmpty();
          });
    }
  }

  private static void requireUnchanged(
      Snapshot earlier, Snapshot latest, Map<Integer, RoaringBitmap> offsets, boolean onlyDeletes) {
    List<String> columns =
        (onlyDeletes ? earlier : latest)
            .schema().getFields().stream()
                .filter(field -> !EmbeddedColumn.isDerived(field))
                .map(Field::getName)
                .toList();
    Map<Integer, Set<String>> before = new RowAccess(earlier).filesOf(columns);
    Map<Integer, Set<String>> now = new RowAccess(latest).filesOf(columns);
    if (offsets.keySet().stream()
            .anyMatch(fragment -> !Objects.equals(before.get(fragment), now.get(fragment)))
        || new RowAccess(latest)
            .deletedRows(offsets.keySet()).entrySet().stream()
                .anyMatch(
                    gone ->
                        RoaringBitmap.intersects(
                            gone.getValue(), requireNonNull(offsets.get(gone.getKey()))))) {
      throw new LakeException(
          "Another writer has changed or compacted some of these rows of "
              + latest.table()
              + " while the statement ran. Nothing was changed. Run it again.");
    }
  }

  private static void land(
      FencedCommit commit,
      LanceTable table,
      Map.Entry<String, String> id,
      long after,
      Predicate<Snapshot> wanted) {
    commit.land(
        table,
        after,
        Map.ofEntries(id),
        id.getKey(),
        latest -> {
          TieredVersions.refuseChanges(latest);
          return wanted.test(latest);
        });
  }
}
