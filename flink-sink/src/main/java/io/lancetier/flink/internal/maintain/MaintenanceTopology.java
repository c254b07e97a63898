package io.lancetier.flink.internal.maintain;

import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.SinkTables;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Adds a planner, its workers and the maintenance committer.
 *
 * <p>A cycle goes back and forth between planning and committing, and a Flink graph has no way
 * back. So the planner and the committer are placed in one JVM, where they share the cycle.
 */
public final class MaintenanceTopology {
  private MaintenanceTopology() {}

  /**
   * Maintains the declared tables, and each whose id arrives, at intervals for as long as {@code
   * ids} lasts.
   */
  public static void addPeriodic(DataStream<String> ids, SinkTables tables) {
    add(ids, tables, false);
  }

  /** Makes a bounded job that maintains the tables with these ids until nothing is left to do. */
  public static void addBounded(
      StreamExecutionEnvironment env, SinkTables tables, List<String> ids) {
    // The operators must run side by side, which batch mode would not let them.
    env.setRuntimeMode(RuntimeExecutionMode.STREAMING);
    add(env.fromData(ids).name("Tables").setParallelism(1), tables, true);
  }

  private static void add(DataStream<String> ids, SinkTables tables, boolean toCompletion) {
    String owner = UUID.randomUUID().toString();
    SingleOutputStreamOperator<byte[]> planner =
        ids.global()
            .transform(
                "Lance maintenance planner",
                PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                new PlannerOperator(tables, owner, toCompletion))
            .uid("maintenance-planner")
            .forceNonParallel()
            .setBufferTimeout(0);
    SingleOutputStreamOperator<byte[]> workers =
        planner
            .rebalance()
            .transform(
                "Lance maintenance worker",
                PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                new WorkerOperator(tables))
            .uid("maintenance-worker")
            .setParallelism(tables.shared().get(Property.MAINTENANCE_PARALLELISM))
            .setBufferTimeout(0);
    SingleOutputStreamOperator<Void> committer =
        workers
            .global()
            .transform("Lance maintenance committer", Types.VOID, new ResultOperator())
            .uid("maintenance-committer")
            .forceNonParallel();
    planner.getTransformation().setCoLocationGroupKey(owner);
    committer.getTransformation().setCoLocationGroupKey(owner);
    tables
        .shared()
        .find(Property.SLOT_SHARING_GROUP)
        .ifPresent(
            group ->
                Stream.of(planner, workers, committer)
                    .forEach(operator -> operator.slotSharingGroup(group)));
  }
}
