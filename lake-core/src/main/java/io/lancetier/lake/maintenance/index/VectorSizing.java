package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.lake.config.IndexSpec;
import java.util.Objects;

/** Chooses the parameters of a vector index from the data, where the properties leave them open. */
final class VectorSizing {
  /** An HNSW graph searches a large partition quickly, and the others read all of it. */
  private static final int ROWS_PER_GRAPH = 1 << 18;

  private static final int ROWS_PER_LIST = 1 << 12;
  private static final int BITS_PER_CODE = 8;
  private static final int LONG_VECTOR = 256;

  private VectorSizing() {}

  static IndexRecipe.Vector choose(IndexSpec spec, long vectors, int dimensions) {
    long bySize =
        vectors / (spec.type() == IndexSpec.Type.IVF_HNSW_SQ ? ROWS_PER_GRAPH : ROWS_PER_LIST);
    int partitions = (int) Math.max(1, Math.min(bySize, (long) Math.sqrt((double) vectors)));
    int subVectors = Math.max(1, dimensions / (dimensions >= LONG_VECTOR ? 8 : 2));
    while (dimensions % subVectors != 0) {
      subVectors--;
    }
    return new IndexRecipe.Vector(
        spec.metric(),
        Objects.requireNonNullElse(spec.numPartitions(), partitions),
        Objects.requireNonNullElse(spec.numSubVectors(), subVectors),
        BITS_PER_CODE,
        0,
        0);
  }
}
