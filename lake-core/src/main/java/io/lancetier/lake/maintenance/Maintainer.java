package io.lancetier.lake.maintenance;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.change.AutoCleanup;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.embed.Filler;
import io.lancetier.lake.embed.MissingVectorsException;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.cleanup.Cleanup;
import io.lancetier.lake.maintenance.cleanup.Thinning;
import io.lancetier.lake.maintenance.compact.Compactor;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.maintenance.expire.Expiry;
import io.lancetier.lake.maintenance.index.IndexBuilder;
import io.lancetier.lake.maintenance.index.IndexWork;
import io.lancetier.lake.maintenance.reuse.ReuseKeeper;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.upsert.Tombstones;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Maintains one table, cycle by cycle. It is for one thread, which an interrupt stops between two
 * engine calls.
 */
public final class Maintainer {
  private static final Logger LOG = LoggerFactory.getLogger(Maintainer.class);
  private static final Duration LEFTOVERS_INTERVAL = Duration.ofDays(1);
  private static final Duration LEASE_POLL = Duration.ofMillis(500);

  /**
   * A table that is being written always has something new, so a pass ends after this many cycles
   * that did all they saw.
   */
  private static final int MOST_COMPLETE_CYCLES = 4;

  /** Another tool's compaction or cleanup can take a step's input away, which is no fault. */
  private static final int MOST_LOST_RACES = 10;

  /** How a cycle went. */
  public enum Outcome {
    NO_TABLE,
    NOTHING_TO_DO,
    /** Another maintainer holds the lease. */
    BUSY,
    DONE,
    /** Done, but {@code compaction.max_bytes_per_run} left work for the next cycle. */
    MORE_TO_DO,
    FAILED
  }

  private final TableOptions options;
  private final LanceTable table;
  private final String owner;
  private final Workers workers;
  private final CycleListener listener;
  private final Set<MaintenancePlan.Step> steps;
  private final Set<String> reported = new HashSet<>();
  private List<String> failures = List.of();
  private boolean lostRaces;
  private long restingVersion;
  private Instant leftoversDue = Instant.MIN;

  /**
   * {@code owner} names the job across its restarts, so that a restarted job takes over its own
   * lease at once.
   */
  public Maintainer(TableOptions options, String owner, Workers workers, CycleListener listener) {
    this(options, owner, workers, listener, EnumSet.allOf(MaintenancePlan.Step.class));
  }

  /** One that takes only some of the steps. */
  public Maintainer(
      TableOptions options,
      String owner,
      Workers workers,
      CycleListener listener,
      Set<MaintenancePlan.Step> steps) {
    this.steps = steps;
    this.options = options;
    this.table = new LanceTable(options);
    this.owner = owner;
    this.workers = workers;
    this.listener = listener;
  }

  /** Runs cycles until nothing is left to do, waiting for the lease if it has to. */
  public void runToCompletion() {
    // Vectors come first, since their indexes wait for them. The other steps need none.
    try (Filler filler = new Filler(options, owner, listener)) {
      if (steps.contains(MaintenancePlan.Step.EMBED)) {
        filler.runToCompletion();
      }
    } catch (MissingVectorsException e) {
      runCycles();
      throw e;
    }
    runCycles();
  }

  private void runCycles() {
    if (steps.equals(Set.of(MaintenancePlan.Step.EMBED))) {
      return;
    }
    boolean waiting = false;
    int races = 0;
    for (int complete = 0; complete < MOST_COMPLETE_CYCLES; ) {
      Outcome outcome = runCycle(true);
      if (outcome == Outcome.NOTHING_TO_DO) {
        return;
      }
      if (outcome == Outcome.FAILED && !(lostRaces && ++races <= MOST_LOST_RACES)) {
        throw new LakeException(
            "Maintenance of "
                + table
                + " failed. Its rows are unharmed.\n  "
                + String.join("\n  ", failures));
      }
      if (outcome == Outcome.BUSY) {
        if (!waiting) {
          listener.progress("waiting for another maintainer to finish");
        }
        Retry.pause(LEASE_POLL);
      }
      waiting = outcome == Outcome.BUSY;
      complete += outcome == Outcome.DONE ? 1 : 0;
    }
  }

