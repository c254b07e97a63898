package io.lancetier.flink.internal.convert;

import io.lancetier.lake.write.BadRowException;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.MathUtils;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/** Routes all changes of a key to one writer. Keys that the table would store alike hash alike. */
public final class KeyHash<T> implements KeySelector<T, Integer> {
  private static final long serialVersionUID = 1L;

  private final SerializableFunction<T, RowData> mapper;
  private final RowData.FieldGetter[] getters;
  private final boolean[] timeOfDay;

  public KeyHash(RowType type, List<String> key, SerializableFunction<T, RowData> mapper) {
    this.mapper = mapper;
    this.getters = new RowData.FieldGetter[key.size()];
    this.timeOfDay = new boolean[key.size()];
    for (int i = 0; i < getters.length; i++) {
      int position = type.getFieldIndex(key.get(i));
      getters[i] = RowData.createFieldGetter(type.getTypeAt(position).copy(true), position);
      timeOfDay[i] = type.getTypeAt(position).is(LogicalTypeRoot.TIME_WITHOUT_TIME_ZONE);
    }
  }

  @Override
  public Integer getKey(T element) {
    RowData row;
    try {
      row = mapper.apply(element);
    } catch (PartialRowException e) {
      row = e.row();
    } catch (BadRowException e) {
      // Whichever writer gets it deals with it.
      return 0;
    }
    return hashOf(row, UnaryOperator.identity());
  }

  /** The hash, or nothing for a truncate. */
  public OptionalInt route(T element) {
    RowData row;
    try {
      row = mapper.apply(element);
    } catch (BadRowException e) {
      return OptionalInt.of(0);
    }
    return SpecialRows.isTruncate(row)
        ? OptionalInt.empty()
        : OptionalInt.of(hashOf(row, UnaryOperator.identity()));
  }

  /** A hash that stays the same when a key column is widened or renamed. */
  public int acrossTypes(RowData row) {
    return hashOf(
        row,
        value -> {
          if (value instanceof DecimalData decimal) {
            BigDecimal exact = decimal.toBigDecimal().stripTrailingZeros();
            return exact.scale() <= 0 ? (Object) exact.longValue() : value;
          }
          if (value instanceof Float single) {
            return single.doubleValue();
          }
          return value instanceof Number number && !(value instanceof Double)
              ? (Object) number.longValue()
              : value;
        });
  }

  private int hashOf(RowData row, UnaryOperator<Object> common) {
    int hash = 0;
    for (int i = 0; i < getters.length; i++) {
      Object value = getters[i].getFieldOrNull(row);
      int own = hash(value == null || timeOfDay[i] ? value : common.apply(value), timeOfDay[i]);
      // A sum, so that the order of the columns does not matter.
      hash = (getters.length == 1 ? own : hash + MathUtils.bitMix(own));
    }
    return hash;
  }

  /** Times are hashed by the second, since the column may cut finer digits off. */
  private static int hash(@Nullable Object value, boolean timeOfDay) {
    if (value instanceof TimestampData time) {
      return Long.hashCode(Math.floorDiv(time.getMillisecond(), 1000));
    }
    if (value instanceof DecimalData decimal) {
      return decimal.toBigDecimal().stripTrailingZeros().hashCode();
    }
    if (value instanceof Integer millis && timeOfDay) {
      return millis / 1000;
    }
    return value instanceof byte[] bytes ? Arrays.hashCode(bytes) : Objects.hashCode(value);
  }
}
