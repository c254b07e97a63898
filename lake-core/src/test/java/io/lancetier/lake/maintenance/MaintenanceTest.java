package io.lancetier.lake.maintenance;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.Allocators;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;
import org.lance.compaction.RewriteResult;
import org.lance.index.IndexType;
import org.lance.operation.CreateIndex;

class MaintenanceTest {
  @TempDir Path dir;
  private TableOptions options;
  private Outside outside;
  private Faults faults;

  @BeforeEach
  void eightSmallFragments() {
    options = Tables.options(dir.resolve("t"));
    outside = new Outside(options);
    faults = new Faults(options);
    Tables.appendFragments(options, 0, 8, 60);
  }

  @AfterEach
  void removeFaults() {
    faults.close();
  }

  private TableOptions with(String... properties) {
    return Tables.options(options.location(), properties);
  }

  private void threeScalarIndexes() {
    outside.index("by_id", "id", IndexType.BTREE);
    outside.index("by_labels", "labels", IndexType.LABEL_LIST);
    outside.index("by_tag", "tag", IndexType.BITMAP);
  }

  private Set<UUID> segments() {
    return Tables.with(options, TableIndex::of).stream()
        .flatMap(index -> index.uuids().stream())
        .collect(toSet());
  }

  private void assertSettled() {
    assertThat(Tables.report(options).reuseIndexEntries()).isZero();
    IndexOracle.check(options);
  }

  @Test
  void entriesThatMayPileUpLeaveIndexFilesAloneUntilCatchUpAndTrim() {
    threeScalarIndexes();
    Set<String> files = Tables.files(options, "_indices");
    Set<UUID> before = segments();
    Maintainer maintainer = Tables.maintainer(with("compaction.max_reuse_entries", "4"));
    Tables.cycle(maintainer);
    TableReport report = Tables.report(options);
    assertThat(List.of(report.fragments(), report.reuseIndexEntries())).containsExactly(1, 1);
    assertThat(report.maintenance().lastGroups())
        .extracting(CycleListener.Compacted::remap)
        .containsExactly(CycleListener.Remap.DEFERRED);
    assertThat(Tables.files(options, "_indices")).isEqualTo(files);
    IndexOracle.check(options);

    Tables.cycle(maintainer);
    assertThat(segments()).hasSize(3).doesNotContainAnyElementsOf(before);
    assertSettled();
    long version = Tables.version(options);
    IntStream.range(0, 3).forEach(i -> Tables.cycle(maintainer));
    assertThat(Tables.version(options)).isEqualTo(version);
  }

  @Test
  void aBTreeIsRemappedThroughAChainWithoutReadingTheTable() throws IOException {
    outside.index("by_id", "id", IndexType.BTREE);
    outside.delete("id % 7 = 0");
    outside.compactDeferred(0, 1);
    outside.compactDeferred(2, 5);
    outside.delete("id % 5 = 0");
    outside.compactDeferred(3, 8, 9);
    Path data = Path.of(options.location().uri(), "data");
    Files.move(data, dir.resolve("hidden"));
    Tables.maintain(with("compaction.deleted_ratio", "1"));
    Files.move(dir.resolve("hidden"), data);
    assertSettled();
  }

