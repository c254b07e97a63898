package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What real processes leave in the temporary folder and in {@code spill_dir}. */
class TemporaryFilesTest {
  private static final String JOB =
      """
      flink:
        execution.checkpointing.interval: 200ms
        # The rows come once a second, and a writer without any between two barriers has no folder.
        execution.checkpointing.min-pause: 2s
      tables:
        - source:
            connector: datagen
            rows-per-second: 100
          columns:
            id: BIGINT
          primary_key: [id]
          sink:
            path: t.lance
            spill_dir: spill
      """;

  @TempDir Path dir;

  private Child start(Path temporary, Object... args) throws IOException {
    return Child.cli(dir, Map.of("_JAVA_OPTIONS", "-Djava.io.tmpdir=" + temporary), args);
  }

  private static List<Path> entries(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    }
  }

  @Test
  void aRestartRemovesWhatAKilledRunLeftAndNothingOfALiveOne() throws Exception {
    Path temporary = Files.createDirectory(dir.resolve("tmp"));
    Path spill = dir.resolve("spill");
    Path foreign = Files.writeString(temporary.resolve("lance-tier-notes.lock"), "");
    TableOptions table = Tables.options(dir.resolve("t.lance"));
    Files.writeString(dir.resolve("job.yaml"), JOB);
    try (Child killed = start(temporary, "run", "job.yaml")) {
      killed.awaitThat(() -> Cluster.Job.exists(table) && !Tables.ids(table).isEmpty());
      List<Path> live = entries(temporary);
      try (Child second = start(temporary, "inspect", "t.lance")) {
        second.succeed();
      }
      assertThat(entries(temporary)).containsExactlyInAnyOrderElementsOf(live);
      killed.awaitThat(() -> !entries(spill).isEmpty());
    }
    assertThat(entries(temporary)).hasSizeGreaterThan(1);
    assertThat(entries(spill)).isNotEmpty();

    int rows = Tables.ids(table).size();
    try (Child restarted = start(temporary, "run", "job.yaml")) {
      restarted.awaitThat(() -> Tables.ids(table).size() > rows + 100);
      restarted.terminate();
    }
    assertThat(entries(temporary)).containsExactly(foreign);
    assertThat(entries(spill)).isEmpty();
  }

  @Test
  void aFolderThatCannotTakeTheEngineGetsAPlainError() throws Exception {
    Path file = Files.writeString(dir.resolve("file"), "");
    Files.writeString(dir.resolve("job.yaml"), JOB);
    try (Child child = start(file, "run", "job.yaml")) {
      assertThat(child.process().waitFor()).isOne();
      assertThat(child.output())
          .contains("error: Cannot unpack the Lance engine into " + file, "-Djava.io.tmpdir")
          .doesNotContain("\tat ");
    }
  }
}
