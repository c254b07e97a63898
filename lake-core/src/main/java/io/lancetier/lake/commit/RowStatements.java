package io.lancetier.lake.commit;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.read.VersionMark;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import org.roaringbitmap.RoaringBitmap;

/**
 * SQL's TRUNCATE, DELETE and UPDATE, each as one version. They share the fence of upserts, so a
 * running sink sees them.
 */
public final class RowStatements {
  private static final String ID_KEY = "lance_tier.statement";

  private RowStatements() {}

  /** Deletes the selected rows of the latest version, and returns how many there were. */
  public static long delete(Selection rows) {
    String id = UUID.randomUUID().toString();
    AtomicLong count = new AtomicLong();
    once(
        rows.table(),
        id,
        rows.table().withLatest(Snapshot::version),
        (latest, update) -> {
          Optional<String> filter = rows.filter(latest.schema());
          if (filter.isEmpty()) {
            count.set(latest.countRows());
            update.deleteAll();
          } else {
            Map<Integer, RoaringBitmap> offsets = new HashMap<>();
            latest
                .fragmentIds()
                .forEach(
                    fragment ->
                        offsets.put(
                            fragment,
                            SplitReader.matches(
                                latest,
                                new Scan().fragments(List.of(fragment)).filter(filter.get()))));
            offsets.values().removeIf(RoaringBitmap::isEmpty);
            count.set(offsets.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum());
            update.delete(offsets);
          }
          return count.get() > 0;
        });
    return count.get();
  }

  /**
   * Deletes rows that a job has read, and adds its files. It fails if another writer has moved or
   * changed any of those rows since.
   */
  public static void change(
      LanceTable table,
      String id,
      VersionMark read,
      Map<Integer, RoaringBitmap> offsets,
      List<WrittenFile> files) {
    once(
        table,
        id,
        read.version(),
        (latest, update) -> {
          if (latest.version() != read.version()) {
            try (Snapshot earlier = read.open(table)) {
              requireUnchanged(earlier, latest, offsets, files.isEmpty());
            }
          }
          update.delete(offsets);
          update.add(files);
          return !offsets.isEmpty();
        });
  }

  private static void requireUnchanged(
      Snapshot earlier, Snapshot latest, Map<Integer, RoaringBitmap> offsets, boolean onlyDeletes) {
    List<String> columns = Fields.names((onlyDeletes ? earlier : latest).schema().getFields());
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

  /** {@code changes} says whether there is anything to commit. */
  private static void once(
      LanceTable table, String id, long after, BiPredicate<Snapshot, RowUpdate> changes) {
    table.withLatest(
        latest -> {
          if (Lineage.after(latest, after).entries().stream()
              .anyMatch(entry -> id.equals(entry.properties().get(ID_KEY)))) {
            return true;
          }
          TieredVersions.refuseChanges(latest);
          RowUpdate update = new RowUpdate(latest);
          update.fence(FencedCommit.UPSERT_FENCE);
          if (changes.test(latest, update)) {
            update.commit(Map.of(ID_KEY, id));
          }
          return true;
        });
  }
}
