package io.lancetier.lake.read;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.UInt8Vector;
import org.roaringbitmap.RoaringBitmap;

/**
 * Reads rows of one version by their fragments and offsets, with their values as a scan gives them.
 */
public record AddressedRows(Snapshot version, List<String> columns) {
  private static final long BATCH_BYTES = 8L << 20;
  private static final int MOST_BATCH_ROWS = 4096;
  private static final int SAMPLE_ROWS = 8;

  /** A fragment with this many times the wanted rows is not read whole. */
  private static final int SPARSE = 20;

  /** Hears of one row of the current batch. */
  public interface Visitor {
    void visit(Batches current, int row, long address) throws IOException;
  }

  /** The rows must be live. */
  public void forEach(Map<Integer, RoaringBitmap> offsets, Visitor visitor) {
    int batchRows = 0;
    for (FragmentInfo fragment : version.fragments()) {
      RoaringBitmap wanted = offsets.get(fragment.id());
      if (wanted == null || wanted.isEmpty()) {
        continue;
      }
      batchRows =
          batchRows > 0
              ? batchRows
              : Batches.rowsWithin(
                  BATCH_BYTES,
                  version.rowBytes(
                      new Scan().columns(columns).fragments(List.of(fragment.id())).batchRows(1),
                      SAMPLE_ROWS),
                  MOST_BATCH_ROWS);
      if (wanted.getLongCardinality() * SPARSE > fragment.rows() || version.hasStableRowIds()) {
        read(
            new Scan().fragments(List.of(fragment.id())).withAddresses().batchRows(batchRows),
            Scan.ADDRESS,
            wanted,
            visitor);
        continue;
      }
      List<Long> addresses =
          wanted.stream().mapToObj(offset -> RowAccess.address(fragment.id(), offset)).toList();
      for (int from = 0; from < addresses.size(); from += batchRows) {
        read(
            new Scan().rows(addresses.subList(from, Math.min(addresses.size(), from + batchRows))),
            Scan.ID,
            wanted,
            visitor);
      }
    }
  }

  private void read(Scan scan, String addressColumn, RoaringBitmap wanted, Visitor visitor) {
    try (Batches batches = version.scan(scan.columns(columns))) {
      while (batches.next()) {
        UInt8Vector addresses = (UInt8Vector) batches.batch().getVector(addressColumn);
        for (int row = 0; row < addresses.getValueCount(); row++) {
          if (wanted.contains((int) addresses.get(row))) {
            visitor.visit(batches, row, addresses.get(row));
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Puts an address among offsets by fragment. */
  public static void add(Map<Integer, RoaringBitmap> offsets, long address) {
    offsets
        .computeIfAbsent(RowAccess.fragment(address), fragment -> new RoaringBitmap())
        .add((int) address);
  }

  public static long count(Map<Integer, RoaringBitmap> offsets) {
    return offsets.values().stream().mapToLong(RoaringBitmap::getLongCardinality).sum();
  }
}
