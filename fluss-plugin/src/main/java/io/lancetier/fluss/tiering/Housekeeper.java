package io.lancetier.fluss.tiering;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.FillPlan;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.MaintenanceScheduler;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.upsert.RowLocator;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps what outlasts a round, for as long as the tiering job's committer runs: each table's lookup
 * files, and its place in the {@link MaintenanceScheduler}.
 *
 * <p>Fluss does not say that it has dropped a table, and leaves the dataset behind. So a table is
 * forgotten once it has long had no round and will need no more work. Its next round brings it
 * back.
 */
final class Housekeeper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);
  private static final Duration FAR_AHEAD = Duration.ofDays(36_500);

  private final MaintenanceScheduler scheduler =
      new MaintenanceScheduler(UUID.randomUUID().toString());
  private final ProcessWorkers workers = new ProcessWorkers();
  private final Map<TableLocation, Table> tables = new ConcurrentHashMap<>();

  /** All but the locator and the count of its uses belongs to the scheduler's thread. */
  private final class Table implements MaintenanceScheduler.Listener {
    final RowLocator locator;
    final AtomicLong uses = new AtomicLong();
    TableOptions options;
    List<String> key = List.of();
    MaintenanceScheduler.@Nullable Schedule schedule;

    Table(TableOptions first) {
      locator = new RowLocator(first);
      options = first;
    }

    void afterRound(TableOptions latest, List<String> latestKey, Duration freshness) {
      key = latestKey;
      // A schedule remembers whether its table has stood still, so it stays while the properties
      // do.
      if (!latest.equals(options)) {
        options = latest;
        unschedule();
      }
      if (schedule == null && options.needsUpkeep()) {
        schedule = scheduler.add(declared(options), workers, this);
      }
      if (schedule != null) {
        schedule.committed(freshness);
      }
      scheduler.later(Duration.ZERO, this::prefetchKeys);
    }

    @Override
    public void cycleEnded(Maintainer.Outcome outcome) {
      if (outcome == Maintainer.Outcome.NO_TABLE) {
        release();
      } else {
        prefetchKeys();
      }
    }

    private void prefetchKeys() {
      try {
        if (!key.isEmpty()) {
          new LanceTable(options).withLatest(latest -> locator.refresh(latest, key));
        }
      } catch (EngineException | LakeException e) {
        LOG.warn("The next round has to read the new keys of {} itself", options.location(), e);
      }
    }

    private void unschedule() {
      if (schedule != null) {
        schedule.cancel();
        schedule = null;
      }
    }

    void release() {
      unschedule();
      locator.close();
    }
  }

  /** Each table has stored the declarations of those indexes whose columns it has. */
  private static TableOptions declared(TableOptions options) {
    return options.withoutDeclarations();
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
    scheduler.later(
        Collections.max(
            List.of(
                options.get(Property.MAX_INDEX_LAG), options.get(Property.MAINTENANCE_INTERVAL))),
        () -> forgetIfUnused(table, uses));
  }

  private void forgetIfUnused(Table table, long uses) {
    TableOptions options = table.options;
    // Under the map's lock, no round can take the locator meanwhile.
    boolean forgotten =
        table.uses.get() == uses
            && isAtRest(options)
            && tables.computeIfPresent(
                    options.location(), (location, same) -> same.uses.get() == uses ? null : same)
                == null;
    if (forgotten) {
      table.release();
      LOG.info("No longer looking after {}, until its next round", options.location());
    } else {
      watch(table, options);
    }
  }

  /** Whether waiting would make nothing due, such as the cleanup of its old versions. */
  private static boolean isAtRest(TableOptions options) {
    if (!options.needsUpkeep()) {
      return true;
    }
    try (Snapshot latest = new LanceTable(options).find().orElse(null)) {
      return latest == null
          || (FillPlan.describe(latest, declared(options)).isEmpty()
              && !(options.get(Property.MAINTENANCE_ENABLED)
                  && MaintenancePlan.of(
                          latest, declared(options), false, true, Instant.now().plus(FAR_AHEAD))
                      .hasWork()));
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
    scheduler.later(Duration.ZERO, () -> table.afterRound(options, key, freshness));
  }

  @Override
  public void close() {
    scheduler.interrupt();
    workers.close();
    if (scheduler.stop(true)) {
      tables.values().forEach(table -> table.locator.close());
    }
  }
}
