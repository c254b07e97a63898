package io.lancetier.lake.read;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Retention;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one reader's version from being thinned out. A reader that may not write to the store goes
 * on without.
 */
public final class ReaderPin {
  private static final Logger LOG = LoggerFactory.getLogger(ReaderPin.class);

  /** A pin that lags costs storage alone, so it need not follow every version. */
  private static final Duration INTERVAL = Duration.ofMinutes(1);

  /** A store that is down must not hold up a checkpoint. The next call tries again. */
  private static final String RETRY_TIMEOUT = "5s";

  private final TableOptions options;
  private final LanceTable table;
  private final String reader;
  private long pinned;
  private boolean warned;
  private Instant due = Instant.MIN;

  public ReaderPin(TableOptions options, String reader) {
    this.options = options;
    this.table = new LanceTable(options.with(Map.of(Property.RETRY_TIMEOUT.key(), RETRY_TIMEOUT)));
    this.reader = reader;
  }

  /** Pins {@code version}, unless the last call was a moment ago. */
  public synchronized void moveTo(long version) {
    if (version != pinned && Instant.now().isAfter(due)) {
      due = Instant.now().plus(INTERVAL);
      attempt(
          () -> {
            if (table
                .withLatest(latest -> Retention.of(latest, options))
                .filter(Retention::thins)
                .isPresent()) {
              new Pins(table).put(reader, new Pins.Pin(version, options.followsChanges()));
            }
            pinned = version;
          });
    }
  }

  public synchronized void release() {
    due = Instant.MAX;
    attempt(() -> new Pins(table).remove(Set.of(reader)));
  }

  private void attempt(Runnable change) {
    try {
      change.run();
    } catch (EngineException | LakeException | CancellationException e) {
      if (!warned) {
        LOG.warn(
            "Cannot note in {} which version this reader needs, so it can fall behind or stay"
                + " stopped only for 'cleanup.retain_all_for': {}",
            table,
            e.getMessage());
      }
      warned = true;
    }
  }
}
