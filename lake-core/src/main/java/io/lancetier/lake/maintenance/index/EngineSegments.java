package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.index.FullTextFiles;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.SegmentCommit;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.maintenance.cycle.Cycle;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** Adds and merges the segments of the indexes whose files only the engine can write. */
record EngineSegments(Cycle cycle) {
  /**
   * Makes one segment of the unindexed rows and those that {@link SegmentPolicy} picks. Returns
   * false if the index must be built again instead.
   */
  boolean update(Snapshot fresh, TableIndex index) {
    SegmentPolicy policy = SegmentPolicy.of(fresh, index, cycle.options());
    List<IndexSegment> all = index.segments();
    List<IndexSegment> picked = policy.toRewrite();
    if (index.kind() == IndexKind.VECTOR && VectorFit.hasDrifted(cycle, fresh, index)) {
      cycle
          .listener()
          .progress(
              "train the index '"
                  + index.name()
                  + "' again, as its vectors have drifted from its partitions");
      return false;
    }
    if (index.kind() == IndexKind.ZONEMAP) {
      return picked.size() < all.size() && replace(fresh, index, picked);
    }
    // The engine merges only the last segments. It would take dead fragments out of their coverage,
    // and leave those rows in the data.
    if (picked.equals(all.subList(all.size() - picked.size(), all.size()))
        && picked.stream().noneMatch(policy::hasDeadFragments)
        && (index.kind() != IndexKind.INVERTED || FullTextFiles.canMerge(cycle.table(), picked))) {
      return extend(fresh, index, picked.size());
    }
    if (picked.size() == all.size()) {
      return false;
    }
    // Their rows are scanned until the new segment has taken them from the table.
    new IndexBuilds(fresh).remove(picked);
    return cycle.fresh(
        latest ->
            TableIndex.named(latest, index.name())
                .map(
                    rest ->
                        Scope.within(
                            latest,
                            index.column(),
                            rows -> rest.unindexed(rows).isEmpty() || extend(rows, rest, 0)))
                .orElse(false));
  }

  /** The engine cannot merge zone maps, so the new segment takes all its rows from the table. */
  private boolean replace(Snapshot fresh, TableIndex index, List<IndexSegment> picked) {
    List<Integer> ids = index.without(picked).unindexed(fresh);
    if (ids.isEmpty()) {
      new IndexBuilds(fresh).remove(picked);
      return true;
    }
    IndexSegment built =
        cycle.run(
            new EngineTasks.Shard(
                Scope.of(fresh), IndexRecipe.of(fresh, index), UUID.randomUUID(), ids, null));
    cycle.onFresh(
        latest ->
            SegmentCommit.run(latest, built.covering(Set.copyOf(ids), System.currentTimeMillis())));
    return true;
  }

  /**
   * Returns whether the engine took in the unindexed rows, together with the last {@code merged}
   * segments. It can report success without that, and cannot extend the files of some older
   * releases.
   */
  private boolean extend(Snapshot fresh, TableIndex index, int merged) {
    String why;
    try {
      long missing =
          cycle
              .run(new EngineTasks.Optimize(Scope.of(fresh), index, merged))
              .unindexedRows(fresh.fragments());
      if (missing == 0) {
        return true;
      }
      why = "extending it left " + Spelling.count(missing, "row", "rows") + " out";
    } catch (EngineException e) {
      if (e.kind() != EngineException.Kind.REFUSED) {
        throw e;
      }
      why = "it cannot be extended: " + e.getMessage();
    }
    cycle.listener().progress("build the index '" + index.name() + "' again, as " + why);
    return false;
  }
}
