package io.lancetier.engine.index;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.manifest.Messages;
import io.lancetier.engine.proto.Proto;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * All that the engine needs to build an index.
 *
 * @param type such as {@code btree} or {@code ivf_pq}
 * @param scalarParams the engine's JSON parameters of a scalar index
 */
public record IndexRecipe(
    String name, String column, String type, String scalarParams, @Nullable Vector vector)
    implements Serializable {

  /**
   * The parameters of a vector index. {@code subVectors} and {@code bits} matter only with
   * quantization. {@code edges} and {@code candidates} are HNSW's m and ef_construction, or 0 for
   * the engine's.
   */
  public record Vector(
      Metric metric, int partitions, int subVectors, int bits, int edges, int candidates)
      implements Serializable {}

  IndexKind kind() {
    return vector != null ? IndexKind.VECTOR : IndexKind.valueOf(type.toUpperCase(Locale.ROOT));
  }

  /** The parameters of a full-text index. */
  public ObjectNode textSettings() {
    return textSettings(scalarParams);
  }

  /** The same, from the engine's JSON. */
  public static ObjectNode textSettings(String params) {
    try {
      return (ObjectNode) StoredJson.MAPPER.readTree(params);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A scalar index with the engine's defaults. */
  public static IndexRecipe scalar(String name, String column, IndexKind kind) {
    // The engine has no defaults for these two.
    return new IndexRecipe(
        name,
        column,
        kind.label(),
        kind == IndexKind.INVERTED
            ? "{\"base_tokenizer\":\"simple\",\"language\":\"English\"}"
            : "{}",
        null);
  }

  /** The recipe that builds {@code index} again as it is now, whoever made it. */
  public static IndexRecipe of(Snapshot snapshot, TableIndex index) {
    if (index.kind() != IndexKind.VECTOR && index.kind() != IndexKind.INVERTED) {
      return scalar(index.name(), index.column(), index.kind());
    }
    JsonNode statistics = statistics(snapshot, index);
    JsonNode first = statistics.path("indices").path(0);
    if (index.kind() == IndexKind.INVERTED) {
      return new IndexRecipe(
          index.name(),
          index.column(),
          index.kind().label(),
          first.path("params").toString(),
          null);
    }
    JsonNode quantizer = first.path("sub_index");
    Proto.VectorSettings.Hnsw graph =
        Messages.settings(index.segments().get(0).toEngine(), Proto.VectorSettings.parser())
            .getHnsw();
    Vector vector =
        new Vector(
            Metric.named(first.path("metric_type").asText()),
            first.path("num_partitions").asInt(1),
            quantizer.path("num_sub_vectors").asInt(1),
            quantizer.path("nbits").asInt(quantizer.path("num_bits").asInt(8)),
            graph.getEdges(),
            graph.getCandidates());
    return new IndexRecipe(
        index.name(),
        index.column(),
        statistics.path("index_type").asText().toLowerCase(Locale.ROOT),
        "{}",
        vector);
  }

  /** The centroids of a vector index's partitions; none if the engine does not tell them. */
  public static List<float[]> centroids(Snapshot snapshot, TableIndex index) {
    return statistics(snapshot, index)
        .path("indices")
        .path(0)
        .path("centroids")
        .valueStream()
        .map(centroid -> StoredJson.MAPPER.convertValue(centroid, float[].class))
        .toList();
  }

  private static JsonNode statistics(Snapshot snapshot, TableIndex index) {
    return StoredJson.MAPPER.valueToTree(
        snapshot.read(() -> snapshot.dataset().getIndexStatistics(index.name())));
  }
}
