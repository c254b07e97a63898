package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.disk.SyncedVersion;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.PowerCut;
import io.lancetier.lake.testing.PowerCut.Damage;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.index.IndexType;

class PowerCutTest {
  private static final String HINT = "_versions/latest_version_hint.json";

  @TempDir Path dir;
  private Path root;
  private TableOptions options;
  private PowerCut power;

  @BeforeEach
  void watchTheDisk() {
    root = dir.resolve("new/folders/t");
    options = Tables.options(root, "retry_timeout", "0s");
    power = new PowerCut(root);
  }

  @AfterEach
  void stopWatching() {
    power.close();
  }

  private Path manifest(long version) {
    return TableFolder.find(root, version);
  }

  /** Leaves the table as if the process had died inside {@code commits}, before any sync. */
  private void unsynced(Runnable commits) {
    long synced = SyncedVersion.read(root);
    commits.run();
    try {
      SyncedVersion.write(root, synced);
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aCheckpointOutlastsTheCutWithItsLandedAndItsPendingRows(Damage damage) throws IOException {
    TestSink sink = TestSink.start(options, "id");
    sink.change(0, Tables.range(0, 30).stream().map(id -> Map.entry(id, 0)).toList()).checkpoint();
    sink.change(0, List.of(Map.entry(1L, 1), Map.entry(2L, -1))).checkpoint();
    String state = sink.change(0, List.of(Map.entry(3L, 2), Map.entry(4L, -1))).snapshot();
    assertThat(power.atRisk()).isSubsetOf(root.resolve(HINT));
    assertThat(power.synced()).containsKeys(dir, dir.resolve("new"), root.getParent());
    assertThat(power.synced().keySet())
        .as("staging files")
        .noneMatch(file -> file.toString().contains("/lance-tier-"));
    power.strike(damage);

    TestSink.restore(options, state, "id").finish();
    assertThat(Tables.revisions(options))
        .hasSize(28)
        .containsAllEntriesOf(Map.of(1L, 1, 3L, 2))
        .doesNotContainKeys(2L, 4L);
  }

  @Test
  void filesAreSyncedBeforeTheCommitThatNamesThem() {
    TableOptions indexed =
        Tables.options(root, "index.id.type", "btree", "index.id.range_partitions", "2");
    List<String> checked = new ArrayList<>();
    try (Faults faults = new Faults(options)) {
      Tables.appendFragments(options, 0, 8, 60);
      for (String step : List.of("commit rows", "commit rewrite", "commit index")) {
        faults.before(
            step,
            () -> {
              assertThat(power.atRisk()).as(step).isSubsetOf(root.resolve(HINT));
              checked.add(step);
            });
      }
      TestSink.start(options, "id").change(0, List.of(Map.entry(1L, -1))).finish();
      Tables.maintain(options);
      Tables.maintain(indexed);
    }
    assertThat(checked).hasSize(3);
  }

  @Test
  void maintenanceAndOtherWritersLeaveNothingAtRisk() throws IOException {
    Tables.appendFragments(options, 0, 8, 60);
    Outside outside = new Outside(options);
    outside.index("by_tag", "tag", IndexType.BITMAP);
    outside.index("by_id", "id", IndexType.BTREE);
    Tables.appendFragments(options, 480, 2, 60);
    Tables.maintain(Tables.options(root, "cleanup.retain_for", "0s"));
    assertThat(power.atRisk()).isSubsetOf(root.resolve(HINT));
    power.strike(Damage.EMPTY);
    assertThat(Tables.ids(options)).containsExactlyInAnyOrderElementsOf(Tables.range(0, 600));
    IndexOracle.check(options);
  }

  @Test
  void aCommitSyncsItsOwnFilesAndNotTheTable() {
    TestSink sink = TestSink.start(options);
    sink.run(0, 200);
    try (PowerCut later = new PowerCut(root)) {
      sink.run(200, 210);
      // A data file, a transaction, a manifest, the note of that, and the receipt.
      assertThat(later.synced().keySet()).filteredOn(Files::isRegularFile).hasSize(5);
    }
  }

  @ParameterizedTest
  @EnumSource
  void commitsWhoseManifestsWereTornLandAgain(Damage damage) throws IOException {
    TestSink sink = TestSink.start(options);
    sink.run(0, 20);
    long whole = Tables.version(options);
    sink.write(20, 30).snapshot();
    String state = sink.write(30, 40).snapshot();
    // The two checkpoints after the first two complete one by one.
    unsynced(() -> sink.commits().commitThrough(3, false));
    unsynced(sink::complete);
    damage.to(manifest(whole + 1));
    damage.to(manifest(whole + 2));

    TestSink.restore(options, state).finish();
    assertThat(Tables.ids(options)).containsExactlyInAnyOrderElementsOf(Tables.range(0, 40));
  }

  @Test
  void aWholeManifestWithTornIndexFilesIsDropped() throws IOException {
    Tables.append(options, 0, 100);
    new Outside(options).index("by_tag", "tag", IndexType.BITMAP);
    for (Path file : TableFolder.list(root.resolve("_indices"))) {
      Damage.ZEROS.to(file);
    }
    assertThat(Tables.with(options, TableIndex::of)).isEmpty();
    assertThat(Tables.ids(options)).hasSize(100);
  }

  @ParameterizedTest
  @EnumSource
  void aTornTransactionFileOrHintCostsNothing(Damage damage) throws IOException {
    TestSink sink = TestSink.start(options);
    sink.run(0, 20);
    Set<String> before = Tables.files(options, "_transactions");
    String state = sink.write(20, 30).snapshot();
    unsynced(sink::complete);
    damage.to(root.resolve(HINT));
    for (String name : Tables.files(options, "_transactions")) {
      if (!before.contains(name)) {
        damage.to(root.resolve("_transactions").resolve(name));
      }
    }
    TestSink.restore(options, state).finish();
    Files.writeString(root.resolve(HINT), "{\"version\":1}");
    assertThat(Tables.ids(options)).containsExactlyInAnyOrderElementsOf(Tables.range(0, 30));
  }

  @Test
  void aTableThatWasTornWhileItWasCreatedIsCreatedAgain() throws IOException {
    TestSink.start(options);
    Scratch.deleteTree(root.resolve(SyncedVersion.FOLDER));
    Damage.EMPTY.to(manifest(1));
    TestSink.start(options).write(0, 10).finish();
    assertThat(Tables.ids(options)).hasSize(10);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aTornVersionThatAJobMayRelyOnIsRefusedWithACureThatWorks(boolean noted) throws IOException {
    Tables.append(options, 0, 10);
    Tables.append(options, 10, 20);
    Path torn = manifest(3);
    Damage.EMPTY.to(torn);
    if (!noted) {
      Scratch.deleteTree(root.resolve(SyncedVersion.FOLDER));
    }
    assertThatThrownBy(() -> Tables.ids(options))
        .isInstanceOf(LakeException.class)
        .hasMessageContainingAll(
            "Version 3", "power cut", "go back to version 2", torn.getFileName().toString());
    Files.move(torn, dir.resolve("aside"));
    Tables.append(options, 20, 30);
    assertThat(Tables.ids(options)).hasSize(20);
  }

  @Test
  void aWholeVersionAboveATornOneIsNeverDropped() throws IOException {
    Tables.append(options, 0, 10);
    unsynced(() -> Tables.appendFragments(options, 10, 2, 10));
    Damage.EMPTY.to(manifest(3));
    assertThatThrownBy(() -> Tables.ids(options))
        .hasMessageContainingAll("Version 3", "another writer's rows");
    assertThat(TableFolder.versions(root)).containsExactly(1L, 2L, 3L, 4L);
  }
}
