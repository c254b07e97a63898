package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.TableIndex;
import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.MaintenancePlan;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cycle.RewriteMismatch;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MaintenanceJobTest {
  @TempDir Path dir;

  private static TableReport report(TableOptions table) {
    return Tables.with(table, latest -> TableReport.of(latest, table, false));
  }

  @Test
  void theJobKeepsItsTableCompactAndIndexedThroughFailuresAndThenRests() throws Exception {
    TableOptions table = Tables.options(dir);
    Feed feed = new Feed(2, false);
    StreamExecutionEnvironment env = Cluster.env(2);
    feed.in(env)
        .sinkTo(
            Sinks.of(
                table,
                "maintenance.interval",
                "50ms",
                "maintenance.parallelism",
                "2",
                "compaction.min_fragments",
                "4",
                "indexing.unindexed_ratio",
                "0",
                "index.id.type",
                "btree",
                "index.id.range_partitions",
                "2",
                "index.tag.type",
                "bitmap"));
    try (Faults faults = new Faults(table);
        Cluster.Job job = Cluster.submit(env)) {
      faults
          .before("rewrite", Faults::storeFails)
          .after(
              "rewrite",
              () -> {
                throw new RewriteMismatch("injected");
              })
          .after("commit deferred rewrite", () -> faults.after("commit rows", Sinks::failTask));
      for (int round = 1; round <= 12; round++) {
        feed.allow(round * 100L);
        job.awaitRows(table, round * 100L);
        job.awaitThat(
            () ->
                report(table).indexes().stream().filter(index -> index.unindexedRows() == 0).count()
                    == 2);
      }
      job.awaitThat(
          () ->
              !report(table).maintenance().running()
                  && !Tables.with(
                      table,
                      latest ->
                          MaintenancePlan.of(
                                  latest,
                                  Tables.options(dir, "compaction.min_fragments", "4"),
                                  false,
                                  true,
                                  Instant.now())
                              .hasWork()));
      assertThat(faults.allFired()).isTrue();
      assertThat(report(table).fragments()).isLessThan(10);
      assertThat(Metrics.sum(job, "numRestarts")).isOne();
      assertThat(Metrics.sum(job, "rewriteMismatches")).isOne();
      assertThat(
              Stream.of(
                  "maintenanceFailures",
                  "groupsDeferred",
                  "bytesRewritten",
                  "fragments",
                  "lastSuccessfulCycleTime"))
          .allMatch(name -> Metrics.sum(job, name) > 0);
      assertThat(Metrics.has(job, "unindexedRows")).isTrue();
    }
    Sinks.assertRows(table, 1200);
    IndexOracle.check(table);
  }

  @Test
  void aStuckRewriteHoldsUpNoCheckpoint() throws Exception {
    TableOptions table = Tables.options(dir);
    Feed feed = new Feed(2, false).allow(10);
    StreamExecutionEnvironment env = Cluster.env(2);
    feed.in(env)
        .sinkTo(Sinks.of(table, "maintenance.interval", "50ms", "compaction.min_fragments", "2"));
    CompletableFuture<Void> store = new CompletableFuture<>();
    try (Faults faults = new Faults(table).before("rewrite", store::join);
        Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(faults::allFired);
      feed.allow(500);
      job.awaitRows(table, 500);
      store.complete(null);
      job.awaitThat(() -> Metrics.sum(job, "groupsWithoutRemap") > 0);
    }
    Sinks.assertRows(table, 500);
  }

  @Test
  void maintenanceTakesSlotsOfItsOwnWhenAskedTo() throws Exception {
    TableOptions table = Tables.options(dir.resolve("t"));
    StreamExecutionEnvironment env = Cluster.env(2);
    new Feed(2, false).in(env).sinkTo(Sinks.of(table, "maintenance.slot_sharing_group", "apart"));
    assertThat(env.getStreamGraph().getStreamNodes())
        .allMatch(
            node ->
                node.getOperatorName().contains("Lance maintenance")
                    == node.getSlotSharingGroup().equals("apart"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"STREAMING", "BATCH"})
  void aBoundedJobEndsWithItsIndexesBuilt(String mode, @TempDir Path folder) throws Exception {
    StreamExecutionEnvironment env = Cluster.env(2, "execution.runtime-mode", mode);
    env.fromSequence(0, 99)
        .sinkTo(
            LanceSink.<Long>forType(
                    DataTypes.ROW(DataTypes.FIELD("id", DataTypes.BIGINT())),
                    id -> GenericRowData.of(id))
                .path(folder.toString())
                .option("index.id.type", "btree")
                .build());
    Cluster.submit(env).awaitEnd();
    assertThat(
            Tables.<List<Long>>with(
                Tables.options(folder),
                latest ->
                    TableIndex.of(latest).stream()
                        .map(index -> index.indexedRows(latest.fragments()))
                        .toList()))
        .containsExactly(100L);
  }
}
