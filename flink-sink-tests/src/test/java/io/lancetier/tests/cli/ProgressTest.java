package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProgressTest {
  @TempDir Path dir;

  @Test
  void theProgressLineSaysWhatCommitsWaitFor() throws Exception {
    TableOptions table = Tables.options(dir.resolve("t.lance"));
    Tables.append(table, 0, 10);
    Files.writeString(
        dir.resolve("job.yaml"),
        """
        flink: {execution.checkpointing.interval: 200ms}
        tables:
          - source: {connector: datagen, rows-per-second: 10}
            columns: {id: BIGINT NOT NULL}
            primary_key: [id]
            sink: {path: t.lance}
        """);
    try (Lease compaction = Lease.acquire(new LanceTable(table), "another job").orElseThrow()) {
      compaction.pauseUpserts(Duration.ofHours(1));
      try (Child job = Child.cli(dir, Map.of(), "run", "job.yaml")) {
        job.awaitThat(
            () -> job.output().contains("t.lance waits: a compaction has paused upserts"));
        assertThat(Tables.ids(table)).hasSize(10);
      }
    }
  }
}
