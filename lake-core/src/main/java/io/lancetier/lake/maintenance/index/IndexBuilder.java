package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.Spelling;
import io.lancetier.engine.file.LegacyFileException;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.index.FullTextFiles;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.SegmentCommit;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.IndexSpec;
import io.lancetier.lake.config.Property;
import io.lancetier.lake.maintenance.btree.BTreeSource;
import io.lancetier.lake.maintenance.btree.BTreeTasks;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.schema.DeclarationChecks;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Does what {@link IndexPlanner} asks for, choosing for each index how the work is spread over the
 * workers.
 */
public final class IndexBuilder {
  private static final Logger LOG = LoggerFactory.getLogger(IndexBuilder.class);

  /** Below this, merging shards costs more than building them apart saves. */
  private static final long LEAST_ROWS_TO_SPREAD = 100_000;

  private final Cycle cycle;
  private final BTreeBuilder btrees;

  public IndexBuilder(Cycle cycle) {
    this.cycle = cycle;
    this.btrees = new BTreeBuilder(cycle);
  }

  /** Commits the BTrees whose shards an earlier cycle built. */
  public void resumePending() {
    Map<String, String> metadata = cycle.fresh(Snapshot::metadata);
    IndexRecord.allPending(metadata)
        .forEach(
            segment -> {
              cycle
                  .listener()
                  .progress(
                      "commit the index '" + segment.name() + "', which an earlier cycle built");
              btrees.finish(segment, IndexRecord.of(metadata, segment.name()));
            });
  }

  /**
   * The reuse index must be empty: a vector or full-text index may never cover one of its entries.
   */
  public void run(IndexWork work) {
    cycle.listener().progress(work.describe());
    long now = System.currentTimeMillis();
    cycle.onFresh(
        fresh -> {
          if (work instanceof IndexWork.Create create) {
            create(fresh, create, now);
            return;
          }
          TableIndex index =
              TableIndex.named(fresh, work.name())
                  .orElseThrow(
                      () ->
                          new EngineException(
                              EngineException.Kind.CONFLICT,
                              "The index '" + work.name() + "' was dropped."));
          if (!index.isMaintained()) {
            return;
          }
          IndexRecord record = record(fresh, index).refreshed(now);
          if (isOwnBTree(fresh, index)) {
            updateBTree(fresh, index, record, true);
          } else {
            if (!update(fresh, index)) {
              cycle.onFresh(latest -> rebuild(latest, index));
              noteFit(index.name());
            }
            cycle
                .lease()
                .storeOnRelease(
                    IndexRecord.KEY_PREFIX + index.name(), IndexRecord.JSON.write(record));
          }
        });
  }

  /**
   * Makes one segment of the unindexed rows and those that {@link SegmentPolicy} picks. Returns
   * false if the index must be built again instead.
   */
  private boolean update(Snapshot fresh, TableIndex index) {
    SegmentPolicy policy = new SegmentPolicy(index, fresh.fragments());
    List<IndexSegment> all = index.segments();
    List<IndexSegment> picked = policy.toRewrite();
    if (index.kind() == IndexKind.VECTOR && VectorFit.hasDrifted(cycle, fresh, index)) {
      cycle
          .listener()
          .progress(
              "train the index '"
                  + index.name()
                  + "' again, as its vectors have drifted from its partitions");
      return false;
    }
    // The engine merges only the last segments. It would take dead fragments out of their coverage,
    // and leave those rows in the data.
    if (picked.equals(all.subList(all.size() - picked.size(), all.size()))
        && picked.stream().noneMatch(policy::hasDeadFragments)
        && (index.kind() != IndexKind.INVERTED || FullTextFiles.canMerge(cycle.table(), picked))) {
      return extend(fresh, index, picked.size());
    }
    if (picked.size() == all.size()) {
      return false;
    }
    // Their rows are scanned until the new segment has taken them from the table.
    new IndexBuilds(fresh).remove(picked);
    return cycle.fresh(
        latest ->
            TableIndex.named(latest, index.name())
                .map(rest -> rest.unindexedRows(latest.fragments()) == 0 || extend(latest, rest, 0))
                .orElse(false));
  }

