package io.lancetier.formats.stream;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import java.time.Duration;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/** Runs {@link KeyChanges} for whole topics, and keeps what waits in its state. */
public final class KeyChangeOperator extends AbstractStreamOperator<ChangeEvent>
    implements OneInputStreamOperator<KeyedChange, ChangeEvent>, BoundedOneInput {
  private static final long serialVersionUID = 1L;

  /** A half has no other if the job started between the two, or Debezium sent it twice. */
  private static final Duration PATIENCE = Duration.ofHours(1);

  private static final int HEAP_SHARE = 4;

  /**
   * A change that waits, in the state.
   *
   * @param table as a {@link ChangeEvent} describes it
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Saved(
      @JsonProperty("topic") String topic,
      @JsonProperty("key") byte[] key,
      @JsonProperty("half") String half,
      @JsonProperty("table") String table,
      @JsonProperty("row") byte[] row,
      @JsonProperty("unchanged") byte[] unchanged,
      @JsonProperty("link") @Nullable String link,
      @JsonProperty("problem") @Nullable String problem,
      @JsonProperty("columns") String columns) {}

  public static final StoredJson<Saved> JSON =
      new StoredJson<>("half of a change of key", Saved.class, 1);

  /** The declared columns, by which the bytes of a row are read; empty for a mirror. */
  private final String columns;

  private transient ListState<byte[]> state;
  private transient KeyChanges changes;

  private KeyChangeOperator(String columns) {
    this.columns = columns;
  }

  /**
   * The changes as the sink takes them.
   *
   * @param parallelism that of the source
   */
  public static DataStream<ChangeEvent> apply(
      DataStream<KeyedChange> read, ChangeReader reader, int parallelism, String uid) {
    if (!reader.splitsKeyChanges()) {
      return read.map(KeyedChange::event, ChangeEvent.TYPE).name("Changes").uid(uid + "/changes");
    }
    KeySelector<KeyedChange, String> topic = KeyedChange::topic;
    // Not keyBy, for which a batch job would sort the changes and lose their order.
    return (parallelism == 1
            ? read
            : new DataStream<>(
                read.getExecutionEnvironment(),
                new PartitionTransformation<>(
                    read.getTransformation(),
                    new KeyGroupStreamPartitioner<>(
                        topic, KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM))))
        .transform("Join key changes", ChangeEvent.TYPE, new KeyChangeOperator(reader.columns()))
        .uid(uid + "/key changes");
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    state =
        context
            .getOperatorStateStore()
            .getUnionListState(new ListStateDescriptor<>("lance-tier-key-changes", byte[].class));
    changes =
        new KeyChanges(
            change -> output.collect(new StreamRecord<>(change)),
            Runtime.getRuntime().maxMemory() / HEAP_SHARE);
    TaskInfo task = getRuntimeContext().getTaskInfo();
    for (byte[] bytes : state.get()) {
      Saved saved = JSON.read(new String(bytes, UTF_8));
      if (!saved.columns.equals(columns)) {
        throw new LakeException(
            "The saved state has changes of %s that wait for the other half of a change of key, and have other columns. Run the job with its earlier 'columns' until it has caught up."
                .formatted(saved.topic));
      }
      if (task.getIndexOfThisSubtask()
          == KeyGroupRangeAssignment.assignKeyToParallelOperator(
              saved.topic,
              task.getMaxNumberOfParallelSubtasks(),
              task.getNumberOfParallelSubtasks())) {
        changes.hold(
            new KeyedChange(
                saved.topic,
                saved.key,
                saved.half,
                new ChangeEvent(
                    saved.table, saved.row, saved.unchanged, saved.link, saved.problem)),
            System.currentTimeMillis());
      }
    }
  }

  @Override
  public void processElement(StreamRecord<KeyedChange> element) {
    changes.accept(element.getValue(), System.currentTimeMillis());
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    long now = System.currentTimeMillis();
    changes.releaseBefore(now - PATIENCE.toMillis(), now);
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    super.snapshotState(context);
    state.update(
        changes.held().stream()
            .map(
                held ->
                    new Saved(
                        held.topic(),
                        held.key(),
                        held.half(),
                        held.event().table(),
                        held.event().row(),
                        held.event().unchanged(),
                        held.event().link(),
                        held.event().problem(),
                        columns))
            .map(saved -> JSON.write(saved).getBytes(UTF_8))
            .toList());
  }

  @Override
  public void endInput() {
    changes.releaseBefore(Long.MAX_VALUE, System.currentTimeMillis());
  }
}
