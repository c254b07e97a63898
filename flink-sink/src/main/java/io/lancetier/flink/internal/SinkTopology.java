package io.lancetier.flink.internal;

import io.lancetier.flink.RowMapper;
import io.lancetier.flink.internal.commit.CommitOperator;
import io.lancetier.flink.internal.commit.DynamicCommitOperator;
import io.lancetier.flink.internal.commit.JobRestore;
import io.lancetier.flink.internal.commit.TableCommitOperator;
import io.lancetier.flink.internal.convert.KeyHash;
import io.lancetier.flink.internal.maintain.MaintenanceTopology;
import io.lancetier.flink.internal.route.Router;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.SinkTransformation;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.jspecify.annotations.Nullable;

/** Adds the operators around the writers. */
public final class SinkTopology {
  /**
   * What decides a sink's uid and parallelism.
   *
   * @param truncates whether its input can empty a table
   */
  public record Identity(TableOptions options, String address, boolean truncates) {}

  private SinkTopology() {}

  /**
   * Gives each Lance sink of the job its parallelism and, unless the user did, a uid: Flink refuses
   * operators with uids inside a sink without one. Sinks on one table are told apart by the order
   * in which they were added.
   */
  public static void identify(
      DataStream<?> input, Function<Sink<?>, Optional<Identity>> identities) {
    Map<String, Integer> seen = new HashMap<>();
    for (Transformation<?> transformation : input.getExecutionEnvironment().getTransformations()) {
      if (transformation instanceof SinkTransformation<?, ?> sink) {
        identities
            .apply(sink.getSink())
            .ifPresent(
                identity -> {
                  identity.options.find(Property.SINK_PARALLELISM).ifPresent(sink::setParallelism);
                  // A batch writer whose parallelism Flink chooses reads several channels one after
                  // the other, and so would see a truncate out of order.
                  if (identity.truncates && SinkGuarantees.isBatch(input)) {
                    sink.setParallelism(Math.max(1, sink.getParallelism()));
                  }
                  if (sink.getUid() == null) {
                    sink.setUid(
                        identity
                            .options
                            .find(Property.SINK_UID)
                            .orElseGet(() -> distinct(SinkSpec.uidFor(identity.address), seen)));
                  }
                });
      }
    }
  }

  /** {@code name}, with a number if it has been asked for before. */
  public static String distinct(String name, Map<String, Integer> seen) {
    int count = seen.merge(name, 1, Integer::sum);
    return count == 1 ? name : name + "-" + count;
  }

  public static <T> DataStream<T> beforeWriters(
      DataStream<T> input, SinkSpec spec, RowMapper<T> mapper) {
    SinkGuarantees.check(input, spec.options().location().uri(), spec.options().overwrites());
    if (spec.key().isEmpty()) {
      return input;
    }
    KeyHash<T> keys = new KeyHash<>(spec.rowType(), spec.key(), mapper);
    if (spec.partial()) {
      return Router.route(input, (element, subtask) -> keys.route(element));
    }
    // Not keyBy: in batch mode that sorts the input, which would lose the order of a key's changes.
    KeyGroupStreamPartitioner<T, Integer> byKey =
        new KeyGroupStreamPartitioner<>(
            keys, KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM);
    return new DataStream<>(
        input.getExecutionEnvironment(),
        new PartitionTransformation<>(input.getTransformation(), byKey));
  }

  public static DataStream<CommittableMessage<String>> afterWriters(
      DataStream<CommittableMessage<String>> results, SinkSpec spec, @Nullable BatchId given) {
    DataStream<CommittableMessage<String>> committed =
        commit(
            results,
            new TableCommitOperator(spec, batchId(results, given), isMaterialized(results)),
            spec.options().overwrites());
    if (spec.options().get(Property.MAINTENANCE_ENABLED) && !SinkGuarantees.isBatch(results)) {
      MaintenanceTopology.addPeriodic(committed, spec.tables());
    }
    return committed.global();
  }

  public static DataStream<CommittableMessage<String>> afterWriters(
      DataStream<CommittableMessage<String>> results,
      Warehouse warehouse,
      @Nullable BatchId given) {
    SingleOutputStreamOperator<CommittableMessage<String>> committed =
        commit(results, new DynamicCommitOperator(warehouse, batchId(results, given)), false);
    if (warehouse.maintainsAny() && !SinkGuarantees.isBatch(results)) {
      MaintenanceTopology.addPeriodic(
          committed.getSideOutput(DynamicCommitOperator.TABLES), warehouse);
    }
    return committed.global();
  }

  private static @Nullable BatchId batchId(DataStream<?> results, @Nullable BatchId given) {
    return SinkGuarantees.isCheckpointed(results) ? null : given != null ? given : BatchId.mint();
  }

  private static SingleOutputStreamOperator<CommittableMessage<String>> commit(
      DataStream<CommittableMessage<String>> results, CommitOperator operator, boolean overwrites) {
    DataStream<CommittableMessage<String>> all = results.global();
    TypeInformation<CommittableMessage<String>> type =
        CommittableMessageTypeInfo.of(TextSerializer::new);
    return (overwrites
            ? all.transform("Lance committer", type, new JobRestore.Factory<>(operator))
            : all.transform("Lance committer", type, operator))
        .uid("commit")
        .forceNonParallel();
  }

  /** Whether Flink's SQL planner has put its upsert materializer before the sink. */
  private static boolean isMaterialized(DataStream<?> stream) {
    return stream.getTransformation().getTransitivePredecessors().stream()
        .anyMatch(step -> step.getName().startsWith("SinkMaterializer"));
  }
}
