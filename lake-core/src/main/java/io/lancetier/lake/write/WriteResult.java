package io.lancetier.lake.write;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;

/** What one writer hands to the committer at a barrier. */
public record WriteResult(
    @JsonProperty("table") WriterOutput table,
    @JsonProperty("dead_letters") WriterOutput deadLetters) {
  public static final StoredJson<WriteResult> JSON =
      new StoredJson<>("write result", WriteResult.class, 1);
}
