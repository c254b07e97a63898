package io.lancetier.engine.rewrite;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.lancetier.engine.file.CodecTrial;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.schema.ListLayout;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.SortedMap;
import java.util.function.Function;
import java.util.stream.IntStream;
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
import org.lance.operation.Rewrite;
import org.lance.operation.RewriteGroup;

/**
 * The files that replace a group of fragments. It travels between operators, and is never stored.
 */
public final class Rewritten implements Serializable {
  private static final long serialVersionUID = 1L;

  /** Bounds the rows in flight while fragments are re-encoded. */
  private static final long BATCH_BYTES = 16L << 20;

  private static final long MOST_BATCH_ROWS = 8192;

  /**
   * A copy keeps the pages as small as they were, so smaller fragments are re-encoded. That is
   * quick at this size.
   */
  private static final long LEAST_COPIED_BYTES = 256L << 10;

  /**
   * The engine counts a batch that is cut at a file's end in full on both sides, which must not end
   * a page early.
   */
  private static final int BATCHES_PER_FILE = 16;

  private final RewriteResult result;
  private final boolean copied;

  private final long mostRowsPerFile;
  private final double widestRow;

  private Rewritten(RewriteResult result, boolean copied, long mostRowsPerFile, double widestRow) {
    this.widestRow = widestRow;
    this.mostRowsPerFile = mostRowsPerFile;
    this.result = result;
    this.copied = copied;
  }

  /** Whether the pages were copied as they were, and not re-encoded. */
  public boolean copiedPages() {
    return copied;
  }

  /**
   * Rewrites the fragments as they are in {@code snapshot}, by copying their pages if no row is
   * deleted. Commits nothing.
   */
  public static Rewritten run(
      Snapshot snapshot, Collection<Integer> ids, long targetRows, long maxBytes, long rowBytes) {
    return rewrite(snapshot, ids, targetRows, maxBytes, OptionalLong.of(rowBytes));
  }

  /** The same without ever copying pages. */
  public static Rewritten encode(
      Snapshot snapshot, Collection<Integer> ids, long targetRows, long maxBytes) {
    return rewrite(snapshot, ids, targetRows, maxBytes, OptionalLong.empty());
  }

  /** Pages may be copied only if {@code storedRowBytes} says how large they are. */
  private static Rewritten rewrite(
      Snapshot snapshot,
      Collection<Integer> ids,
      long targetRows,
      long maxBytes,
      OptionalLong storedRowBytes) {
    SortedMap<Integer, FragmentMetadata> all = snapshot.fragmentMetadata();
    // The engine maps old rows to new ones in the order of their addresses.
    List<FragmentMetadata> fragments =
        ids.stream().sorted().map(id -> requireNonNull(all.get(id))).toList();
    List<Integer> sorted = fragments.stream().map(FragmentMetadata::getId).toList();
    double measured = RowSizes.widest(snapshot, sorted);
    double widestRow = Math.max((double) storedRowBytes.orElse(0), measured);
    if (!BlobRewrite.blobsOf(snapshot).isEmpty()) {
      int rows = Batches.rowsWithin(BATCH_BYTES, measured, Math.min(targetRows, MOST_BATCH_ROWS));
      return new Rewritten(
          BlobRewrite.run(snapshot, fragments, rows, targetRows, maxBytes),
          false,
          Long.MAX_VALUE,
          widestRow);
    }
    if (storedRowBytes.isPresent()
        && canCopyPages(snapshot, fragments, storedRowBytes.getAsLong())
        && (snapshot.format() == FileFormat.V2_1
            || !ConstantPages.mayBeIn(snapshot, sorted, widestRow))) {
      try {
        // Forcing the copy rules out a silent fall back to re-encoding, for which the lists have
        // not been checked.
        CompactionOptions.Builder copy =
            CompactionOptions.builder().withCompactionMode(CompactionMode.FORCE_BINARY_COPY);
        return new Rewritten(
            execute(snapshot, fragments, copy, targetRows, maxBytes),
            true,
            Long.MAX_VALUE,
            widestRow);
      } catch (EngineException e) {
        if (e.kind() != EngineException.Kind.REFUSED) {
          throw e;
        }
      }
    }
    int batchRows = Batches.rowsWithin(BATCH_BYTES, widestRow, MOST_BATCH_ROWS);
    long safeRows = checkLists(snapshot, sorted, batchRows);
    long fileRows = Math.min(targetRows, safeRows);
    CompactionOptions.Builder encode =
        CompactionOptions.builder()
            .withCompactionMode(CompactionMode.REENCODE)
            .withBatchSize(Math.max(1, Math.min(batchRows, fileRows / BATCHES_PER_FILE)));
    Map<String, Map<String, String>> marks =
        CodecTrial.marksToRewrite(snapshot, fragments, widestRow);
    // The engine takes each column's codec from the schema that it sees.
    try (Snapshot view =
        marks.isEmpty() ? null : snapshot.view(snapshot.manifest().withMetadata(marks))) {
      return new Rewritten(
          execute(requireNonNullElse(view, snapshot), fragments, encode, fileRows, maxBytes),
          false,
          safeRows,
          widestRow);
    }
  }

  private static RewriteResult execute(
      Snapshot snapshot,
      List<FragmentMetadata> fragments,
      CompactionOptions.Builder options,
      long fileRows,
      long maxBytes) {
    CompactionTask task =
        new CompactionTask(
            new TaskData(fragments),
            snapshot.version(),
            options.withTargetRowsPerFragment(fileRows).withMaxBytesPerFile(maxBytes).build());
    return snapshot.table().change("rewrite", () -> task.execute(snapshot.dataset()));
  }