  /**
   * Returns whether the engine took in the unindexed rows, together with the last {@code merged}
   * segments. It can report success without that, and cannot extend the files of some older
   * releases.
   */
  private boolean extend(Snapshot fresh, TableIndex index, int merged) {
    String why;
    try {
      long missing =
          cycle
              .run(new EngineTasks.Optimize(fresh.version(), index, merged))
              .unindexedRows(fresh.fragments());
      if (missing == 0) {
        return true;
      }
      why = "extending it left " + Spelling.count(missing, "row", "rows") + " out";
    } catch (EngineException e) {
      if (e.kind() != EngineException.Kind.REFUSED) {
        throw e;
      }
      why = "it cannot be extended: " + e.getMessage();
    }
    cycle.listener().progress("build the index '" + index.name() + "' again, as " + why);
    return false;
  }

  /**
   * Rewrites an index's data so that it needs no reuse entry. Returns the segments that this has
   * made.
   */
  public Set<UUID> catchUp(Snapshot fresh, TableIndex index) {
    if (isOwnBTree(fresh, index)) {
      return Set.of(updateBTree(fresh, index, record(fresh, index), false));
    }
    // The engine's own update of a BTree loses the compacted rows.
    if (index.kind() != IndexKind.BTREE && index.deadFragments(fresh.fragments()) == 0) {
      Set<UUID> merged =
          cycle
              .run(new EngineTasks.Optimize(fresh.version(), index, index.segments().size()))
              .uuids();
      if (Collections.disjoint(merged, index.uuids())) {
        return merged;
      }
    }
    UUID rebuilt = cycle.fresh(latest -> rebuild(latest, index));
    return Set.of(rebuilt);
  }

  /**
   * Whether the index is shown to find every row that it claims. Only a BTree can be counted; for
   * the other kinds a build costs no more than a count would.
   */
  public boolean isProvenComplete(Snapshot fresh, TableIndex index) {
    try {
      return isOwnBTree(fresh, index)
          && cycle.run(
              new BTreeTasks.Count(
                  new BTreeSource(fresh.version(), index.column(), index.segments(), List.of())));
    } catch (UnusableIndexException | LegacyFileException e) {
      LOG.info(
          "The index '{}' of {} cannot be counted, because {}",
          index.name(),
          cycle.table(),
          e.getMessage());
      return false;
    }
  }

  /** Builds an existing index again from the table. Nothing of its old data is used. */
  public UUID rebuild(Snapshot fresh, TableIndex index) {
    return fromTable(
        fresh,
        cycle.run(new EngineTasks.Describe(fresh.version(), index)),
        record(fresh, index),
        1);
  }

  private static boolean isOwnBTree(Snapshot fresh, TableIndex index) {
    return index.kind() == IndexKind.BTREE && BTreeBuilder.handles(fresh, index.column());
  }

  /** A BTree that another tool built by range keeps its number of ranges. */
  private IndexRecord record(Snapshot fresh, TableIndex index) {
    IndexRecord record = IndexRecord.of(fresh.metadata(), index.name());
    return index.kind() == IndexKind.BTREE && record.ranges() < 2
        ? record.withRanges(BTreeFiles.ranges(cycle.table(), index))
        : record;
  }

  private UUID updateBTree(Snapshot fresh, TableIndex index, IndexRecord record, boolean extend) {
    IndexRecipe recipe = IndexRecipe.of(fresh, index);
    Set<Integer> covered = index.fragments();
    List<Integer> scanned =
        fresh.fragmentIds().stream().filter(id -> extend && !covered.contains(id)).toList();
    if (!index.coversAny(fresh.fragmentIds())) {
      return fromTable(fresh, recipe, record, 1);
    }
    try {
      return btrees.build(
          recipe,
          new BTreeSource(fresh.version(), index.column(), index.segments(), scanned),
          record,
          extend ? record.refreshedAt() : index.createdAt());
    } catch (UnusableIndexException | LegacyFileException e) {
      LOG.warn(
          "Building the index '{}' of {} from the table, because {}",
          index.name(),
          cycle.table(),
          e.getMessage());
      return fromTable(fresh, recipe, record, 1);
    }
  }

