package io.lancetier.lake.table;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.UnknownFieldSet;
import io.lancetier.lake.StoredJson;
import io.lancetier.lake.config.IndexSpec;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Base64;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.lance.index.IndexCriteria;
import org.lance.index.IndexDescription;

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
      IndexSpec.Metric metric, int partitions, int subVectors, int bits, int edges, int candidates)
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
    JsonNode statistics =
        StoredJson.MAPPER.valueToTree(
            snapshot.read(() -> snapshot.dataset().getIndexStatistics(index.name())));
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
    UnknownFieldSet graph =
        Protos.parse(
            Protos.bytes(
                IndexSupport.settings(
                    Base64.getDecoder().decode(index.segments().get(0).details())),
                IndexSupport.HNSW));
    Vector vector =
        new Vector(
            metric(first.path("metric_type").asText()),
            first.path("num_partitions").asInt(1),
            quantizer.path("num_sub_vectors").asInt(1),
            quantizer.path("nbits").asInt(quantizer.path("num_bits").asInt(8)),
            (int) Protos.number(graph, 1),
            (int) Protos.number(graph, 2));
    return new IndexRecipe(
        index.name(),
        index.column(),
        statistics.path("index_type").asText().toLowerCase(Locale.ROOT),
        "{}",
        vector);
  }

  /** The index's type and distance, from its metadata alone. */
  public static Summary summarize(Snapshot snapshot, TableIndex index) {
    boolean described = index.kind() == IndexKind.VECTOR && !Aliases.isUnreadable(index.name());
    return described
        ? summarizeVector(snapshot, index.name())
        : new Summary(index.kind().label(), IndexSpec.Metric.L2);
  }

  static Summary summarizeVector(Snapshot snapshot, String name) {
    IndexDescription description =
        snapshot
            .read(
                () ->
                    snapshot
                        .dataset()
                        .describeIndices(new IndexCriteria.Builder().hasName(name).build()))
            .get(0);
    JsonNode details =
        snapshot.read(
            () -> StoredJson.MAPPER.readTree(Objects.toString(description.getDetailsJson(), "{}")));
    return new Summary(
        description.getIndexType().toLowerCase(Locale.ROOT),
        metric(details.path("metric_type").asText()));
  }

  /** An index's type, such as {@code ivf_pq}, and the distance that it ranks by. */
  public record Summary(String type, IndexSpec.Metric metric) {}

  private static IndexSpec.Metric metric(String label) {
    return Arrays.stream(IndexSpec.Metric.values())
        .filter(metric -> metric.name().equalsIgnoreCase(label))
        .findFirst()
        .orElse(IndexSpec.Metric.L2);
  }
}
