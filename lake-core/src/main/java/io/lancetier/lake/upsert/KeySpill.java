package io.lancetier.lake.upsert;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.KeyCursor;
import io.lancetier.lake.sort.RunFile;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deals keys that take many slices of a {@link KeyTable} to local files by their hashes. Each slice
 * then reads one of those, where decoding all keys for each would make the cost quadratic.
 */
final class KeySpill {
  private static final Logger LOG = LoggerFactory.getLogger(KeySpill.class);

  /** Reading the keys twice costs less than writing them. */
  private static final int LEAST_BITS = 2;

  private static final int MOST_BITS = 6;

  private KeySpill() {}

  /**
   * As {@link KeyTable#inSlices}, for an input that is dear to read. Without room on the disk, it
   * is read for each slice.
   */
  static void inSlices(
      long keys,
      long memory,
      TableOptions options,
      Consumer<ObjLongConsumer<KeyBuffer>> input,
      Consumer<KeyTable> use) {
    int bits = Math.min(MOST_BITS, KeyTable.sliceBits(keys, memory));
    if (bits >= LEAST_BITS) {
      boolean spilled = false;
      try (Scratch scratch = new Scratch(options.find(Property.SPILL_DIR).orElse(null))) {
        List<RunFile> files =
            Stream.generate(() -> new RunFile(scratch)).limit(1L << bits).toList();
        input.accept(
            (key, value) -> files.get((int) (key.hash() >>> (Long.SIZE - bits))).add(key, value));
        files.forEach(RunFile::finish);
        spilled = true;
        KeyTable.inSlices(keys, memory, table -> fill(table, files.get(table.prefix(bits))), use);
        return;
      } catch (UncheckedIOException e) {
        if (spilled) {
          throw e;
        }
        LOG.warn(
            "The keys for {} are read several times, which is slower. {}",
            options.location().uri(),
            e.getMessage());
      }
    }
    KeyTable.inSlices(keys, memory, table -> input.accept(table::putMax), use);
  }

  private static void fill(KeyTable table, RunFile file) {
    try (KeyCursor entries = file.open()) {
      while (entries.next()) {
        table.putMax(entries.key(), entries.address());
      }
    }
  }
}
