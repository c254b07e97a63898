package io.lancetier.engine.store;

import io.lancetier.engine.Parallel;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Repeats an action after transient failures, with jittered exponential backoff, until a timeout.
 */
public final class Retry {
  private static final Logger LOG = LoggerFactory.getLogger(Retry.class);
  private static final long FIRST_PAUSE_MILLIS = 10;
  private static final long LONGEST_PAUSE_MILLIS = 10_000;

  /** Waiting longer for a busy writer only lets it win more often. */
  private static final long LONGEST_PAUSE_AFTER_CONFLICT_MILLIS = 100;

  /** Losing a race is no outage, so this many are tried again however short the timeout. */
  private static final int FREE_CONFLICTS = 5;

  private static final Map<Thread, String> OUTAGES = new ConcurrentHashMap<>();

  private Retry() {}

  /** One of the failures, other than lost races, after which this JVM is trying again just now. */
  public static Optional<String> outage() {
    return OUTAGES.values().stream().findAny();
  }

  /**
   * Runs {@code action}, which must look at the table afresh each time: a failed write may have
   * landed.
   */
  public static <T> T run(Duration timeout, Runnable onRetry, Supplier<T> action) {
    try {
      return repeat(timeout, onRetry, action);
    } finally {
      OUTAGES.remove(Thread.currentThread());
    }
  }

  private static <T> T repeat(Duration timeout, Runnable onRetry, Supplier<T> action) {
    long start = System.nanoTime();
    long pause = FIRST_PAUSE_MILLIS;
    for (int attempt = 1; ; attempt++) {
      try {
        return action.get();
      } catch (EngineException e) {
        boolean conflict = e.kind() == EngineException.Kind.CONFLICT;
        boolean late = System.nanoTime() - start >= timeout.toNanos();
        if (!e.isTransient() || (late && !(conflict && attempt <= FREE_CONFLICTS))) {
          throw e;
        }
        if (conflict) {
          LOG.debug("Trying again: {}", e.getMessage());
        } else {
          LOG.warn("Trying again: {}", e.getMessage());
          OUTAGES.put(Thread.currentThread(), String.valueOf(e.getMessage()));
        }
        onRetry.run();
        pause = conflict ? Math.min(pause, LONGEST_PAUSE_AFTER_CONFLICT_MILLIS) : pause;
        pause(Duration.ofMillis(ThreadLocalRandom.current().nextLong(pause / 2, pause + 1)));
        pause = Math.min(pause * 2, LONGEST_PAUSE_MILLIS);
      }
    }
  }

  /** Sleeps, and turns an interrupt into a {@link CancellationException}. */
  public static void pause(Duration duration) {
    try {
      Thread.sleep(duration.toMillis());
    } catch (InterruptedException e) {
      throw Parallel.cancelled(e);
    }
  }
}
