package io.lancetier.lake.read;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The selected rows of some fragments, in their order.
 *
 * <p>The engine reads a scan ahead by up to 2 GiB, so a large fragment is read in windows. With a
 * filter it is not, since an offset would then count only the rows that match.
 */
public final class FragmentRows<R> implements RowStream<R> {
  private static final int WINDOW_BATCHES = 32;

  private final Snapshot snapshot;
  private final Supplier<Scan> scans;
  private final Decoder<R> decoder;
  private final Iterator<FragmentInfo> fragments;
  private final boolean filtered;
  private @Nullable FragmentInfo fragment;
  private long offset;
  private long skip;
  private long left;
  private @Nullable Batches batches;
  private final int batchRows;

  /**
   * {@code scans} gives a new scan of the wanted columns each time, with a filter if {@code
   * filtered}.
   */
  public FragmentRows(
      Snapshot snapshot,
      Supplier<Scan> scans,
      boolean filtered,
      List<FragmentInfo> fragments,
      int batchRows,
      Range range,
      Decoder<R> decoder) {
    this.snapshot = snapshot;
    this.scans = scans;
    this.filtered = filtered;
    this.decoder = decoder;
    this.fragments = fragments.iterator();
    this.batchRows = batchRows;
    this.skip = range.from;
    this.left = range.to - range.from;
  }

  /** The rows from number {@code from} up to, and without, number {@code to}. */
  public record Range(long from, long to) {
    public static final Range ALL = new Range(0, Long.MAX_VALUE);
  }

  @Override
  public @Nullable List<R> next() {
    if (left <= 0 || (batches == null && !openScan())) {
      return null;
    }
    Batches current = requireNonNull(batches);
    if (!current.next()) {
      close();
      return List.of();
    }
    int count = current.batch().getRowCount();
    int first = (int) Math.min(skip, count);
    int taken = (int) Math.min(left, count - first);
    skip -= first;
    left -= taken;
    return taken == 0 ? List.of() : decoder.rows(current).subList(first, first + taken);
  }

  private boolean openScan() {
    while (fragment == null || offset >= fragment.rows()) {
      if (!fragments.hasNext()) {
        return false;
      }
      fragment = fragments.next();
      offset = filtered ? 0 : Math.min(skip, fragment.rows());
      skip -= offset;
    }
    Scan scan = scans.get().fragments(List.of(fragment.id())).batchRows(batchRows);
    long rows =
        filtered
            ? fragment.rows()
            : Math.min(Math.min((long) WINDOW_BATCHES * batchRows, left), fragment.rows() - offset);
    batches = snapshot.scan(rows == fragment.rows() ? scan : scan.offset(offset).limit(rows));
    offset += rows;
    return true;
  }

  @Override
  public void close() {
    if (batches != null) {
      batches.close();
      batches = null;
    }
  }
}
