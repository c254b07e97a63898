package io.lancetier.lake.admin;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.catalog.Alterations;
import io.lancetier.lake.commit.RowStatements;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.read.Selection;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RestoreTest {
  @TempDir Path dir;
  private TableOptions table;
  private TestSink sink;

  @BeforeEach
  void start() {
    table =
        Tables.options(
            dir.resolve("t"),
            "compaction.min_fragments",
            "2",
            "index.id.type",
            "btree",
            "index.tag.type",
            "bitmap",
            "index.text.type",
            "inverted");
    sink = TestSink.start(table, "id");
  }

  private void spoil() {
    sink.change(0, List.of(Map.entry(1L, 5), Map.entry(2L, -1), Map.entry(100L, 5))).checkpoint();
  }

  @Test
  void anyEarlierVersionComesBackWhileTheSinkGoesOnAndIndexesStayRight() {
    SplittableRandom random = new SplittableRandom(3);
    Map<Long, Map<Long, Integer>> seen = new TreeMap<>();
    for (int round = 0; round < 14; round++) {
      int revision = round;
      sink.change(
              0,
              Stream.generate(
                      () -> Map.entry(random.nextLong(60), random.nextInt(4) == 0 ? -1 : revision))
                  .limit(25)
                  .toList())
          .checkpoint();
      seen.put(Tables.version(table), Tables.revisions(table));
      if (round % 2 == 0) {
        Tables.maintain(table);
      }
      if (round % 3 == 2) {
        long version = List.copyOf(seen.keySet()).get(random.nextInt(seen.size()));
        Restore plan = Restore.run(Admin.of(table), "" + version, true);
        Restore done = Admin.restore(table, version);
        assertThat(Tables.revisions(table)).isEqualTo(seen.get(version));
        assertThat(List.of(done.rowsAdded(), done.rowsRemoved()))
            .containsExactly(plan.rowsAdded(), plan.rowsRemoved());
        assertThat(Admin.changes(table, version)).isEmpty();
        IndexOracle.check(table);
      }
    }
    Tables.maintain(table);
    IndexOracle.check(table);
  }

  @Test
  void aRestoredJobCommitsNothingTwiceAndLosesNothingPending() {
    sink.run(0, 20);
    long good = Tables.version(table);
    String landed = sink.write(20, 30).checkpoint();
    Admin.restore(table, good);
    new Outside(table).removeOldVersions();
    sink = TestSink.restore(table, landed, "id");
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 20));

    good = Tables.version(table);
    spoil();
    String pending = sink.write(20, 25).snapshot();
    Admin.restore(table, good);
    TestSink.restore(table, pending, "id");
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 25));
  }

  @Test
  void anUpsertThatRacesItLeavesNoKeyTwiceAndALostAnswerNoRow() {
    sink.run(0, 20);
    long good = Tables.version(table);
    Map<Long, Integer> rows = Tables.revisions(table);
    spoil();
    try (Faults faults = new Faults(table)) {
      faults.before(
          "commit rows",
          () -> {
            sink.change(0, List.of(Map.entry(2L, 9))).stopWithSavepoint();
            faults.after("commit rows", Faults::storeFails);
          });
      Admin.restore(table, good);
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(Tables.revisions(table)).isEqualTo(rows);
  }

  @Test
  void wholeFragmentsComeBackWithoutACopy() {
    sink.run(0, 20);
    long good = Tables.version(table);
    Set<String> files = Tables.with(table, Snapshot::dataFiles);
    RowStatements.delete(new Selection(table, List.of(), List.of()));
    Admin.restore(table, good);
    Tables.maintain(
        table.with(Map.of("cleanup.retain_for", "0s", "compaction.min_fragments", "8")));
    assertThat(Tables.with(table, Snapshot::dataFiles)).isEqualTo(files);
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 20));
  }

  @Test
  void droppedColumnsComeBackAndNewerOnesStay() {
    sink.run(0, 10);
    long good = Tables.version(table);
    JsonNode first = Tables.rows(table).get(0);
    Alterations alter = new Alterations(table);
    alter.add(List.of(Field.nullable("extra", ArrowType.Bool.INSTANCE)));
    alter.drop("labels");
    alter.rename("text", "body");
    alter.change(Field.nullable("revision", new ArrowType.Int(64, true)));
    Restore done = Admin.restore(table, good);
    assertThat(List.of(done.columnsBack(), done.columnsKept()))
        .containsExactly(List.of("labels"), List.of("extra"));
    JsonNode row = Tables.rows(table).get(0);
    assertThat(List.of(row.get("labels"), row.get("body"), row.get("vector")))
        .containsExactly(first.get("labels"), first.get("text"), first.get("vector"));
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 10));
  }

  @Test
  void aTableThatWasReplacedGoesBackWhole() {
    sink.run(0, 10);
    long good = Tables.version(table);
    new Outside(table).overwrite();
    assertThat(Admin.restore(table, good).replaced()).isTrue();
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 10));
  }

  @Test
  void restoredRowsHaveTheirVectorsWithoutACall() {
    try (ModelServer server = new ModelServer()) {
      table = Tables.options(dir.resolve("embedded"));
      TableOptions embedded = table.with(server.properties("m-8"));
      sink = Texts.start(embedded);
      sink.collect(Texts.write(table, 0, Texts.of(0, 10, id -> "text " + id))).checkpoint();
      Texts.fill(embedded);
      long good = Tables.version(table);
      sink.collect(Texts.write(table, 1, Texts.of(0, 5, id -> "wrong " + id))).checkpoint();
      Admin.restore(table, good);
      assertThat(Texts.withoutVector(table)).isEmpty();
    }
  }

  @Test
  void theDeletesThatItUndoesAreForgotten() {
    table = Tables.options(dir.resolve("ordered"), "sequence_column", "revision");
    sink = TestSink.start(table, "id");
    long empty = Tables.version(table);
    sink.change(0, List.of(Map.entry(1L, 9), Map.entry(2L, 9))).checkpoint();
    sink.change(0, List.of(Map.entry(1L, -1))).checkpoint();
    Admin.restore(table, empty);
    sink.change(0, List.of(Map.entry(1L, 3))).checkpoint();
    assertThat(Tables.revisions(table)).containsExactly(Map.entry(1L, 3));
  }

  @Test
  void aVectorIndexOfAnotherToolOutlastsARestoreOfEveryRow() {
    sink.write(0, 300).checkpoint();
    long good = Tables.version(table);
    TableOptions indexed = table.with(Map.of("index.vector.type", "ivf_flat"));
    Tables.maintain(indexed);
    new LanceTable(table)
        .updateMetadata(
            "forget declarations", Tables.version(table), Map.of(), Set.of(Declarations.KEY));
    new Alterations(table).drop("labels");
    Admin.restore(table, good);
    assertThat(Tables.report(table).indexes())
        .anyMatch(index -> index.column().equals("vector") && index.indexedRows() == 300);
  }

  @Test
  void aRunningAndARestoredJobFollowAWiderColumn() {
    sink.run(0, 10);
    sink.change(0, List.of(Map.entry(1L, 5), Map.entry(2L, -1))).snapshot();
    String pending = sink.change(0, List.of(Map.entry(3L, 6))).snapshot();
    new Alterations(table).change(Field.nullable("revision", new ArrowType.Int(64, true)));
    TestSink.restore(table, pending, "id");
    assertThat(Tables.revisions(table)).hasSize(9).containsEntry(1L, 5).containsEntry(3L, 6);

    TestSink running = TestSink.start(table, "id");
    running.change(0, List.of(Map.entry(4L, 7))).checkpoint();
    running.change(0, List.of(Map.entry(5L, 8))).snapshot();
    new Alterations(table).change(Field.nullable("revision", new ArrowType.Decimal(30, 0, 128)));
    running.complete();
    assertThat(Tables.revisions(table)).hasSize(9).containsEntry(4L, 7).containsEntry(5L, 8);
  }
}
