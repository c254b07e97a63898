package io.lancetier.lake.maintenance.compact;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.index.Withdrawal;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.rewrite.SparseColumnsException;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.cycle.CostlyFailure;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.CycleListener.Remap;
import io.lancetier.lake.maintenance.expire.Expiry;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.stream.LongStream;

/**
 * Has the workers rewrite groups, and commits those that no other commit has touched.
 *
 * <p>Upserts with random keys touch every fragment at every checkpoint, so a rewrite would always
 * lose. Where deletes are about, compaction therefore pauses upserts, which keep their commits
 * pending.
 */
public final class Compactor {
  private static final int MOST_ROUNDS = 3;
  private static final String REMAP_STEP = "remap indexes";
  private static final long LARGE_GROUP_BYTES = 64L << 20;

  /** What compaction needs from the keeper of the fragment reuse index. */
  public interface Reuse {
    /** For a compaction beside an index build, which must move no indexed row. */
    Reuse UNINDEXED_ONLY =
        new Reuse() {
          @Override
          public boolean makeRoom(CompactionPlan plan) {
            return false;
          }

          @Override
          public boolean allows(Remap remap, Snapshot fresh) {
            return remap == Remap.NONE;
          }

          @Override
          public void beforeDeferral(Snapshot fresh, Set<Integer> fragments) {}

          @Override
          public void afterDeferral(OptionalLong version) {}
        };

    /**
     * Brings the entries down to none if they would get in the plan's way. Returns whether the
     * table changed.
     */
    boolean makeRoom(CompactionPlan plan);

    /** Whether a commit of this kind is safe and within bounds on {@code fresh}. */
    boolean allows(Remap remap, Snapshot fresh);

    /** Readies the indexes for a deferred commit that replaces these fragments. It may commit. */
    void beforeDeferral(Snapshot fresh, Set<Integer> fragments);

    /** Hears that a deferred commit has been tried, with its version if that is known. */
    void afterDeferral(OptionalLong version);
  }

  private final Cycle cycle;
  private final Set<Integer> inUse;
  private final Reuse reuse;
  private final Pause pause;

  /** Whether this round has left a group for the next. */
  private boolean leftOver;

  private boolean beforeIndexing;

  /** It leaves the fragments {@code inUse} as they are. */
  public Compactor(Cycle cycle, Reuse reuse, Set<Integer> inUse) {
    this.inUse = inUse;
    this.cycle = cycle;
    this.reuse = reuse;
    this.pause = new Pause(cycle);
  }

  /** Says that an index which costs a remap is about to take in the new fragments. */
  public Compactor beforeIndexing(boolean is) {
    beforeIndexing = is;
    return this;
  }

  public void run() {
    try {
      boolean lost = false;
      for (int round = 0;
          round < MOST_ROUNDS && (round == 0 || ((lost || leftOver) && !pause.isHalfOver()));
          round++) {
        leftOver = false;
        CompactionPlan plan = plan();
        if (reuse.makeRoom(plan)) {
          plan = plan();
        }
        if (!plan.groups().isEmpty() && (lost || plan.hasDeletions()) && pause.begin()) {
          plan = plan();
        }
        Map<Rewritten, CompactionPlan.Group> rewritten = rewrite(plan);
        rewritten.keySet().forEach(result -> FileLimit.lower(cycle, result.mostRowsPerFile()));
        // An inline remap needs the reuse index empty, so it goes before the commit that adds an
        // entry.
        lost = commitWithoutDeferral(rewritten);
        lost |= commit(rewritten, true);
      }
    } finally {
      pause.end();
    }
  }

  private CompactionPlan plan() {
    return cycle.fresh(
        fresh ->
            new CompactionPlanner(
                    cycle.options(),
                    TableShape.of(fresh).without(inUse).without(cycle.backoff().heldFragments()))
                .plan(Expiry.windows(fresh, Instant.now()), beforeIndexing));
  }

  private void collect(
      CompactionPlan.Group group,
      Future<Rewritten> rewrite,
      Map<Rewritten, CompactionPlan.Group> results) {
    cycle.attempt(
        "rewrite the fragments from " + group.ids().get(0) + " on",
        group.ids(),
        () -> {
          try {
            results.put(Parallel.await(rewrite), group);
          } catch (SparseColumnsException e) {
            cycle.listener().progress(e.getMessage() + " They will use the full zip layout.");
            cycle.onFresh(e::markColumns);
            leftOver = true;
          }
        });
  }

