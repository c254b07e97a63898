package io.lancetier.formats.value;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.write.BadRowException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Carries a record that cannot be read from the source to the sink, where {@code on_bad_row}
 * decides.
 *
 * <p>The formats of this package expect one more column than the user declared. It is null for a
 * good record.
 */
public final class BadRecords {
  public static final String COLUMN = "_lance_tier_bad_record";

  private BadRecords() {}

  /** The columns of {@code produced} that the user declared. */
  public static RowType declared(DataType produced) {
    List<RowType.RowField> fields = ((RowType) produced.getLogicalType()).getFields();
    if (!fields.get(fields.size() - 1).getName().equals(COLUMN)) {
      throw new ValidationException("This format serves job files only. Use 'json' or 'csv'.");
    }
    return new RowType(fields.subList(0, fields.size() - 1));
  }

  public static RowData carry(RowType declared, BadRowException bad, String place, String record) {
    GenericRowData row = new GenericRowData(declared.getFieldCount() + 1);
    row.setField(declared.getFieldCount(), StringData.fromString(pack(bad, place, record)));
    return row;
  }

  public static boolean isCarried(RowData row) {
    return !row.isNullAt(row.getArity() - 1);
  }

  /** The reverse of {@link #unpack}. */
  public static String pack(BadRowException bad, String place, String record) {
    return StoredJson.MAPPER
        .createArrayNode()
        .add(bad.column())
        .add(bad.reason() + place)
        .add(record)
        .toString();
  }

  /** What was wrong, given the value of {@link #COLUMN}. */
  public static BadRowException unpack(Object carried) {
    try {
      JsonNode parts = StoredJson.MAPPER.readTree(carried.toString());
      return new BadRowException(
          parts.path(0).asText(), parts.path(1).asText(), parts.path(2).asText());
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }
}
