package io.lancetier.tests.e2e;

import static java.util.stream.Collectors.joining;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A folder that gains files of JSON Lines, and a job file that tiers it. */
final class InputFolder {
  private static final int ROWS_PER_FILE = 5000;

  private final Path dir;
  private long rows;

  InputFolder(Path dir) {
    this.dir = dir;
  }

  long rows() {
    return rows;
  }

  void addFile() throws IOException {
    Path draft =
        Files.write(
            dir.resolve("draft"),
            Tables.range(rows, rows + ROWS_PER_FILE).stream()
                .map(id -> "{\"id\":" + id + ",\"tag\":\"t" + id % 5 + "\"}")
                .toList());
    Files.move(draft, Files.createDirectories(dir.resolve("input")).resolve(rows + ".jsonl"));
    rows += ROWS_PER_FILE;
  }

  Path jobFile(String... sinkLines) throws IOException {
    return Files.writeString(
        dir.resolve("job.yaml"),
        """
        flink:
          execution.checkpointing.interval: 300ms
          parallelism.default: ${PARALLELISM}
        tables:
          - source:
              connector: filesystem
              path: input
              format: json
              source.monitor-interval: 100ms
            columns:
              id: BIGINT
              tag: STRING
            sink:
        """
            + Stream.of(sinkLines).map(line -> "      " + line + "\n").collect(joining()));
  }

  void awaitTiered(Child process, TableOptions table) {
    process.awaitThat(() -> Cluster.Job.exists(table) && Tables.ids(table).size() >= rows);
  }
}
