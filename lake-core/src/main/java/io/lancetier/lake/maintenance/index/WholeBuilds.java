package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.SegmentCommit;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.maintenance.btree.BTreeSource;
import io.lancetier.lake.maintenance.cycle.Cycle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/** Builds an index from all of the table's rows, on one worker or spread over several. */
record WholeBuilds(Cycle cycle) {
  UUID fromTable(Snapshot fresh, IndexRecipe recipe, IndexRecord record, int shards) {
    List<FragmentInfo> fragments = fresh.fragments();
    boolean btree = recipe.type().equals(IndexKind.BTREE.label());
    long now = System.currentTimeMillis();
    if (btree
        && record.ranges() > 1
        && !fragments.isEmpty()
        && BTreeBuilder.handles(fresh, recipe.column())) {
      return new BTreeBuilder(cycle)
          .build(
              recipe,
              new BTreeSource(
                  fresh.version(), recipe.column(), List.of(), List.copyOf(fresh.fragmentIds())),
              record,
              now);
    }
    if (Math.min(shards, fragments.size()) < 2 || fresh.hasStableRowIds()) {
      return cycle.run(new EngineTasks.Build(Scope.of(fresh), recipe));
    }
    float[] centroids =
        recipe.vector() == null ? null : cycle.run(new EngineTasks.Train(Scope.of(fresh), recipe));
    UUID shared = UUID.randomUUID();
    List<IndexSegment> built =
        cycle.buildShards(
            recipe.name(),
            spread(fragments, shards).stream()
                .map(
                    ids ->
                        new EngineTasks.Shard(
                            Scope.of(fresh),
                            recipe,
                            centroids == null ? shared : UUID.randomUUID(),
                            ids,
                            centroids))
                .toList());
    if (btree) {
      return new BTreeBuilder(cycle)
          .commit(built.get(0).covering(fresh.fragmentIds(), now), record);
    }
    IndexSegment merged;
    try {
      merged = cycle.run(new EngineTasks.Merge(Scope.of(fresh), built));
    } catch (EngineException e) {
      // The shards of a column without a word have no files. A single build makes an empty index.
      if (String.valueOf(e.getMessage()).contains("No partition metadata files")) {
        return fromTable(fresh, recipe, record, 1);
      }
      throw e;
    }
    IndexSegment segment = merged.covering(fresh.fragmentIds(), now);
    cycle.onFresh(latest -> SegmentCommit.run(latest, segment));
    return merged.uuid();
  }

  /**
   * Deals the fragments out, the largest first, each to the shard that has the fewest rows so far.
   */
  private static List<List<Integer>> spread(List<FragmentInfo> fragments, int shards) {
    List<List<FragmentInfo>> hands =
        Stream.<List<FragmentInfo>>generate(ArrayList::new)
            .limit(Math.min(shards, fragments.size()))
            .toList();
    Comparator<List<FragmentInfo>> byRows =
        Comparator.comparingLong(hand -> hand.stream().mapToLong(FragmentInfo::physicalRows).sum());
    fragments.stream()
        .sorted(Comparator.comparingLong(FragmentInfo::rows).reversed())
        .forEach(fragment -> Collections.min(hands, byRows).add(fragment));
    return hands.stream()
        .map(hand -> hand.stream().map(FragmentInfo::id).sorted().toList())
        .toList();
  }
}
