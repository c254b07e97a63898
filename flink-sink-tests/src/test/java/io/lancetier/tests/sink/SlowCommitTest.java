package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Parallel;
import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A commit that takes long holds up neither barriers nor a restore. */
class SlowCommitTest {
  @TempDir Path dir;
  private final Feed feed = new Feed(2, false);

  private Cluster.Job submit(TableOptions table, String savepoint) throws Exception {
    StreamExecutionEnvironment env = Cluster.env(2, "restart-strategy.type", "none");
    feed.in(env)
        .sinkTo(
            LanceSink.forType(Sinks.TYPE, Sinks::row)
                .path(table.location().uri())
                .vectorColumn("vector", Tables.DIMENSIONS)
                .primaryKey("id")
                .build());
    return Cluster.submit(env, savepoint);
  }

  @Test
  void checkpointsAndSavepointsGoOnAndTheHeldCommitsLandTogether() throws Exception {
    TableOptions table = Tables.options(dir.resolve("t"));
    CompletableFuture<Void> firstStore = new CompletableFuture<>();
    CompletableFuture<Void> secondStore = new CompletableFuture<>();
    try (Faults faults =
        new Faults(table).before("commit rows", () -> Parallel.await(firstStore))) {
      String savepoint;
      try (Cluster.Job job = submit(table, null)) {
        for (int round = 1; round <= 10; round++) {
          long rows = round * 10L;
          feed.allow(rows);
          job.awaitThat(() -> feed.hasEmitted(rows));
          job.checkpoint();
        }
        savepoint = job.savepoint(dir, SavepointFormatType.CANONICAL);
        assertThat(Metrics.sum(job, "pendingCommittables")).isGreaterThanOrEqualTo(10);
      }
      assertThat(Tables.ids(table)).isEmpty();

      faults.before("commit rows", () -> Parallel.await(secondStore));
      try (Cluster.Job job = submit(table, savepoint)) {
        job.awaitThat(faults::allFired);
        job.checkpoint();
        long completed = Metrics.sum(job, "numberOfCompletedCheckpoints");
        job.awaitThat(() -> Metrics.sum(job, "numberOfCompletedCheckpoints") > completed);
        CompletableFuture<String> stopped =
            job.cluster()
                .stopWithSavepoint(
                    job.id(), dir.toUri().toString(), false, SavepointFormatType.CANONICAL);
        secondStore.complete(null);
        stopped.get();
        job.awaitEnd();
      }
      assertThat(faults.count("commit rows")).isOne();
    }
    Sinks.assertRows(table, 100);
  }
}
