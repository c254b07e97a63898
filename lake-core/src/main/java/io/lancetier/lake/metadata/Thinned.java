package io.lancetier.lake.metadata;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.file.NoteFiles;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Which old versions have lost the files that only they read. Their manifests are still there. This
 * is a note beside the table, since a restore would take its metadata back.
 *
 * @param below the versions below this one have, but for those that are kept or tagged
 * @param kept oldest first
 */
public record Thinned(@JsonProperty("below") long below, @JsonProperty("kept") List<Kept> kept) {
  private static final String NOTE = "thinned";
  public static final StoredJson<Thinned> JSON =
      new StoredJson<>("record of thinned versions", Thinned.class, 1);

  /**
   * A version, and from when until when it was the latest, in milliseconds since the epoch.
   *
   * @param rollback whether a rollback to a savepoint may need it
   */
  public record Kept(
      @JsonProperty("version") long version,
      @JsonProperty("from") long from,
      @JsonProperty("until") long until,
      @JsonProperty("rollback") boolean rollback) {}

  /** Under a note of a newer format, a reader finds out when it misses a file. */
  public static Thinned of(LanceTable table) {
    return JSON.findUnlessNewer(note(table), NOTE).orElse(new Thinned(0, List.of()));
  }

  public static boolean isNewer(LanceTable table) {
    return JSON.newer(note(table), NOTE).isPresent();
  }

  private static Map<String, String> note(LanceTable table) {
    return NoteFiles.read(table, NOTE).map(text -> Map.of(NOTE, text)).orElse(Map.of());
  }

  public void store(LanceTable table) {
    NoteFiles.write(table, NOTE, JSON.write(this));
  }

  /** Whether {@code version}, if it is still there, has all its files. */
  public static boolean isWhole(Snapshot latest, long version) {
    if (version >= latest.version()) {
      return true;
    }
    Thinned thinned = of(latest.table());
    return version >= thinned.below
        || thinned.kept.stream().anyMatch(each -> each.version == version)
        || new OldVersions(latest).tags().containsValue(version);
  }

  /** Opens a version for its rows, unless cleanup has removed it or its files. */
  public static Optional<Snapshot> open(Snapshot latest, long version) {
    return isWhole(latest, version) ? latest.at(version) : Optional.empty();
  }

  /** A sentence that names the readable versions on either side of a thinned one; else nothing. */
  public String around(long version) {
    if (version >= below) {
      return "";
    }
    Optional<Kept> before =
        kept.stream().filter(each -> each.version < version).reduce((first, second) -> second);
    long after =
        kept.stream().mapToLong(Kept::version).filter(each -> each > version).min().orElse(below);
    return " Old versions thin out, and the nearest left "
        + before
            .map(
                each ->
                    "are "
                        + each.version
                        + ", the latest until "
                        + Instant.ofEpochMilli(each.until)
                        + ", and ")
            .orElse("is ")
        + after
        + ". To keep all for longer, set 'cleanup.retain_all_for'.";
  }

  /** The versions that can be read, oldest first. */
  public static List<Long> wholeVersions(Snapshot latest) {
    Thinned thinned = of(latest.table());
    OldVersions old = new OldVersions(latest);
    Set<Long> pinned = new HashSet<>(old.tags().values());
    thinned.kept.forEach(each -> pinned.add(each.version));
    return old.below(latest.version() + 1).stream()
        .filter(version -> version >= thinned.below || pinned.contains(version))
        .sorted()
        .toList();
  }
}
