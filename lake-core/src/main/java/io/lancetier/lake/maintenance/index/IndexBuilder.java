package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.file.LegacyFileException;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.store.EngineException;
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
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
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
  private final WholeBuilds whole;

  public IndexBuilder(Cycle cycle) {
    this.cycle = cycle;
    this.btrees = new BTreeBuilder(cycle);
    this.whole = new WholeBuilds(cycle);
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
            Scope.within(fresh, create.spec().column(), rows -> create(rows, create, now));
            return;
          }
          TableIndex index =
              TableIndex.named(fresh, work.name())
                  .orElseThrow(
                      () ->
                          new EngineException(
                              EngineException.Kind.CONFLICT,
                              "The index '" + work.name() + "' was dropped."));
          if (index.isMaintained()) {
            Scope.within(
                fresh,
                index.column(),
                rows -> update(rows, index, record(rows, index).refreshed(now)));
          }
        });
  }

  private boolean update(Snapshot fresh, TableIndex index, IndexRecord record) {
    // A segment keeps the old values of a fragment that it has stopped claiming, and the engine
    // finds them again once another segment claims it.
    boolean outdated =
        new RowAccess(fresh).anyWrittenInPlace(index.column(), index.unindexed(fresh));
    if (isOwnBTree(fresh, index)) {
      List<IndexSegment> picked =
          outdated ? index.segments() : SegmentPolicy.of(fresh, index, cycle.options()).toRewrite();
      return updateBTree(fresh, index, picked, record, true).isPresent();
    }
    if (outdated || !new EngineSegments(cycle).update(fresh, index)) {
      cycle.onFresh(latest -> rebuild(latest, index));
      VectorFit.note(cycle, index.name());
    }
    cycle
        .lease()
        .storeOnRelease(IndexRecord.KEY_PREFIX + index.name(), IndexRecord.JSON.write(record));
    return true;
  }

  /**
   * Rewrites the {@code stale} segments of an index so that they need no reuse entry. Returns the
   * segments that now need none.
   */
  public Set<UUID> catchUp(Snapshot fresh, TableIndex index, List<IndexSegment> stale) {
    if (isOwnBTree(fresh, index)) {
      Set<UUID> caughtUp = new HashSet<>(index.without(stale).uuids());
      updateBTree(fresh, index, stale, record(fresh, index), false).ifPresent(caughtUp::add);
      return caughtUp;
    }
    // The engine's own update of a BTree loses the compacted rows.
    if (index.kind() != IndexKind.BTREE && index.deadFragments(fresh.fragments()) == 0) {
      Set<UUID> merged =
          cycle
              .run(new EngineTasks.Optimize(Scope.of(fresh), index, index.segments().size()))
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
    IndexRecipe recipe = cycle.run(new EngineTasks.Describe(Scope.of(fresh), index));
    return Scope.within(
        fresh, index.column(), rows -> whole.fromTable(rows, recipe, record(rows, index), 1));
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

  /** Puts one segment in the place of {@code picked}, or none if no row is left for it. */
  private Optional<UUID> updateBTree(
      Snapshot fresh,
      TableIndex index,
      List<IndexSegment> picked,
      IndexRecord record,
      boolean extend) {
    IndexRecipe recipe = IndexRecipe.of(fresh, index);
    if (!index.coversAny(fresh.fragmentIds())) {
      return Optional.of(whole.fromTable(fresh, recipe, record, 1));
    }
    BTreeSource source =
        new BTreeSource(
            fresh.version(), index.column(), picked, extend ? index.unindexed(fresh) : List.of());
    if (source.coverage(fresh).isEmpty()) {
      new IndexBuilds(fresh).remove(picked);
      return Optional.empty();
    }
    try {
      return Optional.of(
          btrees.build(recipe, source, record, extend ? record.refreshedAt() : index.createdAt()));
    } catch (UnusableIndexException | LegacyFileException e) {
      LOG.warn(
          "Building the index '{}' of {} from the table, because {}",
          index.name(),
          cycle.table(),
          e.getMessage());
      return Optional.of(whole.fromTable(fresh, recipe, record, 1));
    }
  }

  private UUID create(Snapshot fresh, IndexWork.Create create, long now) {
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
    UUID built = whole.fromTable(fresh, recipe, record, shards);
    VectorFit.note(cycle, create.name());
    cycle
        .lease()
        .storeOnRelease(IndexRecord.KEY_PREFIX + create.name(), IndexRecord.JSON.write(record));
    return built;
  }
}