  private void create(Snapshot fresh, IndexWork.Create create, long now) {
    IndexSpec spec = create.spec();
    DeclarationChecks.checkIndex(fresh.schema(), spec);
    IndexRecipe recipe = IndexRecipe.scalar(create.name(), spec.column(), spec.type().kind());
    if (!spec.textParams().isEmpty()) {
      recipe =
          new IndexRecipe(recipe.name(), recipe.column(), recipe.type(), spec.textParams(), null);
    }
    if (spec.type().isVector()) {
      int dimensions =
          ((ArrowType.FixedSizeList)
                  Fields.atPath(fresh.schema().getFields(), spec.column()).orElseThrow().getType())
              .getListSize();
      recipe =
          new IndexRecipe(
              create.name(),
              spec.column(),
              spec.type().label(),
              "{}",
              VectorSizing.choose(spec, create.values(), dimensions));
    }
    int ranges =
        Objects.requireNonNullElse(
            spec.rangePartitions(), IndexRecord.of(fresh.metadata(), create.name()).ranges());
    IndexRecord record =
        new IndexRecord(
            IndexPlanner.declaration(spec, fresh.schema()),
            ranges,
            spec.type().isVector() ? create.values() : 0,
            now,
            null);
    int workers = cycle.options().get(Property.MAINTENANCE_PARALLELISM);
    int shards =
        switch (spec.build()) {
          case SINGLE -> 1;
          case BY_FRAGMENT -> Math.max(2, workers);
          case AUTO ->
              spec.type().buildsByFragment() && create.values() >= LEAST_ROWS_TO_SPREAD
                  ? workers
                  : 1;
        };
    if (TableIndex.named(fresh, create.name()).isEmpty()) {
      // A crash right after the build must not leave an index that looks like someone else's.
      record.store(cycle, create.name());
    }
    fromTable(fresh, recipe, record, shards);
    noteFit(create.name());
    cycle
        .lease()
        .storeOnRelease(IndexRecord.KEY_PREFIX + create.name(), IndexRecord.JSON.write(record));
  }

  private void noteFit(String name) {
    cycle.onFresh(
        latest ->
            TableIndex.named(latest, name)
                .filter(index -> index.kind() == IndexKind.VECTOR)
                .ifPresent(index -> VectorFit.hasDrifted(cycle, latest, index)));
  }

  private UUID fromTable(Snapshot fresh, IndexRecipe recipe, IndexRecord record, int shards) {
    List<FragmentInfo> fragments = fresh.fragments();
    boolean btree = recipe.type().equals(IndexKind.BTREE.label());
    long now = System.currentTimeMillis();
    if (btree
        && record.ranges() > 1
        && !fragments.isEmpty()
        && BTreeBuilder.handles(fresh, recipe.column())) {
      return btrees.build(
          recipe,
          new BTreeSource(
              fresh.version(), recipe.column(), List.of(), List.copyOf(fresh.fragmentIds())),
          record,
          now);
    }
    if (Math.min(shards, fragments.size()) < 2 || fresh.hasStableRowIds()) {
      return cycle.run(new EngineTasks.Build(fresh.version(), recipe));
    }
    float[] centroids =
        recipe.vector() == null ? null : cycle.run(new EngineTasks.Train(fresh.version(), recipe));
    UUID shared = UUID.randomUUID();
    List<IndexSegment> built =
        cycle.runAll(
            recipe.name(),
            spread(fragments, shards).stream()
                .map(
                    ids ->
                        new EngineTasks.Shard(
                            fresh.version(),
                            recipe,
                            centroids == null ? shared : UUID.randomUUID(),
                            ids,
                            centroids))
                .toList());
    if (btree) {
      return btrees.commit(built.get(0).covering(fresh.fragmentIds(), now), record);
    }
    IndexSegment merged;
    try {
      merged = cycle.run(new EngineTasks.Merge(fresh.version(), built));
    } catch (EngineException e) {
      // The shards of a column without a word have no files. A single build makes an empty index.
      if (String.valueOf(e.getMessage()).contains("No partition metadata files")) {
        return fromTable(fresh, recipe, record, 1);
      }
      throw e;
    }
    IndexSegment segment = merged.covering(fresh.fragmentIds(), now);
    cycle.onFresh(latest -> SegmentCommit.run(latest, segment));
    return merged.uuid();
  }

  /**
   * Deals the fragments out, the largest first, each to the shard that has the fewest rows so far.
   */
  private static List<List<Integer>> spread(List<FragmentInfo> fragments, int shards) {
    List<List<FragmentInfo>> hands =
        Stream.<List<FragmentInfo>>generate(ArrayList::new)
            .limit(Math.min(shards, fragments.size()))
            .toList();
    Comparator<List<FragmentInfo>> byRows =
        Comparator.comparingLong(hand -> hand.stream().mapToLong(FragmentInfo::physicalRows).sum());
    fragments.stream()
        .sorted(Comparator.comparingLong(FragmentInfo::rows).reversed())
        .forEach(fragment -> Collections.min(hands, byRows).add(fragment));
    return hands.stream()
        .map(hand -> hand.stream().map(FragmentInfo::id).sorted().toList())
        .toList();
  }
}
