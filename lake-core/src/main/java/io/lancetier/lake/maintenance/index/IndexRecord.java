package io.lancetier.lake.maintenance.index;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.lake.maintenance.cycle.Cycle;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What maintenance remembers of one index, in the table's metadata.
 *
 * @param declared the declaration that it was built from; empty for someone else's index
 * @param ranges how many key ranges a BTree is to have, even while it has fewer
 * @param trainedRows how many vectors there were when a vector index was trained
 * @param refreshedAt when it last took in all rows, in milliseconds since the epoch
 * @param pending a BTree whose shards are built and checked, and whose commit has not been seen to
 *     succeed
 */
public record IndexRecord(
    @JsonProperty("declared") String declared,
    @JsonProperty("ranges") int ranges,
    @JsonProperty("trained_rows") long trainedRows,
    @JsonProperty("refreshed_at") long refreshedAt,
    @JsonProperty("pending") @Nullable IndexSegment pending) {
  public static final String KEY_PREFIX = "lance_tier.index.";
  public static final StoredJson<IndexRecord> JSON =
      new StoredJson<>("record of an index", IndexRecord.class, 1);

  private static final IndexRecord NONE = new IndexRecord("", 1, 0, 0, null);

  public IndexRecord {
    // A newer release may have left a build of a kind that this one cannot finish.
    pending = pending == null || pending.kind() == null ? null : pending;
  }

  public static IndexRecord of(Map<String, String> metadata, String name) {
    return JSON.find(metadata, KEY_PREFIX + name).orElse(NONE);
  }

  static Stream<IndexSegment> allPending(Map<String, String> metadata) {
    return metadata.entrySet().stream()
        .filter(entry -> entry.getKey().startsWith(KEY_PREFIX))
        .flatMap(entry -> Stream.ofNullable(JSON.read(entry.getValue()).pending));
  }

  IndexRecord withPending(@Nullable IndexSegment segment) {
    return new IndexRecord(declared, ranges, trainedRows, refreshedAt, segment);
  }

  IndexRecord refreshed(long time) {
    return new IndexRecord(declared, ranges, trainedRows, time, pending);
  }

  IndexRecord withRanges(int count) {
    return new IndexRecord(declared, count, trainedRows, refreshedAt, pending);
  }

  void store(Cycle cycle, String name) {
    cycle.lease().store("record index", Map.of(KEY_PREFIX + name, JSON.write(this)), Set.of());
  }
}
