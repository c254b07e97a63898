package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.HalfReadFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real Flink distributions with their stock memory settings, and a bundle in their lib folders. */
@Tag("e2e")
class StandaloneClusterTest {
  @TempDir Path dir;
  private TableOptions table;
  private InputFolder input;
  private Path job;

  @BeforeEach
  void writeJob() throws IOException {
    table = Tables.options(dir.resolve("t.lance"));
    input = new InputFolder(dir);
    job =
        input.jobFile(
            "path: t.lance",
            "maintenance.interval: 500ms",
            "compaction.min_fragments: 2",
            "index.id.type: btree");
  }

  private void tierAnotherFile(Child taskManager) throws IOException {
    input.addFile();
    input.awaitTiered(taskManager, table);
  }

  private void awaitMaintenance(Child taskManager) {
    taskManager.awaitThat(
        () ->
            Tables.report(table).maintenance().rowsRewritten() > 0
                && !Tables.report(table).indexes().isEmpty());
  }

  private void runTheSqlExample(FlinkHome flink, String folder) throws Exception {
    flink.sql(
        Files.readString(Checkout.ROOT.resolve("config-examples/insert.sql"))
            .replace("/tmp/lance-tier", dir.resolve(folder).toString()));
    assertThat(
            Tools.idsByLanceDb(
                dir, Tables.options(dir.resolve(folder + "/default_database/docs.lance")), "true"))
        .isEqualTo(Tables.range(1, 1001));
  }

  /** Returns the savepoint with which the job has been stopped. */
  private String surviveAKilledTaskManager(FlinkHome flink, Callable<?> afterwards)
      throws Exception {
    input.addFile();
    String id;
    try (Child first = flink.startTaskManager()) {
      id = flink.submit(2, job);
      tierAnotherFile(first);
      input.addFile();
    }
    try (Child second = flink.startTaskManager()) {
      tierAnotherFile(second);
      awaitMaintenance(second);
      String savepoint = flink.stop(id);
      afterwards.call();
      assertThat(
              Files.readAllLines(Path.of("/proc/" + second.process().pid() + "/maps")).stream()
                  .filter(line -> line.contains("lance_jni"))
                  .map(line -> line.substring(line.indexOf('/')))
                  .distinct())
          .as("copies of the native library after several jobs")
          .hasSize(1);
      return savepoint;
    }
  }

  @Test
  void aJobSurvivesAKilledTaskManagerAndStateOfTheFirstReleaseResumes() throws Exception {
    FlinkHome flink = new FlinkHome(dir, 4);
    try (Child jobManager = flink.startJobManager()) {
      surviveAKilledTaskManager(
          flink,
          () -> {
            runTheSqlExample(flink, "sql");
            for (String how : List.of("stopped", "killed")) {
              HalfReadFile released = HalfReadFile.unpack(how, dir);
              flink.run(
                  1,
                  "flink",
                  "run",
                  "-s",
                  released.snapshot(),
                  FlinkHome.JOB_JAR,
                  "run",
                  released.jobFile());
              released.assertEachRowOnce();
            }
            return null;
          });
      assertThat(jobManager.process().isAlive()).isTrue();
    }
    assertThat(Tools.idsByLanceDb(dir, table, "id >= 0")).isEqualTo(Tables.range(0, input.rows()));
  }

  @Test
  void aJobRunsOnFlink120AndItsSavepointRescalesOnFlink2() throws Exception {
    FlinkHome older = FlinkHome.oneTwenty(dir, 4);
    String savepoint;
    try (Child jobManager = older.startJobManager()) {
      savepoint =
          surviveAKilledTaskManager(
              older,
              () -> {
                runTheSqlExample(older, "sql");
                return null;
              });
      assertThat(jobManager.output()).contains("Version: 1.20");
    }

    FlinkHome newer = new FlinkHome(dir, 4);
    try (Child jobManager = newer.startJobManager();
        Child taskManager = newer.startTaskManager()) {
      newer.submit(3, job, "-s", savepoint);
      tierAnotherFile(taskManager);
      assertThat(jobManager.output()).contains("Version: 2.");
    }
    assertThat(Tools.idsByLanceDb(dir, table, "id >= 0")).isEqualTo(Tables.range(0, input.rows()));
  }
}
