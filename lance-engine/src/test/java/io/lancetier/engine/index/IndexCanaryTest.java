package io.lancetier.engine.index;

import static io.lancetier.engine.testing.RawRows.ID;
import static io.lancetier.engine.testing.RawRows.LONG;
import static io.lancetier.engine.testing.RawRows.TEXT;
import static io.lancetier.engine.testing.RawRows.listOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.engine.testing.OwnJvm;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.c.Data;
import org.apache.arrow.vector.BaseIntVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.fragment.FragmentUpdateResult;
import org.lance.index.DistanceType;
import org.lance.index.Index;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.OptimizeOptions;
import org.lance.index.vector.IvfBuildParams;
import org.lance.index.vector.PQBuildParams;
import org.lance.index.vector.VectorIndexParams;
import org.lance.index.vector.VectorTrainer;
import org.lance.ipc.FullTextQuery;
import org.lance.ipc.Query;
import org.lance.ipc.ScanOptions;
import org.lance.operation.CreateIndex;
import org.lance.operation.Update;

/** Indexes that the engine builds or searches wrongly. */
class IndexCanaryTest {
  @TempDir Path dir;

  private Raw texts(String... texts) {
    return new Raw(dir).append(TEXT, List.of(texts)).index("c", IndexType.INVERTED);
  }

  private static ScanOptions.Builder matching(String words) {
    return new ScanOptions.Builder().fullTextQuery(FullTextQuery.match(words, "c"));
  }

  @Test
  void anEmptyKeyRangeAbortsAQuery() throws Exception {
    Raw table = new Raw(dir).fragments(1);
    UUID folder = UUID.randomUUID();
    try (Snapshot latest = table.guarded().latest()) {
      IndexBuilds builds = new IndexBuilds(latest);
      IndexSegment shard = shard(builds, folder, 0, 10);
      shard(builds, folder, 1, 0);
      builds.mergeShards(shard);
      builds.commit(shard.covering(Set.of(0), 0));
    }
    assertThat(OwnJvm.lastWords(table, raw -> raw.ids("id >= 0")))
        .contains("Range start can not be after");
  }

  private static IndexSegment shard(IndexBuilds builds, UUID folder, int range, int rows) {
    try (VectorSchemaRoot entries =
        VectorSchemaRoot.create(BTreeFiles.sortedEntries(ID.getType()), Allocators.SHARED)) {
      for (int row = 0; row < rows; row++) {
        for (FieldVector vector : entries.getFieldVectors()) {
          ((BaseIntVector) vector).setWithPossibleTruncate(row, row);
        }
      }
      entries.setRowCount(rows);
      return builds.buildSortedShard(
          IndexRecipe.scalar("id_idx", "id", IndexKind.BTREE),
          folder,
          range,
          List.of(0),
          RawRows.reader(entries));
    }
  }

  @Test
  void anIndexCommitDoesNotConflictWithARewriteOfItsColumn() {
    Raw table = new Raw(dir).fragments(1);
    Index built =
        table.get(
            dataset ->
                dataset.createIndex(
                    Raw.indexOptions("c", IndexType.BTREE).withFragmentIds(List.of(0)).build()));
    table.run(
        dataset -> {
          try (VectorSchemaRoot change = RawRows.batch(3, LONG, List.of(9));
              ArrowArrayStream stream = ArrowArrayStream.allocateNew(Allocators.SHARED)) {
            Data.exportArrayStream(Allocators.SHARED, RawRows.reader(change), stream);
            FragmentUpdateResult updated = dataset.getFragment(0).updateColumns(stream, "id", "id");
            table.commit(
                1,
                Update.builder()
                    .updatedFragments(List.of(updated.getUpdatedFragment()))
                    .fieldsModified(updated.getFieldsModified())
                    .build());
          }
        });
    assertThat(table.ids("c = 9")).containsExactly(3);
    table.commit(
        1,
        CreateIndex.builder().withNewIndices(List.of(built)).withRemovedIndices(List.of()).build());
    assertThat(table.ids("c = 9")).isEmpty();
  }

  private static Raw withoutAWord(Path folder) {
    return new Raw(folder)
        .append(TEXT, List.of("bread", "wine", "salt", "soup"))
        .index("c", IndexType.INVERTED)
        .delete("id = 1")
        .run(Dataset::compact);
  }

  @Test
  void extendingATextIndexAbortsAfterARemapHasRemovedAWord() throws Exception {
    Raw table = withoutAWord(dir);
    assertThat(
            table
                .guarded()
                .<Boolean>withLatest(
                    latest ->
                        FullTextFiles.canMerge(
                            latest.table(), TableIndex.of(latest).get(0).segments())))
        .isFalse();
    assertThat(OwnJvm.lastWords(table, IndexCanaryTest::extendUntilItAborts))
        .contains("index out of bounds");
  }

  /** The same steps do not abort every time. */
  private static void extendUntilItAborts(Raw parent) {
    for (int attempt = 0; attempt < 50; attempt++) {
      Raw table = withoutAWord(parent.folder().resolve("attempt" + attempt));
      for (String word : List.of("rice", "milk", "tea")) {
        table
            .append(TEXT, List.of(word))
            .run(
                dataset ->
                    dataset.optimizeIndices(
                        OptimizeOptions.builder().numIndicesToMerge(1).build()));
      }
    }
  }

