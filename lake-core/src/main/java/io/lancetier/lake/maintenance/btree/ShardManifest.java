package io.lancetier.lake.maintenance.btree;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.IndexSegment;
import java.io.Serializable;
import java.util.List;

/**
 * What one worker built of a BTree.
 *
 * @param firstKey the smallest key, in hexadecimal, which sorts as the bytes do
 */
public record ShardManifest(
    int range, long rows, String firstKey, String lastKey, IndexSegment segment)
    implements Serializable {

  /** Refuses shards that the engine would merge into an index that is silently wrong. */
  public static void check(List<ShardManifest> shards, int expectedShards, long expectedRows) {
    require(
        shards.size() == expectedShards, "there are " + shards.size() + " of " + expectedShards);
    for (int i = 0; i < shards.size(); i++) {
      ShardManifest shard = shards.get(i);
      require(shard.range == i, "range " + i + " is missing");
      require(shard.rows > 0, "range " + i + " is empty");
      require(
          shard.segment.uuid().equals(shards.get(0).segment.uuid()),
          "range " + i + " belongs to another build");
      require(
          i == 0 || shards.get(i - 1).lastKey.compareTo(shard.firstKey) < 0,
          "range " + i + " overlaps the one before it");
    }
    long rows = shards.stream().mapToLong(ShardManifest::rows).sum();
    require(rows == expectedRows, "they hold " + rows + " rows instead of " + expectedRows);
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new LakeException("The shards of a BTree cannot be merged: " + otherwise + ".");
    }
  }
}
