package io.lancetier.formats.value;

import static java.util.Objects.requireNonNull;

import io.lancetier.flink.SinkRows;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.jspecify.annotations.Nullable;

/**
 * Turns values of a file's own type into those of a column's, as strictly as if they had been text.
 */
public final class Casts {
  private static final UnaryOperator<Object> NONE = UnaryOperator.identity();

  private Casts() {}

  static UnaryOperator<Object> of(
      LogicalType from, LogicalType to, String column, boolean inferred) {
    if (from.equals(to.copy(true))) {
      return NONE;
    }
    if (from instanceof RowType given && to instanceof RowType wanted) {
      return row(given, wanted, column + ".", 0, inferred);
    }
    if (from instanceof ArrayType given && to instanceof ArrayType wanted) {
      Function<ArrayData, List<@Nullable Object>> elements =
          elements(given.getElementType(), wanted.getElementType(), column + "[]", inferred);
      return array ->
          JsonValues.arrayOf(elements.apply((ArrayData) array), wanted.getElementType());
    }
    if (from instanceof MapType given && to instanceof MapType wanted) {
      Function<ArrayData, List<@Nullable Object>> keys =
          elements(given.getKeyType(), wanted.getKeyType(), column + ".key", inferred);
      Function<ArrayData, List<@Nullable Object>> values =
          elements(given.getValueType(), wanted.getValueType(), column + ".value", inferred);
      return map -> {
        Iterator<@Nullable Object> value = values.apply(((MapData) map).valueArray()).iterator();
        Map<@Nullable Object, @Nullable Object> entries = new LinkedHashMap<>();
        keys.apply(((MapData) map).keyArray()).forEach(key -> entries.put(key, value.next()));
        return new GenericMapData(entries);
      };
    }
    if (from.is(LogicalTypeFamily.BINARY_STRING) && to.is(LogicalTypeFamily.CHARACTER_STRING)) {
      return bytes -> StringData.fromBytes((byte[]) bytes);
    }
    if (from.is(LogicalTypeFamily.TIMESTAMP) && to.is(LogicalTypeFamily.TIMESTAMP)) {
      int digits = inferred ? LogicalTypeChecks.getPrecision(to) : TimestampType.MAX_PRECISION;
      return time -> {
        if (Lossless.fractionDigits((TimestampData) time) > digits) {
          throw TextValues.misfit(
              time.toString(), to, column, "would lose digits as the inferred ");
        }
        return time;
      };
    }
    if (from.is(LogicalTypeFamily.INTEGER_NUMERIC) && to instanceof BigIntType) {
      return value -> ((Number) value).longValue();
    }
    if (from instanceof FloatType && to instanceof DoubleType) {
      return value -> ((Float) value).doubleValue();
    }
    RowType single = RowType.of(from);
    JsonValues json = new JsonValues(false, inferred);
    UnaryOperator<Object> byText =
        value ->
            requireNonNull(
                json.value(SinkRows.fieldToJson(GenericRowData.of(value), single), to, column));
    return from instanceof DoubleType && to instanceof FloatType
        ? value ->
            Math.abs((double) value) <= Float.MAX_VALUE
                ? (Object) ((Double) value).floatValue()
                : byText.apply(value)
        : byText;
  }

  /** Matches fields by name. One that the file lacks is null. */
  public static UnaryOperator<Object> row(
      RowType given, RowType wanted, String prefix, int spareFields, boolean inferred) {
    int[] places = new NameMatch(wanted.getFieldNames()).places(given.getFieldNames());
    List<UnaryOperator<Object>> casts =
        IntStream.range(0, places.length)
            .mapToObj(
                i ->
                    places[i] < 0
                        ? NONE
                        : of(
                            given.getTypeAt(places[i]),
                            wanted.getTypeAt(i),
                            prefix + wanted.getFieldNames().get(i),
                            inferred))
            .toList();
    int[] unread =
        IntStream.range(0, inferred ? given.getFieldCount() : 0)
            .filter(place -> !ArrayUtils.contains(places, place))
            .toArray();
    return source -> {
      for (int place : unread) {
        if (!((GenericRowData) source).isNullAt(place)) {
          throw Lossless.unknownField(prefix + given.getFieldNames().get(place));
        }
      }
      GenericRowData row = new GenericRowData(places.length + spareFields);
      for (int i = 0; i < places.length; i++) {
        Object value = places[i] < 0 ? null : ((GenericRowData) source).getField(places[i]);
        row.setField(i, value == null ? null : casts.get(i).apply(value));
      }
      return row;
    };
  }

  private static Function<ArrayData, List<@Nullable Object>> elements(
      LogicalType from, LogicalType to, String column, boolean inferred) {
    ArrayData.ElementGetter getter = ArrayData.createElementGetter(from);
    UnaryOperator<Object> cast = of(from, to, column, inferred);
    return array -> {
      List<@Nullable Object> elements = new ArrayList<>(array.size());
      for (int i = 0; i < array.size(); i++) {
        Object value = getter.getElementOrNull(array, i);
        elements.add(value == null ? null : cast.apply(value));
      }
      return elements;
    };
  }
}
