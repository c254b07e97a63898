package io.lancetier.engine.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.Allocators;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/** Arrow fields, and batches of plain Java values. */
public final class RawRows {
  public static final Field ID = Field.notNullable("id", new ArrowType.Int(64, true));
  public static final Field LONG = column(new ArrowType.Int(64, true));
  public static final Field TEXT = column(ArrowType.Utf8.INSTANCE);
  public static final Field DOUBLE =
      column(new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE));

  /** A blob of the second form, whose values list their bytes and their address. */
  public static final Field BLOB =
      new Field(
          "c",
          new FieldType(
              true,
              ArrowType.Struct.INSTANCE,
              null,
              Map.of("ARROW:extension:name", "lance.blob.v2")),
          List.of(Field.nullable("data", ArrowType.LargeBinary.INSTANCE), named("uri", TEXT)));

  private RawRows() {}

  /** A nullable column with the name {@code c}. */
  public static Field column(ArrowType type, Field... children) {
    return new Field("c", FieldType.nullable(type), List.of(children));
  }

  public static Field listOf(Field element) {
    return column(ArrowType.List.INSTANCE, named("item", element));
  }

  public static Field vector(int size) {
    return column(
        new ArrowType.FixedSizeList(size),
        Field.nullable("item", new ArrowType.FloatingPoint(FloatingPointPrecision.SINGLE)));
  }

  public static Field named(String name, Field field) {
    return new Field(name, field.getFieldType(), field.getChildren());
  }

  /** Rows of an id, counted from {@code first}, and a value. That of a struct lists its fields. */
  public static VectorSchemaRoot batch(long first, Field column, List<?> values) {
    VectorSchemaRoot batch =
        VectorSchemaRoot.create(new Schema(List.of(ID, column)), Allocators.SHARED);
    batch.allocateNew();
    for (int row = 0; row < values.size(); row++) {
      set(batch.getVector(0), row, first + row);
      set(batch.getVector(1), row, values.get(row));
    }
    batch.setRowCount(values.size());
    return batch;
  }

  private static void set(FieldVector vector, int row, @Nullable Object value) {
    if (value == null) {
      vector.setNull(row);
    } else if (vector instanceof StructVector struct) {
      struct.setIndexDefined(row);
      for (int i = 0; i < struct.size(); i++) {
        set(struct.getChildrenFromFields().get(i), row, ((List<?>) value).get(i));
      }
    } else if (vector instanceof ListVector list) {
      setElements(list.getDataVector(), list.startNewValue(row), (List<?>) value);
      list.endValue(row, ((List<?>) value).size());
    } else if (vector instanceof FixedSizeListVector list) {
      setElements(list.getDataVector(), list.startNewValue(row), (List<?>) value);
    } else if (vector instanceof VariableWidthFieldVector bytes) {
      bytes.setSafe(row, value.toString().getBytes(UTF_8));
    } else if (vector instanceof FloatingPointVector floats) {
      floats.setSafeWithPossibleTruncate(row, ((Number) value).doubleValue());
    } else if (vector instanceof TimeStampVector times) {
      times.setSafe(row, ((Number) value).longValue());
    } else {
      ((BaseIntVector) vector).setWithPossibleTruncate(row, ((Number) value).longValue());
    }
  }

  private static void setElements(FieldVector elements, int first, List<?> values) {
    for (int i = 0; i < values.size(); i++) {
      set(elements, first + i, values.get(i));
    }
  }

  /** The batch as a stream that the engine may take over. */
  public static ArrowReader reader(VectorSchemaRoot batch) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ArrowStreamWriter writer = new ArrowStreamWriter(batch, null, bytes)) {
      writer.writeBatch();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new ArrowStreamReader(new ByteArrayInputStream(bytes.toByteArray()), Allocators.SHARED);
  }
}
