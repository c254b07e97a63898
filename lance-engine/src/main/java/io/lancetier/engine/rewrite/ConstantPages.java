package io.lancetier.engine.rewrite;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.arrow.vector.FieldVector;

/**
 * In format 2.2, a page that holds one value among nulls has an empty buffer. A copy of pages drops
 * that, and gives each later page of the column another's buffers.
 */
final class ConstantPages {
  /** A page has 8 MiB unless it is its file's last, so it spans a whole batch of this size. */
  private static final long BATCH_BYTES = 2L << 20;

  private static final long MOST_BATCH_ROWS = 32_768;

  private ConstantPages() {}

  /**
   * Whether a fragment may have such a page. A short one at the end of a longer column is missed:
   * it spoils no other page, and {@link RewriteCheck} finds it.
   */
  static boolean mayBeIn(Snapshot snapshot, List<Integer> fragments, double rowBytes) {
    List<String> columns =
        Fields.names(
            snapshot.schema().getFields().stream()
                .filter(column -> column.isNullable() && column.getChildren().isEmpty())
                .toList());
    int batchRows = Batches.rowsWithin(BATCH_BYTES, rowBytes, MOST_BATCH_ROWS);
    return !columns.isEmpty()
        && fragments.stream()
            .anyMatch(
                id ->
                    mayBeIn(
                        snapshot,
                        new Scan().columns(columns).fragments(List.of(id)).batchRows(batchRows)));
  }

  private static boolean mayBeIn(Snapshot snapshot, Scan fragment) {
    Set<String> withNulls = new HashSet<>();
    Set<String> withValues = new HashSet<>();
    Set<String> uniform = new HashSet<>();
    try (Batches batches = snapshot.scan(fragment)) {
      while (batches.next()) {
        for (FieldVector column : batches.batch().getFieldVectors()) {
          int nulls = column.getNullCount();
          if (nulls > 0) {
            withNulls.add(column.getName());
          }
          if (nulls < column.getValueCount()) {
            withValues.add(column.getName());
          }
          if (!uniform.contains(column.getName()) && isUniform(column)) {
            uniform.add(column.getName());
          }
        }
      }
    }
    return uniform.stream().anyMatch(name -> withNulls.contains(name) && withValues.contains(name));
  }

  /** Whether no two of its values differ, leaving nulls aside. */
  private static boolean isUniform(FieldVector column) {
    Object first = null;
    for (int row = 0; row < column.getValueCount(); row++) {
      Object value = column.getObject(row);
      if (first == null) {
        first = value;
      } else if (value != null && !Objects.deepEquals(first, value)) {
        return false;
      }
    }
    return true;
  }
}
