package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.read.VersionMark;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.roaringbitmap.RoaringBitmap;

/** DELETE and UPDATE land once, as a sink's commits do. */
class RowStatementsTest {
  @TempDir Path dir;
  private TableOptions options;
  private LanceTable table;
  private Faults faults;
  private VersionMark read;
  private List<WrittenFile> files;

  @BeforeEach
  void readForAnUpdate() {
    options = Tables.options(dir);
    table = new LanceTable(options);
    Tables.append(options, 0, 4);
    read = table.withLatest(VersionMark::of);
    files = Tables.write(options, List.of(10L));
    faults = new Faults(options);
  }

  @AfterEach
  void removeFaults() {
    faults.close();
  }

  /** Replaces the first row with the one in {@link #files}. */
  private void update() {
    int fragment = table.withLatest(latest -> latest.fragmentIds().iterator().next());
    RowStatements.change(
        options, "statement", read, Map.of(fragment, RoaringBitmap.bitmapOf(0)), files);
  }

  @Test
  void neitherALostAnswerNorARetriedTaskLandsAnUpdateAgain() {
    faults.after("commit rows", Faults::storeFails);
    update();
    update();

    assertThat(Tables.ids(options)).containsExactly(1L, 2L, 3L, 10L);
    assertThat(faults.count("commit rows")).isOne();
  }

  @Test
  void ofTwoRacingAttemptsOneLands() {
    faults.before("commit rows", this::update);
    update();

    assertThat(Tables.ids(options)).containsExactly(1L, 2L, 3L, 10L);
  }

  @Test
  void anUpdateWhoseVersionWasCleanedUpDoesNotClaimToHaveChangedNothing() {
    update();
    Tables.append(options, 20, 21);
    new Outside(options).removeOldVersions();

    assertThatThrownBy(this::update).isInstanceOf(FencedCommit.UnknownOutcome.class);
    assertThat(Tables.ids(options)).containsExactly(1L, 2L, 3L, 10L, 20L);
  }

  @Test
  void aDeleteWithALostAnswerSparesTheRowsThatCameAfterIt() {
    faults.after(
        "commit rows",
        () -> {
          Tables.append(options, 20, 21);
          Faults.storeFails();
        });

    assertThat(RowStatements.delete(new Selection(options, List.of(), List.of()))).isEqualTo(4);
    assertThat(Tables.ids(options)).containsExactly(20L);
  }

  @Test
  void aDeleteSeesTheRowsOfAnUpsertThatOvertakesIt() {
    TestSink sink = TestSink.start(options, "id");
    faults.before("commit rows", () -> sink.change(0, List.of(Map.entry(7L, 1))).checkpoint());

    assertThat(RowStatements.delete(new Selection(options, List.of(), List.of()))).isEqualTo(5);
    assertThat(Tables.ids(options)).isEmpty();
  }
}
