package io.lancetier.lake.maintenance.reuse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.ReuseRecord;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.SoundSegments;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.index.IndexType;

/**
 * Another tool compacts what a deferred compaction has made. {@code LanceDbOptimizeTest} has the
 * real one.
 */
class ReuseSafetyTest {
  @TempDir Path dir;
  private TableOptions options;
  private Outside outside;
  private Faults faults;

  @BeforeEach
  void eightIndexedFragments() {
    options = Tables.options(dir);
    outside = new Outside(options);
    faults = new Faults(options);
    Tables.appendFragments(options, 0, 8, 60);
    outside.index("by_id", "id", IndexType.BTREE);
    outside.index("by_labels", "labels", IndexType.LABEL_LIST);
    outside.index("by_tag", "tag", IndexType.BITMAP);
  }

  @AfterEach
  void removeFaults() {
    faults.close();
  }

  private void otherToolCompacts() {
    outside.delete("id % 5 = 0");
    outside.compact();
  }

  private int foundByAnyReader() {
    return Tables.with(
        options,
        latest -> Tables.idsByAnyReader(latest, new Scan().filter("id >= 0"), false).size());
  }

  private void assertWhole() {
    TableReport report = Tables.report(options);
    assertThat(report.reuseIndexEntries()).isZero();
    assertThat(report.indexes()).hasSize(3).allMatch(index -> index.unindexedRows() == 0);
    IndexOracle.check(options);
  }

  @Test
  void oneCycleDefersCatchesUpAndTrimsWithoutABuildFromTheTable() {
    long before = Tables.version(options);
    Tables.cycle(options);
    assertThat(faults.count("commit deferred rewrite")).isOne();
    assertThat(faults.count("build index")).isZero();
    assertWhole();
    IndexOracle.checkVersions(options, before);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "withdraw index",
        "commit deferred rewrite",
        "record reuse entries",
        "commit index",
        "optimize index",
        "forget reuse entries"
      })
  void noCrashLetsAnotherToolsCompactionSpoilAnIndex(String step) {
    long before = Tables.version(options);
    faults.after(step, faults::crash);
    assertThat(faults.crashes(() -> Tables.cycle(options))).isTrue();
    otherToolCompacts();
    Tables.maintain(options);
    assertWhole();
    IndexOracle.checkVersions(options, before);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aSpoiltIndexIsAvoidedAndThenRepairedBeforeAnythingElse(boolean trimmedByAnEarlierRelease) {
    TableOptions piling = Tables.options(dir, "compaction.max_reuse_entries", "4");
    Tables.cycle(piling);
    otherToolCompacts();
    if (trimmedByAnEarlierRelease) {
      outside.run(dataset -> dataset.dropIndex("__lance_frag_reuse"));
      new LanceTable(options)
          .updateMetadata(
              "forget",
              Tables.version(options),
              Map.of(),
              Set.of(ReuseRecord.KEY, SoundSegments.KEY));
    }
    assertThat(foundByAnyReader()).isLessThan(384);
    assertThat(
            Tables.<List<Long>>with(
                options, latest -> Tables.ids(latest, new Scan().filter("id >= 0"), false)))
        .hasSize(384);

    Tables.appendFragments(options, -480, 8, 60);
    faults.before("build index", () -> assertThat(foundByAnyReader()).isEqualTo(384));
    faults.before("rewrite", () -> assertThat(faults.count("build index")).isPositive());
    Tables.cycle(options);

    assertThat(faults.allFired()).isTrue();
    Tables.maintain(options);
    assertWhole();
    assertThat(Tables.maintainer(options).needsRepair()).isFalse();
  }

  @Test
  void aSoundBTreeOfAnEarlierReleaseIsCountedOnceAndKept() {
    Tables.maintain(options);
    outside.delete("id = 7");
    new LanceTable(options)
        .updateMetadata("forget", Tables.version(options), Map.of(), Set.of(SoundSegments.KEY));
    Supplier<Set<UUID>> btree =
        () ->
            Tables.with(options, latest -> TableIndex.named(latest, "by_id").orElseThrow().uuids());
    Set<UUID> before = btree.get();
    Supplier<Boolean> inDoubt =
        () ->
            Tables.with(options, latest -> TableReport.of(latest, options, false))
                .indexes()
                .stream()
                .anyMatch(TableReport.Index::awaitsRepair);
    assertThat(inDoubt.get()).isTrue();

    Tables.cycle(options);

    assertThat(inDoubt.get()).isFalse();

    assertThat(btree.get()).isEqualTo(before);
    assertThat(Tables.maintainer(options).runCycle(true))
        .isEqualTo(Maintainer.Outcome.NOTHING_TO_DO);
    assertWhole();
  }

  @ParameterizedTest
  @ValueSource(strings = {"1", "4"})
  void aStopInsideOrBetweenCyclesLeavesNoEntry(String mostEntries) {
    Maintainer maintainer =
        Tables.maintainer(Tables.options(dir, "compaction.max_reuse_entries", mostEntries));
    if (mostEntries.equals("1")) {
      faults.before(
          "build shard",
          () -> {
            throw Parallel.cancelled(new InterruptedException());
          });
      assertThatThrownBy(() -> maintainer.runCycle(false))
          .isInstanceOf(CancellationException.class);
      assertThat(Thread.interrupted()).isTrue();
    } else {
      Tables.cycle(maintainer);
      maintainer.stop();
    }
    TableReport report = Tables.report(options);
    assertThat(List.of(report.fragments(), report.reuseIndexEntries())).containsExactly(1, 0);
    assertThat(report.maintenance().running()).isFalse();

    long before = Tables.version(options) - 3;
    otherToolCompacts();
    Tables.maintain(options);
    assertWhole();
    IndexOracle.checkVersions(options, before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"record reuse entries", "build shard"})
  void aColumnThatIsWrittenInPlaceMeanwhileIsNotAnsweredFromOldValues(
      String step, @TempDir Path scratch) {
    outside.run(dataset -> dataset.dropIndex("by_id"));
    outside.index("by_revision", "revision", IndexType.BTREE);
    faults.after(
        step,
        () -> {
          try {
            outside.updateColumn(scratch, 3, "revision", 9);
          } catch (Exception e) {
            throw new AssertionError(e);
          }
        });
    Tables.maintain(options);
    assertThat(
            Tables.<List<Long>>with(
                options, latest -> Tables.ids(latest, new Scan().filter("revision = 9"), true)))
        .containsExactly(3L);
  }
}