  /**
   * Keeps each worker busy with one group. No more are started once they could no longer finish
   * within the pause.
   */
  private Map<Rewritten, CompactionPlan.Group> rewrite(CompactionPlan plan) {
    Map<Rewritten, CompactionPlan.Group> results = new LinkedHashMap<>();
    Set<Remap> allowed =
        cycle.fresh(
            fresh ->
                Arrays.stream(Remap.values())
                    .filter(remap -> reuse.allows(remap, fresh))
                    .collect(toSet()));
    Deque<CompactionPlan.Group> waiting =
        new ArrayDeque<>(
            plan.groups().stream()
                .filter(group -> allowed.contains(group.choice().remap()))
                .toList());
    Deque<Map.Entry<CompactionPlan.Group, Future<Rewritten>>> running = new ArrayDeque<>();
    int total = waiting.size();
    long startedBytes = 0;
    int workers = cycle.options().get(Property.MAINTENANCE_PARALLELISM);
    while (!running.isEmpty() || !waiting.isEmpty()) {
      while (running.size() < workers && !waiting.isEmpty()) {
        CompactionPlan.Group group = waiting.remove();
        if (pause.hasBegun()
            && startedBytes > 0
            && group.bytes() > Math.max(LARGE_GROUP_BYTES, startedBytes)) {
          // If it outlasted the pause, the small groups before it would lose too. They commit
          // first.
          leftOver = true;
          continue;
        }
        startedBytes += group.bytes();
        running.add(
            Map.entry(
                group,
                cycle.submit(
                    new CompactionTasks.Rewrite(
                        plan.version(), group.ids(), group.bytes() / Math.max(1, group.rows())),
                    group.fragments())));
      }
      Map.Entry<CompactionPlan.Group, Future<Rewritten>> oldest = running.poll();
      if (oldest == null) {
        break;
      }
      collect(oldest.getKey(), oldest.getValue(), results);
      if (total > 1) {
        cycle
            .listener()
            .progress("compaction: %d of %d groups rewritten".formatted(results.size(), total));
      }
      if (pause.isHalfOver()) {
        waiting.clear();
      }
    }
    return results;
  }

  /** After a remap that took its worker down, the indexed groups wait and the others still land. */
  private boolean commitWithoutDeferral(Map<Rewritten, CompactionPlan.Group> rewritten) {
    try {
      boolean lost = commit(rewritten, false);
      if (rewritten.values().stream().anyMatch(Compactor::isInline)) {
        cycle.succeeded(REMAP_STEP);
      }
      return lost;
    } catch (CostlyFailure e) {
      List<Integer> indexed =
          rewritten.values().stream()
              .filter(Compactor::isInline)
              .flatMap(group -> group.ids().stream())
              .toList();
      cycle.failed(REMAP_STEP, indexed, e);
      rewritten.values().removeIf(Compactor::isInline);
      return commit(rewritten, false);
    }
  }

  private static boolean isInline(CompactionPlan.Group group) {
    return group.choice().remap() == Remap.INLINE;
  }

  /**
   * Commits the groups that were planned to be deferred, or the others. Returns whether any lost to
   * another commit.
   */
  private boolean commit(Map<Rewritten, CompactionPlan.Group> rewritten, boolean deferred) {
    List<Rewritten> planned =
        rewritten.entrySet().stream()
            .filter(entry -> (entry.getValue().choice().remap() == Remap.DEFERRED) == deferred)
            .map(Map.Entry::getKey)
            .toList();
    Map<Rewritten, RemapChoice> landed = Map.of();
    long first = planned.isEmpty() ? 0 : cycle.fresh(Snapshot::version);
    // The engine refuses a whole commit for one group. That group is left out, until the set stops
    // shrinking.
    for (int tried = planned.size() + 1; !planned.isEmpty() && landed.isEmpty() && tried > 0; ) {
      int limit = tried;
      Map<Rewritten, RemapChoice> chosen = new LinkedHashMap<>();
      try {
        cycle.onFresh(
            fresh -> {
              chosen.putAll(stillFit(fresh, planned, deferred));
              if (chosen.size() == limit) {
                chosen.clear();
              }
              if (!chosen.isEmpty()) {
                send(fresh, chosen, deferred);
              }
            });
        landed = chosen;
      } catch (EngineException e) {
        if (e.kind() != EngineException.Kind.CONFLICT) {
          throw e;
        }
      }
      tried = chosen.size();
    }
    for (Rewritten result : planned) {
      RemapChoice choice = landed.get(result);
      CompactionPlan.Group group = requireNonNull(rewritten.get(result));
      if (choice == null) {
        cycle.listener().conflict();
      } else {
        cycle
            .listener()
            .compacted(
                new CycleListener.Compacted(
                    group.fragments().size(),
                    result.rows(),
                    group.bytes(),
                    choice.remap(),
                    choice.reason()));
      }
    }
    discard(cycle, planned.stream().filter(Predicate.not(landed::containsKey)).toList(), first);
    return landed.size() < planned.size();
  }

