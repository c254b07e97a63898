package io.lancetier.formats.value;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.flink.SinkRows;
import io.lancetier.lake.write.BadRowException;
import java.io.UncheckedIOException;
import java.util.List;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Carries a record that cannot be read from the source to the sink, where {@code on_bad_row}
 * decides.
 *
 * <p>The formats of JSON, CSV and files make rows with one more field than the user declared, which
 * is null for a good record. A table that has no {@link #COLUMN} for it fails at the first bad one.
 */
public final class BadRecords {
  public static final String COLUMN = "_lance_tier_bad_record";

  public static final ConfigOption<Boolean> IGNORE_PARSE_ERRORS =
      ConfigOptions.key("ignore-parse-errors").booleanType().defaultValue(false);
  public static final ConfigOption<Boolean> FAIL_ON_MISSING_FIELD =
      ConfigOptions.key("fail-on-missing-field").booleanType().defaultValue(false);

  private BadRecords() {}

  /** The columns of {@code produced} that the user declared. */
  public static RowType declared(DataType produced) {
    List<RowType.RowField> fields = ((RowType) produced.getLogicalType()).getFields();
    return new RowType(fields.subList(0, fields.size() - (areCarriedIn(produced) ? 1 : 0)));
  }

  public static RowData carry(RowType declared, BadRowException bad, String place, String record) {
    return carrying(declared, pack(bad, place, record));
  }

  /**
   * The same for a record whose file or schema has declared its type, by which its JSON can be read
   * again.
   */
  public static RowData carry(
      RowType declared, BadRowException bad, String place, RowData record, RowType own) {
    return carrying(
        declared,
        parts(bad, place, SinkRows.toJson(record, own)).add(own.asSerializableString()).toString());
  }

  private static RowData carrying(RowType declared, String packed) {
    GenericRowData row = new GenericRowData(declared.getFieldCount() + 1);
    row.setField(declared.getFieldCount(), StringData.fromString(packed));
    return row;
  }

  public static boolean isCarried(RowData row) {
    return !row.isNullAt(row.getArity() - 1);
  }

  /** The reverse of {@link #unpack}. */
  public static String pack(BadRowException bad, String place, String record) {
    return parts(bad, place, record).toString();
  }

  private static ArrayNode parts(BadRowException bad, String place, String record) {
    return StoredJson.MAPPER
        .createArrayNode()
        .add(bad.column())
        .add(bad.reason() + place)
        .add(record)
        .add(place);
  }

  /**
   * A value of {@link #COLUMN}.
   *
   * @param type the record's own in Flink's notation; empty if it has none
   */
  public record Carried(BadRowException problem, String record, String place, String type) {
    public static Carried of(Object packed) {
      try {
        JsonNode parts = StoredJson.MAPPER.readTree(packed.toString());
        String record = parts.path(2).asText();
        return new Carried(
            new BadRowException(parts.path(0).asText(), parts.path(1).asText(), record),
            record,
            parts.path(3).asText(),
            parts.path(4).asText());
      } catch (JsonProcessingException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** What was wrong, given the value of {@link #COLUMN}. */
  public static BadRowException unpack(Object carried) {
    return Carried.of(carried).problem;
  }

  public static boolean areCarriedIn(DataType produced) {
    List<String> names = DataType.getFieldNames(produced);
    return !names.isEmpty() && names.get(names.size() - 1).equals(COLUMN);
  }

  /** A format's row without its further field. It throws what that holds. */
  public static RowData requireGood(RowData row) {
    int columns = row.getArity() - 1;
    if (isCarried(row)) {
      throw unpack(row.getString(columns));
    }
    GenericRowData good = new GenericRowData(columns);
    for (int i = 0; i < columns; i++) {
      good.setField(i, ((GenericRowData) row).getField(i));
    }
    return good;
  }
}
