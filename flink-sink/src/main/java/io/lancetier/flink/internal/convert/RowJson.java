package io.lancetier.flink.internal.convert;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.flink.internal.compat.Variants;
import io.lancetier.lake.schema.JsonOutput;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** Writes a row as JSON for the dead-letter table, whatever is wrong with its values. */
public final class RowJson {
  private RowJson() {}

  public static String of(@Nullable RowData row, RowType type) {
    return JsonOutput.of(row == null ? null : object(row, type));
  }

  /** The same for the first field alone. */
  public static String ofField(RowData row, RowType type) {
    return JsonOutput.of(value(row, 0, type.getTypeAt(0)));
  }

  /** Which change the row is, or nothing without a row. */
  public static String kind(@Nullable RowData row) {
    return row == null ? "" : row.getRowKind().name().toLowerCase(Locale.ROOT);
  }

  private static Map<String, @Nullable Object> object(RowData row, RowType type) {
    Map<String, @Nullable Object> object = new LinkedHashMap<>();
    for (int i = 0; i < type.getFieldCount(); i++) {
      // A null in its place would clear the value when the letter is replayed.
      if (!(row instanceof PartialRow partial && partial.unchanged().get(i))) {
        object.put(type.getFields().get(i).getName(), value(row, i, type.getTypeAt(i)));
      }
    }
    return object;
  }

  private static List<?> array(ArrayData elements, LogicalType type) {
    RowData view = new ElementsAsRow().pointTo(elements);
    return IntStream.range(0, elements.size()).mapToObj(i -> value(view, i, type)).toList();
  }

  private static @Nullable Object value(RowData row, int position, LogicalType declared) {
    LogicalType type = ArrowTypes.plain(declared);
    Object value = RowData.createFieldGetter(type.copy(true), position).getFieldOrNull(row);
    if (value == null) {
      return null;
    }
    if (Variants.isOne(type)) {
      return Variants.json(row, position);
    }
    if (ExactTimes.isOne(declared)) {
      return ExactTimes.asTime(declared).isPresent()
          ? LocalTime.ofNanoOfDay((long) value)
          : Duration.of((long) value, ChronoUnit.MICROS);
    }
    if (value instanceof RowData nested) {
      return object(nested, (RowType) type);
    }
    if (value instanceof ArrayData elements) {
      return array(elements, ((ArrayType) type).getElementType());
    }
    if (value instanceof MapData map) {
      return JsonOutput.map(
          array(map.keyArray(), ((MapType) type).getKeyType()),
          array(map.valueArray(), ((MapType) type).getValueType()));
    }
    return switch (type.getTypeRoot()) {
      case CHAR, VARCHAR -> new String(((StringData) value).toBytes(), UTF_8);
      case DECIMAL -> ((DecimalData) value).toBigDecimal();
      case DATE -> LocalDate.ofEpochDay((int) value);
      case TIME_WITHOUT_TIME_ZONE ->
          (int) value < 0 || (int) value >= Duration.ofDays(1).toMillis()
              ? value.toString()
              : LocalTime.ofNanoOfDay((int) value * 1_000_000L);
      case TIMESTAMP_WITHOUT_TIME_ZONE ->
          LocalDateTime.ofInstant(((TimestampData) value).toInstant(), ZoneOffset.UTC);
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> ((TimestampData) value).toInstant();
      case INTERVAL_DAY_TIME -> Duration.ofMillis((long) value);
      default -> value;
    };
  }
}
