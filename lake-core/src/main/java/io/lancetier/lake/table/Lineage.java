package io.lancetier.lake.table;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;

/**
 * The changes that the latest version descends from. Versions that a restore undid are not among
 * them.
 *
 * @param changes oldest first
 * @param cleanedThrough the version at which the walk back ended because it is gone, or 0
 */
public record Lineage(List<Change> changes, long cleanedThrough) {

  /** Walks back from {@code latest} through the versions above {@code floor}. */
  public static Lineage after(Snapshot latest, long floor) {
    ArrayDeque<Change> changes = new ArrayDeque<>();
    long version = latest.version();
    while (version > floor) {
      Optional<Change> change = latest.changeAt(version);
      if (change.isEmpty()) {
        return new Lineage(List.copyOf(changes), version);
      }
      changes.addFirst(change.get());
      version =
          change.get().kind() == Change.Kind.RESTORE
              ? Math.min(change.get().restoredVersion(), version - 1)
              : version - 1;
    }
    return new Lineage(List.copyOf(changes), 0);
  }
}