  /**
   * Removes the files of lost rewrites, unless a version since {@code first} shows that one has
   * landed after all.
   */
  static void discard(Cycle cycle, List<Rewritten> lost, long first) {
    if (!lost.isEmpty()) {
      cycle.onFresh(
          fresh -> {
            TableFiles files = new TableFiles(fresh);
            Set<String> named =
                files.namedBy(LongStream.rangeClosed(first, fresh.version()).boxed().toList());
            // Only a rewrite whose source has changed can never land.
            List<Rewritten> possible = Rewritten.untouched(fresh, lost);
            files.discard(
                lost.stream()
                    .filter(result -> !possible.contains(result))
                    .flatMap(result -> result.files().stream())
                    .filter(name -> !named.contains(TableFiles.ofData(name)))
                    .toList());
          });
    }
  }

  /** Decides again on the handle that commits, since outside tools ignore the lease. */
  private Map<Rewritten, RemapChoice> stillFit(
      Snapshot fresh, List<Rewritten> results, boolean deferred) {
    List<TableIndex> indexes = TableIndex.withHidden(fresh);
    Map<Rewritten, RemapChoice> fit = new LinkedHashMap<>();
    for (Rewritten result : Rewritten.untouched(fresh, results)) {
      RemapChoice.of(result.oldFragments(), indexes, fresh.hasStableRowIds(), cycle.options())
          .filter(
              choice ->
                  (choice.remap() == Remap.DEFERRED) == deferred
                      && reuse.allows(choice.remap(), fresh))
          .ifPresent(choice -> fit.put(result, choice));
    }
    return fit;
  }

  private void send(Snapshot fresh, Map<Rewritten, RemapChoice> chosen, boolean deferred) {
    List<Rewritten> results = List.copyOf(chosen.keySet());
    if (chosen.values().stream().anyMatch(choice -> choice.remap() == Remap.INLINE)) {
      Withdrawal ranged =
          Withdrawal.commit(fresh, BTreeFiles.rangedSegments(fresh), oldFragments(results));
      Predicate<Snapshot> remap =
          base -> pause.remap(base, new CompactionTasks.Remap(base.version(), results));
      if (!(ranged.fragments().isEmpty() ? remap.test(fresh) : cycle.fresh(remap::test))) {
        cycle.onFresh(latest -> commitUnindexed(latest, results));
        chosen.replaceAll(
            (result, choice) -> choice.remap() == Remap.INLINE ? RemapChoice.TOO_SLOW : choice);
      }
      return;
    }
    if (!deferred) {
      Rewritten.commit(fresh, results, false);
      return;
    }
    reuse.beforeDeferral(fresh, oldFragments(results));
    long version;
    try {
      version = cycle.fresh(latest -> Rewritten.commit(latest, results, true));
    } catch (EngineException e) {
      if (e.kind() == EngineException.Kind.STORE) {
        reuse.afterDeferral(OptionalLong.empty());
      }
      throw e;
    }
    reuse.afterDeferral(OptionalLong.of(version));
  }

  private static Set<Integer> oldFragments(List<Rewritten> results) {
    return results.stream().flatMap(result -> result.oldFragments().stream()).collect(toSet());
  }

  static void commitUnindexed(Snapshot fresh, List<Rewritten> results) {
    // The remap may have landed just as it was ended.
    if (Rewritten.untouched(fresh, results).size() < results.size()) {
      throw new EngineException(
          EngineException.Kind.CONFLICT,
          "The rewritten fragments of " + fresh.table() + " have changed.");
    }
    Rewritten.commitUnindexed(fresh, results);
  }
}
