package io.lancetier.lake.read;

import io.lancetier.engine.table.Snapshot;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.roaringbitmap.RoaringBitmap;

/**
 * Rows of one version that one reader reads, always in the same order.
 *
 * @param rows by fragment id: the offsets to read, which may include deleted rows, or none for the
 *     whole fragment
 */
public record ReadSplit(long version, SortedMap<Integer, RoaringBitmap> rows) {
  public void writeTo(DataOutput out) throws IOException {
    out.writeLong(version);
    out.writeInt(rows.size());
    for (Map.Entry<Integer, RoaringBitmap> fragment : rows.entrySet()) {
      out.writeInt(fragment.getKey());
      fragment.getValue().serialize(out);
    }
  }

  public static ReadSplit readFrom(DataInput in) throws IOException {
    ReadSplit split = new ReadSplit(in.readLong(), new TreeMap<>());
    for (int left = in.readInt(); left > 0; left--) {
      split.rows.computeIfAbsent(in.readInt(), id -> new RoaringBitmap()).deserialize(in);
    }
    return split;
  }

  /** One split for each fragment. */
  public List<ReadSplit> byFragment() {
    return rows.entrySet().stream()
        .map(
            fragment ->
                new ReadSplit(
                    version, new TreeMap<>(Map.of(fragment.getKey(), fragment.getValue()))))
        .toList();
  }

  /** All rows of a version. */
  public static ReadSplit of(Snapshot snapshot) {
    ReadSplit all = new ReadSplit(snapshot.version(), new TreeMap<>());
    snapshot.fragmentIds().forEach(id -> all.rows.put(id, new RoaringBitmap()));
    return all;
  }
}
