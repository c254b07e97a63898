package io.lancetier.lake.maintenance.index;

import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.SizeTiers;
import io.lancetier.lake.metadata.Declarations;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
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

  /**
   * Each segment adds about as much to a search's time, however small it is. So one below this
   * size, and below this share of the index, is written again with the next new rows.
   */
  private static final long FLOOR_ROWS = 4096;

  private static final int FLOOR_DIVISOR = 10;

  private static final Set<IndexKind> SEGMENTED =
      EnumSet.of(IndexKind.VECTOR, IndexKind.INVERTED, IndexKind.BTREE, IndexKind.ZONEMAP);

  private final TableIndex index;
  private final Map<Integer, FragmentInfo> live;
  private final boolean segmented;

  SegmentPolicy(TableIndex index, List<FragmentInfo> fragments, boolean segmented) {
    this.index = index;
    this.live = fragments.stream().collect(toMap(FragmentInfo::id, fragment -> fragment));
    this.segmented = segmented;
  }

  static SegmentPolicy of(Snapshot snapshot, TableIndex index, TableOptions options) {
    return new SegmentPolicy(
        index,
        snapshot.fragments(),
        SEGMENTED.contains(index.kind())
            && (index.kind() != IndexKind.BTREE || BTreeBuilder.handles(snapshot, index.column()))
            && (index.kind() != IndexKind.ZONEMAP || !snapshot.hasStableRowIds())
            && !isDeclaredWhole(snapshot, index, options));
  }

  static boolean isDeclaredWhole(Snapshot snapshot, TableIndex index, TableOptions options) {
    return Declarations.of(snapshot).indexes(options).stream()
        .anyMatch(
            spec ->
                !spec.segments()
                    && spec.column().equals(index.column())
                    && spec.type().kind() == index.kind());
  }

  /** Whether some of its data is worth removing even without new rows. */
  boolean hasSpentSegments() {
    return index.segments().stream().anyMatch(this::isSpent);
  }

  /** The segments that become one with the unindexed rows, in the index's order. */
  List<IndexSegment> toRewrite() {
    if (!segmented) {
      return index.segments();
    }
    long floor =
        !index.kind().isSearch()
            ? 0
            : Math.min(
                FLOOR_ROWS, index.segments().stream().mapToLong(this::rows).sum() / FLOOR_DIVISOR);
    List<IndexSegment> anyway =
        index.segments().stream()
            .filter(segment -> isSpent(segment) || rows(segment) < floor)
            .toList();
    long fresh =
        index.unindexedRows(List.copyOf(live.values()))
            + anyway.stream().mapToLong(this::rows).sum();
    List<Optional<IndexSegment>> pieces = new ArrayList<>(List.of(Optional.empty()));
    index.segments().stream()
        .filter(segment -> !anyway.contains(segment))
        .forEach(segment -> pieces.add(Optional.of(segment)));
    // The empty piece stands for the rows that are indexed now in any case.
    List<Optional<IndexSegment>> merged =
        SizeTiers.toMerge(
            pieces,
            piece -> piece.map(this::rows).orElse(fresh),
            SEGMENTS_PER_MERGE,
            Double.POSITIVE_INFINITY);
    return index.segments().stream()
        .filter(segment -> anyway.contains(segment) || merged.contains(Optional.of(segment)))
        .toList();
  }

  boolean hasDeadFragments(IndexSegment segment) {
    return !live.keySet().containsAll(segment.fragments());
  }

  /** The size of a fragment that is gone is not known, so they are counted. */
  private boolean isSpent(IndexSegment segment) {
    long dead = segment.fragments().stream().filter(id -> !live.containsKey(id)).count();
    return dead > 0 && (!segmented || 2 * dead >= segment.fragments().size());
  }

  private long rows(IndexSegment segment) {
    return segment.fragments().stream()
        .flatMap(id -> Stream.ofNullable(live.get(id)))
        .mapToLong(FragmentInfo::rows)
        .sum();
  }
}
