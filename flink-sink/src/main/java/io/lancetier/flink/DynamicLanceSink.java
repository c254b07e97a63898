package io.lancetier.flink;

import io.lancetier.flink.internal.sink.PlannedSink;
import io.lancetier.flink.internal.sink.SinkPlan;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.config.Warehouse;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.jspecify.annotations.Nullable;

/**
 * Writes a stream into many Lance tables exactly once. Each element names its table, which is
 * created when it is first seen, and whose columns follow its rows.
 *
 * <pre>{@code
 * events.sinkTo(DynamicLanceSink.<Event>builder(e -> DynamicRow.of(tableOf(e), rowOf(e))).warehouse("s3://lake").build());
 * }</pre>
 *
 * <p>Each checkpoint becomes one version of each table that it has changed. Tables commit side by
 * side, not in one transaction.
 */
@PublicEvolving
public final class DynamicLanceSink<T> extends PlannedSink<T> {
  private static final long serialVersionUID = 1L;

  DynamicLanceSink(
      Warehouse warehouse, DynamicRowMapper<T> mapper, boolean routed, @Nullable BatchId batchId) {
    super(SinkPlan.of(warehouse, mapper::map, routed, batchId));
  }

  public static <T> DynamicLanceSinkBuilder<T> builder(DynamicRowMapper<T> mapper) {
    return new DynamicLanceSinkBuilder<>(mapper);
  }

  /**
   * A sink of checked properties, with the id under which it commits in a job without checkpoints.
   */
  @Internal
  public static <T> DynamicLanceSink<T> of(
      Warehouse warehouse, DynamicRowMapper<T> mapper, @Nullable BatchId batchId) {
    return new DynamicLanceSink<>(warehouse, mapper, true, batchId);
  }
}
