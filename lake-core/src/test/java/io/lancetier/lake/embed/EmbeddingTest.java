package io.lancetier.lake.embed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.FragmentInfo;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.WriteListener;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.index.IndexType;

/** A vector is true to its text, and each text is paid for once. */
class EmbeddingTest extends WithModel {
  @ParameterizedTest
  @ValueSource(strings = {"2.0", "2.1", "2.2"})
  void onlyTextsThatHaveChangedCostACall(String format) {
    start("file_format_version", format);
    commit(Texts.of(0, 100, id -> id == 0 ? null : id == 1 ? " " : "text " + id % 50));
    assertThat(fill()).hasSize(50).doesNotHaveDuplicates();
    assertThat(Texts.withoutVector(plain)).containsExactlyInAnyOrder(0L, 1L);

    commit(Map.of(2L, Texts.UNCHANGED, 3L, "text 3", 4L, "new", 5L, "", 200L, "text 9"));
    assertThat(Texts.withoutVector(plain)).containsExactlyInAnyOrder(0L, 1L, 4L, 5L);
    assertThat(report().waitingRows()).isOne();
    assertThat(fill()).containsExactly("new");

    TableOptions reload = plain.with(Map.of("write_mode", "overwrite"));
    Texts.start(reload)
        .collect(Texts.write(reload, 9, Texts.of(0, 50, id -> "text " + id)))
        .finish();
    assertThat(Texts.withoutVector(plain)).isEmpty();
    assertThat(fill()).isEmpty();
    assertThat(report())
        .isEqualTo(
            new VectorReport("vector", "text", "m-8", 8, false, 0, 0, 3, 51, 48 + 3 + 50, 0));
  }

  @Test
  void aWritersOwnVectorsAreReplacedAndThenLeftOut() {
    plain = Tables.options(dir);
    options = plain.with(server.properties("m-16"));
    TestSink own = TestSink.start(plain, "id");
    own.run(0, 20);
    String pending = own.write(20, 30).snapshot();
    assertThatThrownBy(() -> ModelCheck.run(plain.with(server.properties("m-8")), true))
        .hasMessageContaining("have 8 values, and the column takes 16");

    TableRules.store(options, false);
    assertThat(fill()).hasSize(20);
    TestSink.restore(plain, pending, "id").change(0, List.of(Map.entry(40L, 1))).checkpoint();

    assertThat(Texts.withoutVector(plain)).hasSize(11);
    assertThat(Fields.names(Tables.with(plain, Snapshot::schema).getFields()))
        .containsExactly("id", "revision", "tag", "labels", "text", "vector", "vector__hash");
  }

  @Test
  void aBackfillWritesNoOtherColumnAndPaysNothingTwiceWhereverItDies() {
    plain = Tables.options(dir, "compaction.min_fragments", "2");
    sink = Texts.start(plain);
    commit(0, 150);
    commit(150, 300);
    Set<String> files = Tables.with(plain, Snapshot::dataFiles);
    options = plain.with(server.properties("m-8")).with(Map.of("vector.embed.batch_size", "10"));
    TableRules.store(options, false);

    try (Faults faults = new Faults(plain)) {
      int point = 0;
      do {
        Texts.withoutVector(plain);
        faults.crashAt(point++);
      } while (faults.crashes(() -> Texts.fill(options)));
    }

    assertThat(server.takePaid()).hasSize(300);
    assertThat(Texts.withoutVector(plain)).isEmpty();
    assertThat(Tables.with(plain, Snapshot::dataFiles)).containsAll(files).hasSize(4);
    assertThat(Tables.files(plain, "_lance_tier")).noneMatch(file -> file.contains("/data/"));
  }

  @Test
  void vectorsThatLoseARaceArePlacedAgainWithoutACall() {
    start("compaction.min_fragments", "2");
    commit(0, 10);
    commit(10, 20);
    try (Faults faults = new Faults(plain)) {
      faults.before(
          "commit rows",
          () -> {
            commit(Map.of(3L, "changed", 4L, Texts.DELETE));
            new Outside(plain).compact();
          });
      assertThat(fill()).hasSize(21).doesNotHaveDuplicates();
    }
    assertThat(Texts.withoutVector(plain)).isEmpty();
    assertThat(Tables.ids(plain)).hasSize(19);
  }

  @Test
  void aFileOfVectorsIsNotCommittedBesideATextThatHasChangedInPlace() {
    start();
    commit(0, 10);
    try (Faults faults = new Faults(plain)) {
      faults.before("commit rows", () -> replaceTexts("other"));
      fill();
    }
    Tables.with(
        plain,
        latest ->
            LongStream.rangeClosed(1, latest.version())
                .mapToObj(version -> latest.withVersion(version, Texts::withoutVector))
                .toList());
    assertThat(Texts.withoutVector(plain)).isEmpty();
  }

