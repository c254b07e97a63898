package io.lancetier.lake.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.change.NewTable;
import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.Serializable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.Transaction;
import org.lance.index.Index;
import org.lance.index.IndexType;
import org.lance.operation.CreateIndex;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;

/**
 * Tables that other tools index and configure. {@code LanceDbTest} has the real indexes of a newer
 * Lance.
 */
class SharedTableTest {
  @TempDir Path dir;
  private TableOptions options;
  private Outside outside;

  @BeforeEach
  void eightSmallFragments() {
    options = Tables.options(dir);
    outside = new Outside(options);
    Tables.appendFragments(options, 0, 8, 60);
  }

  /** Makes an index, and returns the commit that presents it as {@code edit} says. */
  private Runnable relabelled(String column, IndexType type, UnaryOperator<Index.Builder> edit) {
    outside.index("theirs", column, type);
    try (Dataset dataset = outside.open()) {
      Index real =
          dataset.getIndexes().stream()
              .filter(index -> index.name().equals("theirs"))
              .findFirst()
              .orElseThrow();
      dataset.dropIndex("theirs");
      Index.Builder copy =
          Index.builder()
              .uuid(real.uuid())
              .name(real.name())
              .fields(real.fields())
              .fragments(real.fragments().orElseThrow())
              .datasetVersion(real.datasetVersion())
              .indexVersion(real.indexVersion())
              .indexDetails(real.indexDetails().orElseThrow());
      CreateIndex create =
          CreateIndex.builder()
              .withNewIndices(List.of(edit.apply(copy).build()))
              .withRemovedIndices(List.of())
              .build();
      return () -> outside.commit(Tables.version(options), create);
    }
  }

  @Test
  void anIndexOffTheListAndItsFragmentsAreLeftAlone() {
    byte[] details =
        com.google.protobuf.Any.newBuilder()
            .setTypeUrl("/lance.index.pb.FutureIndexDetails")
            .build()
            .toByteArray();
    relabelled("id", IndexType.BTREE, index -> index.indexDetails(details)).run();
    Tables.appendFragments(options, 480, 8, 60);
    List<String> said = new ArrayList<>();
    new Maintainer(
            options,
            "job",
            Workers.INLINE,
            new CycleListener() {
              @Override
              public void progress(String message) {
                said.add(message);
              }
            })
        .runToCompletion();

    TableReport report = Tables.report(options);
    assertThat(report.fragments()).isEqualTo(9);
    assertThat(report.indexes())
        .singleElement()
        .matches(
            index ->
                !index.maintained()
                    && index.reason().contains("FutureIndex")
                    && index.indexedRows() == 480);
    assertThat(said).filteredOn(line -> line.contains("'theirs'")).hasSize(1);
  }

