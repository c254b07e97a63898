package io.lancetier.flink.internal.read;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.ReaderPin;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.jspecify.annotations.Nullable;

/**
 * Hands out a snapshot's splits as readers ask for them, and then gives one reader the changes.
 *
 * <p>A key's change must not overtake its row from the snapshot on another reader's channel. So the
 * changes wait for a checkpoint that began after the snapshot was read, whose barrier has pushed
 * all of it through the job. A job without checkpoints would wait for ever, so until the first has
 * completed, the first reader reads the snapshot alone, and needs no such wait.
 */
public final class LanceEnumerator implements SplitEnumerator<LanceSplit, PendingSplits> {
  private static final long NONE = Long.MAX_VALUE;

  /** A query without checkpoints that ends sooner writes nothing to the store. */
  private static final long PIN_AFTER_MILLIS = 60_000;

  private final SplitEnumeratorContext<LanceSplit> context;
  private final boolean bounded;
  private final String name;
  private final ReaderPin pin;

  /** The version of the snapshot; 0 once its splits and the changes have all been handed out. */
  private final long version;

  private final Set<Integer> done = new HashSet<>();
  private volatile boolean changesTaken;
  private volatile boolean pinned;
  private boolean saved;
  private final Deque<LanceSplit> snapshot = new ArrayDeque<>();
  private final SortedSet<Integer> waiting = new TreeSet<>();
  private @Nullable LanceSplit changes;
  private boolean checkpointed;
  private boolean shared;
  private long barrier = NONE;
  private long completed = -1;

  public LanceEnumerator(
      SplitEnumeratorContext<LanceSplit> context,
      PendingSplits pending,
      TableOptions options,
      boolean restored) {
    this.context = context;
    this.bounded = !options.followsChanges();
    List<LanceSplit> splits = pending.splits().stream().map(LanceSplit::named).toList();
    name =
        Stream.concat(
                Stream.ofNullable(pending.reader()),
                splits.stream().flatMap(split -> Stream.ofNullable(split.reader())))
            .findFirst()
            .orElseGet(() -> UUID.randomUUID().toString());
    pin = new ReaderPin(options, name);
    version = splits.isEmpty() ? 0 : splits.get(0).version().version();
    pinned = restored;
    saved = restored;
    checkpointed = restored;
    shared = restored;
    splits.forEach(this::add);
  }

  private void add(LanceSplit split) {
    if (split.fragments() == null) {
      changes = split;
    } else {
      snapshot.add(split);
    }
  }

  @Override
  public void start() {
    context.callAsync(this::keepVersion, (kept, failure) -> {}, PIN_AFTER_MILLIS, PIN_AFTER_MILLIS);
  }

  /** The reader that has taken the changes moves the pin on from there. */
  private boolean keepVersion() {
    pinned = true;
    if (version > 0 && !changesTaken) {
      pin.moveTo(version);
    }
    return true;
  }

  @Override
  public void handleSplitRequest(int reader, @Nullable String host) {
    if (context.registeredReaders().containsKey(reader)) {
      waiting.add(reader);
      assign();
    }
  }

  private void assign() {
    for (int reader : List.copyOf(waiting)) {
      if (!snapshot.isEmpty() && (bounded || checkpointed || reader == 0)) {
        shared |= reader != 0;
        waiting.remove(reader);
        context.assignSplit(snapshot.remove(), reader);
      } else if (bounded) {
        waiting.remove(reader);
        done.add(reader);
        context.signalNoMoreSplits(reader);
      }
    }
    if (changes != null
        && snapshot.isEmpty()
        && waiting.contains(0)
        && (!shared || completed >= barrier)) {
      waiting.remove(0);
      changesTaken = true;
      context.assignSplit(changes, 0);
      changes = null;
    }
  }

  /** Flink calls this for each reader that fails, also without splits. */
  @Override
  public void addSplitsBack(List<LanceSplit> splits, int reader) {
    waiting.remove(reader);
    done.remove(reader);
    barrier = NONE;
    splits.forEach(this::add);
    assign();
  }

  @Override
  public void addReader(int reader) {}

  @Override
  public PendingSplits snapshotState(long checkpoint) {
    if (snapshot.isEmpty() && waiting.size() == context.currentParallelism()) {
      barrier = Math.min(barrier, checkpoint);
    }
    saved = true;
    keepVersion();
    return new PendingSplits(
        Stream.concat(snapshot.stream(), Stream.ofNullable(changes)).toList(), name);
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) {
    checkpointed = true;
    completed = Math.max(completed, checkpoint);
    assign();
  }

  @Override
  public void close() {
    // A job with a checkpoint may be restored, however it has ended.
    if (pinned && (!saved || done.size() >= context.currentParallelism())) {
      pin.release();
    }
  }
}
