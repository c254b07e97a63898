package io.lancetier.lake.history;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What cleanup copied out of the table's history before it removed versions.
 *
 * <p>A sink finds out whether a commit has landed by reading the versions since it was prepared.
 * Before cleanup removes any, it therefore writes every sink's {@link SinkPosition} to the table's
 * metadata, and notes here that it has read the versions above {@code from} and up to {@code
 * through}. A commit that its sink's position lacks is not in those versions, even though they can
 * no longer be read.
 *
 * @param lastOverwrite the newest of those versions that replaced all rows, or 0
 * @param removedBelow cleanup has been asked to remove the versions below this one
 */
public record CleanupRecord(
    @JsonProperty("from") long from,
    @JsonProperty("through") long through,
    @JsonProperty("last_overwrite") long lastOverwrite,
    @JsonProperty("removed_below") long removedBelow) {
  public static final String KEY = "lance_tier.sweep";
  public static final StoredJson<CleanupRecord> JSON =
      new StoredJson<>("record of cleanup", CleanupRecord.class, 1);

  /**
   * Each start without state is a new sink, so positions would otherwise pile up in every manifest.
   */
  static final int MOST_POSITIONS = 128;

  /** The metadata that must be committed before versions are removed. */
  public record Update(Map<String, String> values, Set<String> removals) {}

  /**
   * The history that no cleanup has recorded yet. After days of commits, reading it takes minutes.
   */
  public static Lineage unrecorded(Snapshot latest) {
    return Lineage.after(latest, of(latest.metadata()).through);
  }

  /** A record of a newer format proves nothing to this release, like none at all. */
  public static CleanupRecord of(Map<String, String> metadata) {
    return JSON.findUnlessNewer(metadata, KEY).orElse(new CleanupRecord(0, 0, 0, 0));
  }

  /**
   * Moves every sink's position up to {@code latest}, and forgets the stalest when there are too
   * many.
   */
  public static Update before(Snapshot latest, Lineage unrecorded, long removeBelow) {
    Map<String, String> metadata = latest.metadata();
    CleanupRecord last = of(metadata);
    Lineage lineage =
        unrecorded.floor() == last.through ? unrecorded.extendedTo(latest) : unrecorded(latest);
    requireRecordable(metadata, lineage);
    long from = Math.max(last.from, lineage.cleanedThrough());
    List<SinkPosition> positions =
        SinkPosition.all(metadata, lineage).values().stream()
            .sorted(
                Comparator.comparing(SinkPosition::finished)
                    .thenComparing(Comparator.comparingLong(SinkPosition::through).reversed()))
            .toList();
    Map<String, String> values = new HashMap<>();
    Set<String> removals = new HashSet<>();
    for (int i = 0; i < positions.size(); i++) {
      SinkPosition position = positions.get(i);
      if (i >= MOST_POSITIONS) {
        removals.add(position.key());
        from = Math.max(from, position.through());
      } else if (!SinkPosition.stored(metadata, position.sink()).equals(Optional.of(position))) {
        values.put(position.key(), SinkPosition.JSON.write(position));
      }
    }
    long overwrite =
        lineage.entries().stream()
            .filter(CommitNote::overwrites)
            .mapToLong(HistoryEntry::version)
            .max()
            .orElse(last.lastOverwrite);
    values.put(
        KEY,
        JSON.write(
            new CleanupRecord(
                from, latest.version(), overwrite, Math.max(last.removedBelow, removeBelow))));
    return new Update(values, removals);
  }

  /** Fails unless this release can read every commit to be recorded, and the records to update. */
  private static void requireRecordable(Map<String, String> metadata, Lineage lineage) {
    try {
      JSON.find(metadata, KEY);
      for (HistoryEntry entry : lineage.entries()) {
        CommitNote.JSON
            .find(entry.properties(), CommitNote.KEY)
            .ifPresent(note -> SinkPosition.stored(metadata, note.id().sink()));
      }
    } catch (LakeException e) {
      throw new LakeException(
          "Cleanup keeps all versions, since it cannot record their commits. " + e.getMessage(), e);
    }
  }
}
