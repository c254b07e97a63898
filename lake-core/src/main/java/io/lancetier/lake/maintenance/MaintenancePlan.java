package io.lancetier.lake.maintenance;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.change.AutoCleanup;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cleanup.Cleanup;
import io.lancetier.lake.maintenance.cleanup.Thinning;
import io.lancetier.lake.maintenance.compact.CompactionPlan;
import io.lancetier.lake.maintenance.compact.CompactionPlanner;
import io.lancetier.lake.maintenance.compact.TableShape;
import io.lancetier.lake.maintenance.cycle.Backoff;
import io.lancetier.lake.maintenance.expire.Expiry;
import io.lancetier.lake.maintenance.index.IndexPlanner;
import io.lancetier.lake.maintenance.index.IndexWork;
import io.lancetier.lake.maintenance.reuse.ReuseKeeper;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What one version of a table needs. Each cycle derives this afresh, so nothing has to be replayed
 * after a failure.
 */
public record MaintenancePlan(
    boolean pendingBuild,
    Optional<Expiry.Plan> expiry,
    CompactionPlan compaction,
    ReuseStatus reuse,
    boolean settle,
    List<IndexWork> indexing,
    boolean cleanup,
    boolean thinning,
    boolean resumeAutoCleanup) {
  static final String PENDING_STEP = "commit an index";
  static final String CLEANUP_STEP = "clean up";
  static final String THINNING_STEP = "thin out old versions";

  /**
   * Reads the table, and changes nothing.
   *
   * @param thorough whether to leave nothing for later, as {@code maintain} does
   * @param idle whether the table has stood still since the last cycle
   */
  public static MaintenancePlan of(
      Snapshot snapshot, TableOptions options, boolean thorough, boolean idle, Instant now) {
    IndexPlanner indexes = new IndexPlanner(snapshot, options);
    Backoff backoff = thorough ? Backoff.NONE : Backoff.of(snapshot);
    List<IndexWork> indexing =
        indexes.plan(thorough, idle, now).stream()
            .filter(work -> !backoff.holds(work.step()))
            .toList();
    ReuseStatus reuse = ReuseStatus.of(snapshot);
    boolean settle =
        !reuse.isSettled()
            && (thorough
                || idle
                || reuse.isUrgent()
                || !indexing.isEmpty()
                || reuse.entries() >= options.get(Property.MAX_REUSE_ENTRIES));
    // No index may be built while there are entries.
    boolean blocked = settle && backoff.holds(ReuseKeeper.STEP);
    return new MaintenancePlan(
        indexes.hasPendingBuild() && !backoff.holds(PENDING_STEP),
        Expiry.plan(snapshot, options, thorough, now),
        new CompactionPlanner(options, TableShape.of(snapshot).without(backoff.heldFragments()))
            .plan(Expiry.windows(snapshot, now)),
        reuse,
        settle && !blocked,
        blocked ? List.of() : indexing,
        !backoff.holds(CLEANUP_STEP) && Cleanup.isDue(snapshot, options, thorough, now),
        !backoff.holds(THINNING_STEP) && Thinning.isDue(snapshot, options, thorough, now),
        AutoCleanup.isSuspended(snapshot));
  }

  /**
   * One line for each piece of work. Later steps are as the table stands, before the earlier ones
   * have changed it.
   */
  public List<String> describe() {
    List<String> lines = new ArrayList<>();
    if (pendingBuild) {
      lines.add("commit an index that an earlier cycle built");
    }
    if (settle) {
      reuse
          .doubtful()
          .forEach(
              index ->
                  lines.add(
                      "check the index '"
                          + index.name()
                          + "', and build it again if it lacks rows"));
      reuse
          .damaged()
          .forEach(
              index ->
                  lines.add(
                      "build the index '"
                          + index.name()
                          + "' again, as another tool may have raced a compaction"));
    }
    expiry.ifPresent(plan -> lines.add(plan.describe()));
    compaction
        .groups()
        .forEach(
            group ->
                lines.add(
                    "compact %s with %,d rows and about %,d bytes; %s"
                        .formatted(
                            Spelling.count(group.fragments().size(), "fragment", "fragments"),
                            group.rows(),
                            group.bytes(),
                            group.choice().remap().explain(group.choice().reason()))));
    if (settle && (reuse.entries() > 0 || reuse.lostEntries())) {
      reuse.stale().forEach(index -> lines.add("catch the index '" + index.name() + "' up"));
      lines.add("trim " + Spelling.count(reuse.entries(), "reuse entry", "reuse entries"));
    }
    indexing.forEach(work -> lines.add(work.describe()));
    if (cleanup) {
      lines.add("remove the versions that were replaced more than 'cleanup.retain_for' ago");
    }
    if (thinning) {
      lines.add(
          "free the files of most versions that were replaced more than 'cleanup.retain_all_for'"
              + " ago");
    }
    if (resumeAutoCleanup) {
      lines.add("turn the table's own 'lance.auto_cleanup' back on");
    }
    return lines;
  }

  /**
   * The parts of a cycle that can be asked for alone. Indexes are caught up with a compaction in
   * any case.
   */
  public enum Step {
    EMBED,
    EXPIRE,
    COMPACT,
    INDEX,
    CLEAN_UP
  }

  MaintenancePlan only(Set<Step> steps) {
    return new MaintenancePlan(
        pendingBuild,
        expiry.filter(plan -> steps.contains(Step.EXPIRE)),
        steps.contains(Step.COMPACT)
            ? compaction
            : new CompactionPlan(compaction.version(), List.of(), false),
        reuse,
        settle,
        steps.contains(Step.INDEX) ? indexing : List.of(),
        cleanup && steps.contains(Step.CLEAN_UP),
        thinning && steps.contains(Step.CLEAN_UP),
        resumeAutoCleanup);
  }

  public boolean hasWork() {
    return !describe().isEmpty();
  }
}
