package io.lancetier.lake.history;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.HistoryEntry;
import java.util.Optional;

/**
 * When a sink's commit was prepared, in its transaction's properties. A commit that was pending in
 * restored state has none.
 *
 * @param checkpoint the last of the checkpoints that the version holds; 0 in a job without
 * @param preparedAt when the first of them reached the committer, in milliseconds since the epoch
 */
public record Checkpointed(
    @JsonProperty("checkpoint") long checkpoint, @JsonProperty("prepared_at") long preparedAt) {
  public static final String KEY = "lance_tier.checkpoint";
  public static final StoredJson<Checkpointed> JSON =
      new StoredJson<>("note of a checkpoint", Checkpointed.class, 1);

  public static Optional<Checkpointed> of(HistoryEntry entry) {
    return JSON.findUnlessNewer(entry.properties(), KEY);
  }
}
