package io.lancetier.engine.index;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.ReuseIndex;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.roaringbitmap.FastRankRoaringBitmap;

/**
 * Says where a row is now, given where it was before a chain of deferred compactions.
 *
 * <p>The moved rows of a group keep their order, so a row's rank among them is its position among
 * the new rows. That takes a compressed bitmap for each old fragment, where the engine's own map
 * takes an entry for each row.
 */
public final class AddressMap {
  /** The row had been deleted when its fragment was rewritten. */
  public static final long GONE = -1;

  /** An old fragment: its rows that moved, and how many rows of its group came before them. */
  private record Source(
      FastRankRoaringBitmap moved, long rowsBefore, NavigableMap<Long, Integer> targets) {}

  private final Map<Integer, Source> sources = new HashMap<>();

  public AddressMap(List<ReuseIndex.Entry> entries) {
    entries.stream().flatMap(entry -> entry.groups().stream()).forEach(this::add);
  }

  private void add(ReuseIndex.Group group) {
    NavigableMap<Long, Integer> targets = new TreeMap<>();
    long newRows = 0;
    for (FragmentInfo fragment : group.newFragments()) {
      targets.put(newRows, fragment.id());
      newRows += fragment.physicalRows();
    }
    // A portable 64-bit bitmap is a count, and then a 32-bit bitmap for each high half: here, for
    // each fragment.
    Map<Integer, FastRankRoaringBitmap> moved = new TreeMap<>();
    try (DataInputStream input = new DataInputStream(group.movedRows().newInput())) {
      for (long left = Long.reverseBytes(input.readLong()); left > 0; left--) {
        FastRankRoaringBitmap offsets = new FastRankRoaringBitmap();
        moved.put(Integer.reverseBytes(input.readInt()), offsets);
        offsets.deserialize(input);
      }
    } catch (IOException e) {
      throw new UnusableIndexException("a reuse entry cannot be read: " + e);
    }
    group.oldFragments().forEach(id -> moved.putIfAbsent(id, new FastRankRoaringBitmap()));
    long before = 0;
    for (Map.Entry<Integer, FastRankRoaringBitmap> fragment : moved.entrySet()) {
      sources.put(fragment.getKey(), new Source(fragment.getValue(), before, targets));
      before += fragment.getValue().getLongCardinality();
    }
    if (before != newRows) {
      throw new UnusableIndexException(
          "a reuse entry moves " + before + " rows into fragments of " + newRows);
    }
  }

  /**
   * Follows the row through each entry. A fragment is rewritten at most once, so the chain cannot
   * branch.
   */
  public long map(long address) {
    long current = address;
    for (Source source = sources.get(RowAccess.fragment(current));
        source != null;
        source = sources.get(RowAccess.fragment(current))) {
      if (!source.moved.contains((int) current)) {
        return GONE;
      }
      long position = source.rowsBefore + source.moved.rankLong((int) current) - 1;
      Map.Entry<Long, Integer> target = requireNonNull(source.targets.floorEntry(position));
      current = RowAccess.address(target.getValue(), (int) (position - target.getKey()));
    }
    return current;
  }
}
