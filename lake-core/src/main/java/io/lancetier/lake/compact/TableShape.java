package io.lancetier.lake.compact;

import io.lancetier.lake.table.FragmentInfo;
import io.lancetier.lake.table.Scan;
import io.lancetier.lake.table.Snapshot;
import io.lancetier.lake.table.TableIndex;
import java.util.List;

/**
 * What the planners need to know of one version.
 *
 * @param fragments each with its size, estimated where the manifest lacks it
 */
public record TableShape(
    long version,
    List<FragmentInfo> fragments,
    List<TableIndex> indexes,
    boolean stableRowIds,
    long mostRowsPerFile) {
  private static final int SAMPLED_ROWS = 64;

  public static TableShape of(Snapshot snapshot) {
    List<FragmentInfo> fragments = snapshot.fragments();
    double rowBytes = rowBytes(snapshot, fragments);
    List<FragmentInfo> sized =
        fragments.stream()
            .map(
                fragment ->
                    fragment.bytes() >= 0
                        ? fragment
                        : new FragmentInfo(
                            fragment.id(),
                            fragment.physicalRows(),
                            fragment.deletedRows(),
                            (long) (fragment.physicalRows() * rowBytes)))
            .toList();
    return new TableShape(
        snapshot.version(),
        sized,
        TableIndex.of(snapshot),
        snapshot.hasStableRowIds(),
        FileLimit.of(snapshot));
  }

  /**
   * The manifest has no size for files that were copied page by page, or that this sink wrote to an
   * object store.
   */
  private static double rowBytes(Snapshot snapshot, List<FragmentInfo> fragments) {
    List<FragmentInfo> sized =
        fragments.stream().filter(fragment -> fragment.bytes() >= 0).toList();
    long rows = sized.stream().mapToLong(FragmentInfo::physicalRows).sum();
    // In tiny files the footer outweighs the rows.
    if (sized.size() == fragments.size() || rows > (long) SAMPLED_ROWS * sized.size()) {
      return sized.stream().mapToLong(FragmentInfo::bytes).sum() / (double) Math.max(1, rows);
    }
    return snapshot.rowBytes(new Scan(), SAMPLED_ROWS);
  }
}
