package io.lancetier.lake.commit;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.history.Checkpointed;
import io.lancetier.lake.history.CommitId;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.upsert.RowLocator;
import io.lancetier.lake.write.WriterOutput;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Aggregates the writers' changes to one table into one commit for each checkpoint, and holds it
 * until that checkpoint completes.
 *
 * <p>One thread may prepare commits while another lands them. The lock is never held during a call
 * to the store.
 */
final class CommitQueue {
  private static final Logger LOG = LoggerFactory.getLogger(CommitQueue.class);
  private static final Duration BOOKKEEPING_INTERVAL = Duration.ofMinutes(1);

  /**
   * Merging the keys of so many rows with another commit's costs more than a version of their own.
   */
  private static final long LEAST_LONE_UPSERTS = 1 << 18;

  private record Prepared(long checkpoint, Instant time, Commit commit) {
    boolean landsAlone() {
      return !commit.key().isEmpty()
          && WriterOutput.rowsOf(commit.outputs()).stream().mapToLong(WrittenFile::rows).sum()
              >= LEAST_LONE_UPSERTS;
    }
  }

  private final TableOptions options;
  private volatile List<String> key;
  private final String attempt;
  private final Committer committer;
  private final InstantSource clock;
  private final Deque<Prepared> pending = new ArrayDeque<>();
  private final List<WriterOutput> collected = new ArrayList<>();

  /** The committer's position as of the commits that have left {@link #pending}. */
  private SinkPosition landed;

  private boolean overlapping;

  /** How many of {@link #collected} are of the writers before a restore. */
  private int restoredOutputs;

  private Instant positionDue = Instant.MIN;
  private Instant catchUpDue = Instant.MIN;

  CommitQueue(
      TableOptions options,
      List<String> key,
      String attempt,
      TableState state,
      FileAlignment alignment,
      CommitListener listener,
      InstantSource clock) {
    this.options = options;
    this.key = key;
    this.attempt = attempt;
    this.committer = new Committer(options, state, alignment, listener);
    this.clock = clock;
    this.landed = state.landed();
    // Restored commits belong to a checkpoint that has completed.
    state
        .pending()
        .forEach(commit -> pending.add(new Prepared(Long.MIN_VALUE, clock.instant(), commit)));
    collected.addAll(state.collected());
    // After a rescale, keys go to other writers than before.
    overlapping = !collected.isEmpty();
    restoredOutputs = collected.size();
  }

  /** Gives a key to a queue that had none. What it has collected so far may hold a key twice. */
  synchronized void adoptKey(List<String> columns) {
    key = columns;
    overlapping = !collected.isEmpty();
  }

  List<String> key() {
    return key;
  }

  synchronized void collect(WriterOutput output) {
    if (output.truncates()) {
      collected.subList(0, restoredOutputs).clear();
      restoredOutputs = 0;
    }
    if (output.changesRows()) {
      collected.add(output);
    }
  }

  /**
   * Makes one commit of all that has arrived. An overwrite waits for the end of the input, and then
   * happens even without rows.
   *
   * @param canRepeat whether the job has no checkpoints: it then makes one commit, which an earlier
   *     attempt may have landed
   */
  void prepare(long checkpoint, boolean inputEnded, boolean canRepeat) {
    long seen = canRepeat || !hasCollected() ? 0 : latestVersion().orElse(0L);
    prepare(checkpoint, inputEnded, canRepeat, seen);
  }

  private synchronized boolean hasCollected() {
    return !collected.isEmpty() || awaitsOverwrite();
  }

  private synchronized void prepare(
      long checkpoint, boolean inputEnded, boolean canRepeat, long seen) {
    long sequence = nextSequence();
    boolean overwrite = awaitsOverwrite();
    if (options.overwrites() && !overwrite && !collected.isEmpty()) {
      throw Overwrites.alreadyReplaced(options);
    }
    if (((overwrite || canRepeat) && !inputEnded) || (!overwrite && collected.isEmpty())) {
      return;
    }
    overlapping |=
        collected.stream().map(WriterOutput::writer).distinct().count() < collected.size();
    long base = seen > 0 ? seen : landed.through();
    pending.add(
        new Prepared(
            checkpoint,
            clock.instant(),
            new Commit(
                new CommitId(landed.sink(), sequence, attempt),
                base,
                overwrite,
                key,
                overlapping,
                List.copyOf(collected))));
    collected.clear();
    overlapping = false;
    restoredOutputs = 0;
  }

