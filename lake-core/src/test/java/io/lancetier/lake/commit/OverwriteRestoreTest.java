package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** State of either write mode, at each of its stages, restored in the other. */
class OverwriteRestoreTest {
  @TempDir Path dir;
  private TableOptions append;
  private TableOptions overwrite;

  @BeforeEach
  void fillTable() {
    append = Tables.options(dir);
    overwrite = Tables.options(dir, "write_mode", "overwrite");
    Tables.append(append, 100, 110);
  }

  private TestSink endedOverwrite() {
    TestSink sink = TestSink.start(overwrite).write(0, 10);
    sink.all().endInput();
    return sink;
  }

  private void cleanUp() {
    Tables.append(append, 110, 120);
    new Outside(append).removeOldVersions();
  }

  @ParameterizedTest
  @ValueSource(strings = {"pending", "landed", "cleaned up", "many"})
  void stateThatHasAppendedCannotOverwrite(String stage) {
    TestSink sink = TestSink.start(append).write(0, 10);
    String first = sink.snapshot();
    if (!stage.equals("pending")) {
      sink.complete();
    }
    if (stage.equals("many")) {
      sink.run(10, 30);
    } else if (stage.equals("cleaned up")) {
      cleanUp();
    }
    String state = stage.equals("pending") ? first : sink.snapshot();
    long version = Tables.version(append);
    assertThatThrownBy(() -> TestSink.restore(overwrite, state))
        .hasMessageContaining("has appended");
    assertThat(Tables.version(append)).isEqualTo(version);
  }

  @Test
  void stateWithoutCommitsTakesEitherMode() {
    String halfway = TestSink.start(overwrite).write(90, 95).checkpoint();
    TestSink.restore(append, halfway).write(95, 100).finish();
    assertThat(Tables.ids(append)).isEqualTo(Tables.range(90, 110));
    TestSink.restore(overwrite, TestSink.start(append).checkpoint()).write(0, 10).finish();
    assertThat(Tables.ids(append)).isEqualTo(Tables.range(0, 10));
  }

  @Test
  void anAppendDoesNotLandAPendingOverwriteButGoesOnAfterOne() {
    TestSink sink = endedOverwrite();
    String state = sink.snapshot();
    assertThatThrownBy(() -> TestSink.restore(append, state))
        .hasMessageContaining("about to replace");
    assertThat(Tables.ids(append)).isEqualTo(Tables.range(100, 110));
    sink.complete();
    TestSink.restore(append, state).write(10, 20).finish();
    assertThat(Tables.ids(append)).isEqualTo(Tables.range(0, 20));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFinishedOverwriteRestoresAndTakesNoMoreRows(boolean cleanedUp) {
    TestSink sink = endedOverwrite();
    sink.checkpoint();
    String state = sink.checkpoint();
    if (cleanedUp) {
      cleanUp();
    }
    TestSink.restore(overwrite, state).finish();
    assertThatThrownBy(() -> TestSink.restore(overwrite, state).write(10, 20).finish())
        .hasMessageContaining("already");
    assertThat(Tables.ids(append)).contains(0L).doesNotContain(10L);
  }

  @Test
  void aFinishedOverwriteDoesNotEmptyATableThatWasReplacedSince() {
    TestSink sink = endedOverwrite();
    sink.checkpoint();
    String state = sink.checkpoint();
    TestSink.start(overwrite).write(50, 60).finish();
    TableOptions lenient = Tables.options(dir, "write_mode", "overwrite", "on_rewind", "append");
    assertThatThrownBy(() -> TestSink.restore(lenient, state).finish())
        .hasMessageContaining("already");
    assertThat(Tables.ids(append)).isEqualTo(Tables.range(50, 60));
  }
}
