package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A table that is shared with a later release, whose records are the golden ones, changed. */
class NewerReleaseTest {
  private static final String NEWER = "{\"format\":2,\"all\":\"different\"}";
  private static final String OTHER_SINK = "lance_tier.sink.sink-1";

  @TempDir Path dir;
  private TableOptions options;
  private TableOptions cleaning;
  private TestSink sink;

  @BeforeEach
  void aSinkWithOneCommit() {
    options = Tables.options(dir);
    cleaning = Tables.options(dir, "cleanup.retain_for", "0s");
    sink = TestSink.start(options, "id");
    upsert(0).checkpoint();
  }

  private TestSink upsert(long id) {
    return sink.change(0, List.of(Map.entry(id, 0)));
  }

  private static String withUnknownFields(String golden) throws IOException {
    Path folder =
        Path.of(System.getProperty("project.root"), "lake-core/src/test/resources/golden");
    return Files.readString(folder.resolve(golden + "-1.json")).replace("{", "{\"later\":1,");
  }

  private void store(String key, String value) {
    new LanceTable(options)
        .updateMetadata("test", Tables.version(options), Map.of(key, value), Set.of());
  }

  private void commitWith(String key, String note) {
    Tables.with(
        options,
        latest -> {
          RowUpdate update = new RowUpdate(latest);
          update.fence("other");
          return update.commit(Map.of(key, note));
        });
  }

  private void assertThatTheSinkCommitsRestoresAndIsShown() {
    String state = upsert(1).snapshot();
    sink = TestSink.restore(options, state, "id");
    upsert(2).finish();
    assertThat(Tables.ids(options)).containsExactly(0L, 1L, 2L);
    assertThat(Tables.report(options).sinks()).isNotEmpty();
  }

  private void assertThatCleanupKeepsEveryVersion() {
    Set<String> versions = Tables.files(options, "_versions");
    assertThatThrownBy(() -> Tables.maintain(cleaning))
        .hasMessageContainingAll("Cleanup keeps all versions", "format 2");
    assertThat(Tables.files(options, "_versions")).containsAll(versions);
  }

  @Test
  void aNoteWithUnknownFieldsIsRecorded() throws IOException {
    commitWith(CommitNote.KEY, withUnknownFields("commit-note"));
    assertThatTheSinkCommitsRestoresAndIsShown();
    Tables.maintain(cleaning);
    assertThat(SinkPosition.stored(Tables.with(options, Snapshot::metadata), "sink-1"))
        .map(SinkPosition::sequence)
        .contains(7L);
  }

  @Test
  void notesOfANewerFormatStopCleanupAlone() {
    commitWith(CommitNote.KEY, NEWER);
    commitWith("lance_tier.rollback", NEWER);
    assertThatTheSinkCommitsRestoresAndIsShown();
    assertThatCleanupKeepsEveryVersion();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"sink.other", "sweep", "lease", "maintenance", "file_limit", "reuse", "index.a"})
  void aRecordOfANewerFormatStopsNoSink(String key) {
    store("lance_tier." + key, NEWER);
    assertThatTheSinkCommitsRestoresAndIsShown();
  }

  @Test
  void cleanupLeavesThePositionsThatItNeedNotMove() throws IOException {
    Map<String, String> marks =
        Map.of(OTHER_SINK, withUnknownFields("watermark"), "lance_tier.sink.b", NEWER);
    marks.forEach(this::store);
    upsert(1).checkpoint();
    Tables.maintain(cleaning);
    assertThat(Tables.with(options, Snapshot::metadata))
        .containsKey(CleanupRecord.KEY)
        .containsAllEntriesOf(marks);
  }

  @ParameterizedTest
  @ValueSource(strings = {OTHER_SINK, CleanupRecord.KEY})
  void cleanupNeverOverwritesARecordOfANewerFormat(String key) throws IOException {
    store(key, NEWER);
    commitWith(CommitNote.KEY, withUnknownFields("commit-note"));
    assertThatCleanupKeepsEveryVersion();
  }

  @Test
  void aNewerLeaseIsRespected() {
    store("lance_tier.lease", NEWER);
    assertThat(Tables.maintainer(cleaning).runCycle(true)).isEqualTo(Maintainer.Outcome.BUSY);
    store("lance_tier.lease", "{\"format\":2,\"expires_at\":5}");
    assertThat(Tables.maintainer(cleaning).runCycle(true)).isEqualTo(Maintainer.Outcome.DONE);
  }

  @Test
  void aSinkRefusesItsOwnNoteInANewerFormat() {
    String state = upsert(1).snapshot();
    String id = TestSink.own(state).landed().sink();
    commitWith(CommitNote.KEY, "{\"format\":2,\"by\":\"" + id + "\"}");
    assertThatThrownBy(() -> TestSink.restore(options, state, "id"))
        .hasMessageContainingAll("format 2", "a newer one");
  }
}
