package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.admin.Storage;
import io.lancetier.lake.admin.Tags;
import io.lancetier.lake.admin.Verification;
import io.lancetier.lake.admin.erase.Holder;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.read.ReaderPin;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.Edit;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Recovery, maintenance, conflicts and the operator's commands, on each kind of object store. */
abstract class OnObjectStore {
  @TempDir Path dir;

  abstract TableOptions onStore(String name, String... more);

  @Test
  void upsertsMaintenanceAndRollbackWork() throws Exception {
    String[] upkeep = {
      "index.id.type", "btree", "index.tag.type", "bitmap", "compaction.min_fragments", "3"
    };
    TableOptions table = onStore("upserts.lance", upkeep);
    TestSink sink = TestSink.start(table, "id");
    sink.run(0, 20);
    Tables.maintain(table);
    String savepoint =
        sink.change(
                0,
                List.of(Map.entry(1L, 5), Map.entry(2L, -1), Map.entry(3L, -1), Map.entry(20L, 5)))
            .checkpoint();
    Map<Long, Integer> saved = Tables.revisions(table);
    sink.run(30, 60);
    Tables.maintain(table);
    IndexOracle.checkVersions(table, 0);
    TestSink.restore(
        onStore(
            "upserts.lance",
            "on_rewind",
            "rollback",
            "rollback_from_version",
            "" + Tables.version(table)),
        savepoint,
        "id");
    Tables.maintain(onStore("upserts.lance", "cleanup.retain_for", "0s"));
    assertThat(Tables.revisions(table)).isEqualTo(saved).hasSize(19).containsEntry(1L, 5);
    assertThat(Tools.idsByLanceDb(dir, table, "id < 5")).containsExactly(0L, 1L, 4L);
  }

  @Test
  void thinningEmptiesFilesAndRemovesIndexFoldersOnAStore() throws Exception {
    TableOptions table = onStore("thinned.lance", "index.id.type", "btree");
    TestSink sink = TestSink.start(table, "id");
    List<Long> versions = new ArrayList<>();
    for (int round = 0; round < 6; round++) {
      int revision = round;
      sink.change(0, Tables.range(0, 100).stream().map(id -> Map.entry(id, revision)).toList())
          .checkpoint();
      Tables.maintain(table);
      versions.add(Tables.version(table));
    }
    new ReaderPin(table, "query").moveTo(versions.get(3));

    Tables.thinAfter(table, Duration.ofHours(2));

    LanceTable store = new LanceTable(table);
    store.withVersion(
        versions.get(2),
        old -> {
          try (LanceFile data =
              new LanceFile(store, store.dataFileUri(old.dataFiles().iterator().next()))) {
            assertThat(data.rows()).isZero();
          }
          return assertThat(
                  BTreeFiles.pageData(store, TableIndex.of(old).get(0).segments().get(0).uuid()))
              .isEmpty();
        });
    assertThatThrownBy(() -> store.withVersion(versions.get(2), Tables::revisions))
        .isInstanceOf(EngineException.class);
    assertThat(store.<Map<Long, Integer>>withVersion(versions.get(3), Tables::revisions))
        .hasSize(100)
        .containsEntry(0L, 3);
    assertThat(Tools.idsByLanceDb(dir, table, "id >= 0 AND revision = 5"))
        .isEqualTo(Tables.range(0, 100));
  }

  @Test
  void vectorsAreFilledKeptAndSwitchedOnAStore() {
    try (ModelServer server = new ModelServer()) {
      TableOptions table = onStore("embedded").with(server.properties("m-8"));
      TestSink sink = Texts.start(table);
      for (int round = 0; round < 2; round++) {
        sink.collect(
                Texts.write(
                    table, round, Texts.of(round * 10, 20 + round * 10, id -> "text " + id)))
            .checkpoint();
        Tables.maintain(table);
      }
      assertThat(server.takePaid()).hasSize(30);
      TableOptions next = table.with(server.properties("n-4"));
      TableRules.store(next, false);
      Tables.maintain(next);
      assertThat(Texts.withoutVector(table)).isEmpty();
      assertThat(Tables.report(table).embeddings())
          .singleElement()
          .matches(column -> column.length() == 4);
    }
  }

