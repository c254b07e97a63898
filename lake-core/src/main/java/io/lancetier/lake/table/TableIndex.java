package io.lancetier.lake.table;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import java.io.Serializable;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;

/** A user's index: the segments that share one name. */
public record TableIndex(String name, String column, List<IndexSegment> segments)
    implements Serializable {
  private static final String SYSTEM_PREFIX = "__lance";

  /** The indexes of a version, without the engine's own. */
  public static List<TableIndex> of(Snapshot snapshot) {
    Map<Integer, String> paths = snapshot.columnPaths();
    Map<String, List<IndexSegment>> byName =
        snapshot.read(snapshot.dataset()::getIndexes).stream()
            .filter(index -> !index.name().startsWith(SYSTEM_PREFIX))
            .map(IndexSegment::of)
            .collect(groupingBy(IndexSegment::name, TreeMap::new, Collectors.toList()));
    return byName.values().stream()
        .map(
            segments ->
                new TableIndex(
                    segments.get(0).name(),
                    segments.get(0).fieldIds().stream()
                        .map(id -> paths.getOrDefault(id, "#" + id))
                        .collect(joining(",")),
                    segments))
        .toList();
  }

  public static Optional<TableIndex> named(Snapshot snapshot, String name) {
    return of(snapshot).stream().filter(index -> index.name.equals(name)).findFirst();
  }

  public IndexKind kind() {
    return segments.get(0).kind();
  }

  public Set<Integer> fragments() {
    return segments.stream().flatMap(segment -> segment.fragments().stream()).collect(toSet());
  }

  public Set<UUID> uuids() {
    return segments.stream().map(IndexSegment::uuid).collect(toSet());
  }

  public boolean coversAny(Collection<Integer> ids) {
    return !Collections.disjoint(fragments(), ids);
  }

  public long createdAt() {
    return segments.stream().mapToLong(IndexSegment::createdAt).max().orElse(0);
  }

  /**
   * Covered fragments that no longer exist. The engine leaves them in coverage, and its statistics
   * hide them.
   */
  public long deadFragments(List<FragmentInfo> live) {
    Set<Integer> covered = fragments();
    return covered.size()
        - live.stream().filter(fragment -> covered.contains(fragment.id())).count();
  }

  public long indexedRows(List<FragmentInfo> live) {
    Set<Integer> covered = fragments();
    return live.stream()
        .filter(fragment -> covered.contains(fragment.id()))
        .mapToLong(FragmentInfo::rows)
        .sum();
  }

  public long unindexedRows(List<FragmentInfo> live) {
    return live.stream().mapToLong(FragmentInfo::rows).sum() - indexedRows(live);
  }
}
