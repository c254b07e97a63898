package io.lancetier.lake.maintenance.cycle;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonValue;
import io.lancetier.engine.Spelling;
import io.lancetier.lake.embed.Filler;
import java.util.Locale;

/** Hears what maintenance does, on the thread that runs the cycle. */
public interface CycleListener extends Filler.Listener {
  CycleListener NONE = new CycleListener() {};

  /** How a rewritten group's indexes follow it. */
  enum Remap {
    /** No index holds addresses of the group's rows. */
    NONE,
    /** Through an entry in the fragment reuse index. */
    DEFERRED,
    /** The commit rewrites the indexes. */
    INLINE;

    @JsonValue
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }

    public String explain(String reason) {
      return this == NONE ? reason : "index remap " + label() + ": " + reason;
    }
  }

  /**
   * One group of fragments that became fewer. {@code reason} says why its indexes went the way they
   * did.
   */
  record Compacted(
      @JsonProperty("fragments") int fragments,
      @JsonProperty("rows") long rows,
      @JsonProperty("bytes") long bytes,
      @JsonProperty("remap") Remap remap,
      @JsonProperty("reason") String reason) {
    /** For people. */
    public String describe() {
      return "compacted %s with %s; %s"
          .formatted(
              Spelling.count(fragments, "fragment", "fragments"),
              Spelling.count(rows, "row", "rows"),
              remap.explain(reason));
    }
  }

  default void compacted(Compacted group) {}

  /** A rewritten group lost to another commit, and will be planned again. */
  default void conflict() {}

  default void failed(String step, RuntimeException cause) {}
}