  @Test
  void reuseDetailsInAFileOfTheirOwnAreRead() {
    TableOptions large =
        Tables.options(dir.resolve("large"), "compaction.target_rows_per_fragment", "4000000");
    Schema narrow = new Schema(List.of(Tables.SCHEMA.findField("id")));
    Tables.commit(
        large,
        Tables.write(
            large,
            narrow,
            Tables.range(0, 1_800_000),
            (columns, id) -> Tables.fill(columns, id, 0)));
    new Outside(large).index("by_id", "id", IndexType.BTREE);
    new Outside(large).delete("id % 3 = 0");
    try (Faults watch = new Faults(large)) {
      Tables.cycle(large);
      assertThat(Tables.files(large, "_indices")).anyMatch(name -> name.endsWith("details.binpb"));
      assertThat(watch.count("build index")).as("rebuilds from the table").isZero();
    }
    assertThat(Tables.report(large).reuseIndexEntries()).isZero();
    var ids =
        Tables.with(large, latest -> Tables.ids(latest, new Scan().filter("id >= 1799990"), true));
    assertThat(ids)
        .containsExactly(1799990L, 1799992L, 1799993L, 1799995L, 1799996L, 1799998L, 1799999L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"rewrite", "commit rewrite"})
  void rowsDeletedUnderARewriteStayDeletedAndOtherGroupsLand(String step) {
    Tables.appendFragments(options, 480, 8, 60);
    faults.before(step, () -> outside.delete("id = 5"));
    Tables.cycle(with("compaction.target_rows_per_fragment", "480"));
    assertThat(Tables.ids(options)).hasSize(959).doesNotContain(5L);
    TableReport report = Tables.report(options);
    assertThat(report.fragments()).isEqualTo(2);
    assertThat(report.maintenance().conflicts()).isOne();
    assertThat(faults.count("rewrite")).isEqualTo(3);
  }

  @Test
  void anInlineRemapWaitsUntilEarlierEntriesAreSettled() {
    outside.index("by_id", "id", IndexType.BTREE);
    outside.compactDeferred(0, 1);
    faults.before(
        "commit rewrite", () -> assertThat(Tables.report(options).reuseIndexEntries()).isZero());
    Tables.cycle(with("defer_index_remap", "false", "compaction.min_fragments", "4"));
    assertThat(Tables.report(options).maintenance().lastGroups())
        .singleElement()
        .matches(group -> group.remap() == CycleListener.Remap.INLINE);
    assertSettled();
  }

  @Test
  void aCrashAfterTheFirstCatchUpDoesNotHideTheOthers() {
    threeScalarIndexes();
    Set<UUID> before = segments();
    faults.after("commit index", faults::crash);
    assertThat(faults.crashes(() -> Tables.maintain(options))).isTrue();
    assertThat(segments()).filteredOn(before::contains).hasSize(2);
    Tables.maintain(options);
    assertThat(segments()).doesNotContainAnyElementsOf(before);
    assertSettled();
  }

  @Test
  void aDeadFragmentLeavesEveryIndexAlsoAfterCleanup() {
    threeScalarIndexes();
    outside.index("by_text", "text", IndexType.INVERTED);
    outside.index("by_vector", "vector", IndexType.IVF_FLAT);
    outside.delete("id >= 60 AND id < 120");
    outside.removeOldVersions();
    assertThat(Tables.report(options).indexes())
        .hasSize(5)
        .allMatch(index -> index.deadFragments() == 1);
    Tables.maintain(with("compaction.min_fragments", "4"));
    assertThat(Tables.report(options).indexes())
        .hasSize(5)
        .allMatch(index -> index.deadFragments() == 0 && index.indexedRows() == 420);
    outside.run(
        dataset -> {
          JsonNode text = StoredJson.MAPPER.valueToTree(dataset.getIndexStatistics("by_text"));
          assertThat(text.at("/indices/0/num_docs").asInt()).isEqualTo(420);
          assertThat(text.at("/indices/0/params/base_tokenizer").asText()).isEqualTo("whitespace");
          JsonNode vectors = StoredJson.MAPPER.valueToTree(dataset.getIndexStatistics("by_vector"));
          assertThat(
                  vectors.at("/indices/0/partitions").findValues("size").stream()
                      .mapToInt(JsonNode::asInt)
                      .sum())
              .isEqualTo(420);
        });
    LanceTable table = new LanceTable(options);
    try (LanceFile pages =
        new LanceFile(
            table,
            table.fileUri(
                "_indices/"
                    + Tables.with(options, TableIndex::of).get(0).segments().get(0).uuid()
                    + "/page_data.lance"))) {
      assertThat(pages.rows()).isEqualTo(420);
    }
    assertSettled();
  }

