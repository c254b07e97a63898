package io.lancetier.flink.internal.commit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.flink.internal.Initializer;
import io.lancetier.lake.commit.BackgroundCommits;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.commit.Overwrites;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.commit.SinkState;
import io.lancetier.lake.commit.TableCommits;
import io.lancetier.lake.commit.TableOpener;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.embed.ModelCheck;
import io.lancetier.lake.ingest.WriteResult;
import java.time.InstantSource;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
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
import org.apache.flink.util.OutputTag;
import org.apache.flink.util.function.SerializableSupplier;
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
public final class CommitOperator extends AbstractStreamOperator<CommittableMessage<String>>
    implements OneInputStreamOperator<CommittableMessage<String>, CommittableMessage<String>>,
        BoundedOneInput {
  /** Each table's id, once for each attempt, for the maintenance planner. */
  public static final OutputTag<String> TABLES = new OutputTag<>("lance-tables", Types.STRING);

  public static final ConfigOption<Boolean> CHECK_MODELS =
      ConfigOptions.key("lance-tier.internal.check-models").booleanType().defaultValue(true);

  private static final long serialVersionUID = 1L;

  private final String stateName;
  private final SerializableSupplier<TableOpener> opener;

  /** Null in a job with checkpoints. */
  private final @Nullable BatchId batchId;

  private final MaterializerGuard materializer;
  private transient SinkTables sink;
  private transient SinkCommits commits;
  private transient ListState<byte[]> state;
  private transient CommitThreads threads;
  private transient Queue<BackgroundCommits> tables;
  private transient Queue<String> unannounced;
  private transient boolean ending;

  /** Whether the input has come to its true end, and was not drained. */
  private transient boolean complete;

  private transient boolean finished;
  private transient long lastSavepoint;
  private transient long lastCompleted;

  public CommitOperator(
      String stateName,
      SerializableSupplier<TableOpener> opener,
      @Nullable BatchId batchId,
      MaterializerGuard materializer) {
    this.stateName = stateName;
    this.opener = opener;
    this.batchId = batchId;
    this.materializer = materializer;
  }

  @Override
  @Initializer
  public void initializeState(StateInitializationContext context) throws Exception {
    state =
        context
            .getOperatorStateStore()
            .getListState(
                new ListStateDescriptor<>(stateName, BytePrimitiveArraySerializer.INSTANCE));
    TableOpener own = opener.get();
    sink = own.tables();
    threads = new CommitThreads(getContainingTask(), own.threads());
    unannounced = new ConcurrentLinkedQueue<>();
    tables = new ConcurrentLinkedQueue<>();
    Iterator<byte[]> saved = state.get().iterator();
    boolean restored = saved.hasNext();
    if (restored && batchId != null) {
      throw new LakeException(
          "The sink for "
              + sink.uri()
              + " was restored into a job without checkpoints, where a retry could write rows"
              + " twice. Set 'execution.checkpointing.interval'.");
    }
    SinkCommits.Setup setup =
        new SinkCommits.Setup(
            own, new TableObserver(sink, getMetricGroup(), this::add), InstantSource.system());
    try {
      // After a failover, a key that has expired meanwhile must not stop the rows.
      if (getContainingTask().getEnvironment().getTaskInfo().getAttemptNumber() == 0
          && getContainingTask().getJobConfiguration().get(CHECK_MODELS)) {
        sink.variants().forEach(table -> ModelCheck.run(table, !sink.declared().isEmpty()));
      }
      if (restored) {
        String json = new String(saved.next(), UTF_8);
        if (SinkState.isFormat1(json)) {
          materializer.checkFormat1(context, sink.uri());
        }
        commits = SinkCommits.restore(setup, SinkState.read(json));
      } else if (sink.shared().overwrites() && JobRestore.isRestored(this)) {
        throw Overwrites.joinedLate(sink.shared());
      } else {
        commits = SinkCommits.start(setup, batchId);
      }
    } catch (ConfigException e) {
      // Every restart would bring the same settings and the same state.
      throw new SuppressRestartsException(e);
    }
    if (batchId == null) {
      request(Long.MIN_VALUE, restored);
    }
  }

  /** Lands a table's commits from now on. Any thread may call this. */
  private void add(String id, TableCommits table) {
    tables.add(threads.forTable(table));
    unannounced.add(id);
  }

  /** A failed commit fails the task through its mailbox, so nobody has to wait for the results. */
  private List<CompletableFuture<Void>> request(long checkpoint, boolean urgently) {
    return tables.stream().map(table -> table.request(checkpoint, urgently)).toList();
  }

  @Override
  public void processElement(StreamRecord<CommittableMessage<String>> element) {
    if (element.getValue() instanceof CommittableWithLineage<String> result) {
      commits.collect(WriteResult.JSON.read(result.getCommittable()));
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    while (!finished && !unannounced.isEmpty()) {
      output.collect(TABLES, new StreamRecord<>(unannounced.remove()));
    }
  }

  @Override
  public OperatorSnapshotFutures snapshotState(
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
    if (draining) {
      commits.drain();
    }
    state.update(List.of(SinkState.JSON.write(commits.prepare(checkpoint)).getBytes(UTF_8)));
    return super.snapshotState(checkpoint, timestamp, options, factory);
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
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
  public void endInput() {
    ending = true;
    complete = true;
    commits.endInput();
    if (batchId != null && !sink.shared().overwrites()) {
      commits.commitAll();
    }
  }

  /** Nothing may be sent afterwards, although a last checkpoint follows. */
  @Override
  public void finish() {
    finished = true;
  }

  /**
   * Flink has no other call that follows the last barrier, so two things wait until here. An
   * overwrite without checkpoints commits, since even such a job can be drained. And the last rows
   * are indexed.
   */
  @Override
  public void close() throws Exception {
    StreamTask<?, ?> task = getContainingTask();
    boolean succeeded = complete && !task.isCanceled() && !task.isFailing();
    try {
      try {
        if (succeeded && batchId != null && sink.shared().overwrites()) {
          commits.commitAll();
        }
      } finally {
        if (threads != null && threads.stop() && commits != null) {
          commits.close();
        }
      }
      if (succeeded && task.getJobConfiguration().get(LastIndexing.ENABLED)) {
        LastIndexing.run(sink, commits.tables().keySet(), task::isCanceled);
      }
    } finally {
      super.close();
    }
  }
}