  /** Does what is due. Failures go to the listener, and only an interrupt is thrown. */
  public Outcome runCycle(boolean thorough) {
    CycleLog log = new CycleLog(table, listener);
    Outcome outcome = Outcome.FAILED;
    try {
      outcome = runCycle(thorough, log);
    } catch (CancellationException e) {
      throw e;
    } catch (RuntimeException e) {
      log.failed("run the cycle", e);
    }
    failures = log.failures();
    lostRaces = log.onlyLostRaces();
    return failures.isEmpty() ? outcome : Outcome.FAILED;
  }

  private Outcome runCycle(boolean thorough, CycleLog log) {
    if (steps.contains(MaintenancePlan.Step.EMBED)) {
      emptyStaleVectors(log);
    }
    Instant now = Instant.now();
    MaintenancePlan plan;
    boolean idle;
    // In a job, the first cycle can come before the committer has made the table.
    Optional<Snapshot> found =
        thorough ? Optional.of(table.retry(table::latest)) : table.retry(table::find);
    if (found.isEmpty()) {
      return Outcome.NO_TABLE;
    }
    try (Snapshot latest = found.get()) {
      reportLeftAlone(latest);
      SequenceRule.of(latest).ifPresent(rule -> keepTombstones(rule, thorough, log));
      Expiry.measure(latest);
      idle = latest.version() == restingVersion;
      restingVersion = latest.version();
      plan = MaintenancePlan.of(latest, options, thorough, idle, now).only(steps);
      if (!plan.hasWork()) {
        if ((idle || thorough) && now.isAfter(leftoversDue)) {
          leftoversDue = now.plus(LEFTOVERS_INTERVAL);
          Cleanup.collectLeftovers(latest, options);
        }
        return Outcome.NOTHING_TO_DO;
      }
    }
    Optional<Lease> acquired = Lease.acquire(table, owner);
    if (acquired.isEmpty()) {
      return Outcome.BUSY;
    }
    try (Lease lease = acquired.get()) {
      Cycle cycle = new Cycle(table, options, lease, workers, log, thorough);
      AutoCleanup.suspend(table);
      try {
        work(cycle, plan, thorough, idle);
      } catch (CancellationException e) {
        leaveNoEntry(cycle);
        throw e;
      }
      cycle.onFresh(
          fresh -> {
            if (AutoCleanup.isSuspended(fresh)) {
              AutoCleanup.resume(table);
            }
          });
      lease.storeOnRelease(
          MaintenanceStatus.KEY,
          MaintenanceStatus.JSON.write(log.addTo(cycle.fresh(MaintenanceStatus::of))));
    }
    restingVersion = table.withLatest(Snapshot::version);
    return plan.compaction().truncated() && log.compactedAny() ? Outcome.MORE_TO_DO : Outcome.DONE;
  }

  /** Their table is small, so its work stays in this process. */
  private void keepTombstones(SequenceRule rule, boolean thorough, CycleLog log) {
    new Tombstones(options)
        .upkeep(rule)
        .ifPresent(
            theirs -> {
              Maintainer keeper =
                  new Maintainer(theirs, owner, Workers.INLINE, CycleListener.NONE, steps);
              if (keeper.runCycle(thorough) == Outcome.FAILED && !keeper.lostRaces) {
                log.failed(
                    "keep the remembered deletes",
                    new LakeException(String.join("; ", keeper.failures)));
              }
            });
  }

  /** That needs no model. It also notes which fragments are filled, so that no plan reads them. */
  private void emptyStaleVectors(CycleLog log) {
    try (Filler filler = new Filler(options.withoutModels(), owner + " without a model", log)) {
      filler.runTurn();
    } catch (EngineException | LakeException e) {
      log.failed("check the vectors", e);
    }
  }

