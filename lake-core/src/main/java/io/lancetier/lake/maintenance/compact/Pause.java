package io.lancetier.lake.maintenance.compact;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.Task;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One compaction's pause of upserts, which lasts at most {@code compaction.max_turn}. */
final class Pause {
  /**
   * Rewrites may start in the first half, which leaves a quarter for the remap and one to spare.
   */
  private static final int REMAP_DIVISOR = 4;

  private final Cycle cycle;
  private final Duration longest;
  private @Nullable Instant start;

  Pause(Cycle cycle) {
    this.cycle = cycle;
    this.longest = cycle.options().get(Property.MAX_PAUSE);
  }

  /** Returns false if it has begun already, or pauses are turned off. */
  boolean begin() {
    if (start != null || longest.isZero()) {
      return false;
    }
    start = Instant.now();
    cycle.lease().pauseUpserts(longest);
    return true;
  }

  boolean hasBegun() {
    return start != null;
  }

  boolean isHalfOver() {
    return start != null && Instant.now().isAfter(start.plus(longest.dividedBy(2)));
  }

  /**
   * Remaps inline if that is quick enough, and returns whether it did. Nothing is committed
   * otherwise.
   */
  boolean remap(Snapshot fresh, Task<Long> task) {
    if (start == null || !SlowRemap.wouldHoldUpserts(fresh)) {
      cycle.run(task);
      return true;
    }
    Duration share = longest.dividedBy(REMAP_DIVISOR);
    if (SlowRemap.isExpected(fresh, share)
        || Instant.now().plus(share).isAfter(start.plus(longest))) {
      return false;
    }
    if (cycle.runWithin(task, share)) {
      return true;
    }
    SlowRemap.note(cycle, share);
    return false;
  }

  void end() {
    if (start != null && !Thread.currentThread().isInterrupted()) {
      cycle.lease().pauseUpserts(Duration.ZERO);
    }
  }
}
