package io.lancetier.lake.embed;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.upsert.RowLocator;
import java.nio.ByteOrder;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.arrow.vector.FixedSizeBinaryVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;

/** The vectors that one version of a table holds, by their hashes. Finding one costs no call. */
record Memo(Snapshot version, EmbeddedColumn column, RowLocator locator) {
  /** The address of a row with each of the hashes that some row has. */
  Map<UUID, Long> find(Collection<UUID> hashes) {
    Map<UUID, Long> found = new HashMap<>();
    if (hashes.isEmpty() || version.fragmentIds().isEmpty()) {
      return found;
    }
    List<UUID> wanted = List.copyOf(hashes);
    try (FixedSizeBinaryVector values =
        (FixedSizeBinaryVector) column.hashes().createVector(Allocators.SHARED)) {
      IntStream.range(0, wanted.size())
          .forEach(i -> values.setSafe(i, EmbeddedColumn.toBytes(wanted.get(i))));
      values.setValueCount(wanted.size());
      long[] addresses = locator.anyWith(version, column.hashes().getName(), values);
      IntStream.range(0, addresses.length)
          .filter(i -> addresses[i] >= 0)
          .forEach(i -> found.put(wanted.get(i), addresses[i]));
    }
    return found;
  }

  /** The vectors of those hashes; {@link VectorFile#NONE} for a text that has been refused. */
  Map<UUID, float[]> vectors(Collection<UUID> hashes) {
    Map<UUID, float[]> vectors = new HashMap<>();
    List<Long> addresses = find(hashes).values().stream().sorted().toList();
    if (addresses.isEmpty()) {
      return vectors;
    }
    try (Batches rows =
        new RowAccess(version).take(addresses, List.of(column.hashes().getName(), column.name()))) {
      while (rows.next()) {
        FixedSizeBinaryVector stored =
            (FixedSizeBinaryVector) rows.batch().getVector(column.hashes().getName());
        FixedSizeListVector lists = (FixedSizeListVector) rows.batch().getVector(column.name());
        for (int row = 0; row < stored.getValueCount(); row++) {
          vectors.put(
              EmbeddedColumn.toHash(stored.get(row)),
              lists.isNull(row) ? VectorFile.NONE : floats(lists, row));
        }
      }
    }
    return vectors;
  }

  private float[] floats(FixedSizeListVector lists, int row) {
    float[] vector = new float[column.length()];
    int bytes = vector.length * Float.BYTES;
    lists
        .getDataVector()
        .getDataBuffer()
        .nioBuffer((long) row * bytes, bytes)
        .order(ByteOrder.LITTLE_ENDIAN)
        .asFloatBuffer()
        .get(vector);
    return vector;
  }
}
