package io.lancetier.flink.internal.convert;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.DecimalNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.schema.ArrowJson;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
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
    return row == null ? "null" : object(row, type).toString();
  }

  /** The same for the first field alone. */
  public static String ofField(RowData row, RowType type) {
    return value(row, 0, type.getTypeAt(0)).toString();
  }

  /** Which change the row is, or nothing without a row. */
  public static String kind(@Nullable RowData row) {
    return row == null ? "" : row.getRowKind().name().toLowerCase(Locale.ROOT);
  }

  private static ObjectNode object(RowData row, RowType type) {
    ObjectNode object = StoredJson.MAPPER.createObjectNode();
    for (int i = 0; i < type.getFieldCount(); i++) {
      object.set(type.getFields().get(i).getName(), value(row, i, type.getTypeAt(i)));
    }
    return object;
  }

  private static ArrayNode array(ArrayData elements, LogicalType type) {
    RowData view = new ElementsAsRow().pointTo(elements);
    ArrayNode array = StoredJson.MAPPER.createArrayNode();
    IntStream.range(0, elements.size()).forEach(i -> array.add(value(view, i, type)));
    return array;
  }

  private static JsonNode value(RowData row, int position, LogicalType declared) {
    LogicalType type = ArrowTypes.plain(declared);
    Object value = RowData.createFieldGetter(type.copy(true), position).getFieldOrNull(row);
    if (value == null) {
      return NullNode.getInstance();
    }
    if (ExactTimes.isOne(declared)) {
      return text(
          ExactTimes.asTime(declared).isPresent()
              ? LocalTime.ofNanoOfDay((long) value)
              : Duration.of((long) value, ChronoUnit.MICROS));
    }
    if (value instanceof RowData nested) {
      return object(nested, (RowType) type);
    }
    if (value instanceof ArrayData elements) {
      return array(elements, ((ArrayType) type).getElementType());
    }
    if (value instanceof MapData map) {
      ArrayNode keys = array(map.keyArray(), ((MapType) type).getKeyType());
      ArrayNode values = array(map.valueArray(), ((MapType) type).getValueType());
      ObjectNode object = StoredJson.MAPPER.createObjectNode();
      IntStream.range(0, keys.size())
          .forEach(
              i ->
                  object.set(
                      keys.get(i).isValueNode() ? keys.get(i).asText() : keys.get(i).toString(),
                      values.get(i)));
      return object;
    }
    return switch (type.getTypeRoot()) {
      case CHAR, VARCHAR -> TextNode.valueOf(new String(((StringData) value).toBytes(), UTF_8));
      case DECIMAL -> DecimalNode.valueOf(((DecimalData) value).toBigDecimal());
      case DATE -> text(LocalDate.ofEpochDay((int) value));
      case TIME_WITHOUT_TIME_ZONE ->
          text(
              (int) value < 0 || (int) value >= Duration.ofDays(1).toMillis()
                  ? value
                  : LocalTime.ofNanoOfDay((int) value * 1_000_000L));
      case TIMESTAMP_WITHOUT_TIME_ZONE ->
          text(LocalDateTime.ofInstant(((TimestampData) value).toInstant(), ZoneOffset.UTC));
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> text(((TimestampData) value).toInstant());
      case INTERVAL_DAY_TIME -> text(Duration.ofMillis((long) value));
      default -> StoredJson.MAPPER.valueToTree(value);
    };
  }

  private static JsonNode text(Object value) {
    return TextNode.valueOf(ArrowJson.text(value));
  }
}
