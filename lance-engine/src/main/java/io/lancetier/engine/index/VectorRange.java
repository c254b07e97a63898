package io.lancetier.engine.index;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.util.List;
import org.apache.arrow.vector.FloatingPointVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;

/**
 * Refuses vectors that scalar quantization cannot take. It spreads 256 codes over the range of all
 * values, so one vector whose length overflows gives every other the same code. The build then
 * spins, or makes an index that returns the farthest rows.
 */
final class VectorRange {
  private static final int BATCH_ROWS = 1024;

  private VectorRange() {}

  static void check(Snapshot snapshot, IndexRecipe recipe) {
    try (Batches batches =
        snapshot.scan(new Scan().columns(List.of(recipe.column())).batchRows(BATCH_ROWS))) {
      while (batches.next()) {
        if (batches.batch().getVector(0) instanceof FixedSizeListVector vectors
            && vectors.getDataVector() instanceof FloatingPointVector values) {
          for (int i = 0; i < values.getValueCount(); i++) {
            double value =
                values.isNull(i) || vectors.isNull(i / vectors.getListSize())
                    ? 0
                    : values.getValueAsDouble(i);
            if (Double.isFinite(value) && value * value > Float.MAX_VALUE) {
              throw new LakeException(
                  "Column '%s' has the value %s, whose square overflows a FLOAT, so an %s index would return wrong rows. Mend such vectors, or use ivf_flat."
                      .formatted(recipe.column(), (float) value, recipe.type()));
            }
          }
        }
      }
    }
  }
}