  /** Whether the sink overwrites, and has yet to make that commit. */
  synchronized boolean awaitsOverwrite() {
    return options.overwrites() && nextSequence() == 1;
  }

  private long nextSequence() {
    return landed.sequence() + pending.size() + 1;
  }

  /** An older version serves as well, so a store that is down need not fail the checkpoint. */
  private Optional<Long> latestVersion() {
    try {
      return new LanceTable(options)
          .find()
          .map(
              latest -> {
                try (latest) {
                  return latest.version();
                }
              });
    } catch (EngineException e) {
      LOG.warn("Could not read the latest version: {}", e.getMessage());
      return Optional.empty();
    }
  }

  /**
   * Lands the commits of checkpoints up to this one.
   *
   * @param urgent whether the job may end next, so that nothing may be left for later
   * @return false if some wait for a compaction
   */
  boolean commitThrough(long checkpoint, boolean urgent, boolean inputEnded) {
    boolean idle = pendingCommits() == 0;
    boolean done = true;
    for (List<Prepared> next = nextBatch(checkpoint);
        done && !next.isEmpty();
        next = nextBatch(checkpoint)) {
      try {
        done =
            committer.commit(next.stream().map(Prepared::commit).toList(), !urgent, notesOf(next));
      } finally {
        publish();
      }
    }
    if (urgent) {
      committer.noteSavepoint();
    }
    Instant now = clock.instant();
    try {
      if (committer.positionLags() && (urgent || now.isAfter(positionDue))) {
        committer.storePosition(inputEnded);
        positionDue = now.plus(BOOKKEEPING_INTERVAL);
      }
      if (idle && now.isAfter(catchUpDue)) {
        committer.catchUp();
        publish();
        // An erased row's key must leave the lookup files of an idle job too.
        if (locator().diskBytes() > 0) {
          prefetchKeys();
        }
        catchUpDue = now.plus(BOOKKEEPING_INTERVAL);
      }
    } catch (EngineException e) {
      LOG.warn("The rows are committed, but the bookkeeping has to wait: {}", e.getMessage());
    }
    return done;
  }

  private static Map<String, String> notesOf(List<Prepared> batch) {
    long last = batch.get(batch.size() - 1).checkpoint;
    return batch.get(0).checkpoint == Long.MIN_VALUE
        ? Map.of()
        : Map.of(
            Checkpointed.KEY,
            Checkpointed.JSON.write(
                new Checkpointed(
                    last == Long.MAX_VALUE ? 0 : last, batch.get(0).time.toEpochMilli())));
  }

  /** How long the oldest pending commit has waited. */
  synchronized Duration lag() {
    return pending.isEmpty()
        ? Duration.ZERO
        : Duration.between(pending.getFirst().time, clock.instant());
  }

  /** The completed commits that can share a version. The position records each attempt apart. */
  private synchronized List<Prepared> nextBatch(long checkpoint) {
    Prepared first = pending.peekFirst();
    return first == null
        ? List.of()
        : pending.stream()
            .takeWhile(
                next ->
                    next.checkpoint <= checkpoint
                        && (next.equals(first) || !(first.landsAlone() || next.landsAlone()))
                        && next.commit.id().attempt().equals(first.commit.id().attempt())
                        && next.commit.key().equals(first.commit.key()))
            .toList();
  }

  private synchronized void publish() {
    landed = committer.landed();
    pending.removeIf(prepared -> prepared.commit.id().sequence() <= landed.sequence());
  }

  void prefetchKeys() {
    try {
      if (!key.isEmpty() && !options.overwrites()) {
        committer.prefetchKeys(key);
      }
    } catch (EngineException e) {
      LOG.warn("The next commit has to read the new fragments' keys itself: {}", e.getMessage());
    }
  }

  RowLocator locator() {
    return committer.locator();
  }

  synchronized TableState state() {
    return new TableState(
        landed, pending.stream().map(Prepared::commit).toList(), List.copyOf(collected));
  }

  synchronized int pendingCommits() {
    return pending.size();
  }

  TableOptions options() {
    return options;
  }
}
