package io.lancetier.lake.maintenance.cleanup;

import io.lancetier.lake.metadata.Thinned;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/** Which old versions keep their files. It is a pure function of their times. */
final class ThinningPolicy {
  /** A savepoint marks up to two commits, and each keeps two versions. */
  static final int MOST_FOR_ROLLBACKS = 48;

  private static final long LEAST_STEP_MILLIS = 1000;

  private ThinningPolicy() {}

  /**
   * Of versions that are older than {@code all}: about one for each doubling of the age, the pinned
   * ones, and the newest that rollbacks need.
   *
   * <p>A version stays if it was the latest at a multiple of a step, which doubles with its age.
   * Each step's multiples are among those of the step before, so none goes that is wanted later.
   * And none goes sooner after it was replaced than it had lasted.
   */
  static List<Thinned.Kept> keep(
      List<Thinned.Kept> oldestFirst, Set<Long> pinned, Duration all, Instant now) {
    List<Thinned.Kept> forRollbacks = oldestFirst.stream().filter(Thinned.Kept::rollback).toList();
    Set<Thinned.Kept> newest =
        Set.copyOf(
            forRollbacks.subList(
                Math.max(0, forRollbacks.size() - MOST_FOR_ROLLBACKS), forRollbacks.size()));
    long first = Math.max(LEAST_STEP_MILLIS, all.toMillis());
    return oldestFirst.stream()
        .filter(
            each -> {
              long step =
                  first
                      * Long.highestOneBit(
                          Math.max(1, (now.toEpochMilli() - each.until()) / first));
              return each.from() / step < each.until() / step
                  || pinned.contains(each.version())
                  || newest.contains(each);
            })
        .toList();
  }
}
