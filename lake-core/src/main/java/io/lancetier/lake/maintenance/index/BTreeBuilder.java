package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.SegmentCommit;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.btree.BTreeSource;
import io.lancetier.lake.maintenance.btree.BTreeTasks;
import io.lancetier.lake.maintenance.btree.KeySample;
import io.lancetier.lake.maintenance.btree.ShardManifest;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.schema.KeyCodec;
import io.lancetier.lake.sort.KeyRange;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * Builds a BTree from shards and commits it once. Building by range, extending and catching up
 * differ only in their source.
 */
final class BTreeBuilder {
  /** With fewer entries that go one by one, the optimizing compiler costs what it saves. */
  private static final long LEAST_OPTIMIZED_ROWS = 5_000_000;

  private final Cycle cycle;

  BTreeBuilder(Cycle cycle) {
    this.cycle = cycle;
  }

  /**
   * Whether entries can be sorted and remapped here. With stable row ids an index holds ids, not
   * addresses.
   */
  static boolean handles(Snapshot snapshot, String column) {
    return !snapshot.hasStableRowIds()
        && Fields.atPath(snapshot.schema().getFields(), column)
            .filter(KeyCodec::supports)
            .isPresent();
  }

  /**
   * Builds from {@code source} in as many key ranges as {@code record} asks for and the keys allow.
   */
  UUID build(IndexRecipe recipe, BTreeSource source, IndexRecord record, long createdAt) {
    // Ranges share out the work of a large build, and would only split a small segment's files.
    List<FragmentInfo> fragments = cycle.table().withVersion(source.version(), Snapshot::fragments);
    Set<Integer> coverage = cycle.table().withVersion(source.version(), source::coverage);
    List<FragmentInfo> covered =
        fragments.stream().filter(fragment -> coverage.contains(fragment.id())).toList();
    long live = covered.stream().mapToLong(FragmentInfo::rows).sum();
    boolean small = 2 * live < fragments.stream().mapToLong(FragmentInfo::rows).sum();
    boolean optimized =
        live >= LEAST_OPTIMIZED_ROWS
            && !cycle.table().withVersion(source.version(), source::scansNumbers);
    Optional<KeySample> sampled =
        record.ranges() < 2 || small
            ? Optional.empty()
            : Optional.of(sample(source, record.ranges(), optimized));
    List<KeyRange> ranges =
        sampled.map(keys -> keys.ranges(record.ranges())).orElse(List.of(KeyRange.ALL));
    UUID folder = UUID.randomUUID();
    // One range is written in the plain layout, which older readers can open too.
    List<ShardManifest> shards =
        cycle.buildShards(
            recipe.name(),
            IntStream.range(0, ranges.size())
                .mapToObj(
                    i ->
                        new BTreeTasks.Shard(
                            recipe,
                            source,
                            folder,
                            ranges.size() > 1 ? Integer.valueOf(i) : null,
                            ranges.get(i),
                            optimized))
                .toList());
    long entries = sampled.map(KeySample::count).orElse(shards.get(0).rows());
    ShardManifest.check(shards, ranges.size(), entries);
    if (entries < live || entries > covered.stream().mapToLong(FragmentInfo::physicalRows).sum()) {
      throw new UnusableIndexException("it has " + entries + " entries for " + live + " rows");
    }
    return commit(shards.get(0).segment().covering(coverage, createdAt), record);
  }

  /**
   * Each worker that is to build a range reads a share of the keys, and so they all start at once.
   */
  private KeySample sample(BTreeSource source, int ranges, boolean optimized) {
    List<BTreeSource> parts =
        source.split(Math.min(ranges, cycle.options().get(Property.MAINTENANCE_PARALLELISM)));
    return cycle
        .runAll(
            parts.stream()
                .map(part -> new BTreeTasks.Sample(part, parts.size(), ranges, optimized))
                .toList())
        .stream()
        .reduce(KeySample::join)
        .orElseThrow();
  }

  /**
   * Notes the checked shards in the table first, so that a later cycle can commit them if this one
   * fails.
   */
  UUID commit(IndexSegment segment, IndexRecord record) {
    record.withPending(segment).store(cycle, segment.name());
    finish(segment, record);
    return segment.uuid();
  }

  /** Merges and commits shards that are already built. Each part is skipped if it has been done. */
  void finish(IndexSegment segment, IndexRecord record) {
    try {
      cycle.onFresh(
          fresh -> {
            if (TableIndex.named(fresh, segment.name())
                .filter(index -> index.uuids().contains(segment.uuid()))
                .isEmpty()) {
              merge(fresh, segment);
            }
          });
      cycle.onFresh(fresh -> SegmentCommit.run(fresh, segment));
    } catch (EngineException e) {
      if (e.kind() != EngineException.Kind.STORE) {
        // No retry can commit these shards. The engine's cleanup takes their files after seven
        // days.
        cycle
            .fresh(fresh -> IndexRecord.of(fresh.metadata(), segment.name()))
            .withPending(null)
            .store(cycle, segment.name());
      }
      throw e;
    }
    record.withPending(null).store(cycle, segment.name());
  }

  private void merge(Snapshot fresh, IndexSegment segment) {
    if (BTreeFiles.pageData(cycle.table(), segment.uuid()).isEmpty()) {
      cycle.run(new EngineTasks.Merge(Scope.of(fresh), List.of(segment)));
    }
    // A commit does not check that the files are there.
    BTreeFiles.pageData(cycle.table(), segment.uuid())
        .orElseThrow(
            () ->
                new EngineException(
                    EngineException.Kind.NOT_FOUND,
                    "The shards of index '" + segment.name() + "' are gone."))
        .forEach(uri -> new LanceFile(cycle.table(), uri).close());
  }
}
