package io.lancetier.lake.maintenance.index;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.RowSample;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.Task;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * How well the partitions of a vector index fit the table's vectors. What it was after training is
 * kept in the table's metadata, and tells when they have drifted.
 *
 * @param centroids a hash of them, since any tool can train the index again
 * @param distance the squared distance from its nearest centroid that a quarter of a sample of the
 *     vectors exceeds; no outlier moves that
 */
public record VectorFit(
    @JsonProperty("centroids") int centroids, @JsonProperty("distance") double distance)
    implements Serializable {
  public static final String KEY_PREFIX = "lance_tier.fit.";
  public static final StoredJson<VectorFit> JSON =
      new StoredJson<>("fit of a vector index", VectorFit.class, 1);

  private static final int SAMPLE_ROWS = 1024;
  private static final double DRIFTED = 1.5;

  /** Without any centroid or vector to measure. */
  private static final VectorFit UNKNOWN = new VectorFit(0, 0);

  private record Measure(long version, TableIndex index) implements Task<VectorFit> {
    @Override
    public VectorFit run(LanceTable table, TableOptions options) {
      return table.withVersion(version, snapshot -> of(snapshot, index));
    }
  }

  /**
   * Whether the index should be trained again. One that another tool has trained is noted first.
   */
  static boolean hasDrifted(Cycle cycle, Snapshot fresh, TableIndex index) {
    VectorFit now = cycle.run(new Measure(fresh.version(), index));
    Optional<VectorFit> trained =
        JSON.findUnlessNewer(fresh.metadata(), KEY_PREFIX + index.name())
            .filter(fit -> fit.centroids == now.centroids);
    if (trained.isEmpty()) {
      now.store(cycle, index);
    }
    return trained.filter(fit -> now.distance > DRIFTED * fit.distance).isPresent();
  }

  /** Notes the fit of an index that has just been built, if it is one of vectors. */
  static void note(Cycle cycle, String name) {
    cycle.onFresh(
        latest ->
            TableIndex.named(latest, name)
                .filter(index -> index.kind() == IndexKind.VECTOR)
                .ifPresent(
                    index -> cycle.run(new Measure(latest.version(), index)).store(cycle, index)));
  }

  private void store(Cycle cycle, TableIndex index) {
    if (!equals(UNKNOWN)) {
      cycle.lease().storeOnRelease(KEY_PREFIX + index.name(), JSON.write(this));
    }
  }

  private static VectorFit of(Snapshot snapshot, TableIndex index) {
    List<float[]> centroids = IndexRecipe.centroids(snapshot, index);
    boolean byAngle = IndexSummary.of(snapshot, index).metric() == Metric.COSINE;
    double[] distances =
        new RowSample(snapshot)
            .vectors(index.column(), SAMPLE_ROWS).stream()
                .map(vector -> byAngle ? unit(vector) : vector)
                .mapToDouble(
                    vector ->
                        centroids.stream()
                            .mapToDouble(centroid -> distance(vector, centroid))
                            .min()
                            .orElse(Double.NaN))
                .filter(Double::isFinite)
                .sorted()
                .toArray();
    return distances.length == 0
        ? UNKNOWN
        : new VectorFit(
            Arrays.deepHashCode(centroids.toArray()), distances[distances.length * 3 / 4]);
  }

  private static double distance(float[] one, float[] other) {
    double sum = 0;
    for (int i = 0; i < one.length; i++) {
      double gap = one[i] - other[i];
      sum += gap * gap;
    }
    return sum;
  }

  private static float[] unit(float[] vector) {
    double length = Math.sqrt(distance(vector, new float[vector.length]));
    float[] scaled = new float[vector.length];
    for (int i = 0; i < vector.length; i++) {
      scaled[i] = (float) (vector[i] / length);
    }
    return scaled;
  }
}
