package io.lancetier.formats.infer;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import io.lancetier.engine.schema.SchemaRules;
import io.lancetier.formats.csv.Notation;
import io.lancetier.formats.value.ColumnNames;
import io.lancetier.formats.value.JsonValues;
import io.lancetier.formats.value.Lossless;
import io.lancetier.formats.value.NameMatch;
import io.lancetier.formats.value.TextValues;
import io.lancetier.formats.value.UnitedTypes;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.BooleanType;
import org.apache.flink.table.types.logical.DateType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.LocalZonedTimestampType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.VarCharType;
import org.jspecify.annotations.Nullable;

/** What has been seen of one field's values, and the narrowest type that loses nothing of any. */
final class Observed {
  /** Objects with more names are maps, and deeper ones are documents. Both stay JSON text. */
  private static final int MOST_NESTED_FIELDS = 200;

  private static final int DEEPEST = 10;

  /** With more fields of text, a column is meant to be text. */
  private static final int MOST_STRAYS = 100;

  /** Written without a point or a signed exponent, 12e34 is rather a hash than a number. */
  private static final Pattern HASH = Pattern.compile("[0-9]+[eE][0-9]+");

  private static final Pattern NOT_FINITE = Pattern.compile("(?i)nan|[+-]?inf(inity)?");
  private static final Pattern ISO =
      Pattern.compile(
          "[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9:.]{2,15}(Z|[+-][0-9:]{2,5})?)?");

  /** A field that has had this many values is not looked at again once the sample is full. */
  private static final int ENOUGH_VALUES = 1000;

  private enum Kind {
    NONE,
    BOOLEAN,
    NUMBER,
    DATE,
    TIMESTAMP,
    TIMESTAMP_LTZ,
    ARRAY,
    OBJECT,
    TEXT
  }

  private final int depth;
  private final Map<String, Observed> fields = new LinkedHashMap<>();
  private final NameMatch names = new NameMatch(List.of());
  private Kind kind = Kind.NONE;
  private int values;
  private boolean fractions;
  private boolean fitLong = true;
  private boolean fitDouble = true;
  private boolean fitFloat = true;
  private boolean hasNull;

  /**
   * Whether it has had words for what is missing or not finite, which are text if nothing else
   * comes.
   */
  private boolean specials;

  private String firstMarker = "";

  private int wholeDigits;
  private int scale;
  private @Nullable Observed element;

  /** Of all arrays: -1 before the first, and 0 if they differ. */
  private int length = -1;

  /** CSV fields that have a type, those that have none, and the first of those. */
  private long typedFields;

  private long textFields;
  private String firstText = "";

  Observed(int depth) {
    this.depth = depth;
  }

  private boolean is(Kind next) {
    kind =
        (kind == Kind.NONE && (!fractions || next == Kind.NUMBER)) || kind == next
            ? next
            : Kind.TEXT;
    return kind == next;
  }

  Map<String, Observed> fields() {
    return fields;
  }

  boolean hasColumnFor(String name) {
    return fields.containsKey(name) || names.find(name).filter(fields::containsKey).isPresent();
  }

  boolean isUnseen() {
    return kind == Kind.NONE && !specials;
  }

  private Observed field(String name) {
    return fields.computeIfAbsent(name, unseen -> new Observed(depth + 1));
  }

  /**
   * The column for a field of a record. Names that differ only in spelling share one, unless a
   * record has both.
   *
   * @param taken the columns of the record's earlier fields, each with its field's name
   */
  Observed column(String name, Map<String, String> taken) {
    String column = fields.containsKey(name) ? name : names.findOrAdd(name);
    String rival = taken.put(column, name);
    if (rival == null) {
      return field(column);
    }
    field(rival);
    return field(name);
  }

