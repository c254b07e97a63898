package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lancetier.cli.Cli;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.HalfReadFile;
import io.lancetier.tests.support.Ports;
import io.lancetier.tests.support.Sinks;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stops and kills real processes. */
class EmbeddedRecoveryTest {
  private static final String JOB =
      """
      flink:
        execution.checkpointing.interval: 200ms
        parallelism.default: ${PARALLELISM}
      tables:
        - source:
            connector: filesystem
            path: input
            format: json
            source.monitor-interval: 100ms
          columns:
            id: BIGINT
          sink:
            path: t.lance
      """;

  @TempDir Path dir;
  private TableOptions table;
  private long written;

  private void addInput() throws IOException {
    Path draft =
        Files.write(
            dir.resolve("draft"),
            Tables.range(written, written + 20_000).stream()
                .map(id -> "{\"id\":" + id + "}")
                .toList());
    Files.move(draft, Files.createDirectories(dir.resolve("input")).resolve(written + ".jsonl"));
    written += 20_000;
  }

  private Child start(int parallelism, Object... flags) throws IOException {
    return Child.cli(
        dir,
        Map.of("PARALLELISM", "" + parallelism),
        Stream.concat(Stream.of("run", "job.yaml"), Stream.of(flags)).toArray());
  }

  private void awaitRows(Child child, long rows) {
    child.awaitThat(() -> Cluster.Job.exists(table) && Tables.ids(table).size() >= rows);
  }

  @Test
  void theSameCommandResumesAfterAStopAndAfterAKill() throws Exception {
    table = Tables.options(dir.resolve("t.lance"));
    Path job = Files.writeString(dir.resolve("job.yaml"), JOB);
    addInput();
    String savepoint;
    try (Child first = start(2)) {
      awaitRows(first, written);
      Cli second = Cli.run(Map.of("PARALLELISM", "1"), "run", job);
      assertThat(List.of(second.status(), second.err().contains("Another run is using")))
          .containsExactly(2, true);
      addInput();
      savepoint =
          first
              .terminate()
              .lines()
              .filter(line -> line.startsWith("Savepoint: "))
              .findFirst()
              .orElseThrow()
              .substring("Savepoint: ".length());
    }
    try (Child killed = start(1)) {
      addInput();
      awaitRows(killed, written);
      addInput();
    }
    try (Child resumed = start(3)) {
      awaitRows(resumed, written);
      assertThat(resumed.terminate()).contains("Resuming from");
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, written));

