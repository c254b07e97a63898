package io.lancetier.engine.table;

import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The history that the latest version descends from. Versions that a restore undid are not among
 * them.
 *
 * @param entries oldest first
 * @param cleanedThrough the version at which the walk back ended because it is gone, or 0
 */
public record Lineage(long floor, long version, List<HistoryEntry> entries, long cleanedThrough) {

  /**
   * This lineage up to a later version, reading only the versions since unless one of them undid
   * others.
   */
  public Lineage extendedTo(Snapshot latest) {
    Lineage newer = after(latest, version);
    if (latest.version() < version
        || newer.cleanedThrough > 0
        || newer.entries.stream().anyMatch(entry -> entry.kind() == HistoryEntry.Kind.RESTORE)) {
      return after(latest, floor);
    }
    return new Lineage(
        floor,
        latest.version(),
        Stream.concat(entries.stream(), newer.entries.stream()).toList(),
        cleanedThrough);
  }

  /** Walks back from {@code latest} through the versions above {@code floor}. */
  public static Lineage after(Snapshot latest, long floor) {
    ArrayDeque<HistoryEntry> entries = new ArrayDeque<>();
    long version = latest.version();
    while (version > floor) {
      Optional<HistoryEntry> entry = latest.historyAt(version);
      if (entry.isEmpty()) {
        return new Lineage(floor, latest.version(), List.copyOf(entries), version);
      }
      entries.addFirst(entry.get());
      version =
          entry.get().kind() == HistoryEntry.Kind.RESTORE
              ? Math.min(entry.get().restoredVersion(), version - 1)
              : version - 1;
    }
    return new Lineage(floor, latest.version(), List.copyOf(entries), 0);
  }
}
