package io.lancetier.lake.maintenance.index;

import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.maintenance.cycle.SizeTiers;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Which segments of an index are written again when it takes in new rows. It is a pure function of
 * the index's shape.
 *
 * <p>New rows make a segment of their own, and about four of like size become one. The rows of
 * deleted fragments stay in their segment, masked, until it has mostly died.
 */
final class SegmentPolicy {
  private static final int SEGMENTS_PER_MERGE = 4;

  private final TableIndex index;
  private final Map<Integer, FragmentInfo> live;

  SegmentPolicy(TableIndex index, List<FragmentInfo> fragments) {
    this.index = index;
    this.live = fragments.stream().collect(toMap(FragmentInfo::id, fragment -> fragment));
  }

  /**
   * The engine can add one to a full-text index too, but a filtered search then misses its rows.
   */
  static boolean growsBySegments(IndexKind kind) {
    return kind == IndexKind.VECTOR;
  }

  /** Whether some of its data is worth removing even without new rows. */
  boolean hasSpentSegments() {
    return index.segments().stream().anyMatch(this::isSpent);
  }

  /** The segments that become one with the unindexed rows, in the index's order. */
  List<IndexSegment> toRewrite() {
    if (!growsBySegments(index.kind())) {
      return index.segments();
    }
    List<IndexSegment> spent = index.segments().stream().filter(this::isSpent).toList();
    long fresh =
        index.unindexedRows(List.copyOf(live.values()))
            + spent.stream().mapToLong(this::rows).sum();
    List<Optional<IndexSegment>> pieces = new ArrayList<>(List.of(Optional.empty()));
    index.segments().stream()
        .filter(segment -> !spent.contains(segment))
        .forEach(segment -> pieces.add(Optional.of(segment)));
    // The empty piece stands for the rows that are indexed now in any case.
    List<Optional<IndexSegment>> merged =
        SizeTiers.toMerge(
            pieces,
            piece -> piece.map(this::rows).orElse(fresh),
            SEGMENTS_PER_MERGE,
            Double.POSITIVE_INFINITY);
    return index.segments().stream()
        .filter(segment -> spent.contains(segment) || merged.contains(Optional.of(segment)))
        .toList();
  }

  boolean hasDeadFragments(IndexSegment segment) {
    return !live.keySet().containsAll(segment.fragments());
  }

  /** The size of a fragment that is gone is not known, so they are counted. */
  private boolean isSpent(IndexSegment segment) {
    long dead = segment.fragments().stream().filter(id -> !live.containsKey(id)).count();
    return dead > 0 && (!growsBySegments(index.kind()) || 2 * dead >= segment.fragments().size());
  }

  private long rows(IndexSegment segment) {
    return segment.fragments().stream()
        .flatMap(id -> Stream.ofNullable(live.get(id)))
        .mapToLong(FragmentInfo::rows)
        .sum();
  }
}