  @Test
  void aTableWithEveryRowDeletedComesToRest() {
    threeScalarIndexes();
    outside.delete("id >= 0");
    Tables.maintain(options);
    assertThat(Tables.maintainer(options).runCycle(true))
        .isEqualTo(Maintainer.Outcome.NOTHING_TO_DO);
    Tables.append(options, 0, 500);
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes())
        .allMatch(index -> index.deadFragments() == 0 && index.indexedRows() == 500);
    assertSettled();
  }

  @Test
  void aSecondMaintainerBacksOffAndARestartedOneTakesOver() {
    Maintainer other = new Maintainer(options, "other", Workers.INLINE, CycleListener.NONE);
    faults.after(
        "rewrite",
        () -> {
          assertThat(other.runCycle(false)).isEqualTo(Maintainer.Outcome.BUSY);
          faults.crash();
        });
    assertThat(faults.crashes(() -> Tables.cycle(options))).isTrue();
    assertThat(other.runCycle(false)).isEqualTo(Maintainer.Outcome.BUSY);
    Tables.cycle(options);
    assertThat(Tables.report(options).fragments()).isOne();
  }

  @Test
  void anExpiredLeaseIsTakenAndItsHolderCommitsNothingMore() {
    faults.after(
        "rewrite",
        () -> {
          LeaseRecord held = Tables.with(options, LeaseRecord::of).orElseThrow();
          String expired =
              LeaseRecord.JSON.write(new LeaseRecord(held.owner(), held.attempt(), 1, 0, "", 0));
          new LanceTable(options)
              .updateMetadata(
                  "expire", Tables.version(options), Map.of(LeaseRecord.KEY, expired), Set.of());
          assertThat(Lease.acquire(new LanceTable(options), "other")).isPresent();
        });
    assertThat(Tables.maintainer(options).runCycle(false)).isEqualTo(Maintainer.Outcome.FAILED);
    assertThat(Tables.report(options).fragments()).isEqualTo(8);
  }

  @Test
  void aVectorIndexThatArrivesBeforeTheCommitChangesTheDecision() {
    outside.index("by_id", "id", IndexType.BTREE);
    faults.after("rewrite", () -> outside.index("by_vector", "vector", IndexType.IVF_FLAT));
    Tables.cycle(options);
    assertThat(faults.count("commit deferred rewrite")).isZero();
    assertThat(Tables.report(options).maintenance().lastGroups())
        .singleElement()
        .matches(group -> group.reason().contains("by_vector"));
    assertSettled();
  }

  @Test
  void aVectorIndexThatRacesTheDeferredCommitIsRepairedBeforeTheTrim() {
    outside.index("by_id", "id", IndexType.BTREE);
    faults.before(
        "commit deferred rewrite", () -> outside.index("by_vector", "vector", IndexType.IVF_FLAT));
    faults.before("trim", () -> assertThat(faults.count("build index")).isOne());
    Tables.cycle(options);
    assertThat(faults.allFired()).isTrue();
    assertSettled();
  }

  @Test
  void anIndexThatRacesTheTrimIsRepairedAtOnce() {
    outside.index("by_id", "id", IndexType.BTREE);
    outside.index("by_tag", "tag", IndexType.BITMAP);
    outside.run(
        dataset -> {
          CreateIndex stale =
              CreateIndex.builder()
                  .withNewIndices(
                      dataset.getIndexes().stream()
                          .filter(index -> index.name().equals("by_tag"))
                          .toList())
                  .withRemovedIndices(List.of())
                  .build();
          dataset.dropIndex("by_tag");
          faults.before("trim", () -> outside.commit(Tables.version(options), stale));
        });
    Tables.maintain(options);
    assertThat(Tables.report(options).indexes()).hasSize(2);
    assertSettled();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEntryLostToARacingDeferredCompactionIsRepaired(boolean oursFirst) {
    Tables.appendFragments(options, 480, 2, 5000);
    outside.index("by_id", "id", IndexType.BTREE);
    try (Dataset stale = outside.open()) {
      RewriteResult theirs = Outside.rewrite(stale, 8, 9);
      if (oursFirst) {
        Tables.cycle(options);
        catchThrowable(() -> Outside.commitDeferred(stale, theirs));
      } else {
        faults.before("commit deferred rewrite", () -> Outside.commitDeferred(stale, theirs));
      }
      Tables.cycle(options);
    }
    IndexOracle.check(options);
    Tables.maintain(options);
    assertSettled();
  }

  @Test
  void aCompactionThatRacesTheTrimKeepsItsEntry() {
    Tables.appendFragments(options, 480, 2, 5000);
    outside.index("by_id", "id", IndexType.BTREE);
    faults.before("trim", () -> outside.compactDeferred(8, 9));
    long before = Tables.version(options);
    Tables.maintain(options);
    IndexOracle.checkVersions(options, before);
    assertSettled();
  }

  @Test
  void stableRowIdsCompactWithoutDeferral() {
    TableOptions stable = Tables.options(dir.resolve("stable"), "index.id.type", "btree");
    Dataset.write()
        .allocator(Allocators.SHARED)
        .uri(stable.location().uri())
        .schema(Tables.SCHEMA)
        .enableStableRowIds(true)
        .execute()
        .close();
    TestSink sink = TestSink.start(stable);
    sink.run(0, 70);
    Tables.maintain(stable);
    sink.run(70, 80);
    Tables.maintain(stable);
    TableReport report = Tables.report(stable);
    assertThat(List.of(report.fragments(), report.reuseIndexEntries())).containsExactly(1, 0);
    assertThat(report.maintenance().lastGroups())
        .singleElement()
        .matches(group -> group.reason().contains("stable row ids"));
    IndexOracle.check(stable);
  }

  /** Copying these files' pages would make the table unreadable. */
  @ParameterizedTest
  @ValueSource(strings = {"added", "dropped"})
  void pagesAreCopiedOnlyFromFilesWithExactlyTheTablesColumns(String column) {
    options = Tables.options(dir.resolve("flat"));
    outside = new Outside(options);
    Schema flat =
        new Schema(
            Tables.SCHEMA.getFields().stream()
                .filter(field -> !field.getName().equals("labels"))
                .toList());
    IntStream.range(0, 2)
        .forEach(
            i ->
                Tables.commit(
                    options,
                    Tables.write(
                        options,
                        flat,
                        Tables.range(0, 50),
                        (columns, id) -> Tables.fill(columns, id, i))));
    Supplier<Rewritten> rewrite =
        () ->
            Tables.with(
                options,
                latest -> Rewritten.run(latest, latest.fragmentIds(), 1 << 20, 1 << 30, 1 << 18));
    assertThat(rewrite.get().copiedPages()).isTrue();
    outside.run(
        column.equals("added")
            ? dataset ->
                dataset.addColumns(List.of(Field.nullable("added", ArrowType.Utf8.INSTANCE)))
            : dataset -> dataset.dropColumns(List.of("revision")));
    List<JsonNode> before = Tables.rows(options);
    Rewritten rewritten = rewrite.get();
    Tables.with(options, latest -> Rewritten.commit(latest, List.of(rewritten), false));
    assertThat(Tables.rows(options)).isEqualTo(before);
  }

  @Test
  void aFailedStepIsCountedAndTheNextCycleDoesIt() {
    faults.before("rewrite", Faults::storeFails);
    assertThat(Tables.maintainer(options).runCycle(false)).isEqualTo(Maintainer.Outcome.FAILED);
    assertThat(Tables.report(options).maintenance().lastFailure()).contains("injected");
    Tables.cycle(options);
    TableReport report = Tables.report(options);
    assertThat(report.maintenance().failures()).isOne();
    assertThat(report.fragments()).isOne();
  }

  @Test
  void fiveHundredCommitsWithTwoIndexesStayBounded() {
    TableOptions indexed = with("index.id.type", "btree", "index.tag.type", "bitmap");
    TestSink sink = TestSink.start(indexed);
    Maintainer maintainer = Tables.maintainer(indexed);
    for (long id = 480; id < 5480; id += 100) {
      sink.run(id, id + 100);
      Tables.cycle(maintainer);
      TableReport report = Tables.with(indexed, latest -> TableReport.of(latest, indexed, false));
      assertThat(report.fragments()).isLessThan(30);
      assertThat(report.reuseIndexEntries()).isZero();
    }
    assertThat(faults.count("commit deferred rewrite")).isPositive();
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 5480));
    IndexOracle.check(options);
  }
}
