package io.lancetier.lake.maintenance;

import io.lancetier.engine.Parallel;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.Filler;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when tables are maintained, for a sink, for Fluss's tiering job and for a single pass.
 * They take turns on one thread.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A cycle reports its own failures.
public final class MaintenanceScheduler {
  private static final Logger LOG = LoggerFactory.getLogger(MaintenanceScheduler.class);

  /** A job that is restarted more often than the interval must still get to maintain its table. */
  private static final Duration LATEST_FIRST_CYCLE = Duration.ofMinutes(1);

  /**
   * An engine call cannot be interrupted. One that takes longer ends by itself, and then finds its
   * lease gone.
   */
  private static final Duration STOP_WAIT = Duration.ofSeconds(20);

  /** Hears of one table's maintenance, on the scheduler's thread. */
  public interface Listener extends CycleListener {
    default void cycleEnded(Maintainer.Outcome outcome) {}
  }

  private final String owner;
  private final FillScheduler fills = new FillScheduler();
  private final Set<Schedule> schedules = ConcurrentHashMap.newKeySet();
  private final ScheduledThreadPoolExecutor thread =
      new ScheduledThreadPoolExecutor(
          1,
          BasicThreadFactory.builder()
              .namingPattern("lance-tier-maintenance")
              .daemon(true)
              .build());

  /**
   * {@code owner} names the job across its restarts, so that it takes over its own leases at once.
   */
  public MaintenanceScheduler(String owner) {
    this.owner = owner;
    thread.setRemoveOnCancelPolicy(true);
  }

  /** The cycles of one table, each {@code maintenance.interval} after the end of the last. */
  public final class Schedule {
    private final Maintainer maintainer;
    private final Listener listener;
    private final Duration interval;
    private final boolean enabled;
    private Instant due;
    private Duration patience = Duration.ZERO;
    private @Nullable Future<?> timer;

    private Schedule(TableOptions options, Workers workers, Listener listener) {
      this.maintainer = new Maintainer(options, owner, workers, listener);
      this.listener = listener;
      this.enabled = options.get(Property.MAINTENANCE_ENABLED);
      this.interval = options.get(Property.MAINTENANCE_INTERVAL);
      this.due = Instant.now().plus(Collections.min(List.of(LATEST_FIRST_CYCLE, interval)));
    }

    /**
     * Hears of a commit after which none is expected for {@code gap}. From now on a cycle starts
     * right after a commit where it can, which gives its compaction the whole time until the next.
     */
    public void committed(Duration gap) {
      thread.execute(
          () -> {
            patience = gap;
            runIf(this::isDue);
          });
    }

    /** No further cycle starts. */
    public void cancel() {
      schedules.remove(this);
    }

    private boolean isDue() {
      return !Instant.now().isBefore(due);
    }

    private void runIf(BooleanSupplier wanted) {
      if (timer != null) {
        timer.cancel(false);
      }
      if (!enabled || !schedules.contains(this)) {
        return;
      }
      try {
        if (wanted.getAsBoolean()) {
          Maintainer.Outcome outcome = maintainer.runCycle(false);
          due = Instant.now().plus(interval);
          listener.cycleEnded(outcome);
        }
      } catch (CancellationException e) {
        LOG.debug("Maintenance stops with its job");
      } catch (RuntimeException | Error e) {
        // Anything thrown from here would silently end the schedule.
        LOG.warn("A maintenance cycle failed", e);
        listener.failed("run the cycle", new IllegalStateException(e));
        due = isDue() ? Instant.now().plus(interval) : due;
      }
      timer =
          thread.schedule(
              () -> runIf(() -> true),
              Duration.between(Instant.now(), due).plus(patience).toMillis(),
              TimeUnit.MILLISECONDS);
    }
  }

  /**
   * Maintains a table and fills in its vectors, as its properties say, until the scheduler stops. A
   * repair does not wait for the first cycle.
   */
  public Schedule add(TableOptions options, Workers workers, Listener listener) {
    Schedule schedule = new Schedule(options, workers, listener);
    schedules.add(schedule);
    if (options.reachesModel()) {
      fills.add(new Filler(options, owner, listener), listener, () -> schedules.contains(schedule));
    }
    thread.execute(() -> schedule.runIf(schedule.maintainer::needsRepair));
    return schedule;
  }

  /** Takes these steps until nothing is left to do, when it is the table's turn. */
  public CompletableFuture<Void> runToCompletion(
      TableOptions options,
      Workers workers,
      CycleListener listener,
      Set<MaintenancePlan.Step> steps) {
    return CompletableFuture.runAsync(
        new Maintainer(options, owner, workers, listener, steps)::runToCompletion, thread);
  }

  /** Runs other work between two cycles. */
  public void later(Duration delay, Runnable work) {
    thread.schedule(work, delay.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Interrupts the running cycle, and starts no other. */
  public void interrupt() {
    thread.shutdownNow();
    fills.interrupt();
  }

  /**
   * Ends all maintenance, and returns whether the thread has ended too. An interrupted cycle still
   * trims its reuse entries.
   *
   * @param settle whether to trim those of earlier cycles as well; after a failure, the job's next
   *     attempt may hold the lease already
   */
  public boolean stop(boolean settle) {
    fills.interrupt();
    boolean ended = Parallel.stop(thread, STOP_WAIT);
    fills.stop(STOP_WAIT);
    for (Schedule schedule : ended && settle ? schedules : Set.<Schedule>of()) {
      try {
        schedule.maintainer.stop();
      } catch (RuntimeException e) {
        LOG.warn("Reuse entries are left to the next maintenance: {}", e.getMessage());
      }
    }
    return ended;
  }
}
