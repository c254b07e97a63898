package io.lancetier.engine.file;

import io.lancetier.engine.schema.ColumnKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.UInt1Vector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.lance.file.LanceFileWriter;

/**
 * A batch as the SDK's file writer takes blobs of the second form. That writer makes no side files,
 * so each value is marked as lying in the data file.
 *
 * <p>The file reader then counts a blob as six columns, and finds none that follows it. So blobs go
 * last, and the file's metadata has its columns as they were given.
 */
final class InlineBlobs {
  private static final String KIND = "kind";
  private static final String DATA = "data";
  private static final List<Field> PARTS =
      List.of(
          Field.nullable(KIND, new ArrowType.Int(8, false)),
          Field.nullable(DATA, ArrowType.LargeBinary.INSTANCE),
          Field.nullable("uri", ArrowType.Utf8.INSTANCE),
          Field.nullable("blob_id", new ArrowType.Int(32, false)),
          Field.nullable("blob_size", new ArrowType.Int(64, false)),
          Field.nullable("position", new ArrowType.Int(64, false)));

  private static final String COLUMNS = "lance_tier.columns";

  private InlineBlobs() {}

  /** The columns in the order in which a file has them. */
  static List<Field> inFileOrder(List<Field> columns) {
    return columns.stream().sorted(Comparator.comparing(ColumnKind::isSecondBlob)).toList();
  }

  /** A file's columns as they were given. */
  static Schema asGiven(Schema stored) {
    String given = stored.getCustomMetadata().get(COLUMNS);
    return given == null
        ? stored
        : Schema.deserializeMessage(ByteBuffer.wrap(Base64.getDecoder().decode(given)));
  }

  /** Copies no value. */
  static void write(
      LanceFileWriter writer,
      List<Field> columns,
      VectorSchemaRoot batch,
      BufferAllocator allocator)
      throws IOException {
    if (columns.stream().noneMatch(ColumnKind::isSecondBlob)) {
      writer.write(new VectorSchemaRoot(columns, batch.getFieldVectors(), batch.getRowCount()));
      return;
    }
    List<Field> fields = new ArrayList<>(inFileOrder(columns));
    List<FieldVector> vectors =
        new ArrayList<>(
            fields.stream().map(column -> batch.getVector(columns.indexOf(column))).toList());
    List<StructVector> made = new ArrayList<>();
    try {
      for (int i = 0; i < fields.size(); i++) {
        Field column = fields.get(i);
        if (ColumnKind.isSecondBlob(column)) {
          fields.set(
              i,
              new Field(
                  column.getName(),
                  new FieldType(
                      column.isNullable(), ArrowType.Struct.INSTANCE, null, column.getMetadata()),
                  PARTS));
          StructVector blobs = (StructVector) fields.get(i).createVector(allocator);
          made.add(blobs);
          fill(blobs, vectors.set(i, blobs), batch.getRowCount());
        }
      }
      writer.addSchemaMetadata(
          Map.of(
              COLUMNS,
              Base64.getEncoder().encodeToString(new Schema(columns).serializeAsMessage())));
      writer.write(new VectorSchemaRoot(fields, vectors, batch.getRowCount()));
    } finally {
      made.forEach(StructVector::close);
    }
  }

  private static void fill(StructVector blobs, FieldVector bytes, int rows) {
    blobs.setInitialCapacity(rows);
    blobs.allocateNew();
    blobs
        .getChild(DATA, FieldVector.class)
        .loadFieldBuffers(new ArrowFieldNode(rows, bytes.getNullCount()), bytes.getFieldBuffers());
    for (int row = 0; row < rows; row++) {
      if (!bytes.isNull(row)) {
        blobs.setIndexDefined(row);
        blobs.getChild(KIND, UInt1Vector.class).setSafe(row, 0);
      }
    }
    blobs.setValueCount(rows);
  }
}
