package io.lancetier.lake.table;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.lance.FragmentMetadata;
import org.lance.compaction.Compaction;
import org.lance.compaction.CompactionMode;
import org.lance.compaction.CompactionOptions;
import org.lance.compaction.CompactionTask;
import org.lance.compaction.RewriteResult;
import org.lance.compaction.TaskData;
import org.lance.fragment.DataFile;
import org.lance.fragment.DeletionFile;

/**
 * The files that replace a group of fragments. It travels between operators, and is never stored.
 */
public final class Rewritten implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Bounds the rows in flight while fragments are re-encoded. */
  private static final long BATCH_BYTES = 16L << 20;

  private static final long MOST_BATCH_ROWS = 8192;

  private final RewriteResult result;

  private Rewritten(RewriteResult result) {
    this.result = result;
  }

  /**
   * Rewrites the fragments as they are in {@code snapshot}, by copying their pages if no row is
   * deleted. Commits nothing.
   */
  public static Rewritten run(
      Snapshot snapshot, Collection<Integer> ids, long targetRows, long maxBytes, long rowBytes) {
    SortedMap<Integer, FragmentMetadata> all = snapshot.fragmentMetadata();
    // The engine maps old rows to new ones in the order of their addresses.
    List<FragmentMetadata> fragments =
        ids.stream().sorted().map(id -> requireNonNull(all.get(id))).toList();
    CompactionOptions options =
        CompactionOptions.builder()
            .withTargetRowsPerFragment(targetRows)
            .withMaxBytesPerFile(maxBytes)
            .withBatchSize(
                Math.max(1, Math.min(MOST_BATCH_ROWS, BATCH_BYTES / Math.max(1, rowBytes))))
            .withCompactionMode(CompactionMode.TRY_BINARY_COPY)
            .build();
    return new Rewritten(
        snapshot
            .table()
            .change(
                "rewrite",
                () ->
                    new CompactionTask(new TaskData(fragments), snapshot.version(), options)
                        .execute(snapshot.dataset())));
  }

  /** Those of {@code groups} whose fragments are in {@code snapshot} exactly as they were read. */
  public static List<Rewritten> untouched(Snapshot snapshot, List<Rewritten> groups) {
    SortedMap<Integer, FragmentMetadata> now = snapshot.fragmentMetadata();
    return groups.stream()
        .filter(
            group ->
                group.result.getOriginalFragments().stream()
                    .allMatch(read -> same(read, now.get(read.getId()))))
        .toList();
  }

  private static boolean same(FragmentMetadata read, @Nullable FragmentMetadata now) {
    // Sizes are left out: the engine fills in missing ones as it goes.
    Function<FragmentMetadata, List<String>> files =
        fragment -> fragment.getFiles().stream().map(DataFile::getPath).toList();
    return now != null
        && files.apply(read).equals(files.apply(now))
        && deletionId(read).equals(deletionId(now));
  }

  private static Optional<Long> deletionId(FragmentMetadata fragment) {
    return Optional.ofNullable(fragment.getDeletionFile()).map(DeletionFile::getId);
  }

  /**
   * Commits the groups and returns the new version. The engine checks conflicts from the oldest
   * version that any of them read. {@code fresh} must just have been opened, as the reuse entries
   * that it lacks are lost, and is spent afterwards.
   */
  public static long commit(Snapshot fresh, List<Rewritten> groups, boolean deferRemap) {
    CompactionOptions options = CompactionOptions.builder().withDeferIndexRemap(deferRemap).build();
    return fresh
        .table()
        .change(
            deferRemap ? "commit deferred rewrite" : "commit rewrite",
            () -> {
              Compaction.commitCompaction(
                  fresh.dataset(), groups.stream().map(group -> group.result).toList(), options);
              return fresh.dataset().version();
            });
  }

  public List<Integer> oldFragments() {
    return result.getOriginalFragments().stream().map(FragmentMetadata::getId).toList();
  }

  public long rows() {
    return result.getNewFragments().stream().mapToLong(FragmentMetadata::getPhysicalRows).sum();
  }
}