    Cli rewound = Cli.run(Map.of("PARALLELISM", "1"), "run", job, "--from-savepoint", savepoint);
    assertThat(rewound.status()).isOne();
    assertThat(rewound.err()).contains("'on_rewind' = rollback");
    // The refused rewind must not have cost the job its newest state.
    addInput();
    try (Child resumed = start(1)) {
      awaitRows(resumed, written);
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, written));
    try (Child fresh = start(1, "--fresh")) {
      awaitRows(fresh, 2 * written);
      assertThat(fresh.terminate()).doesNotContain("Resuming");
    }

    Scratch.deleteTree(dir.resolve(".state/job/savepoints"));
    assertThat(Cli.run(Map.of("PARALLELISM", "1"), "run", job).err())
        .contains("which is gone", "--fresh");
    Files.move(dir.resolve(".state/job"), dir.resolve(".state/moved"));
    assertThat(
            Cli.run(Map.of("PARALLELISM", "1"), "run", Files.copy(job, dir.resolve("moved.yaml")))
                .err())
        .contains("was made in", "--from-savepoint");
  }

  @Test
  void aRunKilledAfterItsLastCommitIsFinishedAndNotRepeated() throws Exception {
    table = Tables.options(dir.resolve("t.lance"));
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            JOB.replace("source.monitor-interval: 100ms", "") + "      index.id.type: btree\n");
    addInput();
    // The final maintenance pass waits for this lease, so the kill comes after the Flink job has
    // finished.
    new LanceTable(table)
        .openOrCreate(new Schema(List.of(Tables.SCHEMA.findField("id"))), FileFormat.V2_1)
        .close();
    try (Lease lease = Lease.acquire(new LanceTable(table), "test").orElseThrow();
        Child killed = start(1)) {
      killed.awaitThat(() -> killed.output().contains("waiting for another maintainer"));
      Tables.with(
          table,
          latest -> {
            lease.check(latest);
            return true;
          });
    }
    assertThat(Cli.run(Map.of("PARALLELISM", "1"), "run", job).ok().err())
        .contains("Finishing that run");
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, written));
    assertThat(Tables.report(table).indexes()).hasSize(1);
  }

  @Test
  void aFailureThatMayPassRestartsTheJobFromItsCheckpoint() throws Exception {
    table = Tables.options(dir.resolve("t.lance"));
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"), JOB.replace("source.monitor-interval: 100ms", ""));
    addInput();
    try (Faults faults = new Faults(table)) {
      faults.after("commit rows", Sinks::failTask);
      assertThat(Cli.run(Map.of("PARALLELISM", "2"), "run", job).ok().err())
          .contains("will restart");
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, written));
  }

  @Test
  void aFailureThatRepeatsEndsTheRunThoughEmptyCheckpointsComplete() throws Exception {
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            flink: {execution.checkpointing.interval: 50ms}
            tables:
              - source: {connector: kafka, topic: t, format: json, scan.startup.mode: earliest-offset,
                           properties.bootstrap.servers: '%s:%d',
                           properties.default.api.timeout.ms: 1500, properties.request.timeout.ms: 1500}
                columns: {n: INT}
                sink: {path: t.lance, maintenance.enabled: false}
            """
                .formatted(Ports.LOOPBACK, Ports.free()));
    try (Child run = Child.cli(dir, Map.of(), "run", job)) {
      run.awaitThat(
          () -> !run.process().isAlive() || run.output().split("will restart").length > 4);
      assertThat(run.output().split("will restart")).as(run.output()).hasSize(4);
      assertThat(run.output()).contains("error: Failed to list");
    }
  }

  @Test
  void aBatchRunThatFailedWritesOnlyTheTablesThatAreLeft() throws Exception {
    table = Tables.options(dir.resolve("t.lance"));
    TableOptions second = Tables.options(dir.resolve("second.lance"));
    String streaming = JOB.replace("source.monitor-interval: 100ms", "");
    streaming +=
        streaming.substring(streaming.indexOf("  - source")).replace("t.lance", "second.lance");
    String batch =
        streaming.replace(
            "execution.checkpointing.interval: 200ms", "execution.runtime-mode: batch");
    Path job = Files.writeString(dir.resolve("job.yaml"), batch);
    Map<String, String> environment = Map.of("PARALLELISM", "2");
    addInput();
    AtomicInteger commits = new AtomicInteger();
    Runnable failSecondCommit =
        () -> {
          if (commits.incrementAndGet() == 2) {
            throw new LakeException("injected");
          }
        };
    try (Faults first = new Faults(table);
        Faults other = new Faults(second)) {
      first.before("commit rows", failSecondCommit);
      other.before("commit rows", failSecondCommit);
      assertThat(Cli.run(environment, "run", job).status()).isOne();
    }
    await().until(() -> Tables.ids(table).size() + Tables.ids(second).size() == written);

    Files.writeString(job, streaming);
    assertThat(Cli.run(environment, "run", job).err()).contains("had no checkpoints", "--fresh");
    Files.writeString(job, batch);
    assertThat(Cli.run(environment, "run", job).ok().err()).contains("not written again");
    assertThat(List.of(Tables.ids(table), Tables.ids(second)))
        .containsOnly(Tables.range(0, written));

    Cli.run(environment, "run", job).ok();
    assertThat(Tables.ids(table)).hasSize(2 * (int) written);
  }

  @Test
  void theFirstFormatOfTheRunNoteIsRead() throws Exception {
    Path job = Files.writeString(dir.resolve("job.yaml"), JOB);
    addInput();
    Path note = Files.createDirectories(dir.resolve(".state/job")).resolve("run.json");
    String golden = Files.readString(Checkout.GOLDEN.resolve("format-1/run.json"));
    Files.writeString(note, golden);
    assertThat(Cli.run(Map.of("PARALLELISM", "1"), "run", job).err())
        .contains("was made in /srv/state");
    Files.writeString(note, golden.replace("\"format\":1", "\"format\":2"));
    assertThat(Cli.run(Map.of("PARALLELISM", "1"), "run", job).err()).contains("has format 2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"stopped", "killed"})
  void aFileThatTheFirstReleaseLeftHalfReadResumes(String how) throws Exception {
    HalfReadFile released = HalfReadFile.unpack(how, dir);
    assertThat(Cli.run("run", released.jobFile()).ok().err()).contains("Resuming from");
    released.assertEachRowOnce();
  }
}
