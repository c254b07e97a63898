package io.lancetier.lake.maintenance.worker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cycle.Backoff;
import io.lancetier.lake.maintenance.cycle.CostlyFailure;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Task;
import io.lancetier.lake.testing.Edit;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.FixedColumn;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.index.IndexType;
import org.lance.operation.Update;

class WorkerProcessTest {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @TempDir Path dir;
  private final ProcessWorkers workers = new ProcessWorkers();

  @AfterEach
  void endProcesses() {
    workers.close();
  }

  private record Pid() implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      System.out.print("output that is no message, without a line break");
      return ProcessHandle.current().pid();
    }
  }

  private record Flags(boolean needsOptimizer) implements Task<String> {
    @Override
    public String run(LanceTable table, TableOptions options) {
      return ProcessHandle.current().pid()
          + " "
          + ManagementFactory.getRuntimeMXBean().getInputArguments();
    }
  }

  @Test
  void aWorkerGetsTheOptimizerOnlyWhenATaskNeedsIt() {
    Function<Boolean, String> flags =
        needs -> workers.submit(Tables.options(dir), new Flags(needs), PATIENCE).join();
    assertThat(flags.apply(false)).contains("TieredStopAtLevel=1");
    assertThat(flags.apply(true)).contains("TieredStopAtLevel=4").isEqualTo(flags.apply(false));
  }

  /** The engine panics on an update that has read version 0. */
  private record Abort() implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      new Outside(options)
          .commit(
              0,
              Update.builder()
                  .removedFragmentIds(List.of(0L))
                  .updatedFragments(List.of())
                  .newFragments(List.of())
                  .build());
      return 0L;
    }
  }

  private record Spin() implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      return new CompletableFuture<Long>().join();
    }
  }

  private record Grow() implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      Allocators.SHARED.buffer(256 << 20).setOne(0L, 256L << 20);
      return new Spin().run(table, options);
    }
  }

  private long run(TableOptions options, Task<Long> task, Duration timeout) {
    return Parallel.await(workers.submit(options, task, timeout));
  }

  private static void awaitGone(long pid) {
    // A process whose parent is dead stays a zombie until init collects it.
    await()
        .atMost(PATIENCE)
        .until(() -> ProcessHandle.of(pid).flatMap(process -> process.info().command()).isEmpty());
  }

  @Test
  void anAbortASpinAndRunawayMemoryEachCostOneTask() {
    TableOptions options = Tables.options(dir, "maintenance.task_memory", "200mb");
    Tables.append(options, 0, 10);
    long first = run(options, new Pid(), PATIENCE);
    assertThat(run(options, new Pid(), PATIENCE))
        .isEqualTo(first)
        .isNotEqualTo(ProcessHandle.current().pid());

    assertThatThrownBy(() -> run(options, new Abort(), PATIENCE))
        .isInstanceOf(CostlyFailure.class)
        .hasMessageContainingAll("died", "signal 6", "It said");
    long second = run(options, new Pid(), PATIENCE);
    assertThatThrownBy(() -> run(options, new Spin(), Duration.ofMillis(100)))
        .isInstanceOf(CostlyFailure.class)
        .hasMessageContaining("maintenance.task_timeout");
    awaitGone(second);
    if (Files.exists(Path.of("/proc/self/status"))) {
      assertThatThrownBy(() -> run(options, new Grow(), PATIENCE))
          .isInstanceOf(CostlyFailure.class)
          .hasMessageContaining("maintenance.task_memory");
    }
    long last = run(options, new Pid(), PATIENCE);
    workers.close();
    awaitGone(last);
  }

  private record Take(int megabytes, boolean spin) implements Task<Long> {
    @Override
    public Long run(LanceTable table, TableOptions options) {
      Allocators.SHARED.buffer((long) megabytes << 20).setOne(0L, (long) megabytes << 20);
      return spin ? new Spin().run(table, options) : 0L;
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void childrenShareOneBudgetAndAnIdleOneGivesWayFirst() {
    TableOptions options = Tables.options(dir);
    MemoryBudget budget = new MemoryBudget(450L << 20);
    try (WorkerProcess idle = new WorkerProcess(budget, false);
        WorkerProcess small = new WorkerProcess(budget, false);
        WorkerProcess large = new WorkerProcess(budget, false)) {
      long idlePid = (Long) idle.run(options, new Pid(), PATIENCE);
      idle.run(options, new Take(256, false), PATIENCE);
      CompletableFuture<?> first =
          CompletableFuture.runAsync(
              () -> large.run(options, new Take(300, true), PATIENCE), Parallel.pool("test", 1));
      awaitGone(idlePid);
      assertThat(first).isNotDone();

      CompletableFuture<?> second =
          CompletableFuture.runAsync(
              () -> small.run(options, new Take(150, true), PATIENCE), Parallel.pool("test", 1));
      assertThatThrownBy(first::join).hasMessageContaining("maintenance.task_memory");
      assertThat(second).isNotDone();
    }
  }

  /** A parent that prints its child's pid, and then keeps the child busy. */
  public static void main(String[] args) {
    WorkerProcessTest parent = new WorkerProcessTest();
    System.out.println(parent.run(Tables.options(args[0]), new Pid(), PATIENCE));
    parent.run(Tables.options(args[0]), new Spin(), PATIENCE.multipliedBy(2));
  }

  @Test
  void aChildDiesWithAKilledParent() throws Exception {
    Process parent =
        new ProcessBuilder(
                ProcessHandle.current().info().command().orElseThrow(),
                "-cp",
                System.getProperty("java.class.path"),
                getClass().getName(),
                dir.toString())
            .start();
    try {
      long child = Long.parseLong(parent.inputReader().readLine());
      assertThat(ProcessHandle.of(child)).isPresent();
      parent.toHandle().destroyForcibly();
      awaitGone(child);
    } finally {
      parent.destroyForcibly();
    }
  }

  private static void killChildren() {
    List<ProcessHandle> children =
        ProcessHandle.current()
            .children()
            .filter(
                child -> child.info().commandLine().orElse("").contains(WorkerMain.class.getName()))
            .toList();
    children.forEach(ProcessHandle::destroyForcibly);
    children.forEach(child -> child.onExit().join());
  }

  @Test
  void aLostIndexBuildIsCountedShownAndHeldBackWhileOtherStepsGoOn() {
    TableOptions options =
        Tables.options(
            dir,
            "index.id.type",
            "btree",
            "index.tag.type",
            "bitmap",
            "indexing.unindexed_ratio",
            "0");
    Tables.appendFragments(options, 0, 2, 50);
    try (Faults faults =
        new Faults(options).before("build index", WorkerProcessTest::killChildren)) {
      assertThat(new Maintainer(options, "job", workers, CycleListener.NONE).runCycle(false))
          .isEqualTo(Maintainer.Outcome.FAILED);
    }
    TableReport report = Tables.report(options);
    assertThat(report.indexes()).extracting(TableReport.Index::name).containsExactly("tag_idx");
    assertThat(report.maintenance().failures()).isOne();
    assertThat(report.maintenance().backoff())
        .singleElement()
        .matches(
            step ->
                step.step().contains("id_idx")
                    && step.reason().contains("in the step 'build index'"));

    // A restarted job reads the back-off from the table.
    Maintainer restarted = new Maintainer(options, "job", workers, CycleListener.NONE);
    assertThat(restarted.runCycle(false)).isEqualTo(Maintainer.Outcome.NOTHING_TO_DO);
    restarted.runToCompletion();
    assertThat(Tables.report(options).indexes()).hasSize(2);
    assertThat(Tables.with(options, Snapshot::metadata)).doesNotContainKey(Backoff.KEY);
    IndexOracle.check(options);
  }

  @ParameterizedTest
  @ValueSource(strings = {"rewrite", "commit rewrite"})
  void aLostCompactionHoldsBackItsOwnFragmentsAlone(String step) {
    TableOptions options = Tables.options(dir, "indexing.unindexed_ratio", "1");
    Tables.appendFragments(options, 0, 8, 50);
    new Outside(options).index("by_text", "text", IndexType.INVERTED);
    Maintainer maintainer = new Maintainer(options, "job", workers, CycleListener.NONE);
    try (Faults faults = new Faults(options).before(step, WorkerProcessTest::killChildren)) {
      assertThat(maintainer.runCycle(false)).isEqualTo(Maintainer.Outcome.FAILED);
    }
    Tables.appendFragments(options, 400, 8, 10);
    Tables.cycle(maintainer);
    assertThat(Tables.report(options).fragments()).isEqualTo(9);
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 480));
  }

  @Test
  void newFragmentsAreCompactedWhileAnIndexIsBeingBuilt() {
    TableOptions options =
        Tables.options(dir, "index.text.type", "inverted", "maintenance.interval", "20ms");
    Tables.appendFragments(options, 0, 3, 50);
    Runnable longBuild =
        () -> {
          Tables.appendFragments(options, 150, 8, 50);
          await().atMost(PATIENCE).until(() -> Tables.report(options).fragments() == 4);
        };
    try (Faults faults = new Faults(options).before("build index", longBuild)) {
      Tables.cycle(new Maintainer(options, "job", workers, CycleListener.NONE));
    }
    assertThat(Tables.report(options).indexes())
        .singleElement()
        .matches(index -> index.indexedRows() == 150);
    IndexOracle.check(options);
  }

  /** Its rows take 2.3 GB in memory and next to nothing on disk, and the large ones come last. */
  @Test
  void compressibleValuesAreCompactedWithinAGigabyte() {
    TableOptions options =
        Tables.options(dir, "maintenance.task_memory", "1gb", "max_bytes_per_file", "8gb");
    Schema schema =
        new Schema(List.of(Tables.SCHEMA.findField("id"), Tables.SCHEMA.findField("text")));
    byte[] large = "compressible ".repeat(80_000).getBytes(UTF_8);
    Tables.commit(
        options,
        Tables.write(
            options,
            schema,
            Tables.range(0, 22_300),
            (columns, id) -> {
              ((FixedColumn) columns.get(0)).append(id);
              byte[] number = id.toString().getBytes(UTF_8);
              System.arraycopy(number, 0, large, 0, number.length);
              ((BytesColumn) columns.get(1)).append(id < 20_000 ? number : large);
            }));
    new Outside(options).delete("id >= 100 AND id < 3100");
    new Maintainer(options, "job", workers, CycleListener.NONE).runToCompletion();
    assertThat(Tables.report(options))
        .matches(report -> report.rows() == 19_300 && report.deletedRows() == 0);
  }

  /** On a machine of up to three cores, the engine's default threads never finish this. */
  @Test
  void aFullTextIndexOfSeveralPagesIsBuiltOnASmallMachine() {
    TableOptions options =
        Tables.options(
            dir.resolve("large"), "index.text.type", "inverted", "maintenance.task_timeout", "90s");
    Tables.commit(
        options,
        Tables.write(
            options,
            Edit.schema("text"),
            Tables.range(0, 200_000),
            (columns, id) -> {
              ((FixedColumn) columns.get(0)).append(id);
              ((BytesColumn) columns.get(1))
                  .append(
                      new SplittableRandom(id)
                          .ints(40, 0, 20_000)
                          .mapToObj(word -> "w" + word)
                          .collect(Collectors.joining(" ")));
            }));
    try (ProcessWorkers workers = new ProcessWorkers()) {
      new Maintainer(options, "test", workers, CycleListener.NONE).runToCompletion();
    }
    assertThat(Tables.report(options).indexes())
        .singleElement()
        .extracting(TableReport.Index::unindexedRows)
        .isEqualTo(0L);
  }
}
