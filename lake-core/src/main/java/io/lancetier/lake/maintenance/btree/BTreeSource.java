package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.index.AddressMap;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyCursor;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.roaringbitmap.RoaringBitmap;

/**
 * Where the entries of a new BTree come from: the pages of its earlier segments, with their
 * addresses brought up to date, and fragments that are read from the table.
 */
public record BTreeSource(
    long version, String column, List<IndexSegment> segments, List<Integer> scanned)
    implements Serializable {
  private static final int BATCH_ROWS = 8192;

  /** The live fragments that the entries point into. */
  public Set<Integer> coverage(Snapshot snapshot) {
    Set<Integer> ids = new TreeSet<>(scanned);
    segments.forEach(segment -> ids.addAll(segment.fragments()));
    ids.retainAll(snapshot.fragmentIds());
    return ids;
  }

  /** At most {@code wanted} sources, which together have each entry once. */
  public List<BTreeSource> split(int wanted) {
    int parts = Math.max(1, Math.min(wanted, Math.max(segments.size(), scanned.size())));
    return IntStream.range(0, parts)
        .mapToObj(
            part ->
                new BTreeSource(
                    version, column, share(segments, part, parts), share(scanned, part, parts)))
        .toList();
  }

  private static <T> List<T> share(List<T> all, int part, int parts) {
    return List.copyOf(all.subList(all.size() * part / parts, all.size() * (part + 1) / parts));
  }

  /**
   * Hands over a sorted cursor for each file of pages. Entries of deleted rows' old places and of
   * dead fragments are skipped.
   */
  void openPages(Snapshot snapshot, Consumer<KeyCursor> taker) {
    if (segments.isEmpty()) {
      return;
    }
    LanceTable table = snapshot.table();
    AddressMap moves =
        new AddressMap(
            ReuseIndex.of(snapshot)
                .map(
                    reuse ->
                        reuse
                            .entries()
                            .orElseThrow(
                                () ->
                                    new UnusableIndexException(
                                        "the reuse entries are in a file that the SDK cannot read"
                                            + " from an object store")))
                .orElse(List.of()));
    for (IndexSegment segment : segments) {
      RoaringBitmap live = new RoaringBitmap();
      snapshot.fragmentIds().stream().filter(segment.fragments()::contains).forEach(live::add);
      LongUnaryOperator remap =
          address -> {
            long moved = moves.map(address);
            return moved != AddressMap.GONE && live.contains(RowAccess.fragment(moved))
                ? moved
                : AddressMap.GONE;
          };
      for (String uri :
          BTreeFiles.pageData(table, segment.uuid())
              .orElseThrow(() -> new UnusableIndexException("its lookup file is missing"))) {
        LanceFile file =
            LanceFile.find(table, uri)
                .orElseThrow(() -> new UnusableIndexException(uri + " is missing"));
        taker.accept(
            new BatchCursor(file.read(BTreeFiles.PAGE_COLUMNS, BATCH_ROWS), remap, file::close));
      }
    }
  }

  /** Whether all entries are numbers from the table, which take a faster way. */
  public boolean scansNumbers(Snapshot snapshot) {
    return segments.isEmpty() && new KeyCodec(field(snapshot)).isNumber();
  }

  Field field(Snapshot snapshot) {
    return Fields.atPath(snapshot.schema().getFields(), column).orElseThrow();
  }

  /** Hands over each entry of the scanned fragments, in no order. */
  void scanKeys(Snapshot snapshot, ObjLongConsumer<KeyBuffer> taker) {
    if (!scanned.isEmpty()) {
      drain(new BatchCursor(scan(snapshot), address -> address, () -> {}), taker);
    }
  }

  /** The same as batches of two columns, the value and the address. */
  void scanBatches(Snapshot snapshot, Consumer<VectorSchemaRoot> taker) {
    if (!scanned.isEmpty()) {
      try (Batches batches = scan(snapshot)) {
        while (batches.next()) {
          taker.accept(batches.batch());
        }
      }
    }
  }

  private Batches scan(Snapshot snapshot) {
    return snapshot.scan(
        new Scan()
            .columns(List.of(column))
            .fragments(scanned)
            .withAddresses()
            .batchRows(BATCH_ROWS));
  }

  static void drain(KeyCursor cursor, ObjLongConsumer<KeyBuffer> taker) {
    try (cursor) {
      while (cursor.next()) {
        taker.accept(cursor.key(), cursor.address());
      }
    }
  }
}
