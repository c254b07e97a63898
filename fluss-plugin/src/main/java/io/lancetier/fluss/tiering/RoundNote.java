package io.lancetier.fluss.tiering;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a round says of itself in its transaction's properties, beside what Fluss stores there.
 *
 * @param id tells the round from every other attempt
 * @param deadLetters what must land in the dead-letter table before Fluss hears of the round
 */
public record RoundNote(
    @JsonProperty("id") String id,
    @JsonProperty("table_id") long tableId,
    @JsonProperty("logs") List<RoundFiles.Stretch> logs,
    @JsonProperty("dead_letters") @Nullable DeadLetters deadLetters) {
  public static final StoredJson<RoundNote> JSON =
      new StoredJson<>("note of a tiering round", RoundNote.class, 1);
  static final String KEY = "lance_tier.fluss_round";

  /** Files for the table at {@code uri}, which no version up to {@code after} holds. */
  public record DeadLetters(
      @JsonProperty("uri") String uri,
      @JsonProperty("after") long after,
      @JsonProperty("outputs") List<WriterOutput> outputs) {}

  /** Nothing for a commit of Fluss's own plugin. */
  static Optional<RoundNote> of(HistoryEntry entry) {
    return JSON.find(entry.properties(), KEY);
  }

  /** Whether a round that has read these stretches would repeat rows of this one. */
  boolean overlaps(List<RoundFiles.Stretch> later) {
    Map<String, Long> ends =
        logs.stream()
            .collect(
                Collectors.toMap(RoundFiles.Stretch::bucket, RoundFiles.Stretch::end, Math::max));
    return later.stream()
        .anyMatch(stretch -> stretch.first() < ends.getOrDefault(stretch.bucket(), 0L));
  }
}
