package io.lancetier.lake.read;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.metadata.Thinned;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * Reads a split in batches. Of a fragment that it shares with other splits, it reads only its own
 * rows.
 */
public final class SplitReader implements AutoCloseable {
  private static final int MOST_BATCH_ROWS = 8192;
  private static final long BATCH_BYTES = 8L << 20;
  private static final int SAMPLE_ROWS = 64;

  private final Snapshot snapshot;
  private final List<String> columns;
  private final Iterator<Map.Entry<Integer, RoaringBitmap>> fragments;
  private final int batchRows;
  private Iterator<Long> addresses = Collections.emptyIterator();
  private @Nullable Batches batches;

  /**
   * Opens the split's version.
   *
   * @param wanted top-level columns; batches lack those that the version does not have
   */
  public SplitReader(LanceTable table, ReadSplit split, List<String> wanted) {
    snapshot = open(table, split.version());
    try {
      Schema schema = snapshot.schema();
      List<String> stored = Fields.names(schema.getFields());
      List<String> present = wanted.stream().distinct().filter(stored::contains).toList();
      // Rows must still be counted.
      columns = present.isEmpty() ? stored.subList(0, 1) : present;
      fragments = split.rows().entrySet().iterator();
      batchRows =
          split.rows().isEmpty()
              ? 1
              : Batches.rowsWithin(
                  BATCH_BYTES,
                  snapshot.rowBytes(
                      new Scan().columns(columns).fragments(List.of(split.rows().firstKey())),
                      SAMPLE_ROWS),
                  MOST_BATCH_ROWS);
    } catch (RuntimeException e) {
      snapshot.close();
      throw e;
    }
  }

  /** Opens a version that a reader has been told of, or says that it is gone. */
  public static Snapshot open(LanceTable table, long version) {
    return table
        .withLatest(latest -> Thinned.open(latest, version))
        .orElseThrow(
            () ->
                new LakeException(
                    "Version "
                        + version
                        + " of "
                        + table
                        + " has been cleaned up. Start the query again; to let longer ones finish,"
                        + " raise 'cleanup.retain_for'."));
  }

  /** The next batch, which is valid until the next call, or null at the end. */
  public @Nullable VectorSchemaRoot next() {
    while (batches == null || !batches.next()) {
      closeBatches();
      if (addresses.hasNext()) {
        List<Long> chunk = new ArrayList<>();
        while (chunk.size() < batchRows && addresses.hasNext()) {
          chunk.add(addresses.next());
        }
        batches = new RowAccess(snapshot).take(chunk, columns);
      } else if (fragments.hasNext()) {
        start(fragments.next());
      } else {
        return null;
      }
    }
    return batches.batch();
  }

  private void start(Map.Entry<Integer, RoaringBitmap> fragment) {
    int id = fragment.getKey();
    if (fragment.getValue().isEmpty()) {
      batches =
          snapshot.scan(new Scan().fragments(List.of(id)).columns(columns).batchRows(batchRows));
    } else {
      addresses =
          fragment.getValue().stream().mapToObj(offset -> RowAccess.address(id, offset)).iterator();
    }
  }

  /** The offsets of the rows that a scan of one fragment finds. */
  public static RoaringBitmap matches(Snapshot snapshot, Scan scan) {
    RoaringBitmap offsets = new RoaringBitmap();
    try (Batches found = snapshot.scan(scan.columns(List.of()).withAddresses())) {
      while (found.next()) {
        UInt8Vector rows = (UInt8Vector) found.batch().getVector(Scan.ADDRESS);
        IntStream.range(0, rows.getValueCount()).forEach(row -> offsets.add((int) rows.get(row)));
      }
    }
    return offsets;
  }

  private void closeBatches() {
    if (batches != null) {
      batches.close();
      batches = null;
    }
  }

  @Override
  public void close() {
    try (snapshot) {
      closeBatches();
    }
  }
}
