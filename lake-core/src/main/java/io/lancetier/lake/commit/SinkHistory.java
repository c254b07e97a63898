package io.lancetier.lake.commit;

import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.fence.Landing;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.history.CommitId;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.write.WriterOutput;
import java.util.Map;
import java.util.Optional;

/** What one version of a table shows of a sink's commits, beside what the sink itself remembers. */
final class SinkHistory {
  private final Snapshot latest;
  private final SinkPosition remembered;
  private final Optional<SinkPosition> stored;
  private final CleanupRecord cleanup;
  private final Lineage lineage;
  private final Landing landing;
  private final SinkPosition actual;

  /** Reads only the versions that the sink has not seen yet, which keeps a commit's cost flat. */
  SinkHistory(Snapshot latest, SinkPosition remembered) {
    Map<String, String> metadata = latest.metadata();
    this.latest = latest;
    this.remembered = remembered;
    this.stored = SinkPosition.stored(metadata, remembered.sink());
    this.cleanup = CleanupRecord.of(metadata);
    this.landing = Landing.after(latest, remembered.through());
    this.lineage = landing.since();
    SinkPosition found =
        stored.filter(position -> position.sequence() >= remembered.sequence()).orElse(remembered);
    if (lineage.cleanedThrough() > 0) {
      long known = found.sequence();
      found =
          receipt()
              .filter(position -> position.sequence() > known && descendsFrom(position.version()))
              .orElse(found);
    }
    for (HistoryEntry entry : lineage.entries()) {
      Optional<CommitNote> note = CommitNote.of(entry, remembered.sink());
      found =
          note.isPresent()
              ? found.after(note.get().id(), entry.version(), note.get().time())
              : found;
    }
    this.actual = found;
  }

  private Optional<SinkPosition> receipt() {
    return Receipt.find(latest.table(), remembered.sink()).map(Receipt::position);
  }

  /** A restore does not take a receipt back. */
  private boolean descendsFrom(long version) {
    return version <= lineage.cleanedThrough()
        || lineage.entries().stream().anyMatch(entry -> entry.version() == version);
  }

  /** The sink's commits as the table has them. */
  SinkPosition actual() {
    return actual;
  }

  Optional<SinkPosition> stored() {
    return stored;
  }

  Lineage lineage() {
    return lineage;
  }

  /**
   * The first of the versions just read that holds the commit with this sequence, or a later one.
   */
  Optional<Long> versionOf(long sequence) {
    return landing.find(
        entry ->
            CommitNote.of(entry, remembered.sink())
                .filter(note -> note.id().sequence() >= sequence)
                .isPresent());
  }

  /** What happened to the table, if it no longer holds what the sink remembers committing. */
  Optional<String> loss() {
    if (latest.version() < remembered.through()) {
      return Optional.of(
          "it is at version %d, and this sink has seen version %d, so it was dropped and made again"
              .formatted(latest.version(), remembered.through()));
    }
    if (remembered.sequence() == 0) {
      return Optional.empty();
    }
    long overwrite = cleanup.lastOverwrite();
    for (HistoryEntry entry : lineage.entries()) {
      if (entry.kind() == HistoryEntry.Kind.RESTORE
          && entry.restoredVersion() < remembered.version()) {
        return Optional.of(
            "version %d restored it to version %d, which undid commits of this sink"
                .formatted(entry.version(), entry.restoredVersion()));
      }
      overwrite = CommitNote.overwrites(entry) ? entry.version() : overwrite;
    }
    if (overwrite > remembered.version()) {
      return Optional.of("version " + overwrite + " overwrote it");
    }
    return showsLastCommit()
        ? Optional.empty()
        : Optional.of(
            "it shows no sign of this sink's commit %d at version %d, so it was replaced, or restored and cleaned up"
                .formatted(remembered.sequence(), remembered.version()));
  }

  private boolean showsLastCommit() {
    CommitId last = remembered.last().orElseThrow();
    if (stored.isEmpty()) {
      Optional<HistoryEntry> entry = latest.historyAt(remembered.version());
      return entry.isEmpty()
          ? receipt().filter(position -> position.holds(last)).isPresent()
          : entry
              .flatMap(CommitNote::of)
              .filter(
                  note ->
                      note.id().attempt().equals(last.attempt())
                          && note.id().sequence() >= last.sequence())
              .isPresent();
    }
    SinkPosition position = stored.get();
    // A position that is ahead is not a loss but a rewind, and may have forgotten so old a run.
    return position.sequence() < last.sequence()
        ? position.through() < remembered.version()
        : position.sequence() > last.sequence() || position.holds(last);
  }

  /**
   * Why it cannot be told whether {@code commit}, which the table does not show, has landed.
   *
   * @param maybeSent false if the caller has prepared it, and knows that it never got through
   */
  Optional<String> whyOutcomeUnknown(Commit commit, boolean maybeSent) {
    long proven =
        Math.max(
            Math.max(commit.baseVersion(), remembered.through()),
            stored.map(SinkPosition::through).orElse(0L));
    if (cleanup.from() <= proven) {
      proven = Math.max(proven, cleanup.through());
    }
    return landing.rulesOut(
            proven, WriterOutput.rowsOf(commit.outputs()), !commit.key().isEmpty(), maybeSent)
        ? Optional.empty()
        : Optional.of(
            "another tool cleaned up versions %d to %d, and nothing else tells whether this sink's commit %d landed in one of them"
                .formatted(proven + 1, lineage.cleanedThrough(), commit.id().sequence()));
  }
}
