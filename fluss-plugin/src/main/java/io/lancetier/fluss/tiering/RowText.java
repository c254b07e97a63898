package io.lancetier.fluss.tiering;

import io.lancetier.lake.schema.JsonOutput;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalTime;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
    return JsonOutput.of(value(row, type));
  }

  private static @Nullable Object value(@Nullable Object value, DataType type) {
    if (value instanceof InternalRow row) {
      Map<String, @Nullable Object> object = new LinkedHashMap<>();
      List<DataField> fields = ((RowType) type).getFields();
      for (int i = 0; i < Math.min(fields.size(), row.getFieldCount()); i++) {
        object.put(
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
      return JsonOutput.map(
          array(map.keyArray(), ((MapType) type).getKeyType()),
          array(map.valueArray(), ((MapType) type).getValueType()));
    }
    return value == null
        ? null
        : switch (type.getTypeRoot()) {
          case CHAR, STRING -> value.toString();
          case DECIMAL -> ((Decimal) value).toBigDecimal();
          case DATE -> LocalDate.ofEpochDay((int) value);
          case TIME_WITHOUT_TIME_ZONE -> LocalTime.MIDNIGHT.plus(Duration.ofMillis((int) value));
          case TIMESTAMP_WITHOUT_TIME_ZONE -> ((TimestampNtz) value).toLocalDateTime();
          case TIMESTAMP_WITH_LOCAL_TIME_ZONE -> ((TimestampLtz) value).toInstant();
          default -> value;
        };
  }

  private static List<?> array(InternalArray elements, DataType type) {
    InternalArray.ElementGetter getter = InternalArray.createElementGetter(type.copy(true));
    return IntStream.range(0, elements.size())
        .mapToObj(i -> value(getter.getElementOrNull(elements, i), type))
        .toList();
  }
}
