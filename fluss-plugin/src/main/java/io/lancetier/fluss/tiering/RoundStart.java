package io.lancetier.fluss.tiering;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;

/**
 * Written to the table's metadata before each round's commit. It outlasts any tool's cleanup, and
 * so tells whose table this is, and whether a version that is gone can have held a commit that
 * Fluss does not know.
 *
 * @param known the version that Fluss pointed at, or 0
 * @param through no version above {@code known} and up to this one holds a round
 */
public record RoundStart(
    @JsonProperty("table_id") long tableId,
    @JsonProperty("known") long known,
    @JsonProperty("through") long through) {
  public static final StoredJson<RoundStart> JSON =
      new StoredJson<>("start of a tiering round", RoundStart.class, 1);
  static final String KEY = "lance_tier.fluss_start";
}
