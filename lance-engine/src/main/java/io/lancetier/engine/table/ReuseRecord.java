package io.lancetier.engine.table;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The reuse entries that maintenance last saw and still relies on, in the table's metadata. Of two
 * racing deferred compactions the engine keeps only one's entry, and nothing but this record shows
 * that the other's is missing.
 *
 * @param entryIds of the entries that could be read
 * @param size how many entries there must be at least
 * @param uuid of the reuse index for which {@code fragments} is complete; empty if there is none
 * @param fragments covers every fragment that the entries name, for when they cannot be read
 */
public record ReuseRecord(
    @JsonProperty("entry_ids") Set<Integer> entryIds,
    @JsonProperty("size") int size,
    @JsonProperty("uuid") String uuid,
    @JsonProperty("fragments") Set<Integer> fragments) {
  public static final String KEY = "lance_tier.reuse";
  public static final StoredJson<ReuseRecord> JSON =
      new StoredJson<>("record of reuse entries", ReuseRecord.class, 1);

  public ReuseRecord {
    entryIds = new TreeSet<>(entryIds);
    fragments = new TreeSet<>(fragments);
  }

  public static ReuseRecord of(Snapshot snapshot) {
    return JSON.find(snapshot.metadata(), KEY).orElse(new ReuseRecord(Set.of(), 0, "", Set.of()));
  }

  public static Set<Integer> ids(Optional<ReuseIndex> reuse) {
    return reuse.flatMap(ReuseIndex::entries).orElse(List.of()).stream()
        .map(ReuseIndex.Entry::id)
        .collect(toSet());
  }

  boolean lostEntries(Optional<ReuseIndex> reuse) {
    boolean readable = reuse.map(index -> index.entries().isPresent()).orElse(true);
    return reuse.map(ReuseIndex::size).orElse(0) < size
        || (readable && !ids(reuse).containsAll(entryIds));
  }
}
