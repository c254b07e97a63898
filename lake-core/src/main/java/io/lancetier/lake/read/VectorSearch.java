package io.lancetier.lake.read;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSummary;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Declarations;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** How one column of one version is searched for its nearest rows. */
public record VectorSearch(String column, Scan.Ranking ranking) {
  /** How many times the wanted rows a quantized index offers, to be ranked by exact distance. */
  private static final int REFINE_FACTOR = 10;

  /**
   * The distance is the one that the query asks for, or else the declared one, or else the index's.
   * So an answer does not change when the index arrives.
   */
  public static VectorSearch of(Snapshot snapshot, String column, TableOptions options) {
    Optional<IndexSummary> index =
        TableIndex.of(snapshot).stream()
            .filter(each -> each.column().equals(column) && each.kind() == IndexKind.VECTOR)
            .findFirst()
            .map(each -> IndexSummary.of(snapshot, each));
    Declarations declared = Declarations.of(snapshot);
    boolean namesMetric =
        options
            .indexSettings()
            .getOrDefault(column, declared.indexes().getOrDefault(column, Map.of()))
            .containsKey("metric");
    Metric metric =
        options
            .find(Property.VECTOR_METRIC)
            .or(
                () ->
                    declared.indexes(options).stream()
                        .filter(spec -> namesMetric && spec.column().equals(column))
                        .findFirst()
                        .map(IndexSpec::metric))
            .or(() -> index.map(IndexSummary::metric))
            .orElse(Metric.L2);
    boolean quantized = index.filter(each -> !each.type().endsWith("_flat")).isPresent();
    return new VectorSearch(
        column,
        new Scan.Ranking(
            metric,
            options.get(Property.VECTOR_PROBES),
            options.find(Property.VECTOR_REFINE).orElse(quantized ? REFINE_FACTOR : 0),
            options.find(Property.VECTOR_EF).orElse(0)));
  }

  /** Makes {@code scan} give the {@code count} rows that are nearest to {@code vector}. */
  public Scan nearest(Scan scan, float[] vector, int count) {
    if (ranking.metric() == Metric.COSINE
        && IntStream.range(0, vector.length).allMatch(i -> vector[i] == 0)) {
      throw new LakeException(
          "The vector to search column '"
              + column
              + "' for is all zeros, which has no cosine distance.");
    }
    return scan.nearest(column, vector, count, ranking);
  }
}
