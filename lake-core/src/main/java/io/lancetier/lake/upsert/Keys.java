package io.lancetier.lake.upsert;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.KeyBuffer;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ObjLongConsumer;

/** The keys of a version's rows, as bytes, for those who look at a table and write no upserts. */
public final class Keys {
  private Keys() {}

  /** A scan of what {@link #forEach} needs. */
  public static Scan scan(List<String> key) {
    return new Scan().columns(key).withAddresses().withoutIndexes().batchRows(KeyReader.BATCH_ROWS);
  }

  /** Gives each row's key with its address, and closes the batches. */
  public static void forEach(Batches rows, List<String> key, ObjLongConsumer<KeyBuffer> visitor) {
    new KeyReader(rows, key, Scan.ADDRESS).forEach(row -> visitor.accept(row.key(), row.extra()));
  }

  /** The keys of these files' rows, in their order. */
  public static List<ByteBuffer> of(LanceTable table, List<WrittenFile> files, List<String> key) {
    List<ByteBuffer> keys = new ArrayList<>();
    files.forEach(
        file ->
            KeyReader.of(table, file, key, null)
                .forEach(row -> keys.add(ByteBuffer.wrap(row.key().copy()))));
    return keys;
  }

  /** The key of each live row that has one of these, by its address. */
  public static Map<Long, ByteBuffer> locate(
      RowLocator locator, Snapshot version, List<String> key, Collection<ByteBuffer> wanted) {
    Map<Long, ByteBuffer> found = new HashMap<>();
    KeyBuffer buffer = new KeyBuffer();
    KeyTable.inSlices(
        wanted.size(),
        Long.MAX_VALUE,
        keys ->
            wanted.forEach(
                each -> {
                  buffer.set(each.array(), each.arrayOffset(), each.capacity());
                  keys.putMax(buffer, 0);
                }),
        keys ->
            locator.locate(
                version,
                key,
                keys,
                (entry, address) -> {
                  keys.read(entry, buffer);
                  found.put(address, ByteBuffer.wrap(buffer.copy()));
                }));
    return found;
  }
}
