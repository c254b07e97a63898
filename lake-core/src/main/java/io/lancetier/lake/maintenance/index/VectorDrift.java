package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.file.RowSample;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Tells whether the vectors have moved away from those that an index was trained on.
 *
 * <p>Trained centroids lie about half as far from the vectors, by squared distance, as the same
 * number of vectors picked at random do. Once they lie farther than those, training again is sure
 * to help. That measure needs no memory of the training, and no scale.
 */
final class VectorDrift {
  private static final int PROBES = 512;

  /**
   * A few random picks, as for an index of few partitions, can be lucky or not, so several draws
   * are averaged.
   */
  private static final int LEAST_PICKS = 64;

  private VectorDrift() {}

  static boolean hasDrifted(Snapshot snapshot, TableIndex index) {
    List<float[]> centroids = new IndexBuilds(snapshot).centroids(index);
    if (centroids.isEmpty()) {
      return false;
    }
    int draws = Math.max(1, LEAST_PICKS / centroids.size());
    int picks = draws * centroids.size();
    boolean byAngle = IndexSummary.of(snapshot, index).metric() == Metric.COSINE;
    List<float[]> sample =
        new RowSample(snapshot)
            .vectors(index.column(), picks + PROBES).stream()
                .map(vector -> byAngle ? unit(vector) : vector)
                .filter(vector -> Double.isFinite(distance(vector, centroids.get(0))))
                .toList();
    if (sample.size() < picks + PROBES / 4) {
      return false;
    }
    List<float[]> probes = sample.subList(picks, sample.size());
    double byChance =
        IntStream.range(0, draws)
            .mapToDouble(
                draw ->
                    error(
                        probes,
                        sample.subList(draw * centroids.size(), (draw + 1) * centroids.size())))
            .average()
            .orElseThrow();
    // Where most vectors are copies of a few, chance cannot be beaten.
    return byChance > 0 && error(probes, centroids) > byChance;
  }

  private static double error(List<float[]> vectors, List<float[]> centres) {
    return vectors.stream()
        .mapToDouble(
            vector ->
                centres.stream()
                    .mapToDouble(centre -> distance(vector, centre))
                    .min()
                    .orElseThrow())
        .sum();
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
