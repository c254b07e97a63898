package io.lancetier.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.lake.history.CommitId;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import java.util.Optional;

/**
 * A sink's saved state for one table.
 *
 * @param pending prepared, and not known to have landed
 * @param collected not in a commit yet; only a sink that commits once, at the end, keeps these in
 *     its state
 */
public record TableState(
    @JsonProperty("landed") SinkPosition landed,
    @JsonProperty("pending") List<Commit> pending,
    @JsonProperty("collected") List<WriterOutput> collected) {
  /** For a sink without commits, none of which can be in a version up to {@code through}. */
  static TableState empty(String sink, long through) {
    return new TableState(SinkPosition.empty(sink, through), List.of(), List.of());
  }

  /** The last commit that this state has prepared. */
  Optional<CommitId> lastPrepared() {
    return pending.isEmpty() ? landed.last() : Optional.of(pending.get(pending.size() - 1).id());
  }
}
