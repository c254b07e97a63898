package io.lancetier.flink.internal.convert;

import io.lancetier.engine.schema.Unicode;
import io.lancetier.lake.write.BadRowException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/** Finds the Java values that Flink's converters would silently wrap, garble or make null. */
final class ExternalValues {
  private ExternalValues() {}

  static boolean needsCheck(LogicalType type) {
    return LogicalTypeChecks.hasNested(
        type,
        nested ->
            nested.is(LogicalTypeRoot.DECIMAL)
                || nested.isAnyOf(
                    LogicalTypeFamily.CHARACTER_STRING,
                    LogicalTypeFamily.DATETIME,
                    LogicalTypeFamily.INTERVAL));
  }

  static void check(@Nullable Object value, LogicalType type, String column) {
    if (value instanceof String text) {
      if (!Unicode.isWellFormed(text)) {
        throw new BadRowException(column, Unicode.ILL_FORMED);
      }
    } else if (value instanceof Object[] elements) {
      check(Arrays.asList(elements), type, column);
    } else if (value instanceof Collection<?> elements && type instanceof ArrayType array) {
      String path = column + "[]";
      elements.forEach(element -> check(element, array.getElementType(), path));
    } else if (value instanceof Map<?, ?> map && !type.getChildren().isEmpty()) {
      // A multiset has one child type, and its counts need no check.
      map.forEach(
          (key, entry) -> {
            check(key, type.getChildren().get(0), column + ".key");
            check(entry, type.getChildren().get(type.getChildren().size() - 1), column + ".value");
          });
    } else if (value instanceof Row row && type instanceof RowType fields) {
      boolean byName = row.getFieldNames(false) != null;
      for (int i = 0; i < fields.getFieldCount(); i++) {
        String name = fields.getFields().get(i).getName();
        check(
            byName ? row.getField(name) : row.getField(i),
            fields.getTypeAt(i),
            column + "." + name);
      }
    } else if (value != null && !fits(value, type)) {
      throw new BadRowException(column, value + " overflows " + type.asSummaryString());
    }
  }

  @SuppressWarnings("ReturnValueIgnored") // The conversions throw on overflow.
  private static boolean fits(Object value, LogicalType type) {
    try {
      if (value instanceof LocalDate date) {
        Math.toIntExact(date.toEpochDay());
      } else if (value instanceof LocalDateTime time) {
        time.toInstant(ZoneOffset.UTC).toEpochMilli();
      } else if (value instanceof Instant instant) {
        instant.toEpochMilli();
      } else if (value instanceof Duration duration) {
        duration.toMillis();
      }
    } catch (ArithmeticException e) {
      return false;
    }
    return !(value instanceof BigDecimal number && type instanceof DecimalType decimal)
        || DecimalData.fromBigDecimal(number, decimal.getPrecision(), decimal.getScale()) != null;
  }
}