  @Test
  void aReceiptOutlastsAnotherToolsCleanupOnAStore() {
    TableOptions table = onStore("cleaned");
    String state = TestSink.start(table).run(0, 30);
    new Outside(table).compact();
    new Outside(table).removeOldVersions();
    TestSink.restore(table, state).run(30, 40);
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 40));
  }

  @Test
  void heldPartialUpdatesLandOnAStore() {
    TableOptions table = onStore("partial", "missing_columns", "keep");
    Tables.appendFragments(table, 0, 3, 10);
    new Outside(table).delete("id = 1");
    TestSink sink = TestSink.start(table, "id");
    for (long id = 0; id < 30; id += 5) {
      sink.collect(
              Edit.write(
                  table,
                  Edit.schema("revision"),
                  0,
                  List.of(Edit.put(id, 7, "revision"), Edit.put(1, 8, "revision"))))
          .snapshot();
    }
    sink.complete();

    assertThat(Tables.revisions(table)).hasSize(30).containsEntry(25L, 7).containsEntry(1L, 8);
    assertThat(
            Tables.<List<Long>>with(
                table, latest -> Tables.ids(latest, new Scan().filter("text IS NULL"), false)))
        .containsExactly(1L);
  }

  @Test
  void ofTwoRacingAttemptsOneLandsAndALostAnswerRepeatsNothing() {
    TableOptions table = onStore("raced");
    TestSink zombie = TestSink.start(table);
    String state = zombie.write(0, 10).snapshot();
    try (Faults faults = new Faults(table)) {
      faults.before("commit rows", zombie::complete);
      TestSink sink = TestSink.restore(table, state);
      faults.after("commit rows", Faults::storeFails);
      sink.run(10, 20);
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 20));
  }

  @Test
  void writersThatCommitAtOnceLoseNoRowAndRepeatNoKey() {
    TableOptions table = onStore("shared");
    TestSink.start(table, "id");
    Parallel.map(
        List.of(0, 1, 2),
        3,
        writer -> TestSink.start(table, "id").run(writer * 20L, writer * 20L + 40));
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 80));
  }

  @Test
  void aTableIsTaggedRestoredErasedAndVerified() {
    TableOptions table = onStore("operated", "index.id.type", "btree");
    TestSink sink = TestSink.start(table, "id");
    sink.run(0, 20);
    Tables.maintain(table);
    new Tags(table).create("good", null, false);
    sink.change(0, List.of(Map.entry(7L, 5), Map.entry(2L, -1))).checkpoint();
    Admin.restore(table, "good");
    assertThat(Admin.changes(table, "good")).isEmpty();
    sink.change(0, List.of(Map.entry(7L, 6))).snapshot();
    Storage storage = Tables.with(table, Storage::of);
    assertThat(
            List.of(
                storage.liveData(),
                storage.deletedRows(),
                storage.indexes(),
                storage.history(),
                storage.orphans()))
        .allMatch(bytes -> bytes > 0);
    assertThat(Admin.eraser(table, "id = 7").run().holders())
        .extracting(Holder::kind)
        .containsExactlyInAnyOrder("tag", "pending commit");

    sink.complete();
    new Tags(table).delete("good", false);
    assertThat(Admin.eraser(table, "id = 7").run().holders()).isEmpty();
    Tables.with(
        table,
        latest -> {
          TableFiles files = new TableFiles(latest);
          for (String path : files.list()) {
            try (Snapshot rows = files.openAlone(path).orElse(null)) {
              assertThat(rows == null ? List.<Long>of() : Tables.ids(rows, new Scan(), false))
                  .as(path)
                  .doesNotContain(7L);
            }
          }
          return assertThat(files.list()).isNotEmpty();
        });
    assertThat(Verification.run(Admin.of(table), false))
        .matches(found -> found.sound() && found.rows() == 19);
  }
}
