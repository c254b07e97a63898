package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Task;
import java.io.Serializable;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Index work that the engine does by itself, on a worker. */
final class EngineTasks {
  private EngineTasks() {}

  /** A task on one version. */
  private interface OnVersion<R extends Serializable> extends Task<R> {
    Scope scope();

    R run(Snapshot snapshot);

    @Override
    default R run(LanceTable table, TableOptions options) {
      return scope().open(table, this::run);
    }
  }

  /** Finds an index's parameters, for which the engine opens its files. */
  record Describe(Scope scope, TableIndex index) implements OnVersion<IndexRecipe> {
    @Override
    public IndexRecipe run(Snapshot snapshot) {
      return IndexRecipe.of(snapshot, index);
    }
  }

  /** Builds the whole index and commits it. The engine offers no way to part the two. */
  record Build(Scope scope, IndexRecipe recipe) implements OnVersion<UUID> {
    @Override
    public UUID run(Snapshot snapshot) {
      return new IndexBuilds(snapshot).buildAndCommit(recipe);
    }
  }

  /**
   * Merges the index's last {@code merged} segments and the unindexed fragments into one segment,
   * and returns the index as that commit left it.
   */
  record Optimize(Scope scope, TableIndex index, int merged) implements OnVersion<TableIndex> {
    @Override
    public TableIndex run(Snapshot snapshot) {
      long committed = new IndexBuilds(snapshot).optimize(index, merged);
      return snapshot
          .table()
          .withVersion(committed, after -> TableIndex.named(after, index.name()).orElse(index));
    }
  }

  record Train(Scope scope, IndexRecipe recipe) implements OnVersion<float[]> {
    @Override
    public float[] run(Snapshot snapshot) {
      return new IndexBuilds(snapshot).trainCentroids(recipe);
    }
  }

  /** Indexes some fragments without committing. */
  @SuppressWarnings("ArrayRecordComponent")
  record Shard(
      Scope scope,
      IndexRecipe recipe,
      UUID folder,
      List<Integer> fragments,
      float @Nullable [] centroids)
      implements OnVersion<IndexSegment> {
    @Override
    public IndexSegment run(Snapshot snapshot) {
      return new IndexBuilds(snapshot).buildShard(recipe, folder, fragments, centroids);
    }
  }

  /**
   * Joins shards into one uncommitted segment. Those of a scalar index share their folder, so one
   * stands for all.
   */
  record Merge(Scope scope, List<IndexSegment> shards) implements OnVersion<IndexSegment> {
    @Override
    public IndexSegment run(Snapshot snapshot) {
      if (shards.get(0).kind() == IndexKind.VECTOR) {
        return new IndexBuilds(snapshot).mergeVectorShards(shards);
      }
      new IndexBuilds(snapshot).mergeShards(shards.get(0));
      return shards.get(0);
    }
  }
}
