package io.lancetier.lake.read;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * One version's changes, always in the same order: its deletes, and then its new rows.
 *
 * <p>A new row and a removed one with the same key are an update. Pairing them holds the removed
 * keys in memory, so a version that removes very many gives plain deletes and inserts, which keeps
 * each key's order too.
 */
public final class ChangeRows<R> implements RowStream<ChangeRows.Change<R>> {
  private static final int BYTES_PER_KEY = 256;

  /** An insert has no row before, and a delete none after. */
  public record Change<R>(@Nullable R before, @Nullable R after) {}

  private final Snapshot before;
  private final Snapshot after;
  private final Selection selection;
  private final Decoder<R> decoder;
  private final VersionDiff diff;

  /** The old address of each new row that is an update. */
  private final Map<Long, Long> replaced = new HashMap<>();

  private final boolean paired;
  private @Nullable Iterator<Long> deletes;
  private @Nullable RowStream<Change<R>> inserts;
  private int batchRows;

  /**
   * Compares two versions that follow each other.
   *
   * @param paired whether updates were paired when part of this version was read, or null
   */
  public ChangeRows(
      Snapshot before,
      Snapshot after,
      Selection selection,
      List<String> key,
      @Nullable Boolean paired,
      Decoder<R> decoder) {
    this.before = before;
    this.after = after;
    this.selection = selection;
    this.decoder = decoder;
    diff =
        VersionDiff.of(
            before,
            after,
            Stream.concat(selection.columns().stream(), key.stream()).toList(),
            selection.options());
    this.paired =
        paired != null
            ? paired
            : diff.deletedRows()
                <= selection.options().get(Property.MAX_KEY_MEMORY) / BYTES_PER_KEY;
    if (diff.isEmpty()) {
      return;
    }
    batchRows =
        diff.inserted().isEmpty()
            ? selection.batchRows(before, diff.deleted().firstKey())
            : selection.batchRows(after, diff.inserted().get(0).id());
    selection
        .filter(before.schema())
        .ifPresent(
            filter ->
                diff.deleted()
                    .forEach(
                        (id, offsets) ->
                            offsets.and(
                                SplitReader.matches(
                                    before, new Scan().fragments(List.of(id)).filter(filter)))));
    if (this.paired
        && !key.isEmpty()
        && diff.deletedRows() > 0
        && !diff.inserted().isEmpty()
        && Stream.of(before, after)
            .allMatch(version -> Fields.names(version.schema().getFields()).containsAll(key))) {
      pair(key);
    }
  }

  public boolean isPaired() {
    return paired;
  }

  private Iterator<Long> deletedAddresses() {
    Iterator<Map.Entry<Integer, RoaringBitmap>> fragments = diff.deleted().entrySet().iterator();
    return new Iterator<>() {
      private int fragment;
      private Iterator<Integer> offsets = Collections.emptyIterator();

      @Override
      public boolean hasNext() {
        while (!offsets.hasNext() && fragments.hasNext()) {
          Map.Entry<Integer, RoaringBitmap> next = fragments.next();
          fragment = next.getKey();
          offsets = next.getValue().iterator();
        }
        return offsets.hasNext();
      }

      @Override
      public Long next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return RowAccess.address(fragment, offsets.next());
      }
    };
  }

  private void pair(List<String> key) {
    List<Long> addresses = new ArrayList<>();
    deletedAddresses().forEachRemaining(addresses::add);
    List<List<Object>> oldKeys = take(addresses, key, batch -> keys(batch, key));
    Map<List<Object>, Long> removed = new HashMap<>();
    for (int i = 0; i < addresses.size(); i++) {
      removed.put(oldKeys.get(i), addresses.get(i));
    }
    Scan scan =
        selection
            .scan(after.schema())
            .columns(key)
            .withAddresses()
            .fragments(diff.inserted().stream().map(FragmentInfo::id).toList());
    try (Batches batches = after.scan(scan)) {
      while (batches.next()) {
        List<List<Object>> keys = keys(batches, key);
        UInt8Vector rows = (UInt8Vector) batches.batch().getVector(Scan.ADDRESS);
        for (int row = 0; row < keys.size(); row++) {
          Long old = diff.isInserted(rows.get(row)) ? removed.remove(keys.get(row)) : null;
          if (old != null) {
            replaced.put(rows.get(row), old);
            requireNonNull(diff.deleted().get(RowAccess.fragment(old))).remove(old.intValue());
          }
        }
      }
    }
  }

  private static List<List<Object>> keys(Batches current, List<String> key) {
    List<FieldVector> columns = key.stream().map(current.batch()::getVector).toList();
    return IntStream.range(0, current.batch().getRowCount())
        .mapToObj(
            row ->
                columns.stream()
                    .map(column -> column.getObject(row))
                    .map(value -> value instanceof byte[] bytes ? ByteBuffer.wrap(bytes) : value)
                    .toList())
        .toList();
  }

  private <T> List<T> take(List<Long> addresses, List<String> columns, Decoder<T> as) {
    List<T> rows = new ArrayList<>();
    if (!addresses.isEmpty()) {
      try (Batches batches = new RowAccess(before).take(addresses, columns)) {
        while (batches.next()) {
          rows.addAll(as.rows(batches));
        }
      }
    }
    if (rows.size() != addresses.size()) {
      throw new IllegalStateException(
          "Got " + rows.size() + " of " + addresses.size() + " rows from " + before.table());
    }
    return rows;
  }

  private List<R> oldRows(List<Long> addresses) {
    return take(addresses, selection.columnsOf(before.schema()), decoder);
  }

  @Override
  public @Nullable List<Change<R>> next() {
    if (diff.isEmpty()) {
      return null;
    }
    deletes = deletes != null ? deletes : deletedAddresses();
    if (deletes.hasNext()) {
      List<Long> addresses = new ArrayList<>();
      while (addresses.size() < batchRows && deletes.hasNext()) {
        addresses.add(deletes.next());
      }
      return oldRows(addresses).stream().map(row -> new Change<>(row, null)).toList();
    }
    if (inserts == null) {
      Schema schema = after.schema();
      inserts =
          new FragmentRows<>(
              after,
              () -> selection.scan(schema).withAddresses(),
              selection.filter(schema).isPresent(),
              diff.inserted(),
              batchRows,
              FragmentRows.Range.ALL,
              this::withOldRows);
    }
    List<Change<R>> next = inserts.next();
    return next == null || diff.only().isEmpty()
        ? next
        : next.stream().filter(change -> change.after != null).toList();
  }

  private List<Change<R>> withOldRows(Batches current) {
    UInt8Vector addresses = (UInt8Vector) current.batch().getVector(Scan.ADDRESS);
    List<Long> wanted =
        IntStream.range(0, addresses.getValueCount())
            .mapToObj(row -> replaced.get(addresses.get(row)))
            .filter(Objects::nonNull)
            .sorted()
            .toList();
    List<R> old = oldRows(wanted);
    List<R> rows = decoder.rows(current);
    return IntStream.range(0, rows.size())
        .mapToObj(
            row -> {
              Long address = replaced.get(addresses.get(row));
              return new Change<>(
                  address == null ? null : old.get(Collections.binarySearch(wanted, address)),
                  diff.isInserted(addresses.get(row)) ? rows.get(row) : null);
            })
        .toList();
  }

  @Override
  public void close() {
    if (inserts != null) {
      inserts.close();
    }
  }
}