  /**
   * Takes in the value at the parser's token. A JSON string is text, unless it is an ISO date or
   * time.
   */
  void addJson(JsonParser parser) throws IOException {
    JsonToken token = parser.currentToken();
    values = Math.min(ENOUGH_VALUES, values + (token == JsonToken.VALUE_NULL ? 0 : 1));
    if (token == JsonToken.VALUE_NULL) {
      hasNull = true;
    } else if (token.isNumeric()) {
      addNumber(parser.getText());
    } else if (token == JsonToken.VALUE_STRING && kind != Kind.TEXT) {
      addString(parser.getText());
    } else if (token.isBoolean()) {
      is(Kind.BOOLEAN);
    } else if (token == JsonToken.START_OBJECT && depth < DEEPEST && is(Kind.OBJECT)) {
      Map<String, String> taken = new HashMap<>();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        parser.nextToken();
        (depth == 0 ? column(name, taken) : field(name)).addJson(parser);
      }
      if (depth > 0 && fields.size() > MOST_NESTED_FIELDS) {
        kind = Kind.TEXT;
        fields.clear();
      }
    } else if (token == JsonToken.START_ARRAY && depth < DEEPEST && is(Kind.ARRAY)) {
      Observed elements = element != null ? element : new Observed(depth + 1);
      element = elements;
      int count = 0;
      for (; parser.nextToken() != JsonToken.END_ARRAY; count++) {
        elements.addJson(parser);
      }
      length = length < 0 || length == count ? count : 0;
    } else {
      kind = Kind.TEXT;
      parser.skipChildren();
    }
  }

  /** JSON has no number for what is not finite, so programs write it as a string. */
  private void addString(String text) {
    if (NOT_FINITE.matcher(text).matches() && (kind == Kind.NONE || kind == Kind.NUMBER)) {
      addNotFinite();
      return;
    }
    try {
      if (ISO.matcher(text).matches()) {
        addTime(text);
      } else {
        kind = Kind.TEXT;
      }
    } catch (BadRowException noTime) {
      kind = Kind.TEXT;
    }
  }

  /** Alone, such words make no column of numbers. */
  private void addNotFinite() {
    specials = true;
    fractions = true;
    wholeDigits = Integer.MAX_VALUE / 2;
  }

  /**
   * Whether the value at the parser's token has a field that is unknown, or little known. It reads
   * past the value.
   */
  boolean learnsFrom(JsonParser parser) throws IOException {
    JsonToken token = parser.currentToken();
    boolean learns =
        depth > 0 && token != JsonToken.VALUE_NULL && kind != Kind.TEXT && values < ENOUGH_VALUES;
    if (token == JsonToken.START_OBJECT && kind == Kind.OBJECT) {
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        parser.nextToken();
        Observed field = fields.get(name);
        learns |= (field != null ? field : new Observed(depth + 1)).learnsFrom(parser);
      }
    } else if (token == JsonToken.START_ARRAY
        && kind == Kind.ARRAY
        && element != null
        && !element.isScalar()) {
      while (parser.nextToken() != JsonToken.END_ARRAY) {
        learns |= element.learnsFrom(parser);
      }
    } else {
      parser.skipChildren();
    }
    return learns;
  }

  private boolean isScalar() {
    return kind != Kind.NONE && kind != Kind.OBJECT && kind != Kind.ARRAY;
  }

  /**
   * Takes in a CSV field that is not null. {@code commas} says whether it may be a number in a
   * local style.
   */
  void addText(String field, Notation notation, boolean commas) {
    String text = field.strip();
    if (textFields > MOST_STRAYS || text.isEmpty()) {
      return;
    }
    if (Lossless.marksMissing(text)) {
      specials = true;
      hasNull = true;
      firstMarker = firstMarker.isEmpty() ? text : firstMarker;
      return;
    }
    Observed alone = kind == Kind.TEXT ? new Observed(depth) : this;
    alone.addTyped(text, notation, commas);
    if (alone.kind != Kind.TEXT) {
      typedFields++;
    } else if (textFields++ == 0) {
      firstText = text;
    }
  }

  /** The first CSV field that stands for null, in a column that is not text. */
  Optional<String> marker() {
    return Optional.of(firstMarker)
        .filter(text -> !text.isEmpty() && !type().is(LogicalTypeFamily.CHARACTER_STRING));
  }

  /** The first of a few CSV fields that make text of a column whose others have a type. */
  Optional<String> stray() {
    return Optional.of(firstText)
        .filter(text -> textFields > 0 && textFields <= MOST_STRAYS && typedFields > textFields);
  }

  private void addTyped(String text, Notation notation, boolean commas) {
    try {
      // Spaces and repeated dots group the digits of phone numbers and addresses too.
      String number =
          TextValues.isNumber(text) || (text.contains(",") && (commas || text.contains(".")))
              ? notation.number(text, "")
              : text;
      if (NOT_FINITE.matcher(text).matches() && (kind == Kind.NONE || kind == Kind.NUMBER)) {
        addNotFinite();
      } else if (TextValues.isNumber(number)
          && !Lossless.isCode(number)
          && !number.endsWith(".")
          && !HASH.matcher(number).matches()) {
        addNumber(number);
      } else if (text.equalsIgnoreCase("true") || text.equalsIgnoreCase("false")) {
        is(Kind.BOOLEAN);
      } else if (text.startsWith("[")) {
        JsonValues.whole(
            text,
            "",
            parser -> {
              addJson(parser);
              return true;
            });
      } else {
        addTime(notation.date(text, ""));
      }
    } catch (BadRowException notTyped) {
      kind = Kind.TEXT;
    }
  }

  private void addTime(String text) {
    if (!text.contains(":")) {
      TextValues.parse(text, new DateType(), "");
      is(Kind.DATE);
      return;
    }
    boolean zoned = TextValues.OFFSET.matcher(text).find();
    TimestampData time =
        (TimestampData)
            TextValues.parse(text, zoned ? new LocalZonedTimestampType() : new TimestampType(), "");
    scale = Math.max(scale, Lossless.fractionDigits(time));
    is(zoned ? Kind.TIMESTAMP_LTZ : Kind.TIMESTAMP);
  }

  private void addNumber(String text) {
    if (!is(Kind.NUMBER)) {
      return;
    }
    if (!TextValues.isNumber(text)) {
      kind = NOT_FINITE.matcher(text).matches() ? kind : Kind.TEXT;
      addNotFinite();
      return;
    }
    BigDecimal number = new BigDecimal(text);
    double value = com.fasterxml.jackson.core.io.NumberInput.parseDouble(text, true);
    fractions = fractions || !StringUtils.containsNone(text, '.', 'e', 'E');
    wholeDigits = Math.max(wholeDigits, number.precision() - number.scale());
    scale = Math.max(scale, number.scale());
    fitLong =
        fitLong
            && (fractions || text.length() < 19 || number.toBigInteger().bitLength() < Long.SIZE);
    fitDouble = fitDouble && Lossless.fitsDouble(text, value);
    fitFloat = fitFloat && depth > 1 && Lossless.fitsFloat(text, value);
  }

  /** The length of a column's arrays, if they are a vector's, or else 0. */
  int vectorSize() {
    return kind == Kind.ARRAY
            && depth == 1
            && length > 1
            && length <= SchemaRules.MAX_VECTOR_SIZE
            && element != null
            && !element.hasNull
            && element.type() instanceof DoubleType
        ? length
        : 0;
  }

  LogicalType type() {
    return switch (kind) {
      case BOOLEAN -> new BooleanType();
      case NUMBER -> numberType();
      case DATE -> new DateType();
      case TIMESTAMP -> new TimestampType(Math.max(6, scale));
      case TIMESTAMP_LTZ -> new LocalZonedTimestampType(Math.max(6, scale));
      case ARRAY ->
          new ArrayType(
              vectorSize() > 0 && requireNonNull(element).fitFloat
                  ? new FloatType()
                  : requireNonNull(element).type());
      case OBJECT -> rowType();
      case NONE -> specials ? VarCharType.STRING_TYPE : UnitedTypes.UNKNOWN;
      case TEXT -> VarCharType.STRING_TYPE;
    };
  }

  private LogicalType numberType() {
    if (fractions ? fitDouble : fitLong) {
      return fractions ? new DoubleType() : new BigIntType();
    }
    return wholeDigits + scale <= DecimalType.MAX_PRECISION
        ? new DecimalType(DecimalType.MAX_PRECISION, scale)
        : VarCharType.STRING_TYPE;
  }

  private LogicalType rowType() {
    Map<String, RowType.RowField> named = new LinkedHashMap<>();
    fields.forEach(
        (name, field) ->
            named.put(
                ColumnNames.storable(name, true),
                new RowType.RowField(ColumnNames.storable(name, true), field.type())));
    return named.isEmpty() || named.size() < fields.size()
        ? VarCharType.STRING_TYPE
        : new RowType(List.copyOf(named.values()));
  }
}
