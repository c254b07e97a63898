package io.lancetier.lake.maintenance.reuse;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.index.Withdrawal;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.ReuseRecord;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.SoundSegments;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.compact.CompactionPlan;
import io.lancetier.lake.maintenance.compact.Compactor;
import io.lancetier.lake.maintenance.cycle.CostlyFailure;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.CycleListener.Remap;
import io.lancetier.lake.maintenance.index.IndexBuilder;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Repairs the indexes that another tool may have damaged, catches the others up with deferred
 * compactions, and then trims the reuse entries.
 *
 * <p>The only evidence that a segment is caught up is that this cycle made it. After a crash the
 * work is done again, which is harmless: an address that is already new matches no entry.
 */
public final class ReuseKeeper implements Compactor.Reuse {
  public static final String STEP = "catch up";
  private static final int MOST_ROUNDS = 3;

  private final Cycle cycle;
  private final IndexBuilder builder;
  private Withdrawal withdrawal = Withdrawal.NONE;

  public ReuseKeeper(Cycle cycle, IndexBuilder builder) {
    this.cycle = cycle;
    this.builder = builder;
  }

  /**
   * Brings the reuse index down to no entries, repairing what outside tools have damaged. Returns
   * whether that succeeded.
   */
  public boolean attemptSettle() {
    return cycle.attempt(STEP, this::settle);
  }

  /** Marks a table that has no index in doubt as checked, so that none built from now on is. */
  public void beginRecord() {
    cycle.onFresh(
        fresh -> {
          Map<String, String> metadata = fresh.metadata();
          if (metadata.containsKey(SoundSegments.KEY) || !ReuseStatus.of(fresh).isSettled()) {
            return;
          }
          String sound = SoundSegments.JSON.write(SoundSegments.allOf(fresh));
          if (metadata.containsKey(ReuseStatus.MAINTAINED_KEY)) {
            cycle
                .lease()
                .store("record sound segments", Map.of(SoundSegments.KEY, sound), Set.of());
          } else {
            cycle.lease().storeOnRelease(SoundSegments.KEY, sound);
          }
        });
  }

  /** Whether an index has given up fragments for a compaction, and waits to take them back. */
  public boolean owesCatchUp() {
    return !withdrawal.fragments().isEmpty();
  }

  private void settle() {
    for (int round = 0; round < MOST_ROUNDS; round++) {
      ReuseStatus status = cycle.fresh(ReuseStatus::of);
      if (status.isSettled() && !owesCatchUp()) {
        return;
      }
      List<TableIndex> indexes = cycle.fresh(TableIndex::of);
      // What is left alone, and is not damaged, was built on the rows' new addresses.
      Set<UUID> caughtUp = new HashSet<>();
      indexes.stream()
          .filter(index -> !index.isMaintained())
          .forEach(index -> caughtUp.addAll(index.uuids()));
      Set<UUID> counted = new HashSet<>();
      Set<String> rebuilt = new HashSet<>();
      for (TableIndex index :
          Stream.concat(status.damaged().stream(), status.doubtful().stream()).toList()) {
        if (!index.isMaintained()) {
          throw new CostlyFailure(
              "The index '%s' of %s may hold addresses from before a compaction, and cannot be caught up here, as %s. Build it again with the tool that made it."
                  .formatted(index.name(), cycle.table(), index.objection()),
              false);
        }
        if (status.doubtful().contains(index) && isComplete(index)) {
          counted.addAll(index.uuids());
        } else {
          caughtUp.addAll(repair(index.name()));
          rebuilt.add(index.name());
        }
      }
      Withdrawal owed = withdrawal;
      withdrawal = Withdrawal.NONE;
      for (TableIndex index : indexes) {
        if (!rebuilt.contains(index.name())
            && (status.stale().contains(index) || owed.concerns(index))) {
          caughtUp.addAll(catchUp(index, owed, status.fragments()));
        }
      }
      trim(status, caughtUp, counted);
    }
    if (!cycle.fresh(ReuseStatus::of).isSettled()) {
      throw new EngineException(
          EngineException.Kind.CONFLICT,
          "Another tool keeps compacting or indexing "
              + cycle.table()
              + ", so its reuse entries cannot be trimmed.");
    }
  }

  /** Applies {@code action} unless another tool has replaced the index since it was seen. */
  private <T> Optional<T> ifUnchanged(TableIndex seen, BiFunction<Snapshot, TableIndex, T> action) {
    return cycle.fresh(
        fresh ->
            TableIndex.named(fresh, seen.name())
                .filter(index -> index.uuids().equals(seen.uuids()))
                .map(index -> action.apply(fresh, index)));
  }

  /** A replaced index counts as complete here, and its new segments are in doubt in their turn. */
  private boolean isComplete(TableIndex index) {
    cycle
        .listener()
        .progress("check the index '" + index.name() + "', which another tool may have written");
    return ifUnchanged(index, builder::isProvenComplete).orElse(true);
  }

  private Set<UUID> catchUp(TableIndex seen, Withdrawal owed, Set<Integer> moved) {
    cycle.listener().progress("catch the index '" + seen.name() + "' up with compaction");
    return ifUnchanged(
            seen,
            (fresh, index) -> {
              TableIndex held = owed.concerns(index) ? owed.restore(fresh, index) : index;
              return builder.catchUp(
                  fresh,
                  held,
                  held.segments().stream()
                      .filter(
                          segment ->
                              owed.fragments().containsKey(segment.uuid())
                                  || !Collections.disjoint(segment.fragments(), moved))
                      .toList());
            })
        .orElse(Set.of());
  }

