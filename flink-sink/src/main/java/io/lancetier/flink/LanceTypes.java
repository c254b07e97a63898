package io.lancetier.flink;

import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.flink.internal.convert.ExactTimes;
import io.lancetier.flink.internal.read.FlinkTypes;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimeType;

/**
 * Lance's types in Flink's terms. Flink carries times of day and durations in milliseconds, so a
 * sink has <em>exact</em> types for finer ones, whose values are {@code BIGINT}s.
 */
@PublicEvolving
public final class LanceTypes {
  private LanceTypes() {}

  /** A time of day in nanoseconds, stored with this many digits of a second. */
  public static LogicalType exactTime(int precision) {
    return ExactTimes.time(precision);
  }

  /** A duration in microseconds. */
  public static LogicalType exactDuration() {
    return ExactTimes.DURATION;
  }

  public static boolean isExact(LogicalType type) {
    return ExactTimes.isOne(type);
  }

  /** The {@code TIME} that {@code type} stands for, if it is an exact time of day. */
  public static Optional<TimeType> asTime(LogicalType type) {
    return ExactTimes.asTime(type);
  }

  /** {@code row} with exact types for the times that need them. */
  public static RowType withExactTimes(RowType row) {
    return ExactTimes.in(row);
  }

  /** {@code row} as Flink's serializers must see it. */
  public static RowType serializable(RowType row) {
    return ExactTimes.carried(row);
  }

  /** The type that a table's column reads as, if Flink has one. */
  public static Optional<LogicalType> of(Field column) {
    return FlinkTypes.of(column);
  }

  /** The columns of the table that a sink of {@code row} creates. */
  public static Schema schemaOf(RowType row, Map<String, Integer> vectorSizes) {
    return ArrowTypes.schemaOf(row, vectorSizes);
  }
}
