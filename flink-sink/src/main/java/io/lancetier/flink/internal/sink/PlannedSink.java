package io.lancetier.flink.internal.sink;

import io.lancetier.flink.internal.TextSerializer;
import io.lancetier.flink.internal.compat.SinkBase;
import io.lancetier.flink.internal.write.LanceSinkWriter;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * What Flink sees of either public sink: writers, the committer behind them, and maintenance behind
 * that.
 */
@Internal
public abstract class PlannedSink<T>
    implements SinkBase<T>,
        SupportsPreWriteTopology<T>,
        SupportsPreCommitTopology<String, String>,
        SupportsCommitter<String> {
  private static final long serialVersionUID = 1L;

  final SinkPlan<T> plan;

  /**
   * Whether a shuffle was left out. It is set while the job is planned, before it is serialized.
   */
  private boolean needsLoneWriter;

  protected PlannedSink(SinkPlan<T> plan) {
    this.plan = plan;
  }

  @Override
  public DataStream<T> addPreWriteTopology(DataStream<T> input) {
    SinkTopology.identify(input);
    DataStream<T> rows = plan.beforeWriters(input, LoneWriter.reads(input, this));
    needsLoneWriter = plan.routing() != null && !LoneWriter.isShuffled(rows, input);
    return rows;
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    if (needsLoneWriter) {
      LoneWriter.require(context, plan.tables().uri());
    }
    return new LanceSinkWriter<>(plan.tables(), plan.dispatcher(), context);
  }

  @Override
  public DataStream<CommittableMessage<String>> addPreCommitTopology(
      DataStream<CommittableMessage<String>> results) {
    return SinkTopology.afterWriters(results, plan);
  }

  @Override
  public Committer<String> createCommitter(CommitterInitContext context) {
    return new IdleCommitter();
  }

  @Override
  public SimpleVersionedSerializer<String> getWriteResultSerializer() {
    return new TextSerializer();
  }

  @Override
  public SimpleVersionedSerializer<String> getCommittableSerializer() {
    return new TextSerializer();
  }

  @Override
  public String toString() {
    return getClass().getSimpleName() + "(" + plan.tables().uri() + ")";
  }
}
