package io.lancetier.engine.index;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Commits a segment that was built on an earlier version, in place of those that it covers. */
public final class SegmentCommit {
  private SegmentCommit() {}

  public static void run(Snapshot fresh, IndexSegment segment) {
    if (TableIndex.named(fresh, segment.name())
        .filter(index -> index.uuids().contains(segment.uuid()))
        .isPresent()) {
      return;
    }
    // A deferred compaction raises no conflict with an index commit. If it took only some of the
    // covered fragments, every later reader would abort on the mixed group; if it took all, the
    // segment's addresses are stale.
    boolean vanished = !fresh.fragmentIds().containsAll(segment.fragments());
    if (vanished
        && ReuseIndex.of(fresh)
            .filter(
                reuse -> reuse.entries().map(entries -> movedAny(entries, segment)).orElse(true))
            .isPresent()) {
      throw new EngineException(
          EngineException.Kind.CONFLICT,
          "Fragments were compacted while the index '" + segment.name() + "' was being built.");
    }
    new IndexBuilds(fresh).commit(withoutRewritten(fresh, segment));
  }

  private static boolean movedAny(List<ReuseIndex.Entry> entries, IndexSegment segment) {
    return entries.stream()
        .flatMap(entry -> entry.groups().stream())
        .anyMatch(group -> !Collections.disjoint(group.oldFragments(), segment.fragments()));
  }

  /**
   * A column that another tool has written in place since the build raises no conflict either, and
   * the segment would answer from its old values.
   */
  private static IndexSegment withoutRewritten(Snapshot fresh, IndexSegment segment) {
    Set<Integer> rewritten = new HashSet<>(fresh.fragmentIds());
    rewritten.removeAll(
        new RowAccess(fresh)
            .unchangedSince(segment.datasetVersion(), TableIndex.columnOf(fresh, segment)));
    return segment.covering(
        segment.fragments().stream().filter(id -> !rewritten.contains(id)).collect(toSet()),
        segment.createdAt());
  }
}
