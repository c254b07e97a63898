package io.lancetier.lake.upsert;

import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.chunk.Documents;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.write.ColumnCopier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.LargeVarBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.compare.Range;
import org.apache.arrow.vector.compare.RangeEqualsVisitor;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.Validate;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.PeekableIntIterator;
import org.roaringbitmap.RoaringBitmap;

/**
 * Finds the staged rows that the table has with the same values, so that a sync need not write
 * them.
 */
final class UnchangedRows implements AutoCloseable {
  private static final long BATCH_BYTES = 8L << 20;

  private final TableOptions options;
  private final List<String> key;
  private final RowLocator locator;

  UnchangedRows(TableOptions options, List<String> key) {
    this.options = options;
    this.key = key;
    this.locator = new RowLocator(options);
  }

  /**
   * Returns those among the {@code candidates}, which have distinct keys, and shows each to {@code
   * visitor}.
   */
  RoaringBitmap find(
      LanceTable staging,
      WrittenFile file,
      RoaringBitmap candidates,
      BiConsumer<VectorSchemaRoot, Integer> visitor) {
    RoaringBitmap same = new RoaringBitmap();
    LanceTable table = new LanceTable(options);
    try (Snapshot latest = table.retry(table::find).orElse(null)) {
      if (latest == null || latest.fragmentIds().isEmpty()) {
        return same;
      }
      Documents documents = new Documents();
      long[] addresses = table.retry(() -> locate(latest, staging, file, candidates, documents));
      RoaringBitmap found = new RoaringBitmap();
      candidates.stream().filter(row -> addresses[row] >= 0).forEach(found::add);
      if (found.isEmpty()) {
        return same;
      }
      PeekableIntIterator numbers = found.getIntIterator();
      try (LanceFile opened = PendingFiles.open(staging, file);
          Batches staged =
              opened.read(
                  found,
                  Batches.rowsWithin(
                      BATCH_BYTES, (double) file.rowBytes(), KeyReader.BATCH_ROWS))) {
        while (staged.next()) {
          VectorSchemaRoot batch = staged.batch();
          int[] rows = IntStream.generate(numbers::next).limit(batch.getRowCount()).toArray();
          SortedMap<Long, Integer> byAddress = new TreeMap<>();
          IntStream.range(0, rows.length).forEach(row -> byAddress.put(addresses[rows[row]], row));
          for (int row : table.retry(() -> equalRows(latest, batch, byAddress, documents))) {
            same.add(rows[row]);
            visitor.accept(batch, row);
          }
        }
      }
    }
    return same;
  }

  private long[] locate(
      Snapshot latest,
      LanceTable staging,
      WrittenFile file,
      RoaringBitmap candidates,
      Documents documents) {
    long[] addresses = new long[Math.toIntExact(file.rows())];
    Arrays.fill(addresses, -1);
    boolean chunked = ChunkRule.of(latest.schema()).isPresent();
    RoaringBitmap repeated = new RoaringBitmap();
    KeyTable.inSlices(
        candidates.getLongCardinality(),
        options.get(Property.MAX_KEY_MEMORY),
        keys ->
            KeyReader.of(staging, file, key, null)
                .forEach(
                    row -> {
                      if (candidates.contains(row.position())) {
                        keys.putMax(row.key(), row.position());
                      }
                    }),
        keys ->
            locator.locate(
                latest,
                key,
                keys,
                (entry, address) -> {
                  int row = (int) keys.valueAt(entry);
                  if (addresses[row] < 0) {
                    addresses[row] = address;
                  } else if (chunked) {
                    documents.add(addresses[row], address);
                  } else {
                    repeated.add(row);
                  }
                }));
    // A key that another tool has repeated is written again, which leaves it one row.
    repeated.stream().forEach(row -> addresses[row] = -1);
    return addresses;
  }

  private static List<Integer> equalRows(
      Snapshot latest,
      VectorSchemaRoot staged,
      SortedMap<Long, Integer> byAddress,
      Documents documents) {
    Schema schema = latest.schema();
    List<FieldVector> columns =
        staged.getFieldVectors().stream()
            .filter(column -> !LogColumns.isOne(column.getName()))
            .toList();
    Optional<ChunkRule> chunks = ChunkRule.of(schema);
    Map<Long, String> texts =
        chunks.map(rule -> documents.texts(latest, rule, byAddress.keySet())).orElse(Map.of());
    String cut = chunks.map(ChunkRule::column).orElse("");
    List<Integer> equal = new ArrayList<>();
    Iterator<Map.Entry<Long, Integer>> pairs = byAddress.entrySet().iterator();
    try (Batches stored =
        new RowAccess(latest)
            .take(
                List.copyOf(byAddress.keySet()),
                columns.stream()
                    .map(FieldVector::getName)
                    .filter(Fields.names(schema.getFields())::contains)
                    .toList())) {
      while (stored.next()) {
        List<BiPredicate<Integer, Integer>> tests =
            columns.stream()
                .map(column -> comparison(column, stored.batch().getVector(column.getName())))
                .toList();
        for (int row = 0; row < stored.batch().getRowCount(); row++) {
          Map.Entry<Long, Integer> pair = pairs.next();
          String text = texts.get(pair.getKey());
          boolean same = true;
          for (int i = 0; same && i < tests.size(); i++) {
            same =
                (text != null && columns.get(i).getName().equals(cut))
                    ? text.equals(Objects.toString(columns.get(i).getObject(pair.getValue()), null))
                    : tests.get(i).test(pair.getValue(), row);
          }
          if (same) {
            equal.add(pair.getValue());
          }
        }
      }
    }
    Validate.validState(!pairs.hasNext(), "The engine returned fewer rows than were asked for");
    return equal;
  }

  private static BiPredicate<Integer, Integer> comparison(
      FieldVector staged, @Nullable FieldVector stored) {
    if (stored == null) {
      return (one, other) -> staged.isNull(one);
    }
    if (!ColumnCopier.fits(staged.getField(), stored.getField())) {
      return (one, other) -> false;
    }
    RangeEqualsVisitor values = new RangeEqualsVisitor(staged, stored, (one, other) -> true);
    // Such a null reads as an empty value.
    return (one, other) ->
        (ColumnKind.isSecondBlob(stored.getField()) && staged.isNull(one))
            ? ((LargeVarBinaryVector) stored).getValueLength(other) == 0
            : values.rangeEquals(new Range(one, other, 1));
  }

  @Override
  public void close() {
    locator.close();
  }
}
