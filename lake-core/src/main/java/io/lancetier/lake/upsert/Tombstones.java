package io.lancetier.lake.upsert;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.read.AddressedRows;
import io.lancetier.lake.read.SplitReader;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.UInt8Vector;
import org.apache.arrow.vector.VarBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.RoaringBitmap;

/**
 * The deleted keys of a table with a sequence column, each with the value that its delete had. They
 * lie in a table of their own.
 *
 * <p>They are written before the commit that deletes the keys. That commit is in a completed
 * checkpoint, so it will land, and a tombstone that is written twice does no harm.
 */
public final class Tombstones {
  private static final String FOLDER = "_lance_tier/deletes";
  private static final String KEY = "key";
  private static final String SEQUENCE = "sequence";
  private static final String TIME = "time";
  private static final String VERSION = "version";
  private static final String COMMIT = "commit";
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Field.notNullable(KEY, ArrowType.Binary.INSTANCE),
              Field.notNullable(SEQUENCE, new ArrowType.Int(Long.SIZE, true)),
              Field.notNullable(TIME, new ArrowType.Timestamp(TimeUnit.MILLISECOND, "UTC")),
              Field.notNullable(VERSION, new ArrowType.Int(Long.SIZE, true)),
              Field.notNullable(COMMIT, ArrowType.Utf8.INSTANCE)));

  private final TableOptions options;
  private final LanceTable store;

  /** Takes the properties of the table whose keys they are. */
  public Tombstones(TableOptions table) {
    options =
        table
            .forDeadLetters(new LanceTable(table).fileUri(FOLDER))
            .with(
                Map.of(
                    Property.FILE_FORMAT_VERSION.key(),
                    FileFormat.V2_1.label(),
                    Property.RETAIN_FOR.key(),
                    "1d"));
    store = new LanceTable(options);
  }

  /**
   * Has old ones expire as the rule says, and returns the properties by which their table is
   * maintained, if there is one.
   */
  public Optional<TableOptions> upkeep(SequenceRule rule) {
    Optional<Snapshot> found = store.retry(store::find);
    found.ifPresent(Snapshot::close);
    return found.map(
        exists -> {
          ExpiryRule.store(
              options.with(
                  Map.of(
                      Property.EXPIRY_COLUMN.key(),
                      TIME,
                      Property.EXPIRY_AFTER.key(),
                      rule.retention())));
          return options;
        });
  }

  /**
   * Raises the value of each entry to that of its key's tombstones.
   *
   * @param own the names of the commit's files; what an earlier attempt at it has left does not
   *     count
   */
  void raise(KeyTable keys, long[] newest, Set<String> own, RowLocator locator) {
    try (Snapshot latest = store.find().orElse(null)) {
      if (latest == null) {
        return;
      }
      SortedMap<Long, Integer> entries = new TreeMap<>();
      KeyTable.inSlices(
          keys.size(),
          options.get(Property.MAX_KEY_MEMORY) / 2,
          probes -> addProbes(keys, probes),
          probes ->
              locator.locate(
                  latest,
                  List.of(KEY),
                  probes,
                  (probe, address) -> entries.put(address, (int) probes.valueAt(probe))));
      if (entries.isEmpty()) {
        return;
      }
      Iterator<Integer> entry = entries.values().iterator();
      try (Batches found =
          new RowAccess(latest).take(List.copyOf(entries.keySet()), List.of(SEQUENCE, COMMIT))) {
        while (found.next()) {
          VectorSchemaRoot batch = found.batch();
          for (int row = 0; row < batch.getRowCount(); row++) {
            int at = entry.next();
            if (!own.contains(batch.getVector(COMMIT).getObject(row).toString())) {
              newest[at] =
                  Math.max(newest[at], ((BigIntVector) batch.getVector(SEQUENCE)).get(row));
            }
          }
        }
      }
    }
  }

  /** As {@link KeyCodec} encodes the one column of bytes that holds a whole key here. */
  private static void addProbes(KeyTable keys, KeyTable probes) {
    KeyBuffer key = new KeyBuffer();
    KeyBuffer probe = new KeyBuffer();
    for (int entry = 0; entry < keys.size(); entry++) {
      keys.read(entry, key);
      probe.clear();
      probe.append(1, 1);
      int at = probe.extend(key.length());
      System.arraycopy(key.bytes(), 0, probe.bytes(), at, key.length());
      probes.putMax(probe, entry);
    }
  }

  /**
   * Adds those of some entries, for a commit on top of {@code version} with a file of this name.
   */
  void add(KeyTable keys, RoaringBitmap entries, long[] sequences, long version, String commit) {
    if (entries.isEmpty()) {
      return;
    }
    long now = System.currentTimeMillis();
    KeyBuffer key = new KeyBuffer();
    try (RowWriter writer = TableTarget.open(options, SCHEMA, true).newWriter(WriteListener.NONE)) {
      List<ColumnBuilder> columns = writer.columns();
      for (int each : entries) {
        writer.write(
            each,
            entry -> {
              keys.read(entry, key);
              ((BytesColumn) columns.get(0)).append(key.bytes(), 0, key.length());
              ((FixedColumn) columns.get(1)).append(sequences[entry]);
              ((FixedColumn) columns.get(2)).append(now);
              ((FixedColumn) columns.get(3)).append(version);
              ((BytesColumn) columns.get(4)).append(commit);
            });
      }
      List<WrittenFile> files = writer.finish();
      store.withLatest(
          latest -> FencedCommit.repeatable(latest, commit, Map.of(), update -> update.add(files)));
    }
  }

  /**
   * Deletes those whose keys are {@code erased}. Returns the properties of their table, if there is
   * one.
   */
  public Optional<TableOptions> erase(Predicate<KeyBuffer> erased) {
    return store.retry(
        () ->
            store
                .find()
                .flatMap(
                    latest -> {
                      try (latest;
                          Batches rows =
                              new RowAccess(latest)
                                  .scanWithDeleted(
                                      new Scan().columns(List.of(KEY)).withAddresses(),
                                      latest.fragmentIds())) {
                        Map<Integer, RoaringBitmap> offsets = new HashMap<>();
                        KeyBuffer key = new KeyBuffer();
                        while (rows.next()) {
                          for (int row = 0; row < rows.batch().getRowCount(); row++) {
                            byte[] bytes = ((VarBinaryVector) rows.batch().getVector(KEY)).get(row);
                            key.set(bytes, 0, bytes.length);
                            if (erased.test(key)) {
                              AddressedRows.add(
                                  offsets,
                                  ((UInt8Vector) rows.batch().getVector(Scan.ADDRESS)).get(row));
                            }
                          }
                        }
                        if (!offsets.isEmpty()) {
                          FencedCommit.repeatable(
                              latest,
                              FencedCommit.UPSERT_FENCE,
                              Map.of(),
                              update -> update.delete(offsets));
                        }
                        return Optional.of(options);
                      }
                    }));
  }

  /** Forgets those of the commits on top of the versions from {@code first} to {@code last}. */
  public void forget(long first, long last) {
    store.retry(
        () ->
            store
                .find()
                .map(
                    latest -> {
                      try (latest) {
                        Map<Integer, RoaringBitmap> offsets = new HashMap<>();
                        for (int id : latest.fragmentIds()) {
                          offsets.put(
                              id,
                              SplitReader.matches(
                                  latest,
                                  new Scan()
                                      .fragments(List.of(id))
                                      .filter(VERSION + " BETWEEN " + first + " AND " + last)));
                        }
                        offsets.values().removeIf(RoaringBitmap::isEmpty);
                        return offsets.isEmpty()
                            ? 0
                            : FencedCommit.repeatable(
                                latest,
                                FencedCommit.UPSERT_FENCE,
                                Map.of(),
                                update -> update.delete(offsets));
                      }
                    }));
  }
}