  @Test
  void aTextIndexOnAnArrayHoldsEachElementApart() {
    Raw table =
        new Raw(dir)
            .append(listOf(TEXT), List.of(List.of("red wine", "white wine")))
            .index("c", IndexType.INVERTED);
    assertThat(table.ids(matching("wine"))).containsExactly(0, 0);
  }

  @Test
  void aSearchMissesPhrasesAndFrequentWordsAmongUnindexedRows() {
    Raw table = texts("red wine", "soup").append(TEXT, List.of("red wine", "bread ".repeat(100)));
    assertThat(
            table.ids(
                new ScanOptions.Builder().fullTextQuery(FullTextQuery.phrase("red wine", "c"))))
        .containsExactly(0);
    assertThat(table.ids(matching("bread"))).isEmpty();
  }

  @Test
  void aFilteredTextSearchSeesOnlyTheFirstSegment() {
    Raw table =
        texts("wine")
            .append(TEXT, List.of("wine"))
            .run(
                dataset ->
                    dataset.optimizeIndices(
                        OptimizeOptions.builder().numIndicesToMerge(0).build()));
    assertThat(table.ids(matching("wine"))).containsExactlyInAnyOrder(0, 1);
    assertThat(table.ids(matching("wine").prefilter(true).filter("id >= 0"))).containsExactly(0);
  }

  @Test
  void aTextSearchWithRowAddressesAborts() throws Exception {
    assertThat(
            OwnJvm.lastWords(texts("wine"), raw -> raw.ids(matching("wine").withRowAddress(true))))
        .contains("insert row_id / row_addr");
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aLargeTextBuildDeadlocksOnOneComputeThread() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    Raw table =
        new Raw(dir)
            .append(
                TEXT,
                Stream.generate(
                        () ->
                            random
                                .longs(10, 0, Long.MAX_VALUE)
                                .mapToObj(word -> Long.toString(word, 36))
                                .collect(joining(" ")))
                    .limit(30_000)
                    .toList());
    ProcessBuilder builder =
        OwnJvm.process(
            table,
            raw ->
                raw.run(
                    dataset -> {
                      System.out.println("building");
                      dataset.createIndex(Raw.indexOptions("c", IndexType.INVERTED).build());
                    }));
    builder.environment().put("LANCE_CPU_THREADS", "1");
    Process build = builder.start();
    try {
      assertThat(build.inputReader(UTF_8).lines().anyMatch("building"::equals)).isTrue();
      await()
          .atMost(Duration.ofMinutes(2))
          .during(Duration.ofSeconds(1))
          .failFast("The build has ended", () -> !build.isAlive())
          .until(() -> engineSleeps(build));
    } finally {
      build.destroyForcibly().waitFor();
    }
  }

  /**
   * A thread that only waits for a processor or the disk is not asleep. The JVM's own threads wake
   * up now and then.
   */
  private static boolean engineSleeps(Process process) {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
      for (Path thread : threads.toList()) {
        if (Files.readString(thread.resolve("stat"))
            .matches("(?s)\\d+ \\((java|lance|tokio).*\\) [^S] .*")) {
          return false;
        }
      }
      return true;
    } catch (IOException | UncheckedIOException e) {
      return false;
    }
  }

  @Test
  void aCodebookThatIsTrainedApartLosesRecall() {
    SplittableRandom random = new SplittableRandom(1);
    List<List<Double>> vectors =
        IntStream.range(0, 1000)
            .mapToObj(row -> random.doubles(8, 100, 101).boxed().toList())
            .toList();
    Raw table = new Raw(dir).append(RawRows.vector(8), vectors);
    IvfBuildParams ivf = new IvfBuildParams.Builder().setNumPartitions(1).build();
    PQBuildParams.Builder pq = new PQBuildParams.Builder().setNumSubVectors(4).setMaxIters(5);
    long together = foundFirst(table, vectors, ivf, pq.build());
    float[] centroids = table.get(dataset -> VectorTrainer.trainIvfCentroids(dataset, "c", ivf));
    float[] codebook =
        table.get(dataset -> VectorTrainer.trainPqCodebook(dataset, "c", pq.build()));
    long apart =
        foundFirst(
            table,
            vectors,
            new IvfBuildParams.Builder().setNumPartitions(1).setCentroids(centroids).build(),
            pq.setCodebook(codebook).build());
    assertThat(together).isGreaterThan(15);
    assertThat(apart).isLessThan(5);
  }

  /** How many of 20 rows a new index gives first for their own vectors. */
  private static long foundFirst(
      Raw table, List<List<Double>> vectors, IvfBuildParams ivf, PQBuildParams pq) {
    IndexParams params =
        IndexParams.builder()
            .setVectorIndexParams(VectorIndexParams.withIvfPqParams(DistanceType.L2, ivf, pq))
            .build();
    table.run(
        dataset ->
            dataset.createIndex(
                IndexOptions.builder(List.of("c"), IndexType.IVF_PQ, params)
                    .replace(true)
                    .build()));
    return IntStream.range(0, 20)
        .filter(
            row -> {
              float[] key = new float[8];
              IntStream.range(0, key.length)
                  .forEach(i -> key[i] = vectors.get(row).get(i).floatValue());
              return table
                  .ids(
                      new ScanOptions.Builder()
                          .nearest(
                              new Query.Builder()
                                  .setColumn("c")
                                  .setKey(key)
                                  .setK(1)
                                  .setUseIndex(true)
                                  .build()))
                  .contains(row);
            })
        .count();
  }
}
