package io.lancetier.tests.fluss;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each row lands once, whatever happens around a round's two commits. */
class TieringRecoveryTest extends OnFluss {
  private static final String COMMIT = "commit rows";
  private static final String[] BUSY = {
    "lance-tier.maintenance.interval",
    "100ms",
    "lance-tier.compaction.min_fragments",
    "2",
    "lance-tier.index.id.type",
    "btree",
    "lance-tier.cleanup.retain_for",
    "0s"
  };

  /** Fluss survives an exception of a committer, so it takes an error to end the job. */
  private static void die() {
    throw new Faults.Crash();
  }

  private long rounds() {
    return Tables.with(lance, latest -> TieredVersions.of(latest).count());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theJobDiesBeforeAndAfterLancesCommit(boolean keyed) throws Exception {
    fluss.create(table, keyed);
    try (Faults faults = new Faults(lance);
        Cluster.Job job = lakehouse.tier(2)) {
      List<Runnable> failures =
          List.of(
              () -> faults.after(COMMIT, TieringRecoveryTest::die),
              () -> faults.before(COMMIT, TieringRecoveryTest::die),
              () -> faults.after(COMMIT, Faults::storeFails),
              () -> faults.after(COMMIT, Sinks::failTask));
      long rows = 0;
      for (Runnable failure : failures) {
        failure.run();
        for (int step = 0; step < 2; step++) {
          if (keyed) {
            change(200);
          } else {
            fluss.append(table, rows, rows += 100);
          }
          job.awaitThat(faults::allFired);
        }
        if (keyed) {
          lakehouse.awaitRevisions(job, table, model);
        } else {
          lakehouse.awaitIds(job, table, rows);
        }
      }
      assertThat(Metrics.sum(job, "numRestarts")).isGreaterThanOrEqualTo(2);
    }
  }

  @Test
  void aRoundThatFlussMissedIsFoundAfterCompactionIndexingAndCleanup() throws Exception {
    fluss.create(table, false);
    fluss.append(table, 0, 100);
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitIds(job, table, 100);
    }
    long known = fluss.version(table);
    fluss.append(table, 100, 200);
    CompletableFuture<Boolean> maintained = new CompletableFuture<>();
    try (Faults faults = new Faults(lance);
        Cluster.Job job = lakehouse.tier(1)) {
      faults.after(
          COMMIT,
          () -> {
            maintained.join();
            die();
          });
      job.awaitRows(lance, 200);
      try {
        Tables.maintain(
            lakehouse.lance(
                table,
                "index.id.type",
                "btree",
                "compaction.min_fragments",
                "2",
                "cleanup.retain_for",
                "0s"));
      } finally {
        maintained.complete(true);
      }
      assertThat(Tables.with(lance, Snapshot::fragmentIds)).hasSize(1);
      assertThat(Tables.<Boolean>with(lance, latest -> latest.historyAt(known).isPresent()))
          .as("the version that Fluss points at")
          .isTrue();
      assertThat(Tables.<Boolean>with(lance, latest -> latest.historyAt(2).isPresent())).isFalse();
      fluss.append(table, 200, 300);
      lakehouse.awaitIds(job, table, 300);
    }
  }

  /**
   * The old attempt has passed every check, and its request reaches the store before or after the
   * new one's.
   */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void ofAnOldAttemptInFlightAndANewOneOnlyOneLands(boolean oldIsFirst) throws Exception {
    fluss.create(table, false);
    fluss.append(table, 0, 100);
    CompletableFuture<Boolean> release = new CompletableFuture<>();
    try (Faults faults = new Faults(lance)) {
      faults.before(COMMIT, () -> release.join());
      Cluster.Job old = lakehouse.tier(1);
      try {
        old.awaitThat(faults::allFired);
        old.cluster().cancelJob(old.id()).get();
        if (oldIsFirst) {
          faults.before(
              COMMIT,
              () -> {
                release.complete(true);
                await().until(() -> rounds() == 1);
              });
        }

        try (Cluster.Job job = lakehouse.tier(1)) {
          lakehouse.awaitIds(job, table, 100);
          release.complete(true);
          old.close();
          fluss.append(table, 100, 200);
          lakehouse.awaitIds(job, table, 200);
          assertThat(faults.allFired()).isTrue();
        }
      } finally {
        release.complete(true);
      }
    }
  }

  @Test
  void theJobCompactsIndexesAndCleansUpBetweenRounds() throws Exception {
    fluss.create(table, true, BUSY);
    try (Cluster.Job job = lakehouse.tier(2)) {
      for (int round = 0; round < 4; round++) {
        change(200);
        lakehouse.awaitRevisions(job, table, model);
      }
      job.awaitThat(
          () ->
              Tables.with(
                  lance,
                  latest -> latest.fragmentIds().size() <= 2 && latest.historyAt(2).isEmpty()));
      job.awaitThat(() -> !Tables.report(lance).indexes().isEmpty());
      lakehouse.awaitRevisions(job, table, model);
    }
    assertThat(
            Tables.<List<Long>>with(
                lance, latest -> Tables.ids(latest, new Scan().filter("id < 100"), true)))
        .isEqualTo(model.keySet().stream().filter(id -> id < 100).sorted().toList());
    assertThat(sql("SELECT id, revision FROM $t")).hasSameSizeAs(model.keySet());
  }

  @Test
  void aTableThatIsMadeAgainNeverMixesWithTheOldDataset(@TempDir Path dir) throws Exception {
    fluss.create(table, false);
    fluss.append(table, 0, 100);
    try (Cluster.Job job = lakehouse.tier(1);
        Faults faults = new Faults(lance)) {
      lakehouse.awaitIds(job, table, 100);
      sql("DROP TABLE $t");
      assertThatThrownBy(() -> fluss.create(table, false))
          .hasMessageContaining("Move that folder away");

      // Tiering that is turned on later gets past the coordinator, which does not tell the plugin a
      // table's id.
      sql(
          "CREATE TABLE $t (id BIGINT, revision INT, tag STRING, vector ARRAY<FLOAT>) WITH"
              + " ('bucket.num' = '3', 'bucket.key' = 'id', 'table.datalake.freshness' = '1s')");
      try (FlussClient fresh = new FlussClient(lakehouse.address())) {
        fresh.append(table, 0, 30);
      }
      int files = Tables.files(lance, "data").size();
      sql("ALTER TABLE $t SET ('table.datalake.enabled' = 'true')");
      job.awaitThat(() -> Tables.files(lance, "data").size() > files + 3);
      assertThat(faults.count(COMMIT)).isEqualTo(1);
      assertThat(fluss.version(table)).isZero();

      sql("ALTER TABLE $t SET ('table.datalake.enabled' = 'false')");
      Files.move(Path.of(lance.location().uri()), dir.resolve("old.lance"));
      sql("ALTER TABLE $t SET ('table.datalake.enabled' = 'true')");
      lakehouse.awaitIds(job, table, 30);
    }
    assertThat(Tables.ids(Tables.options(dir.resolve("old.lance"))))
        .isEqualTo(Tables.range(0, 100));
  }
}
