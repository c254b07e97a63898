package io.lancetier.engine.index;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.Aliases;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.jspecify.annotations.Nullable;
import org.lance.Dataset;
import org.lance.index.Index;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.OptimizeOptions;
import org.lance.index.scalar.BTreeIndexParams;
import org.lance.index.scalar.ScalarIndexParams;
import org.lance.index.vector.HnswBuildParams;
import org.lance.index.vector.IvfBuildParams;
import org.lance.index.vector.PQBuildParams;
import org.lance.index.vector.SQBuildParams;
import org.lance.index.vector.VectorIndexParams;
import org.lance.index.vector.VectorTrainer;
import org.lance.operation.CreateIndex;

/**
 * The engine's calls that build, merge and commit indexes, on one version. The engine validates
 * none of their input.
 */
public final class IndexBuilds {
  private final Snapshot snapshot;
  private final LanceTable table;
  private final Dataset dataset;

  public IndexBuilds(Snapshot snapshot) {
    this.snapshot = snapshot;
    this.table = snapshot.table();
    this.dataset = snapshot.dataset();
  }

  /** Builds the whole index from the table and commits it, replacing one of the same name. */
  public UUID buildAndCommit(IndexRecipe recipe) {
    if (recipe.type().endsWith("_sq")) {
      VectorRange.check(snapshot, recipe);
    }
    AtomicReference<UUID> built = new AtomicReference<>();
    try (IndexSource source =
        new IndexSource(snapshot, recipe.column(), recipe.kind(), snapshot.fragmentIds())) {
      source.commit(
          "build index",
          engine ->
              built.set(
                  engine
                      .createIndex(options(recipe, source.column(), params(recipe, null)).build())
                      .uuid()));
    }
    return requireNonNull(built.get());
  }

  /**
   * Makes one segment of the unindexed fragments and the last {@code merged} segments, commits and
   * returns the version. A BTree must have been caught up: this call silently drops the rows whose
   * addresses are stale.
   */
  public long optimize(TableIndex index, int merged) {
    OptimizeOptions options =
        OptimizeOptions.builder()
            .indexNames(List.of(index.name()))
            .numIndicesToMerge(merged)
            .build();
    Set<Integer> unindexed = new HashSet<>(snapshot.fragmentIds());
    unindexed.removeAll(index.fragments());
    try (IndexSource source = new IndexSource(snapshot, index.column(), index.kind(), unindexed)) {
      return source.commit("optimize index", engine -> engine.optimizeIndices(options));
    }
  }

  /** The centroids that all shards of a vector index share. */
  public float[] trainCentroids(IndexRecipe recipe) {
    IndexRecipe.Vector vector = requireNonNull(recipe.vector());
    try (IndexSource source =
        new IndexSource(snapshot, recipe.column(), recipe.kind(), List.of())) {
      return snapshot.read(
          () ->
              VectorTrainer.trainIvfCentroids(
                  source.dataset(),
                  source.column(),
                  new IvfBuildParams.Builder().setNumPartitions(vector.partitions()).build(),
                  vector.metric().toEngine()));
    }
  }

  /**
   * Builds an uncommitted shard over some fragments. Shards of a scalar index share their folder.
   */
  public IndexSegment buildShard(
      IndexRecipe recipe, UUID folder, List<Integer> fragments, float @Nullable [] centroids) {
    try (IndexSource source =
        new IndexSource(snapshot, recipe.column(), recipe.kind(), fragments)) {
      IndexOptions options =
          options(recipe, source.column(), params(recipe, centroids))
              .withIndexUUID(folder.toString())
              .withFragmentIds(fragments)
              .build();
      return table.change(
          "build shard", () -> IndexSegment.of(source.dataset().createIndex(options)));
    }
  }

  /**
   * Builds an uncommitted BTree shard from the columns {@code value} and {@code _rowid}, sorted
   * with nulls first.
   *
   * @param range the shard's place among key ranges, or null for the only shard of a BTree without
   *     ranges
   */
  public IndexSegment buildSortedShard(
      IndexRecipe recipe,
      UUID folder,
      @Nullable Integer range,
      List<Integer> fragments,
      ArrowReader sorted) {
    ScalarIndexParams scalar =
        (range == null ? BTreeIndexParams.builder() : BTreeIndexParams.builder().rangeId(range))
            .build();
    IndexOptions.Builder options =
        options(
                recipe,
                Aliases.inPath(recipe.column(), Aliases::forScan),
                IndexParams.builder().setScalarIndexParams(scalar).build())
            .withIndexUUID(folder.toString());
    if (range == null) {
      // Without fragment ids the engine commits at once, claiming to cover every fragment.
      options.withFragmentIds(fragments);
    }
    return table.change(
        "build shard",
        () -> {
          try (IndexSource source =
                  new IndexSource(snapshot, recipe.column(), recipe.kind(), fragments);
              ArrowArrayStream stream = ArrowArrayStream.allocateNew(Allocators.SHARED)) {
            Data.exportArrayStream(Allocators.SHARED, sorted, stream);
            return IndexSegment.of(
                source.dataset().createIndex(options.withPreprocessedData(stream).build()));
          }
        });
  }

