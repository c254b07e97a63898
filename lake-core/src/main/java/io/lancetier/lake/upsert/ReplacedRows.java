package io.lancetier.lake.upsert;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.write.WriterOutput;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Finds the committed rows whose keys a commit changes. */
public final class ReplacedRows {
  /** Sees one slice of the commit's keys, with the address of each entry's row or -1. */
  interface Slices {
    void visit(KeyTable keys, long[] addresses);

    /** Hears of a further row with the key of the one whose address the entry has. */
    default void repeats(long first, long other) {}
  }

  /** Rows are found a fragment at a time, so most need no look-up of theirs. */
  private static final class Offsets {
    final Map<Integer, RoaringBitmap> byFragment = new TreeMap<>();
    private int fragment;
    private @Nullable RoaringBitmap last;

    void add(long address) {
      if (last == null || RowAccess.fragment(address) != fragment) {
        fragment = RowAccess.fragment(address);
        last = byFragment.computeIfAbsent(fragment, id -> new RoaringBitmap());
      }
      last.add((int) address);
    }
  }

  private ReplacedRows() {}

  /** The offsets of those rows, by fragment id. */
  public static Map<Integer, RoaringBitmap> find(
      Snapshot snapshot,
      RowLocator locator,
      List<WriterOutput> outputs,
      List<String> key,
      TableOptions options) {
    return snapshot.fragmentIds().isEmpty()
        ? Map.of()
        : find(snapshot, locator, outputs, key, options, (keys, addresses) -> {});
  }

  static Map<Integer, RoaringBitmap> find(
      Snapshot snapshot,
      RowLocator locator,
      List<WriterOutput> outputs,
      List<String> key,
      TableOptions options,
      Slices slices) {
    Offsets replaced = new Offsets();
    List<WrittenFile> files =
        outputs.stream()
            .flatMap(each -> Stream.concat(each.rows().stream(), each.deletedKeys().stream()))
            .toList();
    Schema schema = snapshot.schema();
    // Half of the memory is for the arrays that probing and the caller add to each key.
    KeySpill.inSlices(
        files.stream().mapToLong(WrittenFile::rows).sum(),
        options.get(Property.MAX_KEY_MEMORY) / 2,
        options,
        keys ->
            Parallel.map(
                files,
                snapshot.table().location().isLocal() ? 1 : Parallel.REQUESTS,
                file -> addKeys(snapshot, schema, file, key, keys)),
        keys -> {
          long[] addresses = new long[keys.size()];
          Arrays.fill(addresses, -1);
          locator.locate(
              snapshot,
              key,
              keys,
              (entry, address) -> {
                if (addresses[entry] < 0) {
                  addresses[entry] = address;
                } else {
                  slices.repeats(addresses[entry], address);
                }

                replaced.add(address);
              });
          slices.visit(keys, addresses);
        });
    return replaced.byFragment;
  }

  private static WrittenFile addKeys(
      Snapshot base,
      Schema schema,
      WrittenFile file,
      List<String> key,
      ObjLongConsumer<KeyBuffer> keys) {
    try (KeyReader reader = KeyReader.of(PendingFiles.open(base, file), key, null)) {
      // The round trips for the first batch need no lock.
      boolean more = reader.next();
      if (more && !reader.hasTypesOf(schema)) {
        throw new LakeException(
            "The key column '%s' of %s changed after rows were written for it. Undo that change and restart the job."
                .formatted(String.join("', '", key), base.table()));
      }
      synchronized (keys) {
        for (; more; more = reader.next()) {
          keys.accept(reader.key(), 0);
        }
      }
    }
    return file;
  }
}
