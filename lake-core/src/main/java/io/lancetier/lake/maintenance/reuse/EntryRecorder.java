package io.lancetier.lake.maintenance.reuse;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.ReuseRecord;
import io.lancetier.engine.table.ReuseStatus;
import io.lancetier.engine.table.Snapshot;
import java.util.HashSet;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Stream;

/** Works out the {@link ReuseRecord} after a deferred commit. */
final class EntryRecorder {
  private EntryRecorder() {}

  /** {@code version} is that of the commit, if it is known to have landed. */
  static ReuseRecord after(Snapshot fresh, OptionalLong version) {
    ReuseRecord earlier = ReuseRecord.of(fresh);
    long landed = version.orElse(fresh.version());
    Optional<ReuseIndex> after =
        fresh.withVersion(landed, ReuseIndex::of).orElseGet(() -> ReuseIndex.of(fresh));
    // An entry that the version before had, and this one lacks, was erased by this
    // commit.
    Optional<ReuseIndex> before =
        version.isPresent()
            ? fresh.withVersion(landed - 1, ReuseIndex::of).orElse(Optional.empty())
            : Optional.empty();
    Set<Integer> ids =
        Stream.of(earlier.entryIds(), ReuseRecord.ids(before), ReuseRecord.ids(after))
            .flatMap(Set::stream)
            .collect(toSet());
    int size =
        Math.max(
            earlier.size(),
            Math.max(
                after.map(ReuseIndex::size).orElse(0),
                before.map(reuse -> reuse.size() + 1).orElse(0)));
    Optional<Set<Integer>> fragments =
        after
            .flatMap(ReuseIndex::fragments)
            .or(() -> version.isEmpty() ? Optional.empty() : namedFragments(fresh, landed));
    return new ReuseRecord(
        ids,
        size,
        fragments.flatMap(known -> after).map(reuse -> reuse.uuid().toString()).orElse(""),
        fragments.orElse(Set.of()));
  }

  /**
   * Where the entries cannot be read: the fragments of those before the commit, and the ones that
   * the commit made.
   */
  private static Optional<Set<Integer>> namedFragments(Snapshot fresh, long landed) {
    return fresh
        .withVersion(landed, Snapshot::fragmentIds)
        .flatMap(
            after ->
                fresh.withVersion(
                    landed - 1,
                    before -> {
                      Set<Integer> named = new HashSet<>(after);
                      named.removeAll(before.fragmentIds());
                      named.addAll(ReuseStatus.of(before).fragments());
                      return named;
                    }));
  }
}
