package io.lancetier.lake.table;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The changes that the latest version descends from. Versions that a restore undid are not among
 * them.
 *
 * @param changes oldest first
 * @param cleanedThrough the version at which the walk back ended because it is gone, or 0
 */
public record Lineage(long floor, long version, List<Change> changes, long cleanedThrough) {

  /**
   * This lineage up to a later version, reading only the versions since unless one of them undid
   * others.
   */
  public Lineage extendedTo(Snapshot latest) {
    Lineage newer = after(latest, version);
    if (latest.version() < version
        || newer.cleanedThrough > 0
        || newer.changes.stream().anyMatch(change -> change.kind() == Change.Kind.RESTORE)) {
      return after(latest, floor);
    }
    return new Lineage(
        floor,
        latest.version(),
        Stream.concat(changes.stream(), newer.changes.stream()).toList(),
        cleanedThrough);
  }

  /** Walks back from {@code latest} through the versions above {@code floor}. */
  public static Lineage after(Snapshot latest, long floor) {
    ArrayDeque<Change> changes = new ArrayDeque<>();
    long version = latest.version();
    while (version > floor) {
      Optional<Change> change = latest.changeAt(version);
      if (change.isEmpty()) {
        return new Lineage(floor, latest.version(), List.copyOf(changes), version);
      }
      changes.addFirst(change.get());
      version =
          change.get().kind() == Change.Kind.RESTORE
              ? Math.min(change.get().restoredVersion(), version - 1)
              : version - 1;
    }
    return new Lineage(floor, latest.version(), List.copyOf(changes), 0);
  }
}
