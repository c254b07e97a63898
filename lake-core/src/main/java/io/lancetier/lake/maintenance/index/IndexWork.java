package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.Spelling;
import io.lancetier.lake.config.IndexSpec;

/** Something that one index needs. */
public sealed interface IndexWork {
  String name();

  /** The name of the step, which stays the same for as long as the index needs work. */
  default String step() {
    return "update the index '" + name() + "'";
  }

  /** A line that says what will be done and why. */
  String describe();

  /**
   * Builds a declared index from the table, for the first time or in place of one that no longer
   * suits.
   */
  record Create(String name, IndexSpec spec, long values, String reason) implements IndexWork {
    @Override
    public String describe() {
      return "build the %s index '%s' on %s: %s"
          .formatted(spec.type().label(), name, spec.column(), reason);
    }
  }

  /** Takes the unindexed fragments in. */
  record Extend(String name, long rows) implements IndexWork {
    @Override
    public String describe() {
      return "extend the index '%s' by %,d rows".formatted(name, rows);
    }
  }

  /**
   * Writes the segments that have mostly died again, without their fully deleted fragments, and
   * takes in what is new.
   */
  record Purge(String name, long deadFragments) implements IndexWork {
    @Override
    public String describe() {
      return "remove %s from the index '%s'"
          .formatted(Spelling.count(deadFragments, "dead fragment", "dead fragments"), name);
    }
  }

  /** Makes one segment of an index that is declared to have no more. */
  record Join(String name, int segments) implements IndexWork {
    @Override
    public String describe() {
      return "merge the %d segments of the index '%s'".formatted(segments, name);
    }
  }
}