  private Set<UUID> repair(String name) {
    cycle
        .listener()
        .progress(
            "build the index '" + name + "' again, as another tool may have raced a compaction");
    // Every reader gets right answers from here on, however long the build takes.
    cycle.onFresh(
        fresh ->
            Withdrawal.commit(
                fresh,
                TableIndex.named(fresh, name)
                    .filter(index -> index.isMaintained() && index.kind().survivesDeferral())
                    .stream()
                    .toList(),
                fresh.fragmentIds()));
    return cycle.fresh(
        fresh ->
            TableIndex.named(fresh, name)
                .filter(TableIndex::isMaintained)
                .map(index -> Set.of(builder.rebuild(fresh, index)))
                .orElse(Set.of()));
  }

  /**
   * Trims the entries of {@code status}, unless an index still needs them or is in doubt.
   *
   * @param caughtUp the segments that need no entry
   * @param counted further ones that are not in doubt
   */
  private void trim(ReuseStatus status, Set<UUID> caughtUp, Set<UUID> counted) {
    Function<Snapshot, List<TableIndex>> needy =
        snapshot ->
            TableIndex.of(snapshot).stream()
                .filter(
                    index ->
                        index.segments().stream()
                            .anyMatch(
                                segment ->
                                    !caughtUp.contains(segment.uuid())
                                        && !Collections.disjoint(
                                            segment.fragments(), status.fragments())))
                .toList();
    Set<UUID> vouched = new HashSet<>(caughtUp);
    vouched.addAll(counted);
    Predicate<Snapshot> sameEntries =
        snapshot ->
            ReuseIndex.of(snapshot)
                    .map(ReuseIndex::uuid)
                    .equals(status.index().map(ReuseIndex::uuid))
                && needy.apply(snapshot).isEmpty();
    Optional<SoundSegments> sound =
        cycle.fresh(
            fresh ->
                sameEntries.test(fresh)
                        && ReuseStatus.of(fresh).doubtful().stream()
                            .allMatch(index -> vouched.containsAll(index.uuids()))
                    ? Optional.of(SoundSegments.allOf(fresh))
                    : Optional.empty());
    if (sound.isEmpty()) {
      return;
    }
    // The record goes first, or a crash in between would make the trim look like lost entries.
    cycle
        .lease()
        .store(
            "forget reuse entries",
            Map.of(SoundSegments.KEY, SoundSegments.JSON.write(sound.get())),
            Set.of(ReuseRecord.KEY));
    boolean trimmed =
        status.index().isPresent()
            && cycle.fresh(
                fresh -> {
                  boolean go =
                      sameEntries.test(fresh) && ReuseStatus.of(fresh).doubtful().isEmpty();
                  if (go) {
                    ReuseIndex.trim(fresh);
                  }
                  return go;
                });
    if (trimmed) {
      cycle
          .listener()
          .progress("trimmed " + Spelling.count(status.entries(), "reuse entry", "reuse entries"));
      // An index that landed between the last look and the trim has had its coverage moved, and not
      // its data.
      cycle.fresh(needy).forEach(index -> repair(index.name()));
    }
  }

  /**
   * For a job that stops, and has no worker left: trims the entries after the indexes have given up
   * whatever depends on them. A later cycle takes those rows in again.
   */
  public void trimWithoutCatchUp() {
    ReuseStatus status = cycle.fresh(ReuseStatus::of);
    if (status.index().isEmpty() || !status.damaged().isEmpty()) {
      return;
    }
    cycle.onFresh(fresh -> Withdrawal.commit(fresh, status.doubtful(), fresh.fragmentIds()));
    cycle.onFresh(
        fresh -> Withdrawal.commit(fresh, ReuseStatus.of(fresh).stale(), status.fragments()));
    trim(
        status,
        Set.of(),
        status.doubtful().stream().flatMap(index -> index.uuids().stream()).collect(toSet()));
  }

  @Override
  public boolean makeRoom(CompactionPlan plan) {
    boolean blocked =
        cycle.fresh(
            fresh ->
                Stream.of(Remap.INLINE, Remap.DEFERRED)
                    .anyMatch(remap -> plan.has(remap) && !allows(remap, fresh)));
    // Fragments that have been given up would be planned as if no index held them.
    boolean settle = blocked || (owesCatchUp() && !plan.groups().isEmpty());
    if (settle) {
      attemptSettle();
    }
    return settle;
  }

  @Override
  public boolean allows(Remap remap, Snapshot fresh) {
    if (remap == Remap.NONE) {
      return true;
    }
    ReuseStatus status = ReuseStatus.of(fresh);
    // An inline remap knows only the current addresses, and would miss those that an index still
    // has from before an entry.
    return status.doubtful().isEmpty()
        && status.entries() < (remap == Remap.INLINE ? 1 : mostEntries());
  }

  private int mostEntries() {
    return cycle.options().get(Property.MAX_REUSE_ENTRIES);
  }

  @Override
  public void beforeDeferral(Snapshot fresh, Set<Integer> fragments) {
    // Entries that are to pile up must serve queries meanwhile.
    if (mostEntries() == 1) {
      withdrawal = Withdrawal.commit(fresh, TableIndex.of(fresh), fragments);
    }
    cycle
        .lease()
        .store(
            "record sound segments",
            Map.of(SoundSegments.KEY, SoundSegments.JSON.write(SoundSegments.allOf(fresh))),
            Set.of());
  }

  @Override
  public void afterDeferral(OptionalLong version) {
    version.ifPresent(landed -> withdrawal = withdrawal.movedIn(landed));
    ReuseRecord record = cycle.fresh(fresh -> EntryRecorder.after(fresh, version));
    cycle
        .lease()
        .store(
            "record reuse entries",
            Map.of(ReuseRecord.KEY, ReuseRecord.JSON.write(record)),
            Set.of());
  }
}
