package io.lancetier.flink.internal.sink;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.convert.KeyHash;
import io.lancetier.flink.internal.route.DynamicRoutes;
import io.lancetier.flink.internal.route.Router;
import io.lancetier.flink.internal.route.TableRow;
import io.lancetier.flink.internal.write.DeclaredDispatcher;
import io.lancetier.flink.internal.write.Dispatcher;
import io.lancetier.flink.internal.write.DynamicDispatcher;
import io.lancetier.flink.internal.write.GrowingDispatcher;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.commit.TableOpener;
import io.lancetier.lake.config.OneTable;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.Warehouse;
import java.io.Serializable;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.KeyGroupStreamPartitioner;
import org.apache.flink.table.data.RowData;
import org.apache.flink.util.function.SerializableFunction;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * All in which the sink of one table and the sink of many differ. Their operators are the same.
 *
 * @param stateName the name of the committer's state
 * @param truncates whether its input can empty a table
 * @param routing null if any writer may get any row
 * @param batchId the id under which it commits in a job without checkpoints; null for a new one
 */
public record SinkPlan<T>(
    SinkTables tables,
    String stateName,
    boolean truncates,
    @Nullable Routing<T> routing,
    Dispatcher.Factory<T> dispatcher,
    SerializableSupplier<TableOpener> opener,
    @Nullable BatchId batchId)
    implements Serializable {
  /** Brings the changes of each key to one writer. */
  public interface Routing<T> extends Serializable {
    /** With {@code alone}, one subtask makes all rows, and there is one writer. */
    DataStream<T> apply(DataStream<T> input, boolean alone);
  }

  /** For the table at a path. */
  public static <T> SinkPlan<T> of(
      SinkSpec spec, SerializableFunction<T, RowData> mapper, @Nullable BatchId batchId) {
    return new SinkPlan<>(
        new OneTable(spec.options()),
        "lance-tier-sink",
        spec.partial(),
        spec.key().isEmpty() ? null : (input, alone) -> byKey(input, alone, spec, mapper),
        (writers, context) -> new DeclaredDispatcher<>(spec, mapper, writers, context),
        () -> TableOpener.declared(spec.options(), spec.schema(), spec.key()),
        batchId);
  }

  /** This plan with elements that name their columns, by which they are routed. */
  public SinkPlan<T> routedBy(SerializableFunction<T, ? extends TableRow> mapper) {
    return new SinkPlan<>(
        tables,
        stateName,
        true,
        (input, alone) -> Router.route(input, alone, new DynamicRoutes<>(mapper, false)),
        dispatcher,
        opener,
        batchId);
  }

  /** This plan of one table, with rows that {@code rows} makes in the writers. */
  public SinkPlan<T> growing(SinkSpec spec, GrowingDispatcher.Mapper<T> rows) {
    return new SinkPlan<>(
        tables,
        stateName,
        truncates,
        routing,
        (writers, context) -> new GrowingDispatcher<>(spec, rows, writers, context),
        () -> TableOpener.growing(spec.options(), spec.schema(), spec.key()),
        batchId);
  }

  /** For the tables of a warehouse. Without {@code routed}, rows stay in their subtasks. */
  public static <T> SinkPlan<T> of(
      Warehouse warehouse,
      SerializableFunction<T, ? extends TableRow> mapper,
      boolean routed,
      @Nullable BatchId batchId) {
    return new SinkPlan<>(
        warehouse,
        "lance-tier-dynamic-sink",
        routed,
        routed
            ? (input, alone) -> Router.route(input, alone, new DynamicRoutes<>(mapper, true))
            : null,
        (writers, context) -> new DynamicDispatcher<>(warehouse, mapper, routed, writers),
        () -> TableOpener.discovering(warehouse),
        batchId);
  }

  private static <T> DataStream<T> byKey(
      DataStream<T> input, boolean alone, SinkSpec spec, SerializableFunction<T, RowData> mapper) {

    KeyHash<T> keys = new KeyHash<>(spec.rowType(), spec.key(), mapper);
    if (spec.partial()) {
      return Router.route(input, alone, (element, subtask) -> keys.route(element));
    }
    if (alone && LoneWriter.mayChainTo(input)) {
      return input;
    }
    // Not keyBy: in batch mode that sorts the input, which would lose the order of a key's changes.
    KeyGroupStreamPartitioner<T, Integer> byKey =
        new KeyGroupStreamPartitioner<>(
            keys, KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM);
    return new DataStream<>(
        input.getExecutionEnvironment(),
        new PartitionTransformation<>(input.getTransformation(), byKey));
  }

  /**
   * Refuses a job in which rows could be lost or doubled, and returns the stream for the writers.
   */
  public DataStream<T> beforeWriters(DataStream<T> input, boolean alone) {
    SinkGuarantees.check(input, tables.uri(), tables.shared().overwrites());
    return routing == null ? input : routing.apply(input, alone);
  }
}
