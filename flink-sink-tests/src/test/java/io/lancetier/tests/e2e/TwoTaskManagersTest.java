package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.Scan;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One job over two processes of one slot each, which share nothing but the disk. */
@Tag("e2e")
class TwoTaskManagersTest {
  @TempDir Path dir;
  private TableOptions table;
  private InputFolder input;

  private static boolean runs(Child taskManager, String operator) throws IOException {
    return taskManager
        .output()
        .lines()
        .anyMatch(line -> line.contains(operator) && line.contains("to RUNNING"));
  }

  private static void awaitWriterAndWorker(Child... taskManagers) {
    for (Child each : taskManagers) {
      each.awaitThat(() -> runs(each, "Writer") && runs(each, "Lance maintenance worker"));
    }
  }

  /**
   * Adds rows, and waits until they have been written, compacted and indexed. How many fragments
   * the size tiers leave depends on when the cycles ran.
   */
  private void tierAndMaintain(Child jobManager, long rewrittenBefore) throws IOException {
    for (int file = 0; file < 2; file++) {
      input.addFile();
      input.awaitTiered(jobManager, table);
    }
    jobManager.awaitThat(
        () -> {
          TableReport report = Tables.report(table);
          return report.maintenance().rowsRewritten() > rewrittenBefore
              && report.indexes().stream().anyMatch(index -> index.indexedRows() == input.rows());
        });
  }

  @Test
  void theJobSurvivesTheDeathOfTheCommittersTaskManager() throws Exception {
    Path bundle = Tools.find(Checkout.ROOT.resolve("flink-sink/target"), "*-bundle-linux-*.jar");
    assertThat(Files.size(bundle)).as("the bundle for one platform").isLessThan(100L << 20);
    FlinkHome flink = new FlinkHome(dir, 1, "flink", bundle);
    table = Tables.options(dir.resolve("t.lance"));
    input = new InputFolder(dir);
    input.addFile();
    Path job =
        input.jobFile(
            "path: t.lance",
            "maintenance.interval: 500ms",
            "maintenance.parallelism: 2",
            "compaction.min_fragments: 2",
            "indexing.unindexed_ratio: 0",
            "index.id.type: btree",
            // A small segment would not be built by ranges.
            "index.id.segments: false",
            "index.id.range_partitions: 2");
    try (Child jobManager = flink.start(2, "jobmanager.sh", "start-foreground");
        Child first = flink.start(2, "taskmanager.sh", "start-foreground");
        Child second = flink.start(2, "taskmanager.sh", "start-foreground")) {
      first.awaitThat(() -> first.output().contains("Successful registration"));
      flink.submit(2, job);
      awaitWriterAndWorker(first, second);
      tierAndMaintain(jobManager, 0);

      Child victim = runs(first, "Lance committer") ? first : second;
      assertThat(runs(victim, "Lance committer")).isTrue();
      input.addFile();
      victim.close();
      long rewritten = Tables.report(table).maintenance().rowsRewritten();
      try (Child third = flink.start(2, "taskmanager.sh", "start-foreground")) {
        awaitWriterAndWorker(third);
        tierAndMaintain(jobManager, rewritten);
        assertThat(flink.temporary().toFile().list())
            .anyMatch(name -> name.startsWith("lance-tier-"))
            .noneMatch(name -> name.startsWith("lance-tier-" + victim.process().pid() + "-"))
            .noneMatch(name -> name.contains("lance_jni") || name.startsWith("jnilib-"));
      }
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, input.rows()));
    List<Long> indexed =
        Tables.with(table, latest -> Tables.ids(latest, new Scan().filter("id >= 0"), true));
    assertThat(indexed).isEqualTo(Tables.range(0, input.rows()));
  }
}
