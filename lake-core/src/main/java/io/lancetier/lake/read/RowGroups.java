package io.lancetier.lake.read;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.roaringbitmap.RoaringBitmap;

/**
 * Deals a version's rows into groups, such as buckets, by one scan of the columns that decide it.
 *
 * <p>Compaction joins files end to end, so a group that was written apart stays in long runs, and
 * its offsets take little room.
 */
public final class RowGroups {
  private static final int BATCH_ROWS = 16_384;

  /** Tells the group of each row of a batch. */
  public interface Grouper<G> {
    IntFunction<G> in(VectorSchemaRoot batch);
  }

  private RowGroups() {}

  /** A split for each group that has a live row. */
  public static <G> Map<G, ReadSplit> of(
      Snapshot snapshot, List<String> columns, Grouper<G> grouper) {
    Map<G, ReadSplit> splits = new LinkedHashMap<>();
    Map<Integer, Integer> groupsInFragment = new HashMap<>();
    // With stable row ids, only a live row can be asked for.
    boolean spansDeleted = !snapshot.hasStableRowIds();
    G last = null;
    long lastAddress = -1;
    RoaringBitmap offsets = new RoaringBitmap();
    try (Batches batches =
        snapshot.scan(new Scan().columns(columns).withAddresses().batchRows(BATCH_ROWS))) {
      while (batches.next()) {
        IntFunction<G> groups = grouper.in(batches.batch());
        UInt8Vector addresses = (UInt8Vector) batches.batch().getVector(Scan.ADDRESS);
        for (int row = 0; row < addresses.getValueCount(); row++) {
          G group = groups.apply(row);
          long address = addresses.get(row);
          boolean sameRun =
              group.equals(last) && RowAccess.fragment(address) == RowAccess.fragment(lastAddress);
          if (!sameRun) {
            offsets =
                splits
                    .computeIfAbsent(
                        group, first -> new ReadSplit(snapshot.version(), new TreeMap<>()))
                    .rows()
                    .computeIfAbsent(
                        RowAccess.fragment(address),
                        id -> {
                          groupsInFragment.merge(id, 1, Integer::sum);
                          return new RoaringBitmap();
                        });
          }
          offsets.add(
              Integer.toUnsignedLong((int) (sameRun && spansDeleted ? lastAddress : address)),
              Integer.toUnsignedLong((int) address) + 1);
          last = group;
          lastAddress = address;
        }
      }
    }
    splits
        .values()
        .forEach(
            split ->
                split
                    .rows()
                    .forEach(
                        (fragment, rows) -> {
                          if (groupsInFragment.getOrDefault(fragment, 0) == 1) {
                            rows.clear();
                          }
                          rows.runOptimize();
                        }));
    return splits;
  }
}
