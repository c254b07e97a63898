package io.lancetier.cli.run;

import java.time.Duration;
import java.util.Optional;

/**
 * Decides whether a failed job starts again. A checkpoint is no sign of health, since a job that
 * fails on the same row each time completes empty ones before it gets there.
 */
final class Restarts {
  private static final int MOST_WITHOUT_ROWS = 3;

  /** One table can go on committing while another fails each time. */
  private static final int MOST_SHORT_RUNS = 10;

  /** Longer than the waits after which a store or a checkpoint is given up by default. */
  private static final Duration LONG_RUN = Duration.ofMinutes(15);

  private int withoutRows;
  private int shortRuns;

  /** The pause before the next start, or nothing if the job is to end. */
  Optional<Duration> after(Duration ran, boolean committedRows) {
    boolean healthy = ran.compareTo(LONG_RUN) >= 0;
    withoutRows = healthy || committedRows ? 0 : withoutRows;
    shortRuns = healthy ? 0 : shortRuns;
    return withoutRows >= MOST_WITHOUT_ROWS || shortRuns++ >= MOST_SHORT_RUNS
        ? Optional.empty()
        : Optional.of(Duration.ofSeconds(1L << withoutRows++));
  }
}
