package io.lancetier.flink.internal.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.lake.commit.BackgroundCommits;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.config.TableOptions;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.jspecify.annotations.Nullable;

/**
 * A sink's aggregator and committer, at parallelism 1.
 *
 * <p>They share one operator because recovery has to see the sink's position and its pending
 * commits together, before any of them is committed. Flink's own committer has no state, and
 * commits what it restored without asking.
 *
 * <p>Barriers are aligned after the writers, so whatever has arrived at a barrier belongs to that
 * checkpoint. The checkpoint ids on the results are ignored: subtasks that finish early report
 * under different ones.
 *
 * <p>Commits land on other threads. The task waits for them only where the job is about to end.
 */
public abstract class CommitOperator extends AbstractStreamOperator<CommittableMessage<String>>
    implements OneInputStreamOperator<CommittableMessage<String>, CommittableMessage<String>>,
        BoundedOneInput {
  private static final long serialVersionUID = 1L;

  /** Null in a job with checkpoints. */
  final @Nullable BatchId batchId;

  private final String stateName;
  private final String address;
  private final int width;
  private transient ListState<byte[]> state;
  private transient CommitThreads threads;
  private transient Queue<BackgroundCommits> tables;
  private transient boolean ending;
  private transient boolean complete;
  private transient long lastSavepoint;
  private transient long lastCompleted;

  CommitOperator(String stateName, String address, int width, @Nullable BatchId batchId) {
    this.stateName = stateName;
    this.address = address;
    this.width = width;
    this.batchId = batchId;
  }

  /** Starts anew, or from what {@link #prepare} returned. */
  abstract void start(StateInitializationContext context, @Nullable String saved) throws Exception;

  abstract void collect(String result);

  /** The first phase. Returns the state. */
  abstract String prepare(long checkpoint, boolean draining);

  /** In a job without checkpoints, this also commits. */
  abstract void inputEnded();

  /** The tables that it has committed to. */
  abstract List<TableOptions> tables();

  /** Frees what the commits used, after their threads have ended. */
  abstract void release();

  @Override
  @Initializer
  public final void initializeState(StateInitializationContext context) throws Exception {
    state =
        context
            .getOperatorStateStore()
            .getListState(
                new ListStateDescriptor<>(stateName, BytePrimitiveArraySerializer.INSTANCE));
    threads = new CommitThreads(getContainingTask(), width);
    tables = new ConcurrentLinkedQueue<>();
    Iterator<byte[]> saved = state.get().iterator();
    boolean restored = saved.hasNext();
    if (restored && batchId != null) {
      throw new LakeException(
          "The sink for "
              + address
              + " was restored into a job without checkpoints, where a retry could write rows"
              + " twice. Set 'execution.checkpointing.interval'.");
    }
    try {
      start(context, restored ? new String(saved.next(), UTF_8) : null);
    } catch (ConfigException e) {
      // Every restart would bring the same settings and the same state.
      throw new SuppressRestartsException(e);
    }
    if (batchId == null) {
      request(Long.MIN_VALUE, restored);
    }
  }

  /** Lands a table's commits from now on. Any thread may call this. */
  final void add(SinkCommits table) {
    tables.add(threads.forTable(table));
  }

  /** A failed commit fails the task through its mailbox, so nobody has to wait for the results. */
  private List<CompletableFuture<Void>> request(long checkpoint, boolean urgently) {
    return tables.stream().map(table -> table.request(checkpoint, urgently)).toList();
  }

  @Override
  public final void processElement(StreamRecord<CommittableMessage<String>> element) {
    if (element.getValue() instanceof CommittableWithLineage<String> result) {
      collect(result.getCommittable());
    }
  }

  @Override
  public final OperatorSnapshotFutures snapshotState(
      long checkpoint, long timestamp, CheckpointOptions options, CheckpointStreamFactory factory)
      throws Exception {
    // A drain ends the input just as its true end does. Only the barrier that follows differs.
    boolean draining =
        options.getCheckpointType() instanceof SavepointType savepoint && savepoint.shouldDrain();
    ending =
        ending
            || (options.getCheckpointType() instanceof SavepointType stop && stop.isSynchronous());
    complete = complete && !draining;
    lastSavepoint = options.getCheckpointType().isSavepoint() ? checkpoint : lastSavepoint;
    state.update(List.of(prepare(checkpoint, draining).getBytes(UTF_8)));
    return super.snapshotState(checkpoint, timestamp, options, factory);
  }

  @Override
  public final void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    List<CompletableFuture<Void>> landed =
        request(checkpoint, ending || lastSavepoint > lastCompleted);
    if (ending) {
      // One table's failure must not cost the others their last commit.
      Parallel.await(CompletableFuture.allOf(landed.toArray(CompletableFuture<?>[]::new)));
    }
    lastCompleted = Math.max(lastCompleted, checkpoint);
  }

  @Override
  public final void endInput() {
    ending = true;
    complete = true;
    inputEnded();
  }

  @Override
  public void close() throws Exception {
    try {
      if (threads != null && threads.stop()) {
        release();
      }
      StreamTask<?, ?> task = getContainingTask();
      if (complete
          && !task.isCanceled()
          && !task.isFailing()
          && task.getJobConfiguration().get(LastIndexing.ENABLED)) {
        for (TableOptions table : tables()) {
          LastIndexing.run(table, task::isCanceled);
        }
      }
    } finally {
      super.close();
    }
  }
}
