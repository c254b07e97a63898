package io.lancetier.lake.commit;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.TableLocation;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets one of many tables keep its commits pending while it cannot take them, so that the others go
 * on. Their files stay in its folder, and their names in the state.
 */
final class Hold {
  /** Well inside the seven days after which cleanup takes files that no version names. */
  static final Duration LONGEST = Duration.ofDays(1);

  private static final Logger LOG = LoggerFactory.getLogger(Hold.class);
  private static final Duration LOG_INTERVAL = Duration.ofMinutes(1);

  private final TableLocation table;
  private final CommitListener listener;
  private final InstantSource clock;
  private volatile long since;
  private Instant logDue = Instant.MIN;

  /** {@code since} is what {@link #since} gave before a restart. */
  Hold(TableLocation table, CommitListener listener, InstantSource clock, long since) {
    this.table = table;
    this.listener = listener;
    this.clock = clock;
    this.since = since;
  }

  /** When the table's commits began to fail, in milliseconds since the epoch; 0 if they land. */
  long since() {
    return since;
  }

  /** Runs a round of commits. Returns false if it has to be tried again soon. */
  boolean attempt(Supplier<Boolean> round) {
    try {
      boolean done = round.get();
      if (since != 0 && done) {
        listener.waiting("");
      }
      since = 0;
      return done;
    } catch (LakeException | EngineException | SchemaException | ConfigException e) {
      Instant now = clock.instant();
      since = since == 0 ? now.toEpochMilli() : since;
      Instant end = Instant.ofEpochMilli(since).plus(LONGEST);
      if (now.isAfter(end)) {
        throw new LakeException(
            "The table %s has taken no commit for a day, and its pending rows last for seven. %s"
                .formatted(table, e.getMessage()),
            e);
      }
      if (now.isAfter(logDue)) {
        logDue = now.plus(LOG_INTERVAL);
        LOG.error(
            "The rows for {} stay pending while the other tables go on, and the job fails after {}."
                + " {}",
            table,
            end,
            e.getMessage());
      }
      listener.waiting(String.valueOf(e.getMessage()));
      // The next checkpoint tries again.
      return true;
    }
  }
}
