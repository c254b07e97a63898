package io.lancetier.lake.read;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows that one version has removed and added, from the two manifests. A compaction changes
 * none.
 *
 * @param deleted offsets in the earlier version, by fragment
 * @param inserted the later version's fragments with new rows
 * @param only the offsets of those, for each fragment that may have others too
 */
record VersionDiff(
    SortedMap<Integer, RoaringBitmap> deleted,
    List<FragmentInfo> inserted,
    Map<Integer, RoaringBitmap> only) {
  boolean isInserted(long address) {
    RoaringBitmap some = only.get(RowAccess.fragment(address));
    return some == null || some.contains((int) address);
  }

  /** Fails where the manifests do not tell what has happened to these columns. */
  static VersionDiff of(
      Snapshot before, Snapshot after, List<String> columns, TableOptions options) {
    HistoryEntry entry =
        after
            .historyAt(after.version())
            .orElseThrow(() -> unknowable(after, "has been cleaned up"));
    if (entry.kind() == HistoryEntry.Kind.LAYOUT || entry.kind() == HistoryEntry.Kind.METADATA) {
      return new VersionDiff(new TreeMap<>(), List.of(), Map.of());
    }

    // An overwrite numbers its fragments anew.
    Set<Integer> kept =
        new HashSet<>(
            entry.kind() == HistoryEntry.Kind.OVERWRITE ? Set.of() : before.fragmentIds());
    kept.retainAll(after.fragmentIds());
    RowAccess earlier = new RowAccess(before);
    RowAccess later = new RowAccess(after);
    Map<Integer, Set<String>> oldFiles = earlier.filesOf(columns);
    Map<Integer, Set<String>> newFiles = later.filesOf(columns);
    List<String> left = Fields.names(after.schema().getFields());
    if (Fields.names(before.schema().getFields()).stream()
        .anyMatch(column -> columns.contains(column) && !left.contains(column))) {
      throw unknowable(after, "widened, renamed or dropped a column that the query reads");
    }
    if (entry.kind() == HistoryEntry.Kind.RESTORE) {
      List<String> compared = columns.isEmpty() ? left : columns;
      RowDifference rows =
          RowDifference.of(
              ComparedColumns.of(before, after, compared),
              ComparedColumns.of(after, after, compared),
              options);
      return new VersionDiff(
          rows.removed(),
          after.fragments().stream()
              .filter(fragment -> rows.added().containsKey(fragment.id()))
              .toList(),
          rows.added());
    }
    // Where one of those columns was written in place, all rows of the fragment count as changed.
    kept.removeIf(id -> !Objects.equals(oldFiles.get(id), newFiles.get(id)));
    Map<Integer, Long> oldDeletions = earlier.deletionFiles();
    Map<Integer, Long> newDeletions = later.deletionFiles();
    SortedMap<Integer, RoaringBitmap> deleted =
        new TreeMap<>(
            later.deletedRows(
                kept.stream()
                    .filter(id -> !Objects.equals(oldDeletions.get(id), newDeletions.get(id)))
                    .toList()));
    before.fragments().stream()
        .filter(fragment -> !kept.contains(fragment.id()))
        .forEach(
            fragment ->
                deleted.put(
                    fragment.id(), RoaringBitmap.bitmapOfRange(0, fragment.physicalRows())));
    earlier
        .deletedRows(deleted.keySet().stream().filter(oldDeletions::containsKey).toList())
        .forEach((id, gone) -> requireNonNull(deleted.get(id)).andNot(gone));
    deleted.values().removeIf(RoaringBitmap::isEmpty);
    return new VersionDiff(
        deleted,
        after.fragments().stream().filter(fragment -> !kept.contains(fragment.id())).toList(),
        Map.of());
  }

  private static LakeException unknowable(Snapshot version, String what) {
    return new LakeException(
        "The changelog of "
            + version.table()
            + " stops here: version "
            + version.version()
            + " "
            + what
            + ", so its changes are unknown. Start the query without its state, to read the table"
            + " as it is now.");
  }

  boolean isEmpty() {
    return deleted.isEmpty() && inserted.isEmpty();
  }

  long deletedRows() {
    return deleted.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum();
  }
}
