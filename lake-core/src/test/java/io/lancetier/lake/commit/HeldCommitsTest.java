package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeldCommitsTest {
  @TempDir Path dir;
  private TableOptions options;
  private TestSink sink;
  private Faults faults;

  @BeforeEach
  void start() {
    options = Tables.options(dir);
    Tables.appendFragments(options, 0, 4, 10);
    sink = TestSink.start(options, "id");
    faults = new Faults(options);
  }

  @AfterEach
  void removeFaults() {
    faults.close();
  }

  /** Each checkpoint updates a key in every fragment, and one key that all update. */
  private String prepare(int revision) {
    return sink.change(
            0,
            Stream.of(
                    0L,
                    1L + revision % 9,
                    11L + revision % 9,
                    21L + revision % 9,
                    31L + revision % 9)
                .map(id -> Map.entry(id, revision))
                .toList())
        .snapshot();
  }

  private void assertRevision(int last) {
    assertThat(Tables.revisions(options))
        .hasSize(40)
        .containsEntry(0L, last)
        .containsEntry(31L + (last - 1) % 9, last - 1);
  }

  @Test
  void commitsThatAPauseHeldLandInOneVersion() {
    try (Lease lease = Lease.acquire(new LanceTable(options), "compaction").orElseThrow()) {
      lease.pauseUpserts(Duration.ofMinutes(1));
      for (int revision = 1; revision <= 12; revision++) {
        prepare(revision);
        sink.complete();
      }
      assertThat(sink.commits().pendingCommits()).isEqualTo(12);
    }

    sink.complete();

    assertRevision(12);
    assertThat(Stream.of("commit rows", "write deletions").map(faults::count))
        .containsExactly(1L, 1L);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 3, 5})
  void aRestoreLandsWhatAnEarlierAttemptHasNotInOneVersion(int landed) {
    String state = IntStream.rangeClosed(1, 5).mapToObj(this::prepare).toList().get(4);
    faults.before("commit rows", () -> sink.commits().commitThrough(landed, false));

    sink = TestSink.restore(options, state, "id");
    assertRevision(5);
    prepare(6);
    sink.complete();

    assertRevision(6);
    assertThat(faults.count("commit rows")).isEqualTo(landed % 5 == 0 ? 2 : 3);
  }

  @Test
  void aSavepointFromTheMiddleOfAJoinedVersionIsARewindThatRollsBack() {
    prepare(1);
    String savepoint = prepare(2);
    prepare(3);
    sink.complete();

    assertThatThrownBy(() -> TestSink.restore(options, savepoint, "id"))
        .hasMessageContaining("does not match the table");
    TestSink.restore(
        Tables.options(
            dir, "on_rewind", "rollback", "rollback_from_version", "" + Tables.version(options)),
        savepoint,
        "id");

    assertRevision(2);
    assertThat(Tables.revisions(options)).doesNotContainValue(3);
  }

  @Test
  void aJoinedVersionIsStillKnownAfterCleanup() {
    prepare(1);
    String state = prepare(2);
    faults.after("commit rows", faults::crash);
    assertThat(faults.crashes(sink::complete)).isTrue();
    Tables.maintain(Tables.options(dir, "cleanup.retain_for", "0s"));

    TestSink.restore(options, state, "id");

    assertRevision(2);
    assertThat(faults.count("commit rows")).isOne();
  }
}
