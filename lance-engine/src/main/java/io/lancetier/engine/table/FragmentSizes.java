package io.lancetier.engine.table;

import java.util.List;

/**
 * The manifest has no size for a file that was copied page by page, or that this sink wrote to an
 * object store. Those are estimated.
 */
public final class FragmentSizes {
  private static final int TINY_FRAGMENT_ROWS = 64;

  private FragmentSizes() {}

  /** The fragments, each with a size. */
  public static List<FragmentInfo> of(Snapshot snapshot) {
    List<FragmentInfo> all = snapshot.fragments();
    List<FragmentInfo> sized = all.stream().filter(fragment -> fragment.bytes() >= 0).toList();
    if (sized.size() == all.size()) {
      return all;
    }
    long rows = sized.stream().mapToLong(FragmentInfo::physicalRows).sum();
    // In tiny files the footer outweighs the rows.
    double rowBytes =
        rows > (long) TINY_FRAGMENT_ROWS * sized.size()
            ? sized.stream().mapToLong(FragmentInfo::bytes).sum() / (double) rows
            : snapshot.rowBytes(new Scan(), TINY_FRAGMENT_ROWS);
    return all.stream()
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
  }
}
