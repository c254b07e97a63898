package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An overwrite leaves the old rows or all of its input, and nothing in between. */
class OverwriteTest {
  private static final String INTERVAL = "execution.checkpointing.interval";

  @TempDir Path dir;
  private TableOptions table;
  private final Feed feed = new Feed(4, true);

  @BeforeEach
  void fillTable() throws Exception {
    table = Tables.options(dir.resolve("table"));
    StreamExecutionEnvironment env = Cluster.env(1);
    env.fromSequence(1000, 1099).sinkTo(Sinks.of(table));
    Cluster.submit(env).awaitEnd();
  }

  private Cluster.Job submit(String mode, String savepoint, String... settings) throws Exception {
    return submit(table, mode, savepoint, settings);
  }

  private Cluster.Job submit(TableOptions target, String mode, String savepoint, String... settings)
      throws Exception {
    StreamExecutionEnvironment env = Cluster.env(2, settings);
    feed.in(env).sinkTo(Sinks.of(target, "write_mode", mode));
    return Cluster.submit(env, savepoint);
  }

  private void read(Cluster.Job job, long rows) {
    feed.allow(rows);
    job.awaitThat(() -> feed.hasEmitted(rows));
    // Flink takes a savepoint only once every task runs, and a stop is asked for just once.
    job.savepoint(dir, SavepointFormatType.CANONICAL);
  }

  private String stopAfter(long rows, TableOptions target, String mode) throws Exception {
    try (Cluster.Job job = submit(target, mode, null)) {
      read(job, rows);
      return job.stop(dir, SavepointFormatType.CANONICAL);
    }
  }

  private Throwable drain(Cluster.Job job) {
    return catchThrowable(
        () ->
            job.cluster()
                .stopWithSavepoint(
                    job.id(), dir.toUri().toString(), true, SavepointFormatType.CANONICAL)
                .get());
  }

  private void assertOldRows() {
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(1000, 1100));
  }

  @ParameterizedTest
  @NullSource
  @ValueSource(strings = "50ms")
  void aDrainIsRefused(String interval) throws Exception {
    try (Cluster.Job job =
        submit("overwrite", null, INTERVAL, interval, "restart-strategy.type", "none")) {
      read(job, 24);
      assertThat(drain(job)).isNotNull();
      assertThat(job.awaitFailure()).contains("without --drain");
    }
    assertOldRows();
  }

  @ParameterizedTest
  @NullSource
  @ValueSource(strings = "50ms")
  void afterARefusedDrainAndAFailedCommitAllRowsLandOnce(String interval) throws Exception {
    try (Faults faults = new Faults(table).before("commit rows", Sinks::failTask);
        Cluster.Job job = submit("overwrite", null, INTERVAL, interval)) {
      read(job, 24);
      assertThat(drain(job)).isNotNull();
      assertOldRows();
      feed.allow(60).end();
      job.awaitEnd();
      assertThat(faults.allFired()).isTrue();
      assertThat(faults.count("commit rows")).isEqualTo(1);
    }
    Sinks.assertRows(table, 60);
  }

  @ParameterizedTest
  @NullSource
  @ValueSource(strings = "50ms")
  void aCancelLeavesTheOldRows(String interval) throws Exception {
    try (Cluster.Job job = submit("overwrite", null, INTERVAL, interval)) {
      read(job, 24);
    }
    assertOldRows();
  }

  @Test
  void aDrainedAppendCommitsWhatItHasRead() throws Exception {
    try (Cluster.Job job = submit("append", null)) {
      read(job, 24);
      assertThat(drain(job)).isNull();
    }
    assertThat(Tables.ids(table)).hasSize(124);
  }

  @Test
  void aStoppedOverwriteResumes() throws Exception {
    String savepoint = stopAfter(24, table, "overwrite");
    assertOldRows();
    feed.allow(60).end();
    submit("overwrite", savepoint).awaitEnd();
    Sinks.assertRows(table, 60);
  }

  @Test
  void aStoppedOverwriteCanGoOnAsAnAppend() throws Exception {
    String savepoint = stopAfter(24, table, "overwrite");
    feed.allow(60).end();
    submit("append", savepoint).awaitEnd();
    assertThat(Tables.ids(table)).hasSize(160);
  }

  @Test
  void anAppendIsNotRestoredAsAnOverwrite() throws Exception {
    String savepoint = stopAfter(24, table, "append");
    feed.allow(60).end();
    assertThat(submit("overwrite", savepoint).awaitFailure()).contains("has appended");
    assertThat(Tables.ids(table)).hasSize(124);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anOverwriteDoesNotJoinAJobThatHasReadPartOfItsInput(boolean shuffled) throws Exception {
    TableOptions other = Tables.options(dir.resolve("other"));
    String savepoint = stopAfter(24, other, "append");
    StreamExecutionEnvironment env = Cluster.env(2);
    var numbers = feed.allow(60).end().in(env);
    numbers.sinkTo(Sinks.of(other));
    (shuffled ? numbers.rebalance() : numbers).sinkTo(Sinks.of(table, "write_mode", "overwrite"));
    assertThat(Cluster.submit(env, savepoint).awaitFailure()).contains("has no state");
    assertOldRows();
  }
}
