package io.lancetier.lake.commit;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.upsert.RowLocator;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lands one sink's commits in one table, in order and each once.
 *
 * <p>It assumes that each commit is in a completed checkpoint, so that it will be asked for again
 * after any failure, and that an earlier attempt of the same sink may still be running. It
 * therefore reads the table's history before every try, and commits through a {@link FencedCommit}
 * from the version that it read.
 */
final class Committer {

  private static final Logger LOG = LoggerFactory.getLogger(Committer.class);
  private static final Duration LEASE_POLL = Duration.ofMillis(500);
  private static final Duration SLOW_STAGING = Duration.ofMillis(250);

  private final LanceTable table;
  private final RowLocator locator;
  private final TableOptions options;
  private final CommitListener listener;
  private final FileAlignment alignment;
  private SinkPosition landed;
  private long storedSequence;

  /** Commits up to this one may have reached the table without this committer knowing. */
  private long maybeSent;

  /** Whether the next commit is the first since a savepoint, or since the job started. */
  private boolean afterSavepoint;

  Committer(
      TableOptions options, TableState state, FileAlignment alignment, CommitListener listener) {
    this.alignment = alignment;
    this.table = new LanceTable(options);
    this.options = options;
    this.locator = RowLocator.lasting(options);
    this.listener = listener;
    this.landed = state.landed();
    this.afterSavepoint = true;
    this.maybeSent = landed.sequence() + state.pending().size();
  }

  void noteSavepoint() {
    afterSavepoint = true;
  }

  SinkPosition landed() {
    return landed;
  }

  /**
   * Makes sure that these commits are in the table, by landing those that are not in one version.
   * After any failure it looks again, and never resends blindly.
   *
   * @param commits the next ones, of one attempt and with one key
   * @param mayWait whether they may stay pending while they wait for maintenance
   * @param notes further properties of their transaction
   * @return false if some stay pending
   */
  boolean commit(List<Commit> commits, boolean mayWait, Map<String, String> notes) {
    long first = commits.get(0).id().sequence();
    if (first != landed.sequence() + 1) {
      throw new LakeException(
          "The sink's state for %s goes from commit %d to commit %d. Restore another checkpoint or savepoint."
              .formatted(table, landed.sequence(), first));
    }
    Attempts attempts = new Attempts(commits, mayWait, notes);
    while (true) {
      try {
        boolean done = table.retry(listener::retried, attempts::next);
        listener.waiting(done ? "" : "a compaction has paused upserts");
        return done;
      } catch (Lease.BusyException e) {
        // An index build can hold the lease for hours, so this knows no timeout.
        listener.waiting(String.valueOf(e.getMessage()));
        if (mayWait) {
          return false;
        }
        Retry.pause(LEASE_POLL);
      }
    }
  }

  /** The attempts at some commits. */
  private final class Attempts {
    private final Deque<Commit> left;
    private final boolean mayWait;
    private final Map<String, String> notes;
    private final long start = System.nanoTime();
    private @Nullable FencedCommit files;

    /** What was last sent, which may have landed without an answer. */
    private FencedCommit.@Nullable Effect sent;

    Attempts(List<Commit> commits, boolean mayWait, Map<String, String> notes) {
      this.notes = notes;
      this.left = new ArrayDeque<>(commits);
      this.mayWait = mayWait;
    }

    boolean next() {
      try (Snapshot latest = table.latest()) {
        SinkHistory history = read(latest);
        dropLanded(history);
        if (left.isEmpty()) {
          return true;
        }
        refuseIfAhead(history.actual());
        history
            .whyOutcomeUnknown(left.getFirst(), left.getFirst().id().sequence() <= maybeSent)
            .ifPresent(
                why -> {
                  throw stop(why);
                });
        return !isPaused(latest) && send(latest);
      } catch (EngineException e) {
        listener.waiting(
            e.kind() == EngineException.Kind.CONFLICT
                ? "other writers keep changing the table"
                : String.valueOf(e.getMessage()));
        throw e;
      }
    }

    /** Another attempt may have landed any number of them, and later ones with them. */
    private void dropLanded(SinkHistory history) {
      SinkPosition actual = history.actual();
      List<Commit> found = left.stream().takeWhile(commit -> actual.holds(commit.id())).toList();
      if (found.isEmpty()) {
        return;
      }
      Commit last = found.get(found.size() - 1);
      long version =
          actual.sequence() == last.id().sequence()
              ? actual.version()
              : history
                  .versionOf(last.id().sequence())
                  .filter(first -> history.lineage().cleanedThrough() == 0)
                  .orElse(Math.max(last.baseVersion(), landed.through()) + 1);
      landed = landed.after(last.id(), version, actual.time());
      if (actual.sequence() > last.id().sequence()) {
        // That version may hold later commits too, so it must be read again.
        landed = landed.seenOnlyBefore(version);
      }
      found.forEach(left::remove);
      files = null;
      if (sent != null && left.isEmpty()) {
        new Receipt(landed, sent.retracted()).write(table);
        report(sent, found.size());
      } else {
        found.forEach(commit -> listener.alreadyCommitted());
      }
      sent = null;
    }

