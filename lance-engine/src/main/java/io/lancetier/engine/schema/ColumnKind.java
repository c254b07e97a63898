package io.lancetier.engine.schema;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** The kinds of column that Lance stores in a way of their own, and how they look in memory. */
public enum ColumnKind {
  /** Text to its writers and to a scan, and {@link Jsonb} in files. */
  JSON,
  /**
   * Bytes that lie outside the pages. A table has them in one of two forms, and files in a third.
   */
  BLOB,
  /** Neither, also where a database says JSON. */
  PLAIN;

  static final String EXTENSION = "ARROW:extension:name";
  private static final String STORED_JSON = "lance.json";
  private static final String FIRST_BLOB = "lance-encoding:blob";
  private static final String SECOND_BLOB = "lance.blob.v2";
  private static final String PACKED = "lance-encoding:packed";

  /** A new column of this kind in place of one of text or bytes. */
  public Field of(Field column) {
    if (this == PLAIN) {
      return column;
    }
    return new Field(
        column.getName(),
        new FieldType(
            column.isNullable(),
            this == JSON ? ArrowType.LargeBinary.INSTANCE : ArrowType.Struct.INSTANCE,
            null,
            Map.of(EXTENSION, this == JSON ? STORED_JSON : SECOND_BLOB)),
        this == JSON
            ? List.of()
            : List.of(
                Field.nullable("data", ArrowType.LargeBinary.INSTANCE),
                Field.nullable("uri", ArrowType.Utf8.INSTANCE)));
  }

  /** Whether a column of this kind takes the values of {@code column}. */
  public boolean suits(Field column) {
    return this == JSON
        ? Fields.isText(valuesOf(column))
        : this == PLAIN || Fields.isBytes(valuesOf(column));
  }

  public static boolean isJson(Field field) {
    return STORED_JSON.equals(field.getMetadata().get(EXTENSION));
  }

  public static boolean isBlob(Field field) {
    return field.getMetadata().containsKey(FIRST_BLOB) || isSecondBlob(field);
  }

  /** The form that LanceDB reads. It needs file format 2.2. */
  public static boolean isSecondBlob(Field field) {
    return SECOND_BLOB.equals(field.getMetadata().get(EXTENSION))
        || (field.getMetadata().containsKey(FIRST_BLOB) && field.getMetadata().containsKey(PACKED));
  }

  /** The type that a stream gives the column's values in. */
  public static ArrowType valuesOf(Field field) {
    return isJson(field)
        ? ArrowType.Utf8.INSTANCE
        : isBlob(field) ? ArrowType.Binary.INSTANCE : field.getType();
  }

  /** The column as a batch holds it, where a blob is its bytes. */
  public static Field inMemory(Field field) {
    if (!isBlob(field)) {
      return field;
    }
    Map<String, String> marks = new HashMap<>(field.getMetadata());
    if (isSecondBlob(field)) {
      marks.keySet().removeAll(List.of(FIRST_BLOB, PACKED));
      marks.put(EXTENSION, SECOND_BLOB);
    }
    return new Field(
        field.getName(),
        new FieldType(field.isNullable(), ArrowType.LargeBinary.INSTANCE, null, marks),
        null);
  }

  public static List<Field> inMemory(List<Field> columns) {
    return columns.stream().map(ColumnKind::inMemory).toList();
  }
}
