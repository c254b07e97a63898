package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.LongStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.Float8Vector;
import org.apache.arrow.vector.IntVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.BaseListVector;

/** Reads a Lance table back and compares each row with the one that was written. */
final class LanceCheck {
  private LanceCheck() {}

  static void verify(TableOptions table, Shape shape, long rows) {
    int[] survivors = shape.generate().survivors(rows);
    BitSet seen = new BitSet();
    Tables.with(
        table,
        latest -> {
          try (Batches batches =
              latest.scan(new Scan().batchRows(shape == Shape.BLOB ? 16 : 8192))) {
            while (batches.next()) {
              VectorSchemaRoot batch = batches.batch();
              for (int i = 0; i < batch.getRowCount(); i++) {
                int id = (int) ((BigIntVector) batch.getVector(0)).get(i);
                if (seen.get(id) || !matches(batch, i, shape, survivors[id])) {
                  throw new AssertionError("Row " + id + " of " + table + " is wrong or repeated");
                }
                seen.set(id);
              }
            }
          }
          return true;
        });
    assertThat(seen.cardinality()).isEqualTo(survivors.length);
  }

  private static boolean matches(VectorSchemaRoot batch, int i, Shape shape, int row) {
    boolean narrow = shape.isNarrow();
    byte[] text = ((VarCharVector) batch.getVector(narrow ? 4 : 1)).get(i);
    if (!Arrays.equals(
        text,
        0,
        text.length,
        shape.texts(),
        shape.textOffset(row),
        shape.textOffset(row) + shape.textBytes)) {
      return false;
    }
    if (narrow) {
      return ((TimeStampVector) batch.getVector(1)).get(i) == Shape.EPOCH_MILLIS + row
          && ((IntVector) batch.getVector(2)).get(i) == shape.count(row)
          && ((Float8Vector) batch.getVector(3)).get(i) == shape.number(row);
    }
    if (shape == Shape.VECTOR) {
      float[] vector = new float[shape.dimensions];
      long start = ((BaseListVector) batch.getVector(2)).getElementStartIndex(i);
      batch
          .getVector(2)
          .getChildrenFromFields()
          .get(0)
          .getDataBuffer()
          .nioBuffer(start * Float.BYTES, vector.length * Float.BYTES)
          .order(ByteOrder.LITTLE_ENDIAN)
          .asFloatBuffer()
          .get(vector);
      return Arrays.equals(vector, shape.vector(row));
    }
    return shape == Shape.BLOB
        || (((BigIntVector) batch.getVector(2)).get(i) == shape.count(row + 2L)
            && ((Float8Vector) batch.getVector(99)).get(i) == shape.number(row + 99L));
  }

  /** Each id is in its own table of many, once. */
  static void verifySpread(Path database, Shape shape, long rows) {
    long ids = shape.survivors(rows).length;
    for (int table = 0; table < FlinkContestant.TABLES; table++) {
      if (!Tables.ids(Tables.options(database.resolve("t" + table + ".lance")))
          .equals(
              LongStream.iterate(table, id -> id < ids, id -> id + FlinkContestant.TABLES)
                  .boxed()
                  .toList())) {
        throw new AssertionError("Table " + table + " has other rows than were written");
      }
    }
  }
}