  /**
   * Joins the shards in a scalar index's folder. This removes their lookup files, so it cannot run
   * twice.
   */
  public void mergeShards(IndexSegment shard) {
    table.changeVoid(
        "merge shards",
        () ->
            dataset.mergeIndexMetadata(
                shard.uuid().toString(), IndexType.valueOf(shard.kind().name()), Optional.empty()));
  }

  /** Joins uncommitted vector shards that share their centroids into one segment. */
  public IndexSegment mergeVectorShards(List<IndexSegment> shards) {
    return table.change(
        "merge shards",
        () ->
            IndexSegment.of(
                dataset.mergeExistingIndexSegments(
                    shards.stream().map(IndexSegment::toEngine).toList())));
  }

  /**
   * Commits {@code segment} in place of the others of that name, but for those that can stand
   * beside it. Conflicts are checked from the version it was built on.
   */
  public void commit(IndexSegment segment) {
    List<Index> replaced =
        snapshot.read(dataset::getIndexes).stream()
            .filter(
                index ->
                    index.name().equals(segment.name())
                        && !standsBeside(IndexSegment.of(index), segment))
            .toList();
    table.durability().syncIndex(segment.uuid());
    table.commit(
        "commit index",
        segment.datasetVersion(),
        CreateIndex.builder()
            .withNewIndices(List.of(segment.toEngine()))
            .withRemovedIndices(replaced)
            .build(),
        Map.of());
  }

  /** Segments of the other kinds must share their settings, which a new build does not promise. */
  private boolean standsBeside(IndexSegment old, IndexSegment added) {
    return (added.kind() == IndexKind.BTREE || added.kind() == IndexKind.ZONEMAP)
        && old.kind() == added.kind()
        && old.fieldIds().equals(added.fieldIds())
        && Collections.disjoint(old.fragments(), added.fragments())
        && !Collections.disjoint(old.fragments(), snapshot.fragmentIds());
  }

  /**
   * Has these segments stop claiming these fragments, which queries then scan. No file changes.
   * Returns the new version.
   */
  public long withdraw(Map<UUID, Set<Integer>> fragments) {
    List<Index> before =
        snapshot.read(dataset::getIndexes).stream()
            .filter(index -> fragments.containsKey(index.uuid()))
            .toList();
    List<Index> after =
        before.stream()
            .map(IndexSegment::of)
            .map(
                segment -> {
                  Set<Integer> left = new HashSet<>(segment.fragments());
                  left.removeAll(requireNonNull(fragments.get(segment.uuid())));
                  return segment.covering(left, segment.createdAt()).toEngine();
                })
            .toList();
    return table.commit(
        "withdraw index",
        snapshot.version(),
        CreateIndex.builder().withNewIndices(after).withRemovedIndices(before).build(),
        Map.of());
  }

  /** Takes segments out of their index. Queries then scan their fragments. */
  public void remove(List<IndexSegment> segments) {
    table.commit(
        "remove segments",
        snapshot.version(),
        CreateIndex.builder()
            .withNewIndices(List.of())
            .withRemovedIndices(segments.stream().map(IndexSegment::toEngine).toList())
            .build(),
        Map.of());
  }

  private static IndexOptions.Builder options(
      IndexRecipe recipe, String column, IndexParams params) {
    return IndexOptions.builder(List.of(column), type(recipe), params)
        .withIndexName(recipe.name())
        .replace(true);
  }

  private static IndexType type(IndexRecipe recipe) {
    return Arrays.stream(IndexType.values())
        .filter(type -> type.name().equalsIgnoreCase(recipe.type()))
        .findFirst()
        .orElseThrow(
            () ->
                new LakeException(
                    "The index '"
                        + recipe.name()
                        + "' is of a kind that this release cannot build. Build it again with the"
                        + " tool that made it."));
  }

  private static IndexParams params(IndexRecipe recipe, float @Nullable [] centroids) {
    IndexRecipe.Vector vector = recipe.vector();
    if (vector == null) {
      return IndexParams.builder()
          .setScalarIndexParams(
              ScalarIndexParams.create(recipe.type().replace("_", ""), recipe.scalarParams()))
          .build();
    }
    IvfBuildParams.Builder ivf = new IvfBuildParams.Builder().setNumPartitions(vector.partitions());
    if (centroids != null) {
      ivf.setCentroids(centroids);
    }
    VectorIndexParams.Builder params =
        new VectorIndexParams.Builder(ivf.build()).setDistanceType(vector.metric().toEngine());
    if (recipe.type().contains("hnsw")) {
      HnswBuildParams.Builder graph = new HnswBuildParams.Builder();
      if (vector.edges() > 0) {
        graph.setM(vector.edges()).setEfConstruction(vector.candidates());
      }
      params.setHnswParams(graph.build());
    }
    if (recipe.type().endsWith("_pq")) {
      params.setPqParams(
          new PQBuildParams.Builder()
              .setNumSubVectors(vector.subVectors())
              .setNumBits(vector.bits())
              .build());
    } else if (recipe.type().endsWith("_sq")) {
      params.setSqParams(new SQBuildParams.Builder().build());
    }
    return IndexParams.builder().setVectorIndexParams(params.build()).build();
  }
}
