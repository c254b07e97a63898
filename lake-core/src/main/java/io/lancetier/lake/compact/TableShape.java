package io.lancetier.lake.compact;

import io.lancetier.lake.schema.Fields;
import io.lancetier.lake.schema.ListLayout;
import io.lancetier.lake.table.Batches;
import io.lancetier.lake.table.FragmentInfo;
import io.lancetier.lake.table.Rewritten;
import io.lancetier.lake.table.Scan;
import io.lancetier.lake.table.Snapshot;
import io.lancetier.lake.table.TableIndex;
import java.util.List;
import org.apache.arrow.vector.FieldVector;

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
        mostRowsPerFile(snapshot));
  }

  /**
   * Lists within lists must fit one page of a file. Aiming below that leaves room for rows that are
   * wider than the sample.
   */
  private static long mostRowsPerFile(Snapshot snapshot) {
    if (!Rewritten.needsSmallFiles(snapshot)) {
      return Long.MAX_VALUE;
    }
    List<String> nested =
        Fields.names(
            snapshot.schema().getFields().stream().filter(ListLayout::nestsLists).toList());
    return Math.max(
        1,
        (long)
            (ListLayout.ONE_PAGE_BYTES
                * 0.7
                / Math.max(1, sampledRowBytes(snapshot, new Scan().columns(nested)))));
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
    return sampledRowBytes(snapshot, new Scan());
  }

  private static double sampledRowBytes(Snapshot snapshot, Scan scan) {
    try (Batches sample = snapshot.scan(scan.limit(SAMPLED_ROWS))) {
      return sample.next()
          ? sample.batch().getFieldVectors().stream().mapToLong(FieldVector::getBufferSize).sum()
              / Math.max(1.0, sample.batch().getRowCount())
          : 0;
    }
  }
}