    private boolean isPaused(Snapshot latest) {
      return mayWait
          && LeaseRecord.of(latest).filter(LeaseRecord::pausesUpserts).isPresent()
          && !PrimaryKey.forWriter(latest, left.getFirst().key()).isEmpty();
    }

    private boolean send(Snapshot latest) {
      Commit last = left.getLast();
      if (files == null) {
        files =
            new FencedCommit(
                last.id().sink(),
                new WrittenChanges(
                        options,
                        locator,
                        last.key(),
                        left.stream().flatMap(each -> each.outputs().stream()).toList(),
                        left.size() > 1 || last.overlapping(),
                        last.overwrite())
                    .aligned(alignment)
                    .following(Committer.this::lastRetracted),
                false);
      }
      FencedCommit commit = files;
      long begun = System.nanoTime();
      FencedCommit.Staged staged = commit.stage(latest);
      // Landing in a pause that began meanwhile would waste the compaction's whole rewrite.
      if (System.nanoTime() - begun > SLOW_STAGING.toNanos()
          && mayWait
          && latest.withVersion(latest.latestVersion(), this::isPaused).orElse(false)) {
        return false;
      }
      FencedCommit.Effect effect = staged.effect();
      sent = effect;
      CommitNote note =
          new CommitNote(last.id(), effect.rows(), last.overwrite(), System.currentTimeMillis());
      Map<String, String> properties = new HashMap<>(notes);
      properties.put(CommitNote.KEY, CommitNote.JSON.write(note));
      if (afterSavepoint || !mayWait) {
        properties.put(CommitNote.SAVEPOINT_KEY, "1");
      }
      long version;
      try {
        version = staged.commit(properties);
      } finally {
        maybeSent = Math.max(maybeSent, commit.maybeSent() ? last.id().sequence() : 0);
      }
      afterSavepoint = false;
      landed = landed.after(last.id(), version, note.time());
      new Receipt(landed, effect.retracted()).write(table);
      report(effect, left.size());
      return true;
    }

    private void report(FencedCommit.Effect effect, int commits) {
      listener.committed(
          commits,
          effect.rows(),
          effect.added().size(),
          effect.deletedRows(),
          Duration.ofNanos(System.nanoTime() - start));
      if (effect.unresolved() > 0) {
        LOG.warn(
            "{} values for {} were marked as unchanged in rows that the table did not have, and are"
                + " null",
            effect.unresolved(),
            table);
        listener.unresolved(effect.unresolved());
      }
    }
  }

  /** The last commit's version has them, and its receipt if that version is gone. */
  private List<WrittenFile> lastRetracted(Snapshot base) {
    if (landed.version() == 0) {
      return List.of();
    }
    Optional<HistoryEntry> entry = base.historyAt(landed.version());
    return (entry.isPresent()
            ? FencedCommit.Retracted.JSON
                .find(entry.get().properties(), FencedCommit.Retracted.KEY)
                .map(FencedCommit.Retracted::files)
            : Receipt.find(table, landed.sink())
                .filter(receipt -> receipt.position().sequence() == landed.sequence())
                .map(Receipt::retracted))
        .orElse(List.of());
  }

  /** Reads the keys of new fragments now, so that the next commit need not. */
  void prefetchKeys(List<String> key) {
    try (Snapshot latest = table.latest()) {
      locator.refresh(latest, PrimaryKey.forWriter(latest, key));
    }
  }

  RowLocator locator() {
    return locator;
  }

  /**
   * With nothing pending: checks the versions that others have added, so that the next commit need
   * not.
   */
  void catchUp() {
    try (Snapshot latest = table.latest()) {
      refuseIfAhead(read(latest).actual());
      landed = landed.seenThrough(latest.version());
    }
  }

  /** Whether the table's metadata lacks commits that only its history shows. */
  boolean positionLags() {
    return storedSequence < landed.sequence();
  }

  /** Writes the position, unless the table has one that is as far. */
  void storePosition(boolean finished) {
    table.withLatest(
        latest -> {
          if (read(latest)
              .stored()
              .filter(position -> position.sequence() >= landed.sequence())
              .isEmpty()) {
            table.updateMetadata(
                "store position",
                latest.version(),
                Map.of(
                    landed.key(), SinkPosition.JSON.write(finished ? landed.finishing() : landed)),
                Set.of());
          }
          return true;
        });
    storedSequence = landed.sequence();
    if (finished) {
      Receipt.remove(table, landed.sink());
    }
  }

  private SinkHistory read(Snapshot latest) {
    SinkHistory history = new SinkHistory(latest, landed);
    history
        .loss()
        .ifPresent(
            why -> {
              throw stop(why);
            });
    storedSequence = history.stored().map(SinkPosition::sequence).orElse(0L);
    return history;
  }

  private void refuseIfAhead(SinkPosition actual) {
    if (actual.sequence() > landed.sequence()) {
      throw new LakeException(
          ("The table %s holds commit %d of this sink, and this job has made only %d. Another job"
                  + " was started from the same savepoint or checkpoint. Stop one of them; to keep"
                  + " both, restore this one with 'on_rewind' = append.")
              .formatted(table, actual.sequence(), landed.sequence()));
    }
  }

  private LakeException stop(String why) {
    return new LakeException(
        "Cannot commit to " + table + ": " + why + ". " + Recovery.APPEND_OR_FRESH);
  }
}
