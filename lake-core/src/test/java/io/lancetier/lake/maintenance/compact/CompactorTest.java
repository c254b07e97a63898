package io.lancetier.lake.maintenance.compact;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.FixedColumn;
import java.io.Serializable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompactorTest {
  private static final Schema BLOBS =
      new Schema(
          List.of(
              Tables.SCHEMA.findField("id"), Field.nullable("blob", ArrowType.Binary.INSTANCE)));

  @TempDir Path dir;

  @Test
  void aSmallGroupCommitsBeforeALargeOneCanOutlastTheTurn() {
    TableOptions options =
        Tables.options(dir, "max_rows_per_file", "100", "compaction.max_turn", "1h");
    Tables.commit(
        options,
        Tables.write(
            options,
            BLOBS,
            Tables.range(0, 200),
            (columns, id) -> {
              byte[] blob = new byte[id < 100 ? 1 << 20 : 8];
              new SplittableRandom(id).nextBytes(blob);
              ((FixedColumn) columns.get(0)).append(id);
              ((BytesColumn) columns.get(1)).append(blob);
            }));
    new Outside(options).delete("id % 5 = 0");
    List<Boolean> smallOneWaiting = new ArrayList<>();
    Workers watched =
        new Workers() {
          @Override
          public <R extends Serializable> Future<R> submit(
              TableOptions table, Task<R> task, Duration timeout) {
            smallOneWaiting.add(Tables.with(options, Snapshot::fragmentIds).contains(1));
            return INLINE.submit(table, task, timeout);
          }
        };
    Tables.cycle(new Maintainer(options, "job", watched, CycleListener.NONE));
    assertThat(smallOneWaiting).containsExactly(true, false);
    assertThat(Tables.report(options).deletedRows()).isZero();
    assertThat(Tables.ids(options)).hasSize(160);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRemapThatWouldOutlastThePauseIsLeftOutAndTheIndexesFollowLater(
      boolean slow, @TempDir Path folder) {
    TableOptions options =
        Tables.options(
            folder,
            "index.id.type",
            "btree",
            "index.text.type",
            "inverted",
            "index.vector.type",
            "ivf_flat");
    Tables.append(options, 0, 600);
    Tables.maintain(options);
    TestSink sink = TestSink.start(options, "id");
    long checked = Tables.version(options);
    AtomicInteger remaps = new AtomicInteger();
    try (Faults watch = new Faults(options);
        ProcessWorkers processes = new ProcessWorkers()) {
      Workers workers =
          new Workers() {
            @Override
            public <R extends Serializable> Future<R> submit(
                TableOptions table, Task<R> task, Duration timeout) {
              boolean remap = task instanceof CompactionTasks.Remap;
              remaps.addAndGet(remap ? 1 : 0);
              return remap && slow
                  ? processes.submit(table, task, Duration.ZERO)
                  : INLINE.submit(table, task, timeout);
            }
          };
      for (int round = 1; round <= 2; round++) {
        int revision = round;
        sink.change(
                0,
                Tables.range(0, 600).stream()
                    .filter(id -> id % 3 == revision)
                    .map(id -> Map.entry(id, revision))
                    .toList())
            .checkpoint();
        Tables.cycle(new Maintainer(options, "job", workers, CycleListener.NONE));
        assertThat(Tables.report(options).deletedRows()).isZero();
        assertThat(Tables.report(options).indexes())
            .hasSize(3)
            .allMatch(index -> index.unindexedRows() == 0 && index.deadFragments() == 0);
      }
      assertThat(watch.count("commit unindexed rewrite")).isEqualTo(slow ? 2 : 0);
      assertThat(remaps).hasValue(slow ? 1 : 2);
    }
    IndexOracle.checkVersions(options, checked);
  }
}
