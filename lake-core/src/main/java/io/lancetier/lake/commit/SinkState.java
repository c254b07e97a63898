package io.lancetier.lake.commit;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import org.jspecify.annotations.Nullable;

/** All that a sink keeps in checkpoints and savepoints. It holds no rows, keys or credentials. */
public record SinkState(
    @JsonProperty("table") TableState table,
    @JsonProperty("dead_letters") @Nullable DeadLetters deadLetters) {
  public static final StoredJson<SinkState> JSON =
      new StoredJson<>("saved state of the Lance sink", SinkState.class, 1);

  /** The state for the dead-letter table at {@code uri}. */
  public record DeadLetters(
      @JsonProperty("uri") String uri, @JsonProperty("state") TableState state) {}
}
