package io.lancetier.lake.read;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.sort.KeySorter;
import io.lancetier.lake.sort.MergeCursor;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows that one version has and another lacks, whatever lies between them.
 *
 * <p>A fragment that both have is compared by its deletions. The other rows are compared by value,
 * so a row that has only been moved or written again is no difference.
 *
 * @param removed offsets in the first version, by fragment
 * @param added the same in the second
 */
public record RowDifference(
    SortedMap<Integer, RoaringBitmap> removed, SortedMap<Integer, RoaringBitmap> added) {
  /** It sorts within {@code max_key_memory}, and spills under {@code spill_dir}. */
  public static RowDifference of(
      ComparedColumns before, ComparedColumns after, TableOptions options) {
    Map<Integer, Map<String, Object>> shared = before.sources();
    shared.entrySet().retainAll(after.sources().entrySet());
    Map<Integer, Long> oldDeletions = new RowAccess(before.version()).deletionFiles();
    Map<Integer, Long> newDeletions = new RowAccess(after.version()).deletionFiles();
    Set<Integer> same =
        shared.keySet().stream()
            .filter(id -> Objects.equals(oldDeletions.get(id), newDeletions.get(id)))
            .collect(toSet());
    SortedMap<Integer, RoaringBitmap> removed = liveRows(before.version(), same);
    SortedMap<Integer, RoaringBitmap> added = liveRows(after.version(), same);
    shared.keySet().stream()
        .filter(id -> !same.contains(id))
        .forEach(
            id -> {
              RoaringBitmap both = RoaringBitmap.and(removed.get(id), added.get(id));
              Stream.of(removed, added).forEach(side -> requireNonNull(side.get(id)).andNot(both));
            });
    RowDifference difference = new RowDifference(removed, added);
    if (AddressedRows.count(removed) > 0 && AddressedRows.count(added) > 0) {
      difference.cancelEqualRows(before, after, options);
    }
    Stream.of(removed, added).forEach(side -> side.values().removeIf(RoaringBitmap::isEmpty));
    return difference;
  }

  private static SortedMap<Integer, RoaringBitmap> liveRows(
      Snapshot version, Set<Integer> leftOut) {
    List<FragmentInfo> fragments =
        version.fragments().stream().filter(fragment -> !leftOut.contains(fragment.id())).toList();
    Map<Integer, RoaringBitmap> deleted =
        new RowAccess(version)
            .deletedRows(
                fragments.stream()
                    .filter(fragment -> fragment.deletedRows() > 0)
                    .map(FragmentInfo::id)
                    .toList());
    SortedMap<Integer, RoaringBitmap> live = new TreeMap<>();
    fragments.forEach(
        fragment ->
            live.put(
                fragment.id(),
                RoaringBitmap.flip(
                    deleted.getOrDefault(fragment.id(), new RoaringBitmap()),
                    0,
                    fragment.physicalRows())));
    return live;
  }

  private void cancelEqualRows(
      ComparedColumns before, ComparedColumns after, TableOptions options) {
    long memory = options.get(Property.MAX_KEY_MEMORY) / 2;
    try (Scratch scratch = new Scratch(options.find(Property.SPILL_DIR).orElse(null));
        MergeCursor old = sorted(before, removed, new KeySorter(scratch, memory));
        MergeCursor young = sorted(after, added, new KeySorter(scratch, memory))) {
      boolean more = old.next() && young.next();
      while (more) {
        int order = old.key().compareTo(young.key().bytes(), young.key().length());
        if (order == 0) {
          requireNonNull(removed.get(RowAccess.fragment(old.address())))
              .remove((int) old.address());
          requireNonNull(added.get(RowAccess.fragment(young.address())))
              .remove((int) young.address());
        }
        more = (order > 0 || old.next()) && (order < 0 || young.next());
      }
    }
  }

  private static MergeCursor sorted(
      ComparedColumns side, Map<Integer, RoaringBitmap> rows, KeySorter sorter) {
    side.hash(rows, sorter::addBytes);
    MergeCursor merge = new MergeCursor();
    sorter.drainTo(merge);
    return merge;
  }
}