  @Test
  void everyVersionCarriesAHiddenIndex() {
    TableOptions indexed =
        Tables.options(dir, "index.id.type", "btree", "index.text.type", "inverted");
    TestSink running = TestSink.start(indexed, "id");
    relabelled("text", IndexType.INVERTED, index -> index.indexVersion(99)).run();
    long first = Tables.version(options);

    try (Faults watch = new Faults(options)) {
      for (long id = 475; id < 495; id += 2) {
        running.change(0, List.of(Map.entry(id, 1), Map.entry(id + 1, 1))).checkpoint();
      }
      // Committing the index each time would make the other tool's compactions fail.
      assertThat(watch.count("carry index")).isOne();
      Tables.maintain(indexed);
      assertThat(watch.count("commit rewrite")).isOne();
    }

    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 495));
    assertThat(Tables.report(options).indexes())
        .extracting(index -> index.name() + " " + index.maintained() + " " + index.indexedRows())
        .containsExactly("id_idx true 495", "theirs false 475");
    for (long version = first; version <= Tables.version(options); version++) {
      assertThat(new LanceTable(options).withVersion(version, TableIndex::hidden))
          .as("version %d", version)
          .hasSize(1);
    }
  }

  @Test
  void aHiddenIndexOutlastsABuildThatAnotherCommitOvertakes() {
    relabelled("text", IndexType.INVERTED, index -> index.indexVersion(99)).run();
    try (Faults faults =
        new Faults(options).before("build index", () -> Tables.append(options, 480, 490))) {
      Tables.maintain(Tables.options(dir, "index.id.type", "btree"));
    }
    assertThat(Tables.report(options).indexes())
        .extracting(TableReport.Index::name)
        .containsExactly("id_idx", "theirs");
  }

  @Test
  void nothingIsWrittenToATableWithAWriterFlagOfANewerLance() {
    TestSink running = TestSink.start(options);
    String state = running.write(480, 490).snapshot();
    outside.setWriterFlags(1L << 17 | 1L << 15);
    long version = Tables.version(options);

    List<Runnable> writes =
        List.of(
            running::complete,
            () -> TestSink.start(options),
            () -> Tables.maintain(options),
            () -> Tables.with(options, latest -> new OldVersions(latest).removeBefore(version)),
            () -> new LanceTable(options).restore(version, 2, Map.of()),
            () ->
                new NewTable(new LanceTable(options), Tables.SCHEMA, List.of(), FileFormat.V2_1)
                    .commit("id", List.of(), true));
    assertThat(writes)
        .allSatisfy(
            write ->
                assertThatThrownBy(write::run)
                    .hasMessageContaining("writer feature flags 1 << 15, 1 << 17"));
    assertThat(Tables.version(options)).isEqualTo(version);
    assertThat(Tables.ids(options)).hasSize(480);

    outside.setWriterFlags(0);
    TestSink.restore(options, state);
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 490));
  }

  @Test
  void aHiddenIndexThatRacesACommitIsPutBack() {
    Runnable arrival = relabelled("text", IndexType.INVERTED, index -> index.indexVersion(99));
    try (Faults faults = new Faults(options).before("commit rows", arrival)) {
      Tables.append(options, 480, 490);
    }
    assertThat(Tables.ids(options)).hasSize(490);
    assertThat(Tables.report(options).indexes())
        .singleElement()
        .matches(index -> index.name().equals("theirs") && index.indexedRows() == 480);
  }

  @Test
  void theTablesAutoCleanupNeverRunsInOurCommits() {
    Map<String, String> config =
        Map.of("lance.auto_cleanup.interval", "1", "lance.auto_cleanup.older_than", "0s");
    new LanceTable(options)
        .withLatest(
            latest -> {
              try (Transaction transaction =
                  new Transaction(
                      latest.version(),
                      UpdateConfig.builder()
                          .configUpdates(UpdateMap.builder().updates(config).build())
                          .build())) {
                new CommitBuilder(options.location().uri(), Allocators.SHARED)
                    .skipAutoCleanup(true)
                    .execute(transaction)
                    .close();
              }
              return true;
            });
    TableOptions kept =
        Tables.options(dir, "cleanup.retain_for", "30d", "index.tag.type", "bitmap");
    try (Faults faults = new Faults(options)) {
      faults.after("build index", faults::crash);
      assertThat(faults.crashes(() -> Tables.maintain(kept))).isTrue();
    }
    Tables.maintain(kept);
    List<Field> wider = new ArrayList<>(Tables.SCHEMA.getFields());
    wider.add(Field.nullable("added", ArrowType.Utf8.INSTANCE));
    new SchemaEvolution(kept).admit(new Schema(wider), List.of());

    outside.run(
        dataset -> {
          assertThat(dataset.listVersions()).hasSize((int) dataset.version());
          assertThat(dataset.getConfig()).containsAllEntriesOf(config).hasSize(3);
        });
  }

  @Test
  void aSinksIndexesAndRetentionServeAMaintainerWithoutProperties() {
    TestSink.start(
        Tables.options(
            dir, "index.id.type", "btree", "index.tag.type", "bitmap", "cleanup.retain_for", "0s"));
    TestSink.start(Tables.options(dir, "index.text.type", "inverted", "index.tag.type", "none"));
    long version = Tables.version(options);
    TestSink.start(Tables.options(dir, "index.text.type", "inverted"));
    assertThat(Tables.version(options)).isEqualTo(version);

    Tables.maintain(Tables.options(dir, "cleanup.retain_for", "1d"));
    assertThat(Tables.report(options).indexes())
        .extracting(TableReport.Index::name)
        .containsExactly("id_idx", "text_idx");
    outside.run(dataset -> assertThat(dataset.listVersions()).hasSize((int) dataset.version()));
    Tables.maintain(options);
    outside.run(
        dataset -> assertThat(dataset.listVersions().get(0).getId()).isGreaterThan(version));
  }

  @Test
  void aDeclarationOfANewerReleaseIsLeftToIt() {
    Declarations newer =
        new Declarations(
            Map.of(
                "text", Map.of("type", "inverted", "future", "on"), "id", Map.of("type", "btree")),
            null);
    new LanceTable(options)
        .updateMetadata(
            "declare",
            Tables.version(options),
            Map.of(Declarations.KEY, Declarations.JSON.write(newer)),
            Set.of());
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes())
        .extracting(TableReport.Index::name)
        .containsExactly("id_idx");
  }

  @Test
  void anExtensionThatCoversNothingIsFollowedByABuild() {
    outside.index("by_tag", "tag", IndexType.BITMAP);
    Tables.append(options, 480, 600);
    Workers idle =
        new Workers() {
          @Override
          @SuppressWarnings("unchecked")
          public <R extends Serializable> Future<R> submit(
              TableOptions table, Task<R> task, Duration timeout) {
            return task.getClass().getSimpleName().equals("Optimize")
                ? CompletableFuture.completedFuture((R) Tables.with(table, TableIndex::of).get(0))
                : INLINE.submit(table, task, timeout);
          }
        };
    Tables.cycle(
        new Maintainer(
            Tables.options(dir, "compaction.min_fragments", "99"),
            "job",
            idle,
            CycleListener.NONE));
    assertThat(Tables.report(options).indexes())
        .singleElement()
        .matches(index -> index.unindexedRows() == 0);
  }

  @Test
  void declarationsOfANewerFormatStopNoSinkAndCostNoVersion() {
    String newer = "{\"format\":2}";
    new LanceTable(options)
        .updateMetadata(
            "declare", Tables.version(options), Map.of(Declarations.KEY, newer), Set.of());
    TestSink.start(Tables.options(dir, "cleanup.retain_for", "0s")).run(480, 490);
    Tables.maintain(options);
    assertThat(Tables.with(options, Snapshot::metadata)).containsEntry(Declarations.KEY, newer);
    outside.run(dataset -> assertThat(dataset.listVersions()).hasSize((int) dataset.version()));
  }
}
