package io.lancetier.lake.history;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The versions that Fluss's tiering job has committed, whichever plugin it ran.
 *
 * <p>A round commits only once Fluss knows of the round before. So Fluss points at the newest of
 * them, or at the one before that.
 */
public final class TieredVersions {
  /** The key of the table metadata that describes the Fluss table. */
  public static final String TABLE_KEY = "lance_tier.fluss";

  /** The transaction property by which Fluss's own plugin marks its commits. */
  public static final Map.Entry<String, String> MARK =
      Map.entry("commit-user", "__fluss_lake_tiering");

  private TieredVersions() {}

  public static boolean isOne(HistoryEntry entry) {
    return MARK.getValue().equals(entry.properties().get(MARK.getKey()));
  }

  /**
   * Newest first, as far back as the history goes without a gap. Versions are read as they are
   * asked for.
   */
  public static Stream<HistoryEntry> of(Snapshot latest) {
    return LongStream.iterate(latest.version(), version -> version > 1, version -> version - 1)
        .mapToObj(latest::historyAt)
        .takeWhile(Optional::isPresent)
        .map(Optional::orElseThrow)
        .filter(TieredVersions::isOne);
  }

  /** The oldest version that Fluss may point at, if it tiers this table. */
  public static long oldestInUse(Snapshot latest) {
    return latest.metadata().containsKey(TABLE_KEY)
        ? of(latest).limit(2).mapToLong(HistoryEntry::version).min().orElse(Long.MAX_VALUE)
        : Long.MAX_VALUE;
  }

  /**
   * Fluss would never hear of a change that is made in Lance, and would merge its log with the
   * wrong rows.
   */
  public static void refuseChanges(Snapshot latest) {
    if (latest.metadata().containsKey(TABLE_KEY)) {
      throw new LakeException(
          "Fluss tiers the table "
              + latest.table()
              + ". Change its rows and columns through Fluss.");
    }
  }

  /** The same for a sink, whose restarts would not help. */
  public static void refuseSinks(Snapshot latest) {
    try {
      refuseChanges(latest);
    } catch (LakeException e) {
      throw new ConfigException(
          Property.PATH.key(), e.getMessage() + " Or write to another place.");
    }
  }
}
