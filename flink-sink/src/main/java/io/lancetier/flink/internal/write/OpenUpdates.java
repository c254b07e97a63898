package io.lancetier.flink.internal.write;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryRowData;
import org.apache.flink.table.data.utils.ProjectedRowData;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * The keys whose last change is the first half of an update, each with the number of the delete
 * that it made. If the second half is a bad row, that delete must not cost the key its old row.
 */
final class OpenUpdates {
  /**
   * The halves follow each other closely. An entry that lingers is of an update that changed its
   * key.
   */
  private static final int MOST_KEYS = 10_000;

  private final ProjectedRowData projection;
  private final RowDataSerializer keys;
  private final Map<BinaryRowData, Integer> deletes = new LinkedHashMap<>();

  OpenUpdates(RowType type, List<String> key) {
    projection = ProjectedRowData.from(key.stream().mapToInt(type::getFieldIndex).toArray());
    keys =
        new RowDataSerializer(
            key.stream()
                .map(name -> type.getTypeAt(type.getFieldIndex(name)).copy(true))
                .toArray(LogicalType[]::new));
  }

  void open(RowData row, int delete) {
    deletes.put(keyOf(row).copy(), delete);
    if (deletes.size() > MOST_KEYS) {
      deletes.remove(deletes.keySet().iterator().next());
    }
  }

  /** Forgets the row's key, and returns its delete if it had one. */
  OptionalInt close(RowData row) {
    Integer delete = deletes.isEmpty() ? null : deletes.remove(keyOf(row));
    return delete == null ? OptionalInt.empty() : OptionalInt.of(delete);
  }

  void clear() {
    deletes.clear();
  }

  private BinaryRowData keyOf(RowData row) {
    BinaryRowData key = keys.toBinaryRow(projection.replaceRow(row));
    // The kind is part of a binary row's bytes.
    key.setRowKind(RowKind.INSERT);
    return key;
  }
}
