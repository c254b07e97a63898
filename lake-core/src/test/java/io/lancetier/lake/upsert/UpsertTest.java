package io.lancetier.lake.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.io.Serializable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UpsertTest {
  private static final int DELETE = -1;

  @TempDir Path dir;

  private static List<Map.Entry<Long, Integer>> changes(int... idsAndRevisions) {
    return IntStream.range(0, idsAndRevisions.length / 2)
        .mapToObj(i -> Map.entry((long) idsAndRevisions[2 * i], idsAndRevisions[2 * i + 1]))
        .toList();
  }

  @Test
  void theLastChangeInACheckpointWinsInOneVersion() {
    TableOptions options = Tables.options(dir);
    TestSink sink = TestSink.start(options, "id");
    sink.change(0, changes(1, 0, 2, 0, 3, 0)).checkpoint();
    long version = Tables.version(options);
    sink.change(
            0, changes(4, 1, 4, DELETE, 4, 2, 1, DELETE, 5, 1, 5, DELETE, 2, 1, 2, 2, 9, DELETE))
        .checkpoint();
    assertThat(Tables.revisions(options)).isEqualTo(Map.of(2L, 2, 3L, 0, 4L, 2));
    assertThat(Tables.version(options)).isEqualTo(version + 1);
  }

  @Test
  void anAbortedCheckpointsChangesMergeWithTheNext() {
    TableOptions options = Tables.options(dir);
    TestSink.start(options, "id")
        .change(0, changes(1, 0, 2, 0, 3, DELETE, 4, 0))
        .change(0, changes(1, 1, 2, DELETE, 3, 1))
        .checkpoint();
    assertThat(Tables.revisions(options)).isEqualTo(Map.of(1L, 1, 3L, 1, 4L, 0));
  }

  @Test
  void keysBeyondTheMemoryBudgetAreHandledInSlices() {
    TableOptions options =
        Tables.options(dir, "max_key_memory", "64kb", "max_rows_per_file", "3000");
    SplittableRandom random = new SplittableRandom(1);
    Map<Long, Integer> model = new HashMap<>();
    TestSink sink = TestSink.start(options, "id");
    for (int round = 0; round < 2; round++) {
      List<Map.Entry<Long, Integer>> changes =
          IntStream.range(0, 8000)
              .mapToObj(i -> Map.entry(random.nextLong(6000), random.nextInt(5) == 0 ? DELETE : i))
              .toList();
      changes.forEach(
          change ->
              model.compute(
                  change.getKey(),
                  (id, old) -> change.getValue() == DELETE ? null : change.getValue()));
      sink.change(0, changes).checkpoint();
    }
    assertThat(Tables.revisions(options)).isEqualTo(model);
  }

  @Test
  void smallCommitsThatWaitLandTogetherAndALargeOneAlone() {
    TableOptions options = Tables.options(dir);
    TestSink sink = TestSink.start(options, "id");
    sink.change(0, changes(1, 1)).snapshot();
    sink.change(0, changes(2, 2)).snapshot();
    sink.write(2, 2 + (1 << 18)).snapshot();
    sink.change(0, changes(3, DELETE)).snapshot();
    try (Faults faults = new Faults(options)) {
      sink.complete();
      assertThat(faults.count("commit rows")).isEqualTo(3);
    }
    assertThat(Tables.ids(options)).hasSize(1 << 18).startsWith(1L, 2L, 4L);
  }

  @Test
  void aSliceThatOverflowsIsSplit() {
    KeyBuffer key = new KeyBuffer();
    List<Long> sizes = new ArrayList<>();
    KeyTable.inSlices(
        1,
        1 << 16,
        table ->
            IntStream.range(0, 20_000)
                .forEach(
                    i -> {
                      key.clear();
                      key.append(i, Long.BYTES);
                      table.putMax(key, i);
                    }),
        table -> sizes.add(table.values().count()));
    assertThat(sizes).hasSizeGreaterThan(8);
    assertThat(sizes.stream().mapToLong(size -> size).sum()).isEqualTo(20_000);
  }

  @Test
  void anUpsertThatLosesToACompactionFindsItsRowsAgain() {
    TableOptions options = Tables.options(dir);
    Tables.appendFragments(options, 0, 2, 2);
    TestSink sink = TestSink.start(options, "id").change(0, changes(0, 7, 3, DELETE));
    try (Faults faults = new Faults(options)) {
      faults.before("commit rows", new Outside(options)::compact);
      sink.checkpoint();
    }
    assertThat(Tables.revisions(options)).isEqualTo(Map.of(0L, 7, 1L, 0, 2L, 0));
  }

  @Test
  void twoSinksThatInsertOneKeyLeaveOneRow() {
    TableOptions options = Tables.options(dir);
    TestSink first = TestSink.start(options, "id").change(0, changes(1, 1));
    TestSink second = TestSink.start(options, "id").change(0, changes(1, 2));
    try (Faults faults = new Faults(options)) {
      faults.before("commit rows", second::checkpoint);
      first.checkpoint();
    }
    assertThat(Tables.revisions(options)).isEqualTo(Map.of(1L, 1));
  }

  /** A checkpoint that touches every fragment arrives during every rewrite. */
  @ParameterizedTest
  @CsvSource({"2min,true", "0s,false"})
  void compactionProgressesUnderConstantUpdatesOnlyWithAPause(String pause, boolean bounded) {
    TableOptions options =
        Tables.options(dir, "compaction.max_turn", pause, "index.id.type", "btree");
    Tables.append(options, 0, 2000);
    Map<Long, Integer> model = new HashMap<>(Tables.revisions(options));
    TestSink sink = TestSink.start(options, "id");
    SplittableRandom random = new SplittableRandom(2);
    AtomicInteger revision = new AtomicInteger();
    Runnable checkpoint =
        () -> {
          int next = revision.incrementAndGet();
          List<Map.Entry<Long, Integer>> changes =
              random.longs(250, 0, 2000).mapToObj(id -> Map.entry(id, next)).toList();
          changes.forEach(change -> model.put(change.getKey(), next));
          sink.change(0, changes).checkpoint();
        };
    Workers busy =
        new Workers() {
          @Override
          public <R extends Serializable> Future<R> submit(
              TableOptions table, Task<R> task, Duration timeout) {
            Future<R> result = INLINE.submit(table, task, timeout);
            if (Parallel.await(result) instanceof Rewritten) {
              checkpoint.run();
            }
            return result;
          }
        };
    Maintainer maintainer = new Maintainer(options, "job", busy, CycleListener.NONE);
    for (int cycle = 0; cycle < 8; cycle++) {
      checkpoint.run();
      Tables.cycle(maintainer);
    }
    TableReport report = Tables.report(options);
    assertThat(report.fragments() <= 8 && report.deletedRows() < report.rows() / 4)
        .as(report.toString())
        .isEqualTo(bounded);
    sink.checkpoint();
    assertThat(Tables.revisions(options)).isEqualTo(model);
    IndexOracle.check(options);
  }

  @Test
  void rowsThatCompressWellAreStillCopiedInSmallBatches() {
    TableOptions options = Tables.options(dir);
    Schema schema =
        new Schema(List.of(Tables.SCHEMA.findField("id"), Tables.SCHEMA.findField("text")));
    byte[] text = "a".repeat(1 << 20).getBytes(UTF_8);
    try (Faults faults = new Faults(options);
        UpsertWriter writer =
            new UpsertWriter(
                TableTarget.open(options, schema, true), List.of("id"), WriteListener.NONE)) {
      for (long id = 0; id < 20; id++) {
        writer.upsert(
            id,
            key -> {
              ((FixedColumn) writer.columns().get(0)).append(key);
              text[0] = (byte) ('a' + key);
              ((BytesColumn) writer.columns().get(1)).append(text);
            });
      }
      assertThat(writer.finish(0).rows())
          .singleElement()
          .matches(file -> file.rows() == 20 && file.bytes() < text.length);
      assertThat(faults.count("write batch")).isGreaterThanOrEqualTo(10);
    }
  }

  @Test
  void manyDeletesAddToThoseOfTheEngineAndEndAFragment() {
    TableOptions options = Tables.options(dir);
    TestSink sink = TestSink.start(options, "id");
    sink.change(0, changesOf(0, 6000, 0)).checkpoint();
    sink.change(0, changesOf(0, 10, DELETE)).checkpoint();
    sink.change(0, changesOf(10, 2000, DELETE)).checkpoint();
    sink.change(0, changesOf(2000, 4000, DELETE)).checkpoint();
    sink.change(0, changesOf(4000, 4010, DELETE)).checkpoint();
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(4010, 6000));
    assertThat(Tables.report(options).rows()).isEqualTo(1990);
    sink.change(0, changesOf(4000, 6000, 1)).checkpoint();
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(4000, 6000));
    assertThat(Tables.with(options, Snapshot::fragmentIds)).containsExactly(1);
  }

  private static List<Map.Entry<Long, Integer>> changesOf(long from, long to, int revision) {
    return LongStream.range(from, to).mapToObj(id -> Map.entry(id, revision)).toList();
  }
}
