package io.lancetier.lake.maintenance;

import io.lancetier.engine.Parallel;
import io.lancetier.lake.embed.Filler;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks for rows without vectors every second, on threads that no cycle holds up. */
@SuppressWarnings("FutureReturnValueIgnored") // A turn reports its own failures.
final class FillScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(FillScheduler.class);
  private static final Duration INTERVAL = Duration.ofSeconds(1);
  private static final Duration AFTER_FAILURE = Duration.ofSeconds(10);
  private static final int THREADS = 4;

  private final Set<Filler> fillers = ConcurrentHashMap.newKeySet();
  private final ScheduledExecutorService threads =
      Executors.newScheduledThreadPool(
          THREADS,
          BasicThreadFactory.builder().namingPattern("lance-tier-vectors-%d").daemon(true).build());

  /** Fills a table's columns for as long as that is {@code wanted}. */
  void add(Filler filler, CycleListener listener, BooleanSupplier wanted) {
    fillers.add(filler);
    threads.execute(() -> turn(filler, listener, wanted));
  }

  private void turn(Filler filler, CycleListener listener, BooleanSupplier wanted) {
    if (!wanted.getAsBoolean()) {
      fillers.remove(filler);
      filler.close();
      return;
    }
    Duration pause = INTERVAL;
    try {
      filler.runTurn();
      pause = filler.pause(INTERVAL);
    } catch (CancellationException e) {
      LOG.debug("Embedding stops with its job");
    } catch (RuntimeException | Error e) {
      // Anything thrown from here would silently end the schedule.
      LOG.warn("Could not fill in vectors", e);
      listener.failed(
          "fill in vectors",
          e instanceof RuntimeException own ? own : new IllegalStateException(e));
      pause = AFTER_FAILURE;
    }
    if (!threads.isShutdown()) {
      threads.schedule(
          () -> turn(filler, listener, wanted), pause.toMillis(), TimeUnit.MILLISECONDS);
    }
  }

  void interrupt() {
    if (!threads.isShutdown()) {
      threads.shutdownNow();
    }
  }

  /** A second interrupt would cost the answers that a filler is still saving. */
  void stop(Duration wait) {
    interrupt();
    if (Parallel.awaitEnd(threads, wait)) {
      fillers.forEach(Filler::close);
    }
  }
}
