package io.lancetier.lake.commit;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.UnwritableException;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.ingest.WriteResult;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Both phases of a sink's commits to one of its tables. The second may run on another thread than
 * the first.
 */
public final class TableCommits implements AutoCloseable {
  private final String id;
  private final CommitQueue queue;
  private final @Nullable Hold hold;
  private final boolean canRepeat;
  private volatile boolean inputEnded;

  /**
   * Takes over a queue.
   *
   * @param hold null if a commit that fails is to fail the job
   * @param canRepeat whether the job has no checkpoints
   */
  TableCommits(String id, CommitQueue queue, @Nullable Hold hold, boolean canRepeat) {
    this.id = id;
    this.queue = queue;
    this.hold = hold;
    this.canRepeat = canRepeat;
  }

  /** Takes what the writers have sent since the last barrier, in its order of arrival. */
  void collect(List<WriteResult> results) {
    List<WriteResult> keyed = new ArrayList<>();
    boolean hadKey = !queue.key().isEmpty();
    // A table can gain a key. Its rows without one then came first, whichever writer had them.
    Set<Integer> writersWithKey = new HashSet<>();
    for (WriteResult result : results) {
      List<String> key = result.key();
      boolean followsKey = writersWithKey.contains(result.output().writer());
      if (key != null && key.isEmpty() && (hadKey || followsKey)) {
        throw new ConfigException(
            "primary_key",
            "The table "
                + queue.options().location()
                + " has a primary key, and now gets rows without one, which could repeat a key."
                + " Give those rows the table's key, or write them to another table.");
      }
      if (followsKey || (key != null && !key.isEmpty())) {
        writersWithKey.add(result.output().writer());
        keyed.add(result);
      } else {
        queue.collect(result.output());
      }
    }
    for (WriteResult result : keyed) {
      List<String> key = result.key();
      if (key != null && !Set.copyOf(key).equals(Set.copyOf(queue.key()))) {
        UnwritableException.putOff(() -> new SchemaEvolution(queue.options()).adoptKey(key));
        queue.adoptKey(key);
      }
      queue.collect(result.output());
    }
  }

  void endInput() {
    inputEnded = true;
  }

  /** See {@link SinkCommits#drain}. */
  void drain() {
    if (queue.awaitsOverwrite()) {
      inputEnded = false;
      throw new LakeException(Overwrites.drained(queue.options()));
    }
  }

  SinkState.Entry prepare(long checkpoint) {
    queue.prepare(checkpoint, inputEnded, canRepeat);
    return new SinkState.Entry(id, queue.key(), queue.state(), hold == null ? 0 : hold.since());
  }

  /**
   * The second phase: lands the commits of checkpoints up to this one.
   *
   * @param urgent whether someone may rely on this point, as after a savepoint; the position is
   *     then written at once
   * @return false if some wait for a compaction
   */
  public boolean commitThrough(long checkpoint, boolean urgent) {
    boolean ended = inputEnded;
    Supplier<Boolean> round = () -> queue.commitThrough(checkpoint, urgent || ended, ended);
    // After the end of the input there is no later checkpoint that could land them.
    return (hold == null || ended) ? round.get() : hold.attempt(round);
  }

  /**
   * Reads the keys of the table's new fragments ahead of the next commit, on the thread that
   * commits.
   */
  public void prefetchKeys() {
    if (!inputEnded) {
      queue.prefetchKeys();
    }
  }

  /** What the lookup files take on local disk. */
  public long lookupBytes() {
    return queue.locator().diskBytes();
  }

  /** How long the oldest pending commit has waited. */
  public Duration lag() {
    return queue.lag();
  }

  public int pendingCommits() {
    return queue.pendingCommits();
  }

  /**
   * Frees the lookup files, after waiting for any use of them. The larger ones stay for a restart,
   * unless the input has ended.
   */
  @Override
  public void close() {
    if (inputEnded) {
      queue.locator().discard();
    }
    queue.locator().close();
  }
}
