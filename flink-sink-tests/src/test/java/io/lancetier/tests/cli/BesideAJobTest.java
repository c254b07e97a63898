package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.admin.Tags;
import io.lancetier.lake.admin.Verification;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.EveryFile;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The operator's commands on a table that a job upserts into and maintains. */
class BesideAJobTest {
  @TempDir Path dir;

  @Test
  void aJobGoesOnThroughRestoresAndErasuresAndRestartsWithoutAWarning() throws Exception {
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            flink: {execution.checkpointing.interval: 200ms}
            tables:
              - source: {connector: filesystem, path: in, format: json, source.monitor-interval: 100ms}
                columns: {id: BIGINT, revision: INT, text: STRING}
                primary_key: [id]
                sink: {path: t.lance, maintenance.interval: 1s, compaction.min_fragments: 2, index.text.type: btree}
            """);
    TableOptions table = Tables.options(dir.resolve("t.lance"));
    Map<String, String> logged = Map.of("LANCE_TIER_LOG", "warn");
    add(0, 0);
    try (Child run = Child.cli(dir, logged, "run", job)) {
      run.awaitThat(() -> Cluster.Job.exists(table) && Tables.ids(table).size() == 100);
      new Tags(table).create("good", null, false);
      add(1, 50);
      run.awaitThat(() -> Tables.ids(table).size() == 150);
      Admin.restore(table, "good");
      assertThat(Tables.revisions(table)).hasSize(100).containsEntry(99L, 0);
      new Tags(table).delete("good", false);
      add(2, 90);
      assertThat(Admin.eraser(table, "id = 7").run().holders()).isEmpty();
      run.awaitThat(() -> Tables.ids(table).size() == 189);
      assertThat(run.output()).doesNotContain("failed");
    }
    assertThat(EveryFile.holding(dir.resolve("t.lance"), "<7>")).isEmpty();

    // The job was killed, and its last checkpoint has commits that have landed.
    add(3, 190);
    try (Child run = Child.cli(dir, logged, "run", job)) {
      run.awaitThat(() -> Tables.ids(table).size() == 289);
      assertThat(run.output()).contains("Resuming from").doesNotContain("WARN", "warning");
      run.terminate();
    }
    assertThat(Tables.revisions(table))
        .doesNotContainKey(7L)
        .containsEntry(89L, 0)
        .containsEntry(90L, 2);
    assertThat(Verification.run(Admin.of(table), false).problems()).isEmpty();
  }

  private void add(int revision, long from) throws IOException {
    Path draft =
        Files.write(
            dir.resolve("draft"),
            Tables.range(from, from + 100).stream()
                .map(
                    id -> "{\"id\":%d,\"revision\":%d,\"text\":\"<%1$d>\"}".formatted(id, revision))
                .toList());
    Files.move(draft, Files.createDirectories(dir.resolve("in")).resolve(revision + ".jsonl"));
  }
}
