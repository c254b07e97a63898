package io.lancetier.lake.maintenance.cycle;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;

/**
 * The steps that wait after a {@link CostlyFailure}. They are kept in the table's metadata, so that
 * a restart does not run into the same failure at once.
 */
public record Backoff(@JsonProperty("steps") Map<String, Entry> steps) {
  public static final String KEY = "lance_tier.backoff";
  public static final StoredJson<Backoff> JSON =
      new StoredJson<>("record of failed maintenance steps", Backoff.class, 1);
  public static final Backoff NONE = new Backoff(Map.of());

  private static final Duration LONGEST_WAIT = Duration.ofDays(1);
  private static final Duration FORGOTTEN_AFTER = Duration.ofDays(7);
  private static final int MOST_DOUBLINGS = 30;
  private static final int MOST_TIMEOUT_DOUBLINGS = 3;
  private static final int LONGEST_REASON = 500;

  /**
   * One step's failures in a row.
   *
   * @param notBefore milliseconds since the epoch
   * @param fragments those that a failed rewrite read; other fragments are still compacted
   */
  public record Entry(
      @JsonProperty("failures") int failures,
      @JsonProperty("timeouts") int timeouts,
      @JsonProperty("not_before") long notBefore,
      @JsonProperty("reason") String reason,
      @JsonProperty("fragments") List<Integer> fragments) {
    public boolean waits() {
      return notBefore > System.currentTimeMillis();
    }
  }

  public static Backoff of(Snapshot snapshot) {
    return JSON.findUnlessNewer(snapshot.metadata(), KEY).orElse(NONE);
  }

  public boolean holds(String step) {
    Entry entry = steps.get(step);
    return entry != null && entry.waits();
  }

  public Set<Integer> heldFragments() {
    return steps.values().stream()
        .filter(Entry::waits)
        .flatMap(entry -> entry.fragments.stream())
        .collect(toSet());
  }

  /** A timeout that was estimated from the work's size may simply have been too short. */
  int timeoutFactor() {
    return 1
        << Math.min(
            MOST_TIMEOUT_DOUBLINGS,
            steps.values().stream().mapToInt(Entry::timeouts).max().orElse(0));
  }

  /** The wait starts at twice {@code interval}, and doubles with each failure. */
  Backoff afterFailure(
      String step, List<Integer> fragments, CostlyFailure failure, Duration interval) {
    long now = System.currentTimeMillis();
    Entry earlier = steps.getOrDefault(step, new Entry(0, 0, 0, "", List.of()));
    Duration wait = interval.multipliedBy(2L << Math.min(earlier.failures, MOST_DOUBLINGS));
    String reason = String.valueOf(failure.getMessage());
    Map<String, Entry> all = new TreeMap<>(steps);
    all.values().removeIf(entry -> entry.notBefore + FORGOTTEN_AFTER.toMillis() < now);
    all.put(
        step,
        new Entry(
            earlier.failures + 1,
            earlier.timeouts + (failure.timedOut() ? 1 : 0),
            now + (wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT).toMillis(),
            StringUtils.left(reason, LONGEST_REASON),
            fragments));
    return new Backoff(all);
  }

  Backoff afterSuccess(String step) {
    Map<String, Entry> rest = new TreeMap<>(steps);
    rest.remove(step);
    return new Backoff(rest);
  }
}
