package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Scratch;
import io.lancetier.flink.LanceSink;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.ShrinkingMode;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.types.RowKind;

class ChangelogPropertyTest {
  private static final List<String> NAMES =
      List.of(
          "",
          "a",
          "o'brien",
          "\"; DROP TABLE t; --",
          "`x`",
          "100%_\\",
          "ab",
          "\u00fc\n",
          "' OR '1'='1");
  private static final DataType TYPE =
      DataTypes.ROW(
          DataTypes.FIELD("name", DataTypes.STRING()),
          DataTypes.FIELD("id", DataTypes.BIGINT()),
          DataTypes.FIELD("it's", DataTypes.STRING()),
          DataTypes.FIELD("tag", DataTypes.STRING()));
  private static final int CHANGES_PER_STEP = 150;

  /**
   * Change n of a changelog. Its key is (name, it's), which would be ambiguous if the two were
   * joined.
   */
  private static RowData change(long seed, long n) {
    SplittableRandom random = new SplittableRandom(seed + n * 0x9E3779B97F4A7C15L);
    String name = NAMES.get(random.nextInt(NAMES.size()));
    String other =
        random.nextBoolean() ? NAMES.get(random.nextInt(NAMES.size())) : "b" + random.nextInt(20);
    return GenericRowData.ofKind(
        List.of(
                RowKind.INSERT,
                RowKind.UPDATE_AFTER,
                RowKind.UPDATE_AFTER,
                RowKind.UPDATE_BEFORE,
                RowKind.DELETE)
            .get(random.nextInt(5)),
        StringData.fromString(name),
        n,
        StringData.fromString(other),
        StringData.fromString("t" + n % 5));
  }

  @net.jqwik.api.Property(
      tries = 2,
      seed = "11",
      shrinking = ShrinkingMode.OFF,
      edgeCases = EdgeCasesMode.NONE)
  void theTableIsTheMapOfLastChanges(@ForAll long seed) throws Exception {
    SplittableRandom random = new SplittableRandom(seed);
    Feed feed = new Feed(1, false);
    Map<List<String>, Long> model = new HashMap<>();
    try (Scratch dir = new Scratch(null)) {
      TableOptions table = Tables.options(dir.path().resolve("t"));
      String savepoint = null;
      long changes = 0;
      for (int run = 0; run < 3; run++) {
        StreamExecutionEnvironment env =
            Cluster.env(
                1,
                "execution.checkpointing.timeout",
                "700ms",
                "execution.checkpointing.unaligned.enabled",
                "" + random.nextBoolean());
        feed.in(env)
            .sinkTo(
                LanceSink.<Long>forType(TYPE, n -> change(seed, n))
                    .path(table.location().uri())
                    .primaryKey("name", "it's")
                    .options(
                        Map.of(
                            "sink.parallelism",
                            "" + (1 + random.nextInt(4)),
                            "maintenance.interval",
                            "100ms",
                            "compaction.min_fragments",
                            "3",
                            "index.id.type",
                            "btree",
                            "index.tag.type",
                            "bitmap"))
                    .build());
        try (Faults faults = new Faults(table);
            Cluster.Job job = Cluster.submit(env, savepoint)) {
          for (int step = 0; step < 3; step++) {
            inject(random.nextInt(4), faults, job, feed, changes + CHANGES_PER_STEP);
            for (long end = changes + CHANGES_PER_STEP; changes < end; changes++) {
              RowData change = change(seed, changes);
              boolean removes =
                  change.getRowKind() == RowKind.DELETE
                      || change.getRowKind() == RowKind.UPDATE_BEFORE;
              model.compute(
                  List.of(change.getString(0).toString(), change.getString(2).toString()),
                  (key, old) -> removes ? null : change.getLong(1));
            }
            job.awaitThat(() -> Cluster.Job.exists(table) && contents(table).equals(model));
          }
          job.awaitThat(() -> Tables.report(table).indexes().size() == 2);
          savepoint = stop(job, dir.path());
        }
        assertThat(contents(table)).isEqualTo(model);
      }
      IndexOracle.checkVersions(table, Tables.version(table) - 25);
      assertThat(Tables.report(table).maintenance().rowsRewritten()).isPositive();
    }
  }

  private static String stop(Cluster.Job job, Path dir) throws Exception {
    return job.stop(dir, SavepointFormatType.CANONICAL);
  }

  private static void inject(int fault, Faults faults, Cluster.Job job, Feed feed, long limit) {
    if (fault == 0) {
      // One writer misses a checkpoint's deadline, so that the next commit holds two rounds of the
      // same keys.
      CompletableFuture<Void> store = new CompletableFuture<>();
      faults.before("finish file", store::join);
      feed.allow(limit - CHANGES_PER_STEP / 2);
      job.awaitThat(faults::allFired);
      long failed = Metrics.sum(job, "numberOfFailedCheckpoints");
      job.awaitThat(() -> Metrics.sum(job, "numberOfFailedCheckpoints") > failed);
      store.complete(null);
    } else if (fault == 1) {
      faults.before("commit rows", Sinks::failTask);
    } else if (fault == 2) {
      faults.after("commit rows", Sinks::failTask);
    }
    feed.allow(limit);
  }

  /** Fails if any version shows a key twice. */
  private static Map<List<String>, Long> contents(TableOptions table) {
    return Tables.rows(table).stream()
        .collect(
            Collectors.toMap(
                row -> List.of(row.get("name").asText(), row.get("it's").asText()),
                row -> row.get("id").asLong()));
  }
}
