package io.lancetier.lake.index;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.cycle.Task;
import io.lancetier.lake.table.IndexBuilds;
import io.lancetier.lake.table.IndexRecipe;
import io.lancetier.lake.table.IndexSegment;
import io.lancetier.lake.table.LanceTable;
import io.lancetier.lake.table.TableIndex;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Index work that the engine does by itself, on a worker. */
final class EngineTasks {
  private EngineTasks() {}

  /** Builds the whole index and commits it. The engine offers no way to part the two. */
  record Build(long version, IndexRecipe recipe) implements Task<UUID> {
    @Override
    public UUID run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version, snapshot -> new IndexBuilds(snapshot).buildAndCommit(recipe));
    }
  }

  /**
   * Merges the index's segments and the unindexed fragments into one segment, and returns the index
   * as that commit left it.
   */
  record Optimize(long version, TableIndex index) implements Task<TableIndex> {
    @Override
    public TableIndex run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version,
          snapshot -> {
            new IndexBuilds(snapshot).optimize(index);
            return TableIndex.named(snapshot, index.name()).orElse(index);
          });
    }
  }

  record Train(long version, IndexRecipe recipe) implements Task<float[]> {
    @Override
    public float[] run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version, snapshot -> new IndexBuilds(snapshot).trainCentroids(recipe));
    }
  }

  /** Indexes some fragments without committing. */
  @SuppressWarnings("ArrayRecordComponent")
  record Shard(
      long version,
      IndexRecipe recipe,
      UUID folder,
      List<Integer> fragments,
      float @Nullable [] centroids)
      implements Task<IndexSegment> {
    @Override
    public IndexSegment run(LanceTable table, TableOptions options) {
      return table.withVersion(
          version,
          snapshot -> new IndexBuilds(snapshot).buildShard(recipe, folder, fragments, centroids));
    }
  }
}
