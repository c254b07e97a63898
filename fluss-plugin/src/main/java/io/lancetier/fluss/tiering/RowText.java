package io.lancetier.fluss.tiering;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.schema.ArrowJson;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.fluss.row.Decimal;
import org.apache.fluss.row.InternalArray;
import org.apache.fluss.row.InternalMap;
import org.apache.fluss.row.InternalRow;
import org.apache.fluss.row.TimestampLtz;
import org.apache.fluss.row.TimestampNtz;
import org.apache.fluss.types.ArrayType;
import org.apache.fluss.types.DataField;
import org.apache.fluss.types.DataType;
import org.apache.fluss.types.MapType;
import org.apache.fluss.types.RowType;
import org.jspecify.annotations.Nullable;

/** Writes one of Fluss's rows as JSON, for the dead-letter table. */
final class RowText {
  private RowText() {}

  static String of(InternalRow row, RowType type) {
    return value(row, type).toString();
  }

  private static JsonNode value(@Nullable Object value, DataType type) {
    if (value instanceof InternalRow row) {
      ObjectNode object = StoredJson.MAPPER.createObjectNode();
      List<DataField> fields = ((RowType) type).getFields();
      for (int i = 0; i < Math.min(fields.size(), row.getFieldCount()); i++) {
        object.set(
            fields.get(i).getName(),
            value(
                InternalRow.createFieldGetter(fields.get(i).getType().copy(true), i)
                    .getFieldOrNull(row),
                fields.get(i).getType()));
      }
      return object;
    }
    if (value instanceof InternalArray elements) {
      return array(elements, ((ArrayType) type).getElementType());
    }
    if (value instanceof InternalMap map) {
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
    return value == null
        ? NullNode.getInstance()
        : StoredJson.MAPPER.valueToTree(
            switch (type.getTypeRoot()) {
              case CHAR, STRING -> value.toString();
              case DECIMAL -> ((Decimal) value).toBigDecimal();
              case DATE -> LocalDate.ofEpochDay((int) value).toString();
              case TIME_WITHOUT_TIME_ZONE ->
                  ArrowJson.text(LocalTime.MIDNIGHT.plus(Duration.ofMillis((int) value)));
              case TIMESTAMP_WITHOUT_TIME_ZONE ->
                  ArrowJson.text(((TimestampNtz) value).toLocalDateTime());
              case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> ((TimestampLtz) value).toInstant().toString();
              default -> value;
            });
  }

  private static ArrayNode array(InternalArray elements, DataType type) {
    InternalArray.ElementGetter getter = InternalArray.createElementGetter(type.copy(true));
    ArrayNode array = StoredJson.MAPPER.createArrayNode();
    IntStream.range(0, elements.size())
        .forEach(i -> array.add(value(getter.getElementOrNull(elements, i), type)));
    return array;
  }
}