  /** The limit that the list columns put on the new files, or {@link Long#MAX_VALUE}. */
  public long mostRowsPerFile() {
    return mostRowsPerFile;
  }

  /**
   * Copying pages is several times faster than re-encoding, but the engine's own check is too weak.
   * It labels the copy with the table's columns whatever the files held, and it drops empty
   * buffers, which pages can have in format 2.0, under a struct and as {@link ConstantPages}.
   * Either makes the table unreadable, and so can small pages of lists side by side.
   */
  private static boolean canCopyPages(
      Snapshot snapshot, List<FragmentMetadata> fragments, long rowBytes) {
    boolean worthIt =
        fragments.stream().mapToLong(FragmentMetadata::getPhysicalRows).sum() * rowBytes
            >= LEAST_COPIED_BYTES * fragments.size();
    boolean plain =
        snapshot.schema().getFields().stream()
            .noneMatch(field -> ListLayout.hasList(field) || Fields.hasStruct(field));
    if (!worthIt
        || !plain
        || snapshot.hasDictionaries()
        || !Set.of(FileFormat.V2_1.label(), FileFormat.V2_2.label())
            .contains(snapshot.formatLabel())) {
      return false;
    }
    int[] leaves =
        FileMapping.columnIds(snapshot.fields(), snapshot.format()).stream()
            .mapToInt(id -> id)
            .toArray();
    return fragments.stream()
        .allMatch(
            fragment ->
                fragment.getDeletionFile() == null
                    && fragment.getFiles().size() == 1
                    && Arrays.equals(fragment.getFiles().get(0).getFields(), leaves)
                    && Arrays.equals(
                        fragment.getFiles().get(0).getColumnIndices(),
                        IntStream.range(0, leaves.length).toArray()));
  }

  private static boolean isStructural(Snapshot snapshot) {
    return snapshot.formatLabel().compareTo(FileFormat.V2_1.label()) >= 0;
  }

  /**
   * Reads the list columns, since fragments that are each fine can be unsafe together, as when such
   * a column was added between them. Returns the most rows that one new file may have.
   */
  private static long checkLists(Snapshot snapshot, List<Integer> ids, int batchRows) {
    List<String> columns =
        Fields.names(snapshot.schema().getFields().stream().filter(ListLayout::hasList).toList());
    if (columns.isEmpty() || !isStructural(snapshot)) {
      return Long.MAX_VALUE;
    }
    ListLayout lists = new ListLayout();
    double widestRow = 0;
    try (Batches batches =
        snapshot.scan(new Scan().columns(columns).fragments(ids).batchRows(batchRows))) {
      while (batches.next()) {
        long before = lists.nestedBytes();
        lists.observe(batches.batch());
        widestRow =
            Math.max(
                widestRow,
                (lists.nestedBytes() - before)
                    / (double) Math.max(1, batches.batch().getRowCount()));
      }
    }
    lists.refuseUnreadable(Set.of());
    if (!lists.sparseColumns().isEmpty()) {
      throw new SparseColumnsException(lists.sparseColumns());
    }
    // The engine counts the capacity of the buffers that it has decoded, which can be twice their
    // contents.
    long pageBytes = ListLayout.ONE_PAGE_BYTES / 2;
    return lists.nestedBytes() <= pageBytes
        ? Long.MAX_VALUE
        : Math.max(1, (long) (pageBytes / widestRow));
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
    groups.forEach(
        group -> fresh.table().durability().syncDataFiles(group.result.getNewFragments()));
    return fresh.commit(
        deferRemap ? "commit deferred rewrite" : "commit rewrite",
        deferRemap,
        () ->
            Compaction.commitCompaction(
                fresh.dataset(), groups.stream().map(group -> group.result).toList(), options));
  }

  /**
   * Commits the groups and leaves the indexes as they are. To those, the old fragments then look
   * deleted and the new ones appended, so queries stay right and scan the new ones.
   */
  public static long commitUnindexed(Snapshot fresh, List<Rewritten> groups) {
    groups.forEach(
        group -> fresh.table().durability().syncDataFiles(group.result.getNewFragments()));
    Rewrite rewrite =
        Rewrite.builder()
            .groups(
                groups.stream()
                    .map(
                        group ->
                            RewriteGroup.builder()
                                .oldFragments(group.result.getOriginalFragments())
                                .newFragments(group.result.getNewFragments())
                                .build())
                    .toList())
            .rewrittenIndices(List.of())
            .build();
    return fresh.table().commit("commit unindexed rewrite", fresh.version(), rewrite, Map.of());
  }

  public List<Integer> oldFragments() {
    return result.getOriginalFragments().stream().map(FragmentMetadata::getId).toList();
  }

  List<FragmentMetadata> newFragments() {
    return result.getNewFragments();
  }

  /** The bytes that a row takes in memory, in the widest stretch of rows. */
  double widestRow() {
    return widestRow;
  }

  public long rows() {
    return result.getNewFragments().stream().mapToLong(FragmentMetadata::getPhysicalRows).sum();
  }

  /** The names of its data files. */
  public List<String> files() {
    return newFragments().stream()
        .flatMap(fragment -> fragment.getFiles().stream())
        .map(DataFile::getPath)
        .toList();
  }
}