  /** As another tool would, in the first fragment. */
  private void replaceTexts(String prefix) {
    Tables.with(
        plain,
        latest -> {
          FragmentInfo first = latest.fragments().get(0);
          RowUpdate update = new RowUpdate(latest);
          Schema texts = new Schema(List.of(Texts.SCHEMA.findField("text")));
          try (RowWriter writer =
              new RowWriter(latest.table(), texts, latest.format(), plain, WriteListener.NONE)) {
            for (long id = 0; id < first.physicalRows(); id++) {
              writer.write(
                  id < 2 ? prefix + id : "text " + id,
                  ((BytesColumn) writer.columns().get(0))::append);
            }
            update.replaceColumns(first.id(), writer.finish().get(0));
          }
          return update.commit(Map.of());
        });
  }

  private List<Long> nearest(String model, String text) {
    return Tables.with(
        plain,
        latest ->
            Tables.idsByAnyReader(
                latest,
                new Scan()
                    .nearest(
                        "vector", ModelServer.vectorOf(model, text), 3, Tables.ranking(Metric.L2)),
                true));
  }

  @Test
  void aTextThatAnotherToolHasChangedIsEmptiedWithoutAModelAndThenEmbedded() {
    start("index.vector.type", "ivf_flat");
    commit(0, 50);
    commit(50, 500);
    Tables.maintain(options);
    server.takePaid();

    replaceTexts("other");
    Tables.maintain(plain);
    assertThat(Texts.withoutVector(plain)).containsExactlyInAnyOrder(0L, 1L);
    Tables.maintain(options);

    assertThat(server.takePaid()).containsExactlyInAnyOrder("other0", "other1");
    assertThat(nearest("m-8", "other1")).contains(1L);
    assertThat(nearest("m-8", "text 7")).contains(7L).doesNotHaveDuplicates();
  }

  @Test
  void anIndexWaitsForAFragmentsVectorsAndThenGrowsByASegment() {
    start("index.vector.type", "ivf_flat");
    plain = plain.with(Map.of("compaction.min_fragments", "8"));
    commit(0, 1000);
    Tables.maintain(options);
    Set<UUID> first = Tables.with(plain, TableIndex::of).get(0).uuids();
    commit(Map.of(1L, "text 1", 2L, "new"));
    commit(Map.of(3L, "text 3"));

    Tables.maintain(plain);
    assertThat(Tables.report(plain).indexes().get(0).unindexedRows()).isEqualTo(2);
    Tables.maintain(options);

    assertThat(Tables.with(plain, TableIndex::of).get(0).uuids()).containsAll(first).hasSize(2);
    assertThat(nearest("m-8", "new")).contains(2L);
    assertThat(nearest("m-8", "text 1")).contains(1L).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(strings = {"n-8", "n-12"})
  void aNewModelTakesOverInOneVersionAndTheIndexFollows(String model) {
    start();
    commit(0, 300);
    fill();
    new Outside(plain).index("theirs", "vector", IndexType.IVF_FLAT);
    long before = Tables.version(plain);
    try (Filler old =
        new Filler(
            plain.with(
                Map.of(
                    "vector.embed.endpoint",
                    server.endpoint(),
                    "vector.embed.api_key",
                    ModelServer.KEY)),
            "old",
            CycleListener.NONE)) {
      old.runTurn();
      TableOptions next = plain.with(server.properties(model));
      TableRules.store(next, false);
      Tables.maintain(next);

      Tables.with(
          plain,
          latest ->
              LongStream.rangeClosed(before, latest.version())
                  .mapToObj(
                      version ->
                          assertThat(latest.withVersion(version, Texts::withoutVector))
                              .contains(Set.of()))
                  .toList());
      assertThat(report().model()).isEqualTo(model);
      assertThat(nearest(model, "text 7")).contains(7L);
      assertThat(server.takePaid()).hasSize(300);

      commit(300, 301);
      old.runToCompletion();
      assertThat(server.takePaid())
          .as("the old model's endpoint is not asked for the new one")
          .isEmpty();
    }
  }

  @Test
  void aWithdrawnModelLeavesAPlainColumn() {
    start();
    commit(0, 5);
    fill();
    TableRules.store(plain.with(Map.of("vector.embed.model", "none")), false);
    assertThat(Tables.with(plain, Snapshot::schema).getFields())
        .hasSize(4)
        .noneMatch(EmbeddedColumn::isDerived);
    assertThat(Texts.withoutVector(plain)).isEmpty();
    assertThat(Tables.with(plain, VectorReport::of)).isEmpty();
  }

  @Test
  void aRollbackIsNotHinderedByVectorsThatCameLater() {
    start();
    fill();
    commit(0, 5);
    String savepoint = sink.stopWithSavepoint();
    commit(5, 9);
    fill();
    TestSink.restore(
        Texts.setup(
            plain.with(
                Map.of(
                    "on_rewind", "rollback", "rollback_from_version", "" + Tables.version(plain)))),
        savepoint);
    fill();
    assertThat(Tables.ids(plain)).hasSize(5);
    assertThat(Texts.withoutVector(plain)).isEmpty();
  }
}
