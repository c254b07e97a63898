package io.lancetier.lake.schema;

import com.fasterxml.jackson.core.JsonGenerator;
import io.lancetier.engine.schema.Fields;
import java.io.IOException;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.Float2Vector;
import org.apache.arrow.vector.complex.BaseListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.complex.MapVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.DateUnit;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** Walks Arrow vectors, and writes their values as {@link JsonOutput}. */
public final class ArrowJson {
  private static final long NANOS_PER_SECOND = 1_000_000_000L;

  private final JsonGenerator json;
  private final DictionaryProvider dictionaries;
  private final UnaryOperator<Object> scalars;

  public ArrowJson(JsonGenerator json, DictionaryProvider dictionaries) {
    this(json, dictionaries, UnaryOperator.identity());
  }

  /** Writes what {@code scalars} makes of each {@link #scalar}. */
  public ArrowJson(
      JsonGenerator json, DictionaryProvider dictionaries, UnaryOperator<Object> scalars) {
    this.scalars = scalars;
    this.json = json;
    this.dictionaries = dictionaries;
  }

  public void writeObject(List<FieldVector> fields, int row) throws IOException {
    json.writeStartObject();
    for (FieldVector field : fields) {
      json.writeFieldName(field.getName());
      write(field, row);
    }
    json.writeEndObject();
  }

  public void write(FieldVector vector, int row) throws IOException {
    if (vector.isNull(row)) {
      json.writeNull();
    } else if (vector.getField().getDictionary() != null) {
      write(
          dictionaries.lookup(vector.getField().getDictionary().getId()).getVector(),
          (int) ((BaseIntVector) vector).getValueAsLong(row));
    } else if (vector instanceof ExtensionTypeVector<?> extension) {
      write(extension.getUnderlyingVector(), row);
    } else if (vector instanceof MapVector map) {
      writeMap(map, row);
    } else if (vector instanceof BaseListVector list) {
      writeArray(
          vector.getChildrenFromFields().get(0),
          list.getElementStartIndex(row),
          list.getElementEndIndex(row));
    } else if (vector instanceof LargeListVector list) {
      writeArray(
          list.getDataVector(),
          (int) list.getElementStartIndex(row),
          (int) list.getElementEndIndex(row));
    } else if (vector instanceof StructVector) {
      writeObject(vector.getChildrenFromFields(), row);
    } else {
      JsonOutput.write(json, scalars.apply(scalar(vector, row)));
    }
  }

  private void writeArray(FieldVector elements, int from, int to) throws IOException {
    json.writeStartArray();
    for (int i = from; i < to; i++) {
      write(elements, i);
    }
    json.writeEndArray();
  }

  /** An object, unless the keys are nested; then an array of entries. */
  private void writeMap(MapVector map, int row) throws IOException {
    FieldVector keys = map.getDataVector().getChildrenFromFields().get(0);
    if (!keys.getField().getChildren().isEmpty()) {
      writeArray(map.getDataVector(), map.getElementStartIndex(row), map.getElementEndIndex(row));
      return;
    }
    json.writeStartObject();
    for (int i = map.getElementStartIndex(row); i < map.getElementEndIndex(row); i++) {
      json.writeFieldName(JsonOutput.text(scalar(keys, i)));
      write(map.getDataVector().getChildrenFromFields().get(1), i);
    }
    json.writeEndObject();
  }

  /** A value that is not null, and not nested, as a Java object. */
  public static Object scalar(FieldVector vector, int row) {
    ArrowType type = vector.getField().getType();
    if (type instanceof ArrowType.Int integer && !integer.getIsSigned()) {
      return new BigInteger(
          Long.toUnsignedString(
              ((BaseIntVector) vector).getValueAsLong(row)
                  & (-1L >>> (Long.SIZE - integer.getBitWidth()))));
    }
    if (type instanceof ArrowType.Timestamp stamp) {
      Instant instant = instant(bits(vector, row), stamp.getUnit());
      return stamp.getTimezone() == null
          ? LocalDateTime.ofInstant(instant, ZoneOffset.UTC)
          : instant;
    }
    if (type instanceof ArrowType.Time time) {
      return LocalTime.ofInstant(instant(bits(vector, row), time.getUnit()), ZoneOffset.UTC);
    }
    if (type instanceof ArrowType.Date date) {
      return date.getUnit() == DateUnit.DAY
          ? LocalDate.ofEpochDay(bits(vector, row))
          : LocalDate.ofInstant(Instant.ofEpochMilli(bits(vector, row)), ZoneOffset.UTC);
    }
    return vector instanceof Float2Vector half
        ? (Object) half.getValueAsFloat(row)
        : vector.getObject(row);
  }

  /** The number behind a date or a time. */
  public static long bits(FieldVector vector, int row) {
    return Fields.width(vector.getField().getType()) == Long.BYTES
        ? vector.getDataBuffer().getLong((long) row * Long.BYTES)
        : vector.getDataBuffer().getInt((long) row * Integer.BYTES);
  }

  /** A count of {@code unit} since the epoch. */
  public static Instant instant(long value, TimeUnit unit) {
    long perSecond = (long) Math.pow(10, Fields.digits(unit));
    return Instant.ofEpochSecond(
        Math.floorDiv(value, perSecond),
        Math.floorMod(value, perSecond) * (NANOS_PER_SECOND / perSecond));
  }
}
