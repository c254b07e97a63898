package io.lancetier.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.benchmark.Workload.Row;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.VectorColumn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.types.pojo.Schema;

/** A workload's rows into our writers, into a file for LanceDB, and out of a scan. */
final class ArrowRows {
  private ArrowRows() {}

  static void fill(List<ColumnBuilder> columns, Row row) {
    for (ColumnBuilder column : columns) {
      switch (column.field().getName()) {
        case "id" -> ((FixedColumn) column).append(row.id());
        case "time" -> ((FixedColumn) column).append(row.time());
        case "text" -> ((BytesColumn) column).append(row.text());
        default -> {
          VectorColumn vector = (VectorColumn) column;
          vector.begin(row.vector().length);
          for (float value : row.vector()) {
            ((FixedColumn) vector.elements()).append(Float.floatToIntBits(value));
          }
        }
      }
    }
  }

  static void write(Path file, Schema schema, Stream<Row> rows) throws IOException {
    try (RootAllocator allocator = new RootAllocator();
        VectorSchemaRoot batch = VectorSchemaRoot.create(schema, allocator);
        ArrowStreamWriter writer =
            new ArrowStreamWriter(batch, null, Files.newOutputStream(file))) {
      batch.allocateNew();
      int count = 0;
      for (Iterator<Row> each = rows.iterator(); each.hasNext(); count++) {
        set(batch, count, each.next());
      }
      batch.setRowCount(count);
      writer.writeBatch();
    }
  }

  private static void set(VectorSchemaRoot batch, int index, Row row) {
    ((BigIntVector) batch.getVector("id")).setSafe(index, row.id());
    ((VarCharVector) batch.getVector("text")).setSafe(index, row.text().getBytes(UTF_8));
    if (batch.getVector("vector") instanceof FixedSizeListVector vectors) {
      int next = vectors.startNewValue(index);
      for (float value : row.vector()) {
        ((Float4Vector) vectors.getDataVector()).setSafe(next++, value);
      }
    } else {
      ((TimeStampVector) batch.getVector("time")).setSafe(index, row.time());
    }
  }

  static Row read(VectorSchemaRoot batch, int index) {
    long id = ((BigIntVector) batch.getVector("id")).get(index);
    String text = new String(((VarCharVector) batch.getVector("text")).get(index), UTF_8);
    if (batch.getVector("vector") instanceof FixedSizeListVector vectors) {
      float[] vector = new float[vectors.getListSize()];
      for (int i = 0; i < vector.length; i++) {
        vector[i] = ((Float4Vector) vectors.getDataVector()).get(index * vector.length + i);
      }
      return new Row(id, 0, text, vector);
    }
    return new Row(id, ((TimeStampVector) batch.getVector("time")).get(index), text, null);
  }
}
