package io.lancetier.lake.maintenance.expire;

import java.util.Map;
import java.util.Set;

/**
 * Keeps compaction from mixing old rows with new ones, so that fragments go on expiring as a whole.
 * Each lies in the window of its newest row, and only those of one window are merged.
 *
 * @param current the window that is still being written
 * @param ending the fragments that will be gone too soon for a rewrite to pay
 */
public record TimeWindows(Map<Integer, Long> byFragment, long current, Set<Integer> ending) {
  /** For a table whose rows do not expire. */
  public static final TimeWindows NONE = new TimeWindows(Map.of(), 0, Set.of());

  public long of(int fragment) {
    return byFragment.getOrDefault(fragment, current);
  }
}
