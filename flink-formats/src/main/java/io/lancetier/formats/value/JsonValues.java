package io.lancetier.formats.value;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import io.lancetier.engine.schema.Unicode;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.MultisetType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON straight into Flink's internal values, guided by their types. Fields that are not
 * columns are skipped.
 */
public final class JsonValues {
  private static final int MAX_DEPTH = 200;
  public static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(com.fasterxml.jackson.core.json.JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MAX_DEPTH)
                  .maxStringLength(InputText.MAX_RECORD_CHARS)
                  .build())
          .build();

  /** Reads the value at the parser's first token. */
  public interface Body<T> {
    T read(JsonParser parser) throws IOException;
  }

  private final boolean requireAllFields;
  private final IdentityHashMap<RowType, NameMatch> names = new IdentityHashMap<>();

  private final boolean inferred;

  public JsonValues(boolean requireAllFields) {
    this(requireAllFields, false);
  }

  /** With {@code inferred} types, nothing is rounded or left out. */
  public JsonValues(boolean requireAllFields, boolean inferred) {
    this.requireAllFields = requireAllFields;
    this.inferred = inferred;
  }

  /** Reads one object into a row that has a spare field for {@link BadRecords}. */
  public RowData record(String json, RowType type) {
    return whole(
        json,
        "",
        parser -> {
          if (parser.currentToken() != JsonToken.START_OBJECT) {
            throw new BadRowException("", "the record is not a JSON object");
          }
          return row(parser, type, "", 1);
        });
  }

  public @Nullable Object value(String json, LogicalType type, String column) {
    return whole(json, column, parser -> Optional.ofNullable(value(parser, type, column)))
        .orElse(null);
  }

  public static <T> T whole(String json, String column, Body<T> body) {
    try (JsonParser parser = JSON.createParser(json)) {
      parser.nextToken();
      T value = body.read(parser);
      if (parser.nextToken() != null) {
        throw new BadRowException(column, "something follows the JSON value");
      }
      return value;
    } catch (IOException e) {
      throw new BadRowException(
          column,
          "malformed JSON: "
              + (Unicode.isWellFormed(json) && json.indexOf(0) < 0
                  ? describe(e)
                  : "it is not UTF-8 text"));
    }
  }

  public static String describe(IOException failure) {
    return failure instanceof JsonProcessingException malformed
        ? malformed
            .getOriginalMessage()
            .replaceAll("(?s) \\((start marker|for \\w+ starting) at .*", "")
        : failure.toString();
  }

  private @Nullable Object value(JsonParser parser, LogicalType type, String column)
      throws IOException {
    JsonToken token = parser.currentToken();
    if (token == JsonToken.VALUE_NULL) {
      return null;
    }
    if (token == JsonToken.START_OBJECT && type instanceof RowType row) {
      return row(parser, row, column + ".", 0);
    }
    if (token == JsonToken.START_OBJECT && type instanceof MapType map) {
      return map(parser, map.getKeyType(), map.getValueType(), column);
    }
    if (token == JsonToken.START_OBJECT && type instanceof MultisetType set) {
      return map(parser, set.getElementType(), new IntType(), column);
    }
    if (token == JsonToken.START_ARRAY && type instanceof ArrayType array) {
      return array(parser, array.getElementType(), column + "[]");
    }
    if (token == JsonToken.VALUE_NUMBER_INT
        && type instanceof BigIntType
        && parser.getNumberType() != JsonParser.NumberType.BIG_INTEGER) {
      return parser.getLongValue();
    }
    if (token == JsonToken.VALUE_NUMBER_INT
        && type instanceof IntType
        && parser.getNumberType() == JsonParser.NumberType.INT) {
      return parser.getIntValue();
    }
    if (token == JsonToken.VALUE_NUMBER_FLOAT
        && type instanceof DoubleType
        && !inferred
        && Double.isFinite(parser.getDoubleValue())) {
      return parser.getDoubleValue();
    }
    if (token.isNumeric() && type instanceof FloatType && Float.isFinite(parser.getFloatValue())) {
      return parser.getFloatValue();
    }
    if (token.isScalarValue()) {
      return inferred
          ? Lossless.parse(parser.getText(), type, column)
          : TextValues.parse(parser.getText(), type, column);
    }
    // As in Flink's format, a STRING column takes an object or array as its JSON text.
    StringWriter text = new StringWriter();
    try (JsonGenerator copy = JSON.createGenerator(text)) {
      for (int depth = 0; ; parser.nextToken()) {
        if (parser.currentToken().isNumeric()) {
          copy.writeNumber(parser.getText());
        } else {
          copy.copyCurrentEvent(parser);
        }
        depth +=
            parser.currentToken().isStructStart()
                ? 1
                : parser.currentToken().isStructEnd() ? -1 : 0;
        if (depth == 0) {
          break;
        }
      }
    }
    if (!type.is(LogicalTypeFamily.CHARACTER_STRING)) {
      throw TextValues.misfit(text.toString(), type, column, "is not a valid ");
    }
    return TextValues.parse(text.toString(), type, column);
  }

  private GenericRowData row(JsonParser parser, RowType type, String prefix, int spareFields)
      throws IOException {
    NameMatch match = names.computeIfAbsent(type, row -> new NameMatch(row.getFieldNames()));
    GenericRowData row = new GenericRowData(type.getFieldCount() + spareFields);
    BitSet seen = new BitSet();
    Map<Integer, Alike> alike = null;
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      int position = match.exact(name);
      parser.nextToken();
      if (position < 0 && inferred) {
        position = match.exact(ColumnNames.storable(name, spareFields == 0));
      }
      if (position >= 0) {
        if (inferred && seen.get(position)) {
          throw new BadRowException(
              prefix + type.getFieldNames().get(position), "the record has two values for it");
        }
        row.setField(
            position,
            value(parser, type.getTypeAt(position), prefix.isEmpty() ? name : prefix + name));
        seen.set(position);
        continue;
      }
      position = match.alike(name);
      if (position < 0 || seen.get(position) || (alike != null && alike.containsKey(position))) {
        leaveOut(prefix + name, parser.currentToken() != JsonToken.VALUE_NULL);
        parser.skipChildren();
      } else {
        alike = alike == null ? new HashMap<>() : alike;
        alike.put(position, readAlike(parser, type.getTypeAt(position), prefix + name));
      }
    }
    if (alike != null) {
      alike.forEach((position, field) -> take(field, position, row, seen));
    }
    if (requireAllFields && seen.cardinality() < type.getFieldCount()) {
      throw new BadRowException(
          prefix + type.getFieldNames().get(seen.nextClearBit(0)), "the field is missing");
    }
    return row;
  }

  /** A field whose name is like a column's. One of the very name may follow, as id does _id. */
  private record Alike(String name, @Nullable Object value, @Nullable BadRowException problem) {}

  private Alike readAlike(JsonParser parser, LogicalType type, String name) throws IOException {
    JsonStreamContext around =
        parser.currentToken().isStructStart()
            ? parser.getParsingContext().getParent()
            : parser.getParsingContext();
    try {
      return new Alike(name, value(parser, type, name), null);
    } catch (BadRowException e) {
      while (!around.equals(parser.getParsingContext())) {
        parser.nextToken();
      }
      return new Alike(name, null, e);
    }
  }

  private void take(Alike field, int position, GenericRowData row, BitSet seen) {
    if (seen.get(position)) {
      leaveOut(field.name, field.value != null || field.problem != null);
    } else if (field.problem != null) {
      throw field.problem;
    } else {
      row.setField(position, field.value);
      seen.set(position);
    }
  }

  private void leaveOut(String field, boolean hasValue) {
    if (inferred && hasValue) {
      throw Lossless.unknownField(field);
    }
  }

  private ArrayData array(JsonParser parser, LogicalType elementType, String column)
      throws IOException {
    float[] floats = new float[elementType instanceof FloatType ? 64 : 0];
    int count = 0;
    JsonToken token = parser.nextToken();
    // An embedding is not boxed.
    for (;
        floats.length > 0 && token.isNumeric() && Float.isFinite(parser.getFloatValue());
        token = parser.nextToken()) {
      floats = count < floats.length ? floats : Arrays.copyOf(floats, 4 * count);
      floats[count++] = parser.getFloatValue();
    }
    if (count > 0 && token == JsonToken.END_ARRAY) {
      return new GenericArrayData(Arrays.copyOf(floats, count));
    }
    List<@Nullable Object> elements = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      elements.add(floats[i]);
    }
    for (; token != JsonToken.END_ARRAY; token = parser.nextToken()) {
      elements.add(value(parser, elementType, column));
    }
    return arrayOf(elements, elementType);
  }

  /** Flink casts an array's storage to the class of its elements. */
  public static ArrayData arrayOf(List<@Nullable Object> elements, LogicalType type) {
    return new GenericArrayData(
        elements.toArray(
            (Object[])
                java.lang.reflect.Array.newInstance(
                    LogicalTypeUtils.toInternalConversionClass(type), elements.size())));
  }

  private MapData map(JsonParser parser, LogicalType keyType, LogicalType valueType, String column)
      throws IOException {
    Map<Object, @Nullable Object> entries = new LinkedHashMap<>();
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      parser.nextToken();
      entries.put(
          TextValues.parse(name, keyType, column + ".key"),
          value(parser, valueType, column + ".value"));
    }
    return new GenericMapData(entries);
  }
}
