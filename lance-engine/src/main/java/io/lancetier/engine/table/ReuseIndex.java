package io.lancetier.engine.table;

import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.manifest.Messages;
import io.lancetier.engine.proto.Proto;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.lance.index.Index;

/**
 * The fragment reuse index: one entry for each deferred compaction, saying where its rows went.
 *
 * @param size the number of entries
 * @param entries oldest first; absent when they are in a file on an object store, which the SDK
 *     cannot read
 */
public record ReuseIndex(UUID uuid, int size, Optional<List<Entry>> entries) {
  static final String NAME = "__lance_frag_reuse";

  /** One deferred compaction. */
  public record Entry(List<Group> groups) {
    /** Names the entry for good, since fragment ids are never handed out twice. */
    public int id() {
      return groups.stream()
          .flatMap(group -> group.oldFragments.stream())
          .min(Integer::compare)
          .orElse(-1);
    }
  }

  /**
   * Old fragments that became new ones.
   *
   * @param movedRows a portable 64-bit Roaring bitmap of the old addresses, which map in order onto
   *     the new rows
   */
  public record Group(
      ByteString movedRows, List<Integer> oldFragments, List<FragmentInfo> newFragments) {}

  public static Optional<ReuseIndex> of(Snapshot snapshot) {
    return snapshot.read(
        () -> {
          Optional<Index> index =
              snapshot.dataset().getIndexes().stream()
                  .filter(candidate -> candidate.name().equals(NAME))
                  .findFirst();
          return index.isEmpty() ? Optional.empty() : Optional.of(read(snapshot, index.get()));
        });
  }

  /** Where the entries have left the rows of these fragments; absent if they cannot be read. */
  public Optional<Set<Integer>> follow(Set<Integer> fragments) {
    return entries.map(
        all -> {
          Set<Integer> now = new HashSet<>(fragments);
          for (Group group : all.stream().flatMap(entry -> entry.groups.stream()).toList()) {
            if (now.containsAll(group.oldFragments)) {
              group.oldFragments.forEach(now::remove);
              group.newFragments.forEach(fragment -> now.add(fragment.id()));
            }
          }
          return now;
        });
  }

  /** The fragments that an entry has made, and no later one has replaced. */
  Optional<Set<Integer>> newest() {
    return fragments().flatMap(this::follow);
  }

  /** Every fragment that an entry names, old or new; absent if the entries cannot be read. */
  public Optional<Set<Integer>> fragments() {
    return entries.map(
        all ->
            all.stream()
                .flatMap(entry -> entry.groups.stream())
                .flatMap(
                    group ->
                        Stream.concat(
                            group.oldFragments.stream(),
                            group.newFragments.stream().map(FragmentInfo::id)))
                .collect(toSet()));
  }

  /**
   * Removes all the entries that {@code snapshot} has. If a racing compaction has added one, this
   * does nothing. The engine never checks that the indexes can do without them.
   */
  public static void trim(Snapshot snapshot) {
    snapshot.commit("trim", false, () -> snapshot.dataset().dropIndex(NAME));
  }

  private static ReuseIndex read(Snapshot snapshot, Index index) throws IOException {
    Proto.Reuse reuse = Messages.settings(index, Proto.Reuse.parser());
    Proto.Reuse.Entries stored = reuse.getInline();
    if (!reuse.hasInline()) {
      if (!snapshot.table().location().isLocal()) {
        JsonNode statistics =
            StoredJson.MAPPER.valueToTree(snapshot.dataset().getIndexStatistics(NAME));
        return new ReuseIndex(
            index.uuid(), statistics.path("num_versions").asInt(1), Optional.empty());
      }
      Proto.Reuse.Slice slice = reuse.getExternal();
      byte[] file =
          Files.readAllBytes(
              Path.of(
                  snapshot.table().fileUri("_indices/" + index.uuid() + "/" + slice.getFile())));
      stored =
          Proto.Reuse.Entries.parser()
              .parseFrom(file, (int) slice.getOffset(), (int) slice.getSize());
    }
    List<Entry> entries =
        stored.getEntriesList().stream()
            .map(entry -> new Entry(entry.getGroupsList().stream().map(ReuseIndex::group).toList()))
            .toList();
    return new ReuseIndex(index.uuid(), entries.size(), Optional.of(entries));
  }

  private static Group group(Proto.Reuse.Group group) {
    return new Group(
        group.getMovedRows(),
        group.getOldFragmentsList().stream().map(old -> (int) old.getId()).toList(),
        group.getNewFragmentsList().stream()
            .map(
                made ->
                    new FragmentInfo(
                        (int) made.getId(), made.getPhysicalRows(), made.getDeletedRows(), -1))
            .toList());
  }
}
