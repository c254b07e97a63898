package io.lancetier.lake.maintenance.expire;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.FragmentSizes;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.schema.DeclarationChecks;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/**
 * The rows of one version that its {@link ExpiryRule} makes too old.
 *
 * <p>A fragment that has wholly expired is dropped without being read. Of any other, the time
 * column is read and its old rows are deleted by their addresses. The commit shares the fence of
 * upserts, and a row that has replaced one of them has another address.
 */
public final class Expiry {
  public static final String STEP = "expire rows";

  /**
   * A running job moves its cutoff in this many steps for each age, which bounds how often it reads
   * a fragment.
   */
  private static final int STEPS = 100;

  /** How many {@link TimeWindows} make up an age. */
  private static final int WINDOWS = 10;

  /**
   * What would go.
   *
   * @param rows exact if the plan is thorough, and otherwise only those of whole fragments
   * @param problem why the rule cannot be applied
   */
  public record Plan(
      ExpiryRule rule, int whole, int partial, long rows, long bytes, @Nullable String problem) {
    public String describe() {
      return problem != null
          ? "expire no rows: " + problem
          : "expire %s and about %,d bytes by '%s': drop %s whole, and delete from %,d"
              .formatted(
                  Spelling.count(rows, "row", "rows"),
                  bytes,
                  rule.column(),
                  Spelling.count(whole, "fragment", "fragments"),
                  partial);
    }
  }

  private final Snapshot snapshot;
  private final ExpiryRule rule;
  private final TimeColumn column;
  private final TimeRanges ranges;
  private final Instant cutoffTime;
  private final long cutoff;

  private Expiry(Snapshot snapshot, ExpiryRule rule, boolean thorough, Instant now) {
    TieredVersions.refuseChanges(snapshot);
    this.snapshot = snapshot;
    this.rule = rule;
    this.column = new TimeColumn(DeclarationChecks.checkExpiry(snapshot.schema(), rule.column()));
    this.ranges = new TimeRanges(snapshot, column);
    long millis = now.minus(rule.age()).toEpochMilli();
    this.cutoffTime =
        Instant.ofEpochMilli(
            thorough ? millis : millis - Math.floorMod(millis, rule.age().toMillis() / STEPS));
    this.cutoff = column.before(cutoffTime);
  }

  /** Nothing for a table without a rule, or with one that cannot be applied. */
  private static Optional<Expiry> find(Snapshot snapshot, Instant now) {
    try {
      return ExpiryRule.stored(snapshot).map(rule -> new Expiry(snapshot, rule, true, now));
    } catch (ConfigException | LakeException e) {
      return Optional.empty();
    }
  }

  /** Reads the times of new fragments, and keeps them for the plans that follow. */
  public static void measure(Snapshot snapshot) {
    find(snapshot, Instant.now()).ifPresent(expiry -> expiry.ranges.save());
  }

  public static TimeWindows windows(Snapshot snapshot, Instant now) {
    return find(snapshot, now).map(expiry -> expiry.windows(now)).orElse(TimeWindows.NONE);
  }

  private TimeWindows windows(Instant now) {
    long width = Math.max(1, column.before(Instant.EPOCH.plus(rule.age().dividedBy(WINDOWS))));
    Map<Integer, Long> windows = new HashMap<>();
    Set<Integer> ending = new HashSet<>();
    for (int id : snapshot.fragmentIds()) {
      windows.put(id, Math.floorDiv(ranges.of(id).newest(), width));
      if (ranges.of(id).endsBefore(cutoff + width)) {
        ending.add(id);
      }
    }
    return new TimeWindows(windows, Math.floorDiv(column.before(now), width), ending);
  }

  /**
   * Nothing if no row is too old. It changes nothing. A thorough plan goes by a rule in the
   * properties, which its caller is about to store.
   */
  public static Optional<Plan> plan(
      Snapshot snapshot, TableOptions options, boolean thorough, Instant now) {
    return (thorough ? ExpiryRule.of(snapshot, options) : ExpiryRule.stored(snapshot))
        .flatMap(
            rule -> {
              try {
                return new Expiry(snapshot, rule, thorough, now).plan(thorough);
              } catch (ConfigException | LakeException e) {
                return Optional.of(new Plan(rule, 0, 0, 0, 0, e.getMessage()));
              }
            });
  }

  private Optional<Plan> plan(boolean counted) {
    int whole = 0;
    int partial = 0;
    long rows = 0;
    long bytes = 0;
    for (FragmentInfo fragment : FragmentSizes.of(snapshot)) {
      if (ranges.of(fragment.id()).endsBefore(cutoff)) {
        whole++;
        rows += fragment.rows();
        bytes += fragment.bytes();
      } else if (ranges.of(fragment.id()).oldest() < cutoff) {
        long older = counted ? ranges.takeOlder(fragment, cutoff).getLongCardinality() : 0;
        partial += !counted || older > 0 ? 1 : 0;
        rows += older;
        bytes += (long) (fragment.bytes() * (double) older / fragment.physicalRows());
      }
    }
    return whole + partial == 0
        ? Optional.empty()
        : Optional.of(new Plan(rule, whole, partial, rows, bytes, null));
  }

  /**
   * Deletes the rows that are too old, in one version. Only the stored rule counts, so a running
   * job heeds a change of it.
   */
  public static void run(Cycle cycle, boolean thorough, Instant now) {
    cycle.onFresh(
        fresh ->
            ExpiryRule.stored(fresh)
                .ifPresent(rule -> new Expiry(fresh, rule, thorough, now).run(cycle)));
  }

  private void run(Cycle cycle) {
    Set<Integer> whole = new HashSet<>();
    Map<Integer, RoaringBitmap> partial = new HashMap<>();
    for (FragmentInfo fragment : snapshot.fragments()) {
      if (ranges.of(fragment.id()).endsBefore(cutoff)) {
        whole.add(fragment.id());
      } else if (ranges.of(fragment.id()).oldest() < cutoff) {
        partial.put(fragment.id(), ranges.takeOlder(fragment, cutoff));
      }
    }
    partial.values().removeIf(RoaringBitmap::isEmpty);
    ExpiredRows rows = new ExpiredRows(snapshot, column.name(), whole, partial);
    new FencedCommit(FencedCommit.UPSERT_FENCE, rows, false)
        .land(
            cycle.table(),
            snapshot.version(),
            Map.of(CommitNote.EXPIRY_KEY, UUID.randomUUID().toString()),
            CommitNote.EXPIRY_KEY,
            latest -> {
              cycle.lease().check(latest);
              // Someone may have withdrawn the rule meanwhile.
              return ExpiryRule.stored(latest).equals(Optional.of(rule)) && rows.remainIn(latest);
            });
    ranges.save();
    if (rows.count() > 0) {
      cycle
          .listener()
          .progress(
              "expiry: deleted %s from before %s"
                  .formatted(Spelling.count(rows.count(), "row", "rows"), cutoffTime));
    }
  }
}
