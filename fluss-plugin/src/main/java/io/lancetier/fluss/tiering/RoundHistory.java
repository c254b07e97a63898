package io.lancetier.fluss.tiering;

import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.fluss.lake.committer.LakeCommitter;

/** What one version of a table shows of the rounds since the one that Fluss knows. */
final class RoundHistory {
  /**
   * Fluss keeps a round's offsets under {@code <table>-<id>/metadata}. For commits of its own
   * plugin, nothing else names the table's id.
   */
  private static final Pattern OFFSETS_FILE = Pattern.compile(".*-([0-9]{1,18})/metadata/[^/]*");

  private final Snapshot latest;
  private final long known;
  private final Optional<RoundStart> start;
  private final Lineage lineage;

  /** {@code known} is the version that Fluss points at, or 0. */
  RoundHistory(Snapshot latest, long known) {
    this.latest = latest;
    this.known = known;
    this.start = RoundStart.JSON.find(latest.metadata(), RoundStart.KEY);
    this.lineage = Lineage.after(latest, Math.max(0, known - 1));
  }

  /** The newest round that still counts, which may be the one that Fluss knows. */
  Optional<HistoryEntry> newest() {
    return lineage.entries().stream()
        .filter(TieredVersions::isOne)
        .reduce((earlier, later) -> later);
  }

  Optional<HistoryEntry> missing() {
    return newest().filter(entry -> entry.version() > known);
  }

  boolean isOfAnotherTable(long tableId) {
    Optional<Long> owner =
        start
            .map(RoundStart::tableId)
            .or(
                () ->
                    newest()
                        .map(
                            entry ->
                                OFFSETS_FILE.matcher(
                                    entry
                                        .properties()
                                        .getOrDefault(
                                            LakeCommitter.FLUSS_LAKE_SNAP_BUCKET_OFFSET_PROPERTY,
                                            "")))
                        .filter(Matcher::matches)
                        .map(file -> Long.valueOf(file.group(1))));
    return owner.filter(id -> id != tableId).isPresent();
  }

  /**
   * Why the table may not hold exactly the rounds that Fluss knows, or one more.
   *
   * @param maybeSent false if the caller began the last round, and knows that it has not landed
   */
  Optional<String> whyUntrusted(boolean maybeSent) {
    if (latest.version() < known) {
      return Optional.of(
          "it is at version "
              + latest.version()
              + ", and Fluss points at version "
              + known
              + ", so it was removed and made again");
    }
    for (HistoryEntry entry : lineage.entries()) {
      if (known > 0
          && entry.version() > known
          && (CommitNote.overwrites(entry)
              || (entry.kind() == HistoryEntry.Kind.RESTORE && entry.restoredVersion() < known))) {
        return Optional.of("version " + entry.version() + " has replaced rows that were tiered");
      }
    }
    return maybeSent
            && missing().isEmpty()
            && start
                .filter(last -> last.known() == known && lineage.cleanedThrough() > last.through())
                .isPresent()
        ? Optional.of(
            "another tool cleaned up versions up to "
                + lineage.cleanedThrough()
                + ", and nothing else tells whether the last round landed in one of them")
        : Optional.empty();
  }
}
