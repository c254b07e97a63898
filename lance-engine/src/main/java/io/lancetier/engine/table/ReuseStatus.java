package io.lancetier.engine.table;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Which indexes of one version depend on the fragment reuse index.
 *
 * <p>Neither an index's coverage nor its version tells whether its data is stale: catching one
 * index up moves the coverage of all. So every index that covers a fragment of an entry counts as
 * stale, until the entries are gone.
 *
 * @param fragments those that the entries name
 * @param stale right for now, through the entries
 * @param damaged possibly wrong already: an entry that they need is lost, or they are of a kind
 *     that entries do not serve
 * @param doubtful of a kind that entries serve, with a segment that is not among the {@link
 *     SoundSegments}
 */
public record ReuseStatus(
    Optional<ReuseIndex> index,
    Set<Integer> fragments,
    List<TableIndex> stale,
    List<TableIndex> damaged,
    List<TableIndex> doubtful,
    boolean lostEntries) {

  /** Every cycle of maintenance leaves this key in the table's metadata. */
  public static final String MAINTAINED_KEY = "lance_tier.maintenance";

  public static ReuseStatus of(Snapshot snapshot) {
    Optional<ReuseIndex> reuse = ReuseIndex.of(snapshot);
    Map<String, String> metadata = snapshot.metadata();
    boolean neverChecked =
        metadata.containsKey(MAINTAINED_KEY)
            && !metadata.containsKey(SoundSegments.KEY)
            && !snapshot.hasStableRowIds();
    if (reuse.isEmpty() && !metadata.containsKey(ReuseRecord.KEY) && !neverChecked) {
      return new ReuseStatus(reuse, Set.of(), List.of(), List.of(), List.of(), false);
    }
    Set<UUID> sound = SoundSegments.in(metadata);
    ReuseRecord record = ReuseRecord.of(snapshot);
    Set<Integer> fragments =
        reuse
            .map(
                index ->
                    index
                        .fragments()
                        .orElseGet(
                            () ->
                                record.uuid().equals(index.uuid().toString())
                                    ? record.fragments()
                                    : snapshot.fragmentIds()))
            .orElse(Set.of());
    boolean lost = record.lostEntries(reuse);
    List<TableIndex> stale = new ArrayList<>();
    List<TableIndex> damaged = new ArrayList<>();
    List<TableIndex> doubtful = new ArrayList<>();
    boolean movedOn =
        reuse
            .flatMap(ReuseIndex::newest)
            .filter(ids -> !snapshot.fragmentIds().containsAll(ids))
            .isPresent();
    for (TableIndex index : TableIndex.of(snapshot)) {
      boolean foreign = !sound.containsAll(index.uuids());
      if (!index.isMaintained()) {
        if (index.coversAny(fragments) && predatesAnEntry(snapshot, index, fragments)) {
          damaged.add(index);
        }
      } else if (!index.kind().survivesDeferral()) {
        // Such an index cannot be counted. It may have followed an entry's fragment into another.
        if (index.coversAny(fragments) || (foreign && movedOn)) {
          damaged.add(index);
        }
      } else if (lost) {
        damaged.add(index);
      } else {
        if (foreign) {
          doubtful.add(index);
        }
        if (index.coversAny(fragments)) {
          stale.add(index);
        }
      }
    }
    return new ReuseStatus(reuse, fragments, stale, damaged, doubtful, lost);
  }

  /**
   * The indexes that a query must not use. One that cannot go through an entry is still right if it
   * was built on the rows' new addresses.
   */
  public static List<TableIndex> unfitForQueries(Snapshot snapshot) {
    if (ReuseRecord.JSON.newer(snapshot.metadata(), ReuseRecord.KEY).isPresent()) {
      // What a newer release knows of them cannot be read.
      return TableIndex.of(snapshot);
    }
    ReuseStatus status = of(snapshot);
    return Stream.concat(
            status.doubtful.stream(),
            status.damaged.stream()
                .filter(
                    index ->
                        index.kind().survivesDeferral()
                            || predatesAnEntry(snapshot, index, status.fragments)))
        .toList();
  }

  /**
   * An index that is left alone cannot be caught up. It needs no entry if the fragments that it
   * covers were there when it was built.
   */
  private static boolean predatesAnEntry(Snapshot snapshot, TableIndex index, Set<Integer> named) {
    for (IndexSegment segment : index.segments()) {
      List<Integer> moved = segment.fragments().stream().filter(named::contains).toList();
      if (!snapshot
          .withVersion(segment.datasetVersion(), then -> then.fragmentIds().containsAll(moved))
          .orElse(moved.isEmpty())) {
        return true;
      }
    }
    return false;
  }

  public int entries() {
    return index.map(ReuseIndex::size).orElse(0);
  }

  public boolean isSettled() {
    return index.isEmpty() && !lostEntries && doubtful.isEmpty();
  }

  /** Whether the entries should go before anything else is done. */
  public boolean isUrgent() {
    return lostEntries
        || !damaged.isEmpty()
        || !doubtful.isEmpty()
        || index.filter(reuse -> stale.isEmpty() || reuse.entries().isEmpty()).isPresent();
  }
}
