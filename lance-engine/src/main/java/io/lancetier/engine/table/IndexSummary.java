package io.lancetier.engine.table;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.schema.Aliases;
import java.util.Locale;
import java.util.Objects;
import org.lance.index.IndexCriteria;
import org.lance.index.IndexDescription;

/**
 * An index's type, such as {@code ivf_pq}, and the distance that it ranks by, from its metadata
 * alone.
 */
public record IndexSummary(String type, Metric metric) {
  public static IndexSummary of(Snapshot snapshot, TableIndex index) {
    boolean described = index.kind() == IndexKind.VECTOR && !Aliases.isUnreadable(index.name());
    return described
        ? ofVector(snapshot, index.name())
        : new IndexSummary(index.kind().label(), Metric.L2);
  }

  static IndexSummary ofVector(Snapshot snapshot, String name) {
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
    return new IndexSummary(
        description.getIndexType().toLowerCase(Locale.ROOT),
        Metric.named(details.path("metric_type").asText()));
  }
}
