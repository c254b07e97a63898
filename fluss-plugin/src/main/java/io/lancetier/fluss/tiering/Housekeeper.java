package io.lancetier.fluss.tiering;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.upsert.RowLocator;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.lang3.concurrent.BasicThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps what outlasts a round, for as long as the tiering job's committer runs: each table's lookup
 * files, and its maintenance.
 *
 * <p>Tables take turns on one thread. A cycle starts right after a round where it can, which gives
 * its compaction the whole time until the next.
 *
 * <p>Fluss does not say that it has dropped a table, and leaves the dataset behind. So a table is
 * forgotten once it has long had no round and will need no more work. Its next round brings it
 * back.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A cycle reports its own failures.
final class Housekeeper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);
  private static final Duration FIRST_CYCLE = Duration.ofMinutes(1);
  private static final Duration FAR_AHEAD = Duration.ofDays(36_500);
  private static final Duration CLOSE_WAIT = Duration.ofSeconds(5);

  private final String owner = UUID.randomUUID().toString();
  private final ProcessWorkers workers = new ProcessWorkers();
  private final Map<TableLocation, Table> tables = new ConcurrentHashMap<>();
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          BasicThreadFactory.builder()
              .namingPattern("lance-tier-maintenance")
              .daemon(true)
              .build());

  /** All but the locator and the count of its uses belongs to {@link #thread}. */
  private final class Table {
    final RowLocator locator;
    final AtomicLong uses = new AtomicLong();
    @Nullable TableOptions options;
    @Nullable Maintainer maintainer;
    List<String> key = List.of();
    Duration freshness = Duration.ZERO;
    Instant due;
    @Nullable Future<?> timer;

    Table(TableOptions first) {
      locator = new RowLocator(first);
      due =
          Instant.now()
              .plus(
                  Collections.min(List.of(FIRST_CYCLE, first.get(Property.MAINTENANCE_INTERVAL))));
    }

    void afterRound(TableOptions latest) {
      // A maintainer remembers whether its table has stood still, so it stays while the properties
      // do.
      if (!latest.equals(options)) {
        options = latest;
        maintainer =
            new Maintainer(
                latest.withIndexesOf(column -> false), owner, workers, CycleListener.NONE);
        due =
            Collections.min(
                List.of(due, Instant.now().plus(latest.get(Property.MAINTENANCE_INTERVAL))));
      }
      run();
    }

    void run() {
      TableOptions current = requireNonNull(options);
      if (timer != null) {
        timer.cancel(false);
      }
      try {
        if (current.get(Property.MAINTENANCE_ENABLED) && !Instant.now().isBefore(due)) {
          Maintainer.Outcome outcome = requireNonNull(maintainer).runCycle(false);
          due = Instant.now().plus(current.get(Property.MAINTENANCE_INTERVAL));
          if (outcome == Maintainer.Outcome.NO_TABLE) {
            locator.close();
            return;
          }
        }
        if (!key.isEmpty()) {
          new LanceTable(current).withLatest(latest -> locator.refresh(latest, key));
        }
      } catch (CancellationException e) {
        return;
      } catch (RuntimeException e) {
        LOG.warn("Could not look after {}", current.location(), e);
      }
      // Without a round, the cycle starts once one is overdue.
      if (current.get(Property.MAINTENANCE_ENABLED)) {
        timer =
            thread.schedule(
                this::run,
                Duration.between(Instant.now(), due).plus(freshness).toMillis(),
                TimeUnit.MILLISECONDS);
      }
    }
  }

  private Table of(TableOptions options) {
    return tables.compute(
        options.location(),
        (location, known) -> {
          Table table = known != null ? known : new Table(options);
          table.uses.incrementAndGet();
          if (known == null) {
            watch(table, options);
          }
          return table;
        });
  }

  private void watch(Table table, TableOptions options) {
    long uses = table.uses.get();
    Duration quiet =
        Collections.max(
            List.of(
                options.get(Property.MAX_INDEX_LAG), options.get(Property.MAINTENANCE_INTERVAL)));
    thread.schedule(
        () -> forgetIfUnused(table, Objects.requireNonNullElse(table.options, options), uses),
        quiet.toMillis(),
        TimeUnit.MILLISECONDS);
  }

  private void forgetIfUnused(Table table, TableOptions options, long uses) {
    // Under the map's lock, no round can take the locator meanwhile.
    boolean forgotten =
        table.uses.get() == uses
            && isAtRest(options)
            && tables.computeIfPresent(
                    options.location(), (location, same) -> same.uses.get() == uses ? null : same)
                == null;
    if (!forgotten) {
      watch(table, options);
      return;
    }
    if (table.timer != null) {
      table.timer.cancel(false);
    }
    table.locator.close();
    LOG.info("No longer looking after {}, until its next round", options.location());
  }

  /** Whether waiting would make nothing due, such as the cleanup of its old versions. */
  private static boolean isAtRest(TableOptions options) {
    if (!options.get(Property.MAINTENANCE_ENABLED)) {
      return true;
    }
    TableOptions declared = options.withIndexesOf(column -> false);
    try (Snapshot latest = new LanceTable(options).find().orElse(null)) {
      return latest == null
          || !MaintenancePlan.of(latest, declared, false, true, Instant.now().plus(FAR_AHEAD))
              .hasWork();
    } catch (RuntimeException e) {
      LOG.warn("Could not look after {}", options.location(), e);
      return false;
    }
  }

  RowLocator locatorOf(TableOptions options) {
    return of(options).locator;
  }

  /**
   * Hears of a round's commit, and returns at once. {@code freshness} is the time between rounds.
   */
  void committed(TableOptions options, List<String> key, Duration freshness) {
    Table table = of(options);
    thread.execute(
        () -> {
          table.key = key;
          table.freshness = freshness;
          table.afterRound(options);
        });
  }

  @Override
  public void close() {
    thread.shutdownNow();
    workers.close();
    try {
      if (thread.awaitTermination(CLOSE_WAIT.toMillis(), TimeUnit.MILLISECONDS)) {
        tables.values().forEach(table -> table.locator.close());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
