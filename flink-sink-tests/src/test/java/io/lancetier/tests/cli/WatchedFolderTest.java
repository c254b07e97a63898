package io.lancetier.tests.cli;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.HalfReadFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole jobs on folders that change, and that move between two runs. */
class WatchedFolderTest {
  @TempDir Path dir;

  private static void add(Path file, long from, long to) throws IOException {
    Files.createDirectories(file.getParent());
    Files.write(
        file,
        Tables.range(from, to).stream().map("{\"id\":%d}"::formatted).toList(),
        CREATE,
        APPEND);
  }

  private static void awaitRows(Child job, TableOptions table, int rows) {
    job.awaitThat(() -> Cluster.Job.exists(table) && Tables.rows(table).size() >= rows);
  }

  @Test
  void aWatchedFolderOfAnEarlierReleaseMovesTwice() throws Exception {
    // That state names a.json, sub/b.json and c.json.tmp by paths that are gone.
    Path first = Checkout.copy(Checkout.GOLDEN.resolve("watched-paths"), dir.resolve("first"));
    add(first.resolve("in/a.json"), 0, 10);
    add(first.resolve("in/sub/b.json"), 10, 20);
    add(first.resolve("in/c.json.tmp"), 20, 30);
    add(first.resolve("in/d.json"), 30, 40);
    Files.writeString(
        first.resolve("job.yaml"),
        """
          - source: {connector: filesystem, path: pictures, format: whole-file,
                     source.monitor-interval: 100ms, source.quiet-time: 0s}
            columns: {file: STRING METADATA FROM 'file.name'}
            sink: {path: pictures.lance, maintenance.enabled: false}
        """,
        APPEND);
    Files.writeString(Files.createDirectory(first.resolve("pictures")).resolve("a.png"), "one");
    Path savepoint;
    try (Child job =
        Child.cli(first, Map.of(), "run", "job.yaml", "--from-savepoint", "savepoint")) {
      TableOptions table = Tables.options(first.resolve("t.lance"));
      awaitRows(job, table, 40);
      Files.move(first.resolve("in/c.json.tmp"), first.resolve("in/c.json"));
      add(first.resolve("in/a.json"), 40, 50);
      Files.writeString(first.resolve("in/e.json"), "{\"id\":50}\n{\"id\":5");
      awaitRows(job, table, 51);
      awaitRows(job, Tables.options(first.resolve("pictures.lance")), 1);
      savepoint =
          first.relativize(Path.of(job.terminate().replaceAll("(?s).*Savepoint: |\\R", "")));
    }

    // A copy has other inodes and times.
    Path second = Checkout.copy(first, dir.resolve("second"));
    Checkout.copy(first.resolve(savepoint), second.resolve("latest"));
    Files.writeString(second.resolve("in/e.json"), "1}\n", APPEND);
    Files.move(Files.writeString(dir.resolve("new"), "two"), second.resolve("pictures/b.png"));
    TableOptions table = Tables.options(second.resolve("t.lance"));
    TableOptions pictures = Tables.options(second.resolve("pictures.lance"));
    try (Child job = Child.cli(second, Map.of(), "run", "job.yaml", "--from-savepoint", "latest")) {
      awaitRows(job, table, 52);
      awaitRows(job, pictures, 2);
      job.terminate();
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 52));
    assertThat(Tables.rows(pictures).stream().map(row -> row.path("file").asText()))
        .containsExactlyInAnyOrder("a.png", "b.png");

    Path job = second.resolve("job.yaml");
    Files.writeString(job, Files.readString(job).replace(", source.monitor-interval: 100ms", ""));
    assertThat(Cli.run("run", job).err()).contains("Put 'source.monitor-interval' back");
  }

  @Test
  void aHalfReadFileResumesInAFolderThatHasMoved() throws Exception {
    HalfReadFile moved =
        new HalfReadFile(
            Files.move(HalfReadFile.unpack("stopped", dir).folder(), dir.resolve("moved")));
    String job = Files.readString(moved.jobFile());
    Path watching =
        Files.writeString(
            moved.folder().resolve("watching.yaml"),
            job.replace("format: json", "format: json, source.monitor-interval: 1s"));
    assertThat(Cli.run("run", watching, "--from-savepoint", moved.snapshot()).err())
        .contains("a run that did not watch");

    Cli.run("run", moved.jobFile(), "--from-savepoint", moved.snapshot()).ok();
    moved.assertEachRowOnce();
  }
}
