package io.lancetier.engine.table;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.Serializable;
import java.time.Instant;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.lance.index.Index;

/**
 * One folder of index files, committed or not.
 *
 * @param fragments its coverage as the engine reports it: already moved through the reuse entries,
 *     dead fragments included
 * @param details the engine's description of it, in Base64
 * @param createdAt milliseconds since the epoch
 */
public record IndexSegment(
    @JsonProperty("uuid") UUID uuid,
    @JsonProperty("name") String name,
    @JsonProperty("kind") IndexKind kind,
    @JsonProperty("field_ids") List<Integer> fieldIds,
    @JsonProperty("fragments") Set<Integer> fragments,
    @JsonProperty("dataset_version") long datasetVersion,
    @JsonProperty("index_version") int indexVersion,
    @JsonProperty("details") String details,
    @JsonProperty("created_at") long createdAt)
    implements Serializable {

  public IndexSegment {
    fieldIds = List.copyOf(fieldIds);
    fragments = Collections.unmodifiableSet(new TreeSet<>(fragments));
  }

  public static IndexSegment of(Index index) {
    return new IndexSegment(
        index.uuid(),
        index.name(),
        IndexKind.of(index),
        index.fields(),
        Set.copyOf(index.fragments().orElse(List.of())),
        index.datasetVersion(),
        index.indexVersion(),
        Base64.getEncoder().encodeToString(index.indexDetails().orElse(new byte[0])),
        index.createdAt().map(Instant::toEpochMilli).orElse(0L));
  }

  public IndexSegment covering(Set<Integer> ids, long since) {
    return new IndexSegment(
        uuid, name, kind, fieldIds, ids, datasetVersion, indexVersion, details, since);
  }

  public Index toEngine() {
    Index.Builder builder =
        Index.builder()
            .uuid(uuid)
            .name(name)
            .fields(fieldIds)
            .fragments(List.copyOf(fragments))
            .datasetVersion(datasetVersion)
            .indexVersion(indexVersion)
            .createdAt(Instant.ofEpochMilli(createdAt));
    return (details.isEmpty() ? builder : builder.indexDetails(Base64.getDecoder().decode(details)))
        .build();
  }
}
