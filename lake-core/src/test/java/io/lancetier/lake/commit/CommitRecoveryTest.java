package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.file.FileMapping;
import io.lancetier.engine.file.PendingFiles;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.schema.SqlExpressions;

class CommitRecoveryTest {
  @TempDir Path dir;
  private TableOptions options;
  private Outside outside;
  private Faults faults;

  @BeforeEach
  void setUp() {
    options = Tables.options(dir.resolve("t"));
    outside = new Outside(options);
    faults = new Faults(options);
  }

  @AfterEach
  void removeFaults() {
    faults.close();
  }

  private void assertRows(long count) {
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, count));
  }

  @Test
  void aCrashBeforeTheCheckpointLeavesNothing() {
    TestSink sink = TestSink.start(options);
    String state = sink.run(0, 10);
    sink.write(10, 20).snapshot();
    assertRows(10);
    TestSink.restore(options, state).run(10, 20);
    assertRows(20);
  }

  @Test
  void aCrashBeforeTheCommitIsMadeUpOnce() {
    String state = TestSink.start(options).write(0, 10).snapshot();
    assertRows(0);
    TestSink.restore(options, state);
    TestSink.restore(options, state);
    assertRows(10);
  }

  @Test
  void aCrashBeforeTheAnswerIsNotRepeated() {
    TestSink sink = TestSink.start(options);
    String state = sink.write(0, 10).snapshot();
    faults.after("commit rows", faults::crash);
    assertThat(faults.crashes(sink::complete)).isTrue();
    TestSink.restore(options, state).run(10, 20);
    assertRows(20);
  }

  @Test
  void aLostAnswerAndAFailedWriteAreBothRetriedSafely() {
    faults.before("commit rows", Faults::storeFails).after("commit rows", Faults::storeFails);
    TestSink.start(options).run(0, 20);
    assertThat(faults.allFired()).isTrue();
    assertRows(20);
  }

  @Test
  void aZombieThatPassedItsCheckIsFencedOut() {
    TestSink zombie = TestSink.start(options);
    String state = zombie.write(0, 10).snapshot();
    faults.before("commit rows", () -> TestSink.restore(options, state));
    zombie.complete();
    assertRows(10);
  }

  @Test
  void aStartWithoutStateIsANewSink() {
    TestSink.start(options).run(0, 200);
    TestSink.start(options).run(200, 230);
    assertRows(230);
  }

  @Test
  void anAbortedCheckpointsRowsLandWithTheNextOnesInOneVersion() {
    TestSink sink = TestSink.start(options);
    sink.run(0, 10);
    long before = Tables.version(options);
    sink.write(10, 15).write(15, 20).snapshot();
    sink.write(20, 30).checkpoint();
    assertThat(Tables.version(options)).isEqualTo(before + 1);
    assertRows(30);
  }

  @Test
  void aSavepointOutlivesCompactionAndCleanupByAnyTool() {
    TestSink sink = TestSink.start(options);
    sink.run(0, 50);
    String state = sink.write(50, 60).stopWithSavepoint();
    outside.compact();
    outside.removeOldVersions();
    TestSink.restore(options, state).run(60, 70);
    assertRows(70);
  }

  @Test
  void ourCleanupVouchesForCommitsThatLandedAndForThoseThatDidNot() {
    TestSink sink = TestSink.start(options);
    sink.run(0, 100);
    sink.write(100, 110).checkpoint();
    String state = sink.write(110, 120).snapshot();
    String landedOnly = TestSink.start(options).write(120, 130).checkpoint();
    Tables.maintain(Tables.options(options.location(), "cleanup.retain_for", "0s"));
    var change = Tables.with(options, latest -> latest.historyAt(12));
    assertThat(change).isEmpty();
    TestSink.restore(options, state);
    TestSink.restore(options, landedOnly);
    assertRows(130);
  }

  @Test
  void aRunningSinkOutlastsACleanupAtEveryStep() {
    Runnable optimize =
        () -> {
          outside.compact();
          outside.delete("id < 0");
          outside.removeOldVersions();
        };
    // A tag would leave a restored sink unable to tell.
    TestSink sink = TestSink.start(options);
    outside.run(dataset -> dataset.tags().create("first", 1));
    faults.before("store position", optimize);
    sink.run(0, 10);
    sink.write(10, 20).snapshot();
    optimize.run();
    sink.complete();
    faults.before("commit rows", optimize);
    sink.run(20, 30);
    faults.after("commit rows", optimize);
    sink.run(30, 50);
    assertThat(faults.allFired()).isTrue();
    assertRows(50);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void afterACrashAndAnotherToolsCleanupACommitIsThereOnce(boolean landed) {
    TestSink sink = TestSink.start(options);
    sink.run(0, 30);
    String state = landed ? sink.run(30, 40) : sink.write(30, 40).snapshot();
    outside.compact();
    outside.removeOldVersions();

    TestSink.restore(options, state).run(40, 50);
    assertRows(50);
  }

  @ParameterizedTest
  @CsvSource({"false,false", "true,false", "true,true"})
  void aCommitWithoutAReceiptInCleanedHistoryIsNeitherRepeatedNorSkipped(
      boolean compacted, boolean tagged) {
    TestSink sink = TestSink.start(options);
    sink.run(0, 10);
    if (tagged) {
      outside.run(dataset -> dataset.tags().create("first", 1));
    }
    String state = sink.write(10, 20).snapshot();
    faults.before("write note", faults::crash);
    assertThat(faults.crashes(sink::complete)).isTrue();
    if (compacted) {
      outside.compact();
    }
    outside.delete("id = 0");
    outside.removeOldVersions();

    assertThatThrownBy(() -> TestSink.restore(options, state))
        .hasMessageContainingAll("cleaned up versions", "'on_rewind' = append");
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(1, 20));
  }

  @Test
  void aNewOrIdleSinkCommitsOnCleanedHistory() {
    TestSink idle = TestSink.start(options);
    idle.run(0, 20);
    TestSink unused = TestSink.start(options);
    Tables.appendFragments(options, 20, 3, 10);
    outside.removeOldVersions();
    idle.run(50, 60);
    unused.run(60, 70);
    TestSink.start(options).run(70, 80);
    assertRows(80);
  }

  @Test
  void twoSinksBothLand() {
    TestSink first = TestSink.start(options);
    TestSink second = TestSink.start(options);
    faults.before("commit rows", () -> second.run(10, 20));
    first.run(0, 10);
    assertRows(20);
  }

  @Test
  void theSecondJobFromOneSavepointFails() {
    String state = TestSink.start(options).write(0, 10).stopWithSavepoint();
    TestSink behind = TestSink.restore(options, state);
    TestSink.restore(options, state).run(10, 40);
    assertThatThrownBy(() -> behind.run(10, 20))
        .hasMessageContaining("Another job was started from the same savepoint");
    assertRows(40);
  }

  @Test
  void aMissingFileFailsClearly() throws IOException {
    String state = TestSink.start(options).write(0, 10).snapshot();
    Files.delete(
        Path.of(options.location().uri(), "data", Tables.files(options, "data").iterator().next()));
    assertThatThrownBy(() -> TestSink.restore(options, state))
        .hasMessageContaining("of a pending commit is gone");
    assertThat(Tables.report(options).fragments()).isZero();
  }

  @ParameterizedTest
  @CsvSource({
    "drop,no Lance table",
    "recreate,made again",
    "recreate and grow,no sign of this sink",
    "overwrite,overwrote it",
    "overwrite by a sink,overwrote it",
    "restore,restored it"
  })
  void aTableReplacedUnderTheJobFailsClearly(String event, String message) {
    TestSink sink = TestSink.start(options);
    String state = sink.run(0, 30);
    state = sink.checkpoint();
    switch (event) {
      case "overwrite" -> outside.overwrite();
      case "overwrite by a sink" ->
          TestSink.start(Tables.options(options.location(), "write_mode", "overwrite")).finish();
      case "restore" -> outside.restore(2);
      default -> {
        Scratch.deleteTree(Path.of(options.location().uri()));
        Tables.appendFragments(
            options, 100, event.equals("drop") ? 0 : event.equals("recreate") ? 1 : 9, 1);
      }
    }
    String saved = state;
    assertThatThrownBy(() -> TestSink.restore(options, saved)).hasMessageContaining(message);
    assertThatThrownBy(() -> sink.run(30, 40)).isInstanceOf(LakeException.class);
    assertThat(Tables.ids(options)).doesNotContain(30L);
  }

  @Test
  void columnsAreMatchedByNameAtCommitTime() {
    TestSink sink = TestSink.start(options);
    sink.write(0, 10).snapshot();
    outside.run(dataset -> dataset.dropColumns(List.of("vector", "text")));
    outside.run(
        dataset ->
            dataset.addColumns(
                List.of(
                    Field.nullable("other", ArrowType.Utf8.INSTANCE),
                    Tables.SCHEMA.findField("vector"))));
    assertThatThrownBy(sink::complete).hasMessageContaining("column 'text' is gone");
    outside.run(dataset -> dataset.addColumns(List.of(Tables.SCHEMA.findField("text"))));
    sink.complete();
    JsonNode row = Tables.rows(options).get(3);
    assertThat(row.get("other").isNull()).isTrue();
    assertThat(row.get("text").asText()).isEqualTo("word3 common item3");
    assertThat(row.at("/vector/5").floatValue()).isEqualTo(Tables.vector(3)[5]);
  }

  @Test
  void aNewNotNullColumnStopsPendingRows() {
    TestSink sink = TestSink.start(options);
    sink.run(0, 10);
    sink.write(10, 20).snapshot();
    outside.run(
        dataset ->
            dataset.addColumns(
                new SqlExpressions.Builder().withExpression("twice", "id * 2").build(),
                Optional.empty()));
    assertThatThrownBy(sink::complete).hasMessageContaining("NOT NULL column 'twice'");
  }

  @Test
  void commitsPendingFromTheOldSchemaLandBesideNewColumns() {
    String state = TestSink.start(options).write(0, 10).snapshot();
    Schema wider =
        new Schema(
            Stream.concat(
                    Tables.SCHEMA.getFields().stream(),
                    Stream.of(Field.nullable("added", ArrowType.Utf8.INSTANCE)))
                .toList());
    TestSink.restore(
            TestSink.setup(options, wider, List.of(), CommitListener.NONE, InstantSource.system()),
            state)
        .run(10, 20);
    assertRows(20);
    assertThat(Tables.rows(options)).allMatch(row -> row.get("added").isNull());
  }

  @Test
  void withoutCheckpointsARetryRewritesItsInputAndCommitsNothing() {
    BatchId once = BatchId.mint();
    faults.after("commit rows", faults::crash);
    assertThat(
            faults.crashes(
                () -> TestSink.start(TestSink.setup(options), once).write(0, 10).finish()))
        .isTrue();
    Tables.append(options, 10, 20);
    TestSink.start(TestSink.setup(options), once).write(0, 10).finish();
    assertRows(20);
  }

  @Test
  void anOverwriteIsOneVersionAtTheEndAndHappensOnce() {
    Tables.append(options, 100, 110);
    TableOptions overwriting = Tables.options(options.location(), "write_mode", "overwrite");
    String midway = TestSink.start(overwriting).write(0, 10).checkpoint();
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(100, 110));
    TestSink sink = TestSink.restore(overwriting, midway).write(10, 20);
    sink.all().endInput();
    TestSink.restore(overwriting, sink.checkpoint()).finish();
    assertRows(20);
    assertThat(faults.count("commit rows")).isEqualTo(2);
  }

  @Test
  void anIdleSinkWritesItsPositionOnceAndThenNothing() {
    AtomicLong seconds = new AtomicLong();
    TestSink sink =
        TestSink.start(
            TestSink.setup(
                options,
                Tables.SCHEMA,
                List.of(),
                CommitListener.NONE,
                () -> Instant.ofEpochSecond(seconds.get())),
            null);
    sink.run(0, 30);
    long version = Tables.version(options);
    IntStream.range(0, 100).forEach(i -> sink.checkpoint());
    assertThat(Tables.version(options)).isEqualTo(version);
    IntStream.range(0, 100)
        .forEach(
            i -> {
              seconds.addAndGet(61);
              sink.checkpoint();
            });
    assertThat(Tables.version(options)).isEqualTo(version + 1);
  }

  @Test
  void stateStaysSmallAndACommitReadsNoOldHistory() {
    TestSink sink = TestSink.start(options);
    int early = sink.run(0, 30).length();
    String state = sink.run(30, 1000);
    assertThat(state.length()).isLessThan(early + 30);
    SinkPosition landed = TestSink.own(state).landed();
    var found = Tables.with(options, latest -> new SinkHistory(latest, landed).lineage().entries());
    assertThat(found).hasSizeLessThanOrEqualTo(2);
  }

  @Test
  void aPendingFileIsOpenedOnceInATryAndAgainInTheNext(@TempDir Path folder) throws IOException {
    TableOptions table = Tables.options(folder);
    WrittenFile file = Tables.write(table, Tables.range(0, 10)).get(0);
    LanceTable lance = new LanceTable(table);
    try (Snapshot first = lance.latest();
        Snapshot second = lance.latest()) {
      PendingFiles.open(first, file).close();
      Files.delete(Path.of(lance.dataFileUri(file.name())));
      assertThat(new FileMapping(first).fragment(file).getPhysicalRows()).isEqualTo(10);
      assertThatThrownBy(() -> new FileMapping(second).fragment(file))
          .hasMessageContaining("is gone");
    }
  }
}
