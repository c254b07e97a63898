package io.lancetier.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.lake.history.CommitId;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;

/**
 * One checkpoint's changes to one table.
 *
 * @param baseVersion was seen before it was prepared, so only later versions can hold this commit
 * @param key the primary key; empty for appends
 * @param overlapping whether two of the outputs can share a key
 * @param outputs in the order in which they arrived
 */
public record Commit(
    @JsonProperty("id") CommitId id,
    @JsonProperty("base_version") long baseVersion,
    @JsonProperty("overwrite") boolean overwrite,
    @JsonProperty("key") List<String> key,
    @JsonProperty("overlapping") boolean overlapping,
    @JsonProperty("changes") List<WriterOutput> outputs) {
  Commit withId(CommitId newId, long newBase) {
    return new Commit(newId, newBase, overwrite, key, overlapping, outputs);
  }
}
