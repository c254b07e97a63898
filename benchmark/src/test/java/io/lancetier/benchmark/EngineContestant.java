package io.lancetier.benchmark;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float4Vector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The engine alone, fed one ready-made batch of vectors again and again. Only the ids are written
 * in between, and a file is committed every second.
 */
final class EngineContestant {
  private static final long SECOND = 1_000_000_000;
  private static final int BATCH_ROWS = 512;

  private EngineContestant() {}

  public static void main(String[] args) throws Exception {
    Shape shape = Shape.VECTOR.generate();

    Schema schema = ArrowTypes.schemaOf(Rows.type(shape), Map.of("v", shape.dimensions));
    List<VectorSchemaRoot> batches =
        IntStream.range(0, shape.poolSize / BATCH_ROWS)
            .mapToObj(batch -> batch(schema, shape, batch * BATCH_ROWS))
            .toList();
    Meter.serve(
        folder -> {
          TableOptions options = Tables.options(folder);
          LanceTable table = new LanceTable(options);
          table.openOrCreate(schema, FileFormat.V2_2).close();
          Meter.start();
          FileAppender file = new FileAppender(table, FileFormat.V2_2, Allocators.SHARED);
          long due = System.nanoTime() + SECOND;
          for (long first = 0; first < Meter.rows(); first += BATCH_ROWS) {
            VectorSchemaRoot batch = batches.get(shape.slot(first) / BATCH_ROWS);
            for (int i = 0; i < BATCH_ROWS; i++) {
              ((BigIntVector) batch.getVector(0)).set(i, first + i);
            }
            file.append(batch, 0);
            if (System.nanoTime() > due) {
              due += SECOND;
              Tables.commit(options, file.finish());
            }
          }
          Tables.commit(options, file.finish());
          return Meter.stop();
        });
  }

  private static VectorSchemaRoot batch(Schema schema, Shape shape, int first) {
    VectorSchemaRoot batch = VectorSchemaRoot.create(schema, Allocators.SHARED);
    FixedSizeListVector vectors = (FixedSizeListVector) batch.getVector(2);
    batch.allocateNew();
    for (int i = 0; i < BATCH_ROWS; i++) {
      ((BigIntVector) batch.getVector(0)).setSafe(i, 0);
      ((VarCharVector) batch.getVector(1))
          .setSafe(i, shape.texts(), shape.textOffset(first + i), shape.textBytes);
      vectors.setNotNull(i);
      for (int k = 0; k < shape.dimensions; k++) {
        ((Float4Vector) vectors.getDataVector())
            .setSafe(i * shape.dimensions + k, shape.vector(first + i)[k]);
      }
    }
    batch.setRowCount(BATCH_ROWS);
    return batch;
  }
}
