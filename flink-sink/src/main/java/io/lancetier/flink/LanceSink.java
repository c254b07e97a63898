package io.lancetier.flink;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.internal.SinkSpec;
import io.lancetier.flink.internal.convert.ExternalRowMapper;
import io.lancetier.flink.internal.sink.PlannedSink;
import io.lancetier.flink.internal.sink.SinkPlan;
import io.lancetier.lake.commit.BatchId;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Writes a stream into a Lance table exactly once, and keeps the table compact and indexed.
 *
 * <pre>{@code
 * rows.sinkTo(LanceSink.forRow(rowType).path("s3://lake/events.lance").vectorColumn("embedding", 768).build());
 * }</pre>
 *
 * <p>Each checkpoint becomes one version of the table. An unbounded job therefore needs
 * exactly-once checkpoints.
 */
@PublicEvolving
public final class LanceSink<T> extends PlannedSink<T> {
  private static final long serialVersionUID = 1L;

  private final SinkSpec spec;
  private final RowMapper<T> mapper;
  private final @Nullable BatchId batchId;

  private final @Nullable GrowingRowMapper<T> growing;

  LanceSink(
      SinkSpec spec,
      RowMapper<T> mapper,
      @Nullable BatchId batchId,
      @Nullable GrowingRowMapper<T> growing) {
    super(planOf(spec, mapper, batchId, growing));
    this.growing = growing;
    this.batchId = batchId;
    this.spec = spec;
    this.mapper = mapper;
  }

  private static <T> SinkPlan<T> planOf(
      SinkSpec spec,
      RowMapper<T> mapper,
      @Nullable BatchId batchId,
      @Nullable GrowingRowMapper<T> growing) {
    SinkPlan<T> plan = SinkPlan.of(spec, mapper::map, batchId);
    if (growing == null) {
      return plan;
    }
    SinkPlan<T> grown = plan.growing(spec, (element, admit) -> growing.map(element, admit::accept));
    return spec.partial()
        ? grown.routedBy(element -> requireNonNull(growing.map(element, any -> {})))
        : grown;
  }

  /** A sink for Flink's internal rows, which is the fastest way in. */
  public static LanceSinkBuilder<RowData> forRowData(RowType rowType) {
    return new LanceSinkBuilder<>(rowType, row -> row);
  }

  /** A sink for Flink's internal rows of a {@code DataTypes.ROW(...)}. */
  public static LanceSinkBuilder<RowData> forRowData(DataType rowType) {
    return forType(rowType, row -> row);
  }

  /** A sink for {@link Row}s, whose fields have the conversion classes of {@code rowType}. */
  public static LanceSinkBuilder<Row> forRow(DataType rowType) {
    return forType(rowType, new ExternalRowMapper(rowType)::map);
  }

  /** A sink for elements of any type, which {@code mapper} turns into rows of {@code rowType}. */
  public static <T> LanceSinkBuilder<T> forType(DataType rowType, RowMapper<T> mapper) {
    return new LanceSinkBuilder<>(requireRow(rowType), mapper);
  }

  static RowType requireRow(DataType rowType) {
    if (!(rowType.getLogicalType() instanceof RowType row)) {
      throw new IllegalArgumentException(
          "The type must be a ROW of the table's columns, but is " + rowType + ".");
    }
    return row;
  }

  /** This sink with the id under which it commits in a job without checkpoints. */
  @Internal
  public LanceSink<T> withBatchId(BatchId id) {
    return new LanceSink<>(spec, mapper, id, growing);
  }

  /**
   * This sink with rows that can have further columns. Its own mapper then only gives their keys.
   * {@linkplain #withPartialRows Partial rows} are routed as {@code rows} makes them instead.
   */
  @Internal
  public LanceSink<T> growing(GrowingRowMapper<T> rows) {
    return new LanceSink<>(spec, mapper, batchId, rows);
  }

  /** This sink for a mapper that marks fields as unchanged, or truncates the table. */
  @Internal
  public LanceSink<T> withPartialRows() {
    return new LanceSink<>(spec.withPartialRows(), mapper, batchId, growing);
  }
}
