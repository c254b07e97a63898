package io.lancetier.lake.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.store.FaultHook;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.maintenance.index.IndexBuilder;
import io.lancetier.lake.maintenance.index.IndexPlanner;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Queries through every kind of index equal plain scans at every version, while maintenance crashes
 * after each of its steps.
 */
class IndexOracleTest {
  @TempDir Path dir;

  @ParameterizedTest
  @ValueSource(strings = {"ivf_pq", "ivf_hnsw_sq"})
  void everyVersionAnswersRightly(String vectorType) {
    TableOptions options =
        Tables.options(
            dir,
            "compaction.min_fragments",
            "3",
            "index.id.type",
            "btree",
            "index.id.range_partitions",
            "3",
            "index.tag.type",
            "bitmap",
            "index.labels.type",
            "label_list");
    TableOptions all =
        Tables.options(
            dir,
            "compaction.min_fragments",
            "3",
            "index.text.type",
            "inverted",
            "index.vector.type",
            vectorType,
            "indexing.unindexed_ratio",
            "0.5");
    Tables.appendFragments(options, 0, 2, 200);
    Tables.maintain(all);
    long checked = 0;
    long next = 400;
    Set<String> crashedAfter = new TreeSet<>();
    AtomicReference<String> last = new AtomicReference<>("");
    for (int round = 0; round < 4; round++) {
      Tables.appendFragments(options, next, 2, 40);
      // Only the scalar indexes take these fragments in, so that their compaction is deferred.
      scalarsOnly(options);
      Tables.appendFragments(options, next + 80, 1, 40);
      next += 120;
      new Outside(options).delete(round == 2 ? "id < 200" : "id % 9 = " + round);
      // After a crash at these steps the group is no longer indexed, and its remap is not deferred.
      Set<String> doneThisRound =
          new HashSet<>(round == 0 ? Set.of() : Set.of("withdraw index", "record sound segments"));
      for (boolean crashed = true; crashed; ) {
        AtomicBoolean dead = new AtomicBoolean();
        try (AutoCloseable probe =
            FaultHook.install(
                options.location().uri(),
                (step, done) -> {
                  if (dead.get() || (done && doneThisRound.add(step))) {
                    last.set(dead.getAndSet(true) ? last.get() : step);
                    throw new Faults.Crash();
                  }
                })) {
          Tables.maintain(all);
          crashed = false;
        } catch (Faults.Crash e) {
          crashedAfter.add(last.get());
        } catch (Exception e) {
          throw new AssertionError(e);
        }
        checked = IndexOracle.checkVersions(options, checked);
      }
      TableReport report = Tables.report(options);
      assertThat(report.reuseIndexEntries()).isZero();
      assertThat(report.indexes())
          .hasSize(5)
          .allMatch(index -> index.unindexedRows() == 0 && index.deadFragments() == 0);
    }
    assertThat(crashedAfter)
        .contains(
            "rewrite",
            "commit rewrite",
            "withdraw index",
            "commit deferred rewrite",
            "build shard",
            "merge shards",
            "commit index",
            "optimize index",
            "trim",
            "forget reuse entries");
  }

  /** Builds or extends the scalar indexes and leaves the others behind. */
  private static void scalarsOnly(TableOptions options) {
    LanceTable table = new LanceTable(options);
    try (Lease lease = Lease.acquire(table, "test").orElseThrow()) {
      IndexBuilder builder =
          new IndexBuilder(
              new Cycle(table, options, lease, Workers.INLINE, CycleListener.NONE, true));
      table
          .withLatest(latest -> new IndexPlanner(latest, options).plan(true, false, Instant.now()))
          .stream()
          .filter(work -> !work.name().startsWith("text") && !work.name().startsWith("vector"))
          .forEach(builder::run);
    }
  }
}
