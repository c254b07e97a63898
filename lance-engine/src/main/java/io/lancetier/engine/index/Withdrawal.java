package io.lancetier.engine.index;

import static java.util.stream.Collectors.toSet;

import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.ReuseIndex;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/**
 * Fragments that index segments hold, and have stopped claiming until they are caught up.
 *
 * <p>An index that claims the fragments of a reuse entry is right only for readers that apply the
 * entry. When LanceDB compacts one of them, it keeps the claim and loses the rows. So the claim is
 * given up before the entry is made. Whatever then happens, and wherever this process dies, the
 * index claims less than it finds, and queries scan the rest.
 *
 * @param since a version in which the rows had the values that the segments hold
 */
public record Withdrawal(Map<UUID, Set<Integer>> fragments, long since) {
  public static final Withdrawal NONE = new Withdrawal(Map.of(), 0);

  /** Withdraws those of {@code ids} that the indexes claim. */
  public static Withdrawal commit(Snapshot fresh, List<TableIndex> indexes, Set<Integer> ids) {
    Map<UUID, Set<Integer>> fragments = new HashMap<>();
    for (IndexSegment segment :
        indexes.stream().flatMap(index -> index.segments().stream()).toList()) {
      Set<Integer> claimed = segment.fragments().stream().filter(ids::contains).collect(toSet());
      if (!claimed.isEmpty()) {
        fragments.put(segment.uuid(), claimed);
      }
    }
    if (!fragments.isEmpty()) {
      new IndexBuilds(fresh).withdraw(fragments);
    }
    return new Withdrawal(fragments, fresh.version());
  }

  /** The same once the rows have moved, in {@code version}. */
  public Withdrawal movedIn(long version) {
    return new Withdrawal(fragments, version);
  }

  public boolean concerns(TableIndex index) {
    return !Collections.disjoint(index.uuids(), fragments.keySet());
  }

  /**
   * The index as covering all that it holds. A fragment whose column another tool has written again
   * meanwhile is left out, as the engine would have done had it been claimed.
   */
  public TableIndex restore(Snapshot fresh, TableIndex index) {
    Optional<ReuseIndex> reuse = ReuseIndex.of(fresh);
    Set<Integer> unchanged = new RowAccess(fresh).unchangedSince(since, index.column());
    List<IndexSegment> segments = new ArrayList<>();
    for (IndexSegment segment : index.segments()) {
      Set<Integer> given = fragments.getOrDefault(segment.uuid(), Set.of());
      Set<Integer> held =
          new HashSet<>(reuse.flatMap(entries -> entries.follow(given)).orElse(given));
      held.retainAll(unchanged);
      held.addAll(segment.fragments());
      segments.add(segment.covering(held, segment.createdAt()));
    }
    return new TableIndex(index.name(), index.column(), segments, index.objection());
  }
}
