package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.SinkTables;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.DeadLetterWriter;
import io.lancetier.lake.ingest.WriteResult;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BadRowException;
import io.lancetier.lake.write.WriterOutput;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RewindTest {
  @TempDir Path dir;
  private TableOptions options;
  private TestSink original;
  private String savepoint;

  /** A savepoint at commit 6, and the table at commit 10. */
  @BeforeEach
  void runOn() {
    options = Tables.options(dir.resolve("t"));
    original = TestSink.start(options);
    savepoint = original.run(0, 60);
    original.run(60, 100);
  }

  private TableOptions rollback() {
    return Tables.options(
        options.location(),
        "on_rewind",
        "rollback",
        "rollback_from_version",
        "" + Tables.version(options));
  }

  private TableOptions append() {
    return Tables.options(options.location(), "on_rewind", "append");
  }

  private static List<Long> concat(List<Long> a, List<Long> b) {
    return Stream.concat(a.stream(), b.stream()).sorted().toList();
  }

  @Test
  void theDefaultNamesEachWayOutAndChangesNothing() {
    long version = Tables.version(options);
    assertThatThrownBy(() -> TestSink.restore(options, savepoint))
        .hasMessageContainingAll(
            "up to number 10",
            "up to 6",
            "'rollback_from_version' = " + version,
            "'on_rewind' = append");
    assertThat(Tables.version(options)).isEqualTo(version);
  }

  @Test
  void appendSkipsNoLaterCommit() {
    TestSink.restore(append(), savepoint).run(60, 120);
    assertThat(Tables.ids(options)).isEqualTo(concat(Tables.range(0, 120), Tables.range(60, 100)));
  }

  @Test
  void appendAfterCleanupStillKnowsThatTheSavepointsCommitLanded() {
    original.stopWithSavepoint();
    Tables.maintain(Tables.options(options.location(), "cleanup.retain_for", "0s"));
    assertThatThrownBy(() -> TestSink.restore(rollback(), savepoint))
        .hasMessageContaining("not possible");
    TestSink.restore(append(), savepoint).run(100, 110);
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 110));
  }

  @Test
  void rollbackLeavesEachRowOnceAlsoAfterAFailover() {
    Tables.maintain(Tables.options(options.location(), "index.id.type", "btree"));
    TableOptions rollback = rollback();
    TestSink.restore(rollback, savepoint);
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 60));
    String later = TestSink.restore(rollback, savepoint).run(60, 80);
    TestSink.restore(rollback, later).run(80, 120);
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 120));
    assertThatThrownBy(() -> original.run(100, 110)).hasMessageContaining("restored it");
  }

  @Test
  void aRollbackSurvivesACrashAtEachOfItsSteps() {
    TableOptions rollback = rollback();
    try (Faults faults = new Faults(options)) {
      int point = 0;
      do {
        faults.crashAt(point++);
      } while (faults.crashes(() -> TestSink.restore(rollback, savepoint)));
      assertThat(faults.count("restore")).isOne();
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 60));
  }

  @Test
  void aRedeployWithRollbackStillSetWipesNothing() {
    TableOptions rollback = rollback();
    TestSink.restore(rollback, savepoint).run(60, 150);
    assertThatThrownBy(() -> TestSink.restore(rollback, savepoint))
        .hasMessageContaining("nothing was rolled back");
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 150));
  }

  @Test
  void aRollbackThatHasLostItsLeaseRestoresNothing() {
    TableOptions rollback = rollback();
    LanceTable table = new LanceTable(options);
    try (Faults faults = new Faults(options)) {
      faults.after(
          "take lease",
          () ->
              table.updateMetadata(
                  "expire", Tables.version(options), Map.of(), Set.of(LeaseRecord.KEY)));
      assertThatThrownBy(() -> TestSink.restore(rollback, savepoint))
          .isInstanceOf(Lease.LostException.class);
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 100));
  }

  @Test
  void rollbackSparesAnotherWritersRows() {
    Tables.append(options, 100, 101);
    assertThatThrownBy(() -> TestSink.restore(rollback(), savepoint))
        .hasMessageContaining("another writer changed rows");
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 101));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCommitThatSlipsInUndoesTheRollback(boolean crashBeforeLooking) {
    TableOptions rollback = rollback();
    try (Faults faults = new Faults(options)) {
      faults.before("restore", () -> Tables.append(options, 100, 101));
      if (crashBeforeLooking) {
        faults.after("restore", faults::crash);
        assertThat(faults.crashes(() -> TestSink.restore(rollback, savepoint))).isTrue();
      }
      assertThatThrownBy(() -> TestSink.restore(rollback, savepoint))
          .hasMessageContaining("The rollback was undone");
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 101));
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "rollback"})
  void anAbandonedCommitInASavepointIsNeverTakenAsDone(String choice) {
    String checkpoint = original.checkpoint();
    String intermediate = original.write(100, 110).snapshot();
    TestSink.restore(options, checkpoint).write(100, 105).checkpoint();
    assertThatThrownBy(() -> TestSink.restore(options, intermediate))
        .hasMessageContaining("does not match");
    TableOptions chosen = choice.equals("append") ? append() : rollback();
    TestSink.restore(chosen, intermediate);
    TestSink.restore(chosen, intermediate).run(110, 120);
    assertThat(Tables.ids(options))
        .isEqualTo(
            concat(
                Tables.range(0, 120),
                choice.equals("append") ? Tables.range(100, 105) : List.of()));
  }

  @Test
  void deadLettersRollBackWithTheirTable() {
    String[] letters = {
      "on_bad_row", "dead_letter", "dead_letter_path", dir.resolve("dead").toString()
    };
    TableOptions both = Tables.options(dir.resolve("u"), letters);
    TestSink sink = TestSink.start(both);
    List<String> states = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      try (DeadLetterWriter writer = new DeadLetterWriter(both)) {
        writer.write("t", "{\"n\":" + i + "}", "insert", new BadRowException("c", "why"));
        sink.all()
            .collect(
                new WriteResult(
                    SinkTables.idOfDeadLetters(both.deadLetters().orElseThrow()),
                    List.of(),
                    new WriterOutput(0, writer.finish(), List.of())));
      }
      states.add(sink.write(i, i + 1).checkpoint());
    }
    TestSink.restore(
        Tables.options(
            both.location(),
            letters[0],
            letters[1],
            letters[2],
            letters[3],
            "on_rewind",
            "rollback",
            "rollback_from_version",
            "" + Tables.version(both)),
        states.get(0));
    assertThat(Tables.ids(both)).containsExactly(0L);
    assertThat(Tables.rows(Tables.options(dir.resolve("dead"))))
        .extracting(row -> row.get("row").asText())
        .containsExactly("{\"n\":0}");
  }
}
