package io.lancetier.lake.maintenance.compact;

import io.lancetier.engine.rewrite.RewritableColumns;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.FragmentSizes;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What the planners need to know of one version.
 *
 * @param fragments each with its size, estimated where the manifest lacks it
 * @param segmentBytes the size of each index segment whose files the manifest lists
 * @param objection why the table must not be compacted; null if it may be
 */
public record TableShape(
    long version,
    List<FragmentInfo> fragments,
    List<TableIndex> indexes,
    Map<UUID, Long> segmentBytes,
    boolean stableRowIds,
    long mostRowsPerFile,
    @Nullable String objection) {
  public static TableShape of(Snapshot snapshot) {
    List<TableIndex> indexes = TableIndex.withHidden(snapshot);
    return new TableShape(
        snapshot.version(),
        FragmentSizes.of(snapshot),
        indexes,
        indexes.isEmpty() ? Map.of() : snapshot.segmentBytes(),
        snapshot.hasStableRowIds(),
        FileLimit.of(snapshot),
        RewritableColumns.objection(snapshot).orElse(null));
  }

  /** The shape as a planner sees it that must not touch {@code ids}. */
  public TableShape without(Set<Integer> ids) {
    return new TableShape(
        version,
        fragments.stream().filter(fragment -> !ids.contains(fragment.id())).toList(),
        indexes,
        segmentBytes,
        stableRowIds,
        mostRowsPerFile,
        objection);
  }
}
