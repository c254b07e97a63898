package io.lancetier.engine.table;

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
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.lance.index.Index;

/**
 * A user's index: the segments that share one name.
 *
 * @param objection why maintenance leaves it, and the fragments that it covers, alone; null if it
 *     is maintained
 */
public record TableIndex(
    String name, String column, List<IndexSegment> segments, @Nullable String objection)
    implements Serializable {
  private static final String SYSTEM_PREFIX = "__lance";

  /** The indexes of a version that the engine can use, without its own. */
  public static List<TableIndex> of(Snapshot snapshot) {
    return group(
        snapshot,
        snapshot.read(snapshot.dataset()::getIndexes),
        segment -> IndexSupport.objection(snapshot, segment));
  }

  /** Those, and the ones that the engine hides. */
  public static List<TableIndex> withHidden(Snapshot snapshot) {
    return Stream.concat(of(snapshot).stream(), hidden(snapshot).stream()).toList();
  }

  /** The indexes that are too new for the engine to show. */
  public static List<TableIndex> hidden(Snapshot snapshot) {
    return group(
        snapshot,
        snapshot.hiddenIndexes(),
        segment ->
            Optional.of("its version, " + segment.indexVersion() + ", is newer than the engine"));
  }

  private static List<TableIndex> group(
      Snapshot snapshot, List<Index> all, Function<Index, Optional<String>> objection) {
    Map<String, List<Index>> byName =
        all.stream()
            .filter(index -> !index.name().startsWith(SYSTEM_PREFIX))
            .collect(groupingBy(Index::name, TreeMap::new, Collectors.toList()));
    Map<Integer, String> paths = byName.isEmpty() ? Map.of() : snapshot.columnPaths();
    return byName.values().stream()
        .map(
            segments ->
                new TableIndex(
                    segments.get(0).name(),
                    segments.get(0).fields().stream()
                        .map(id -> paths.getOrDefault(id, "#" + id))
                        .collect(joining(",")),
                    segments.stream().map(segment -> segment(snapshot, segment)).toList(),
                    segments.stream()
                        .map(objection)
                        .flatMap(Optional::stream)
                        .findFirst()
                        .orElse(null)))
        .toList();
  }

  /** A segment without a record of its coverage may hold rows of any fragment. */
  private static IndexSegment segment(Snapshot snapshot, Index index) {
    IndexSegment segment = IndexSegment.of(index);
    return index.fragments().isPresent()
        ? segment
        : segment.covering(snapshot.fragmentIds(), segment.createdAt());
  }

  /** The dotted path of a segment's column; empty if the table no longer has it. */
  public static String columnOf(Snapshot snapshot, IndexSegment segment) {
    return snapshot.columnPaths().getOrDefault(segment.fieldIds().get(0), "");
  }

  public boolean isMaintained() {
    return objection == null;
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

  public TableIndex without(List<IndexSegment> some) {
    return new TableIndex(
        name,
        column,
        segments.stream().filter(segment -> !some.contains(segment)).toList(),
        objection);
  }

  /** The fragments of {@code snapshot} that no segment claims. */
  public List<Integer> unindexed(Snapshot snapshot) {
    Set<Integer> covered = fragments();
    return snapshot.fragmentIds().stream().filter(id -> !covered.contains(id)).toList();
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
