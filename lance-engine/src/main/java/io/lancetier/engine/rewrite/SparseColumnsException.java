package io.lancetier.engine.rewrite;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.ListLayout;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;
import org.lance.schema.LanceField;

/**
 * Columns that cannot be re-encoded until the table marks them for another layout. See {@link
 * ListLayout}.
 */
public final class SparseColumnsException extends LakeException {
  private static final long serialVersionUID = 1L;

  private final TreeSet<String> columns;

  SparseColumnsException(Set<String> columns) {
    super("The columns " + columns + " have long runs of empty lists.");
    this.columns = new TreeSet<>(columns);
  }

  /**
   * Marks the columns in the table's schema, where every later writer and compaction finds the
   * mark.
   */
  public void markColumns(Snapshot latest) {
    Map<Integer, UpdateMap> updates = new HashMap<>();
    Deque<LanceField> fields =
        new ArrayDeque<>(
            latest.fields().stream().filter(field -> columns.contains(field.getName())).toList());
    while (!fields.isEmpty()) {
      LanceField field = fields.pop();
      updates.put(field.getId(), UpdateMap.builder().updates(ListLayout.FULL_ZIP).build());
      fields.addAll(field.getChildren());
    }
    latest
        .table()
        .commit(
            "mark sparse columns",
            latest.version(),
            UpdateConfig.builder().fieldMetadataUpdates(updates).build(),
            Map.of());
  }
}
