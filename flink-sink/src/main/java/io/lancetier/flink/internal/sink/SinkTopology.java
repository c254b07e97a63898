package io.lancetier.flink.internal.sink;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.TextSerializer;
import io.lancetier.flink.internal.commit.CommitOperator;
import io.lancetier.flink.internal.commit.JobRestore;
import io.lancetier.flink.internal.commit.MaterializerGuard;
import io.lancetier.flink.internal.maintain.MaintenanceTopology;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.SinkTables;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.transformations.SinkTransformation;

/** Adds the operators around the writers. */
public final class SinkTopology {

  private SinkTopology() {}

  /**
   * Gives each Lance sink of the job its parallelism and, unless the user did, a uid: Flink refuses
   * operators with uids inside a sink without one. Sinks on one table are told apart by the order
   * in which they were added.
   */
  static void identify(DataStream<?> input) {
    Map<String, Integer> seen = new HashMap<>();
    for (Transformation<?> transformation : input.getExecutionEnvironment().getTransformations()) {
      if (transformation instanceof SinkTransformation<?, ?> sink
          && sink.getSink() instanceof PlannedSink<?> lance) {
        SinkTables tables = lance.plan.tables();
        tables.shared().find(Property.SINK_PARALLELISM).ifPresent(sink::setParallelism);
        // A batch writer whose parallelism Flink chooses reads several channels one after the
        // other, and so would see a truncate out of order.
        if (lance.plan.truncates() && SinkGuarantees.isBatch(input)) {
          sink.setParallelism(Math.max(1, sink.getParallelism()));
        }
        if (sink.getUid() == null) {
          sink.setUid(
              tables
                  .shared()
                  .find(Property.SINK_UID)
                  .orElseGet(() -> distinct(SinkSpec.uidFor(tables.uri()), seen)));
        }
      }
    }
  }

  /** {@code name}, with a number if it has been asked for before. */
  public static String distinct(String name, Map<String, Integer> seen) {
    int count = seen.merge(name, 1, Integer::sum);
    return count == 1 ? name : name + "-" + count;
  }

  static DataStream<CommittableMessage<String>> afterWriters(
      DataStream<CommittableMessage<String>> results, SinkPlan<?> plan) {
    BatchId batchId =
        SinkGuarantees.isCheckpointed(results)
            ? null
            : Objects.requireNonNullElseGet(plan.batchId(), BatchId::mint);
    CommitOperator operator =
        new CommitOperator(plan.stateName(), plan.opener(), batchId, MaterializerGuard.of(results));
    DataStream<CommittableMessage<String>> all = results.global();
    TypeInformation<CommittableMessage<String>> type =
        CommittableMessageTypeInfo.of(TextSerializer::new);
    SingleOutputStreamOperator<CommittableMessage<String>> committed =
        (plan.tables().shared().overwrites()
                ? all.transform("Lance committer", type, new JobRestore.Factory<>(operator))
                : all.transform("Lance committer", type, operator))
            .uid("commit")
            .forceNonParallel();
    if (plan.tables().maintainsAny() && !SinkGuarantees.isBatch(results)) {
      MaintenanceTopology.addPeriodic(
          committed.getSideOutput(CommitOperator.TABLES), plan.tables());
    }
    return committed.global();
  }
}