  private void work(Cycle cycle, MaintenancePlan first, boolean thorough, boolean idle) {
    IndexBuilder builder = new IndexBuilder(cycle);
    ReuseKeeper keeper = new ReuseKeeper(cycle, builder);
    keeper.beginRecord();
    // Shards that await their commit would be wasted if their fragments were compacted or built
    // again. Committing them takes moments, and a repair follows even if it fails.
    boolean resumed =
        !first.pendingBuild()
            || cycle.attempt(MaintenancePlan.PENDING_STEP, builder::resumePending);
    if (first.reuse().isUrgent()) {
      keeper.attemptSettle();
    }
    if (!resumed) {
      return;
    }
    if (first.expiry().isPresent()) {
      cycle.attempt(Expiry.STEP, () -> Expiry.run(cycle, thorough, Instant.now()));
    }
    List<String> extended =
        first.indexing().stream()
            .filter(IndexWork.Extend.class::isInstance)
            .map(IndexWork::name)
            .toList();
    boolean extendsSearch =
        !extended.isEmpty()
            && cycle.fresh(TableIndex::of).stream()
                .anyMatch(index -> extended.contains(index.name()) && index.kind().isSearch());
    compact(cycle, new Compactor(cycle, keeper, Set.of()).beforeIndexing(extendsSearch));
    if (keeper.owesCatchUp()) {
      keeper.attemptSettle();
    }

    // New fragments are compacted before an index takes them in, so that most compaction has no
    // index to remap.
    Supplier<MaintenancePlan> replan =
        () ->
            cycle.fresh(
                fresh ->
                    MaintenancePlan.of(fresh, options, thorough, idle, Instant.now()).only(steps));
    MaintenancePlan rest = replan.get();
    if (!rest.settle() || keeper.attemptSettle()) {
      List<IndexWork> indexing = (rest.settle() ? replan.get() : rest).indexing();
      // A build can take hours. The fragments that arrive meanwhile are not part of it, and are
      // compacted as usual.
      cycle.alongside(
          inUse -> compact(cycle, new Compactor(cycle, Compactor.Reuse.UNINDEXED_ONLY, inUse)),
          () -> indexing.forEach(work -> cycle.attempt(work.step(), () -> builder.run(work))));
      // A deferred compaction by another tool may have landed under one of those builds.
      if (!indexing.isEmpty() && cycle.fresh(ReuseStatus::of).isUrgent()) {
        keeper.attemptSettle();
      }
    }
    if (steps.contains(MaintenancePlan.Step.CLEAN_UP)) {
      cleanUp(cycle, thorough);
    }
  }

  private void cleanUp(Cycle cycle, boolean thorough) {
    if (cycle.fresh(fresh -> Cleanup.isDue(fresh, options, thorough, Instant.now()))) {
      cycle.attempt(MaintenancePlan.CLEANUP_STEP, () -> Cleanup.run(cycle, Instant.now()));
    }
    if (cycle.fresh(fresh -> Thinning.isDue(fresh, options, thorough, Instant.now()))) {
      cycle.attempt(MaintenancePlan.THINNING_STEP, () -> Thinning.run(cycle, Instant.now()));
    }
  }

  /** The interrupt that has ended the cycle is put aside for a few quick commits. */
  private static void leaveNoEntry(Cycle cycle) {
    boolean interrupted = Thread.interrupted();
    try {
      new ReuseKeeper(cycle, new IndexBuilder(cycle)).trimWithoutCatchUp();
      cycle.lease().close();
    } catch (RuntimeException e) {
      LOG.warn(
          "The reuse entries of {} are left to its next maintenance: {}",
          cycle.table(),
          e.getMessage());
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** For a job that stops between two cycles: trims the entries that those have let pile up. */
  public void stop() {
    if (options.get(Property.MAX_REUSE_ENTRIES) > 1
        && restingVersion > 0
        && table.withLatest(ReuseIndex::of).isPresent()) {
      Lease.acquire(table, owner)
          .ifPresent(
              lease -> {
                try (lease) {
                  leaveNoEntry(new Cycle(table, options, lease, workers, listener, false));
                }
              });
    }
  }

  /** Whether an index is in doubt, or entries are there that another tool could mishandle. */
  public boolean needsRepair() {
    try (Snapshot latest = table.find().orElse(null)) {
      return latest != null && !ReuseStatus.of(latest).isSettled();
    }
  }

  private void compact(Cycle cycle, Compactor compactor) {
    if (steps.contains(MaintenancePlan.Step.COMPACT)) {
      cycle.attempt("compact", compactor::run);
    }
  }

  /** Says once for each thing that it is left alone. */
  private void reportLeftAlone(Snapshot latest) {
    TableReport.leftAlone(latest).stream()
        .filter(reported::add)
        .forEach(
            line -> {
              LOG.warn("{}: {}", table, line);
              listener.progress(line);
            });
  }
}
