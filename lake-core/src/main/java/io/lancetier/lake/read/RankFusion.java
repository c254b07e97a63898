package io.lancetier.lake.read;

import io.lancetier.engine.index.TextQuery.Hit;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.vector.UInt8Vector;

/** Reciprocal rank fusion, which needs no common scale for distances and text scores. */
public final class RankFusion {
  /** The usual constant, and LanceDB's. It keeps a first place from outweighing all else. */
  private static final int DAMPING = 60;

  private static final int LEAST_DEPTH = 100;

  private RankFusion() {}

  /** How many rows to take from each ranking, for {@code limit} fused ones. */
  public static long depth(long limit) {
    return Math.max(LEAST_DEPTH, limit);
  }

  /** The ids of the rows that a scan finds, in its order. */
  public static List<Long> ranking(Snapshot version, Scan scan) {
    List<Long> ids = new ArrayList<>();
    try (Batches rows = version.scan(scan.columns(List.of()).withIds())) {
      while (rows.next()) {
        UInt8Vector found = (UInt8Vector) rows.batch().getVector(Scan.ID);
        IntStream.range(0, found.getValueCount()).forEach(row -> ids.add(found.get(row)));
      }
    }
    return ids;
  }

  /** The best {@code limit} rows of several rankings, best first. */
  public static List<Hit> fuse(List<List<Long>> rankings, long limit) {
    Map<Long, Float> scores = new LinkedHashMap<>();
    for (List<Long> ranking : rankings) {
      IntStream.range(0, ranking.size())
          .forEach(rank -> scores.merge(ranking.get(rank), 1f / (DAMPING + rank + 1), Float::sum));
    }
    return scores.entrySet().stream()
        .map(row -> new Hit(row.getKey(), row.getValue()))
        .sorted(Comparator.comparing(Hit::score).reversed())
        .limit(limit)
        .toList();
  }
}
