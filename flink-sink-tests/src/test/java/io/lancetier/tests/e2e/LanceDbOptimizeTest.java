package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import java.nio.file.Files;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** LanceDB's {@code optimize()} beside maintenance. */
@Tag("e2e")
class LanceDbOptimizeTest extends WithLanceDb {
  /**
   * LanceDB reads, merges into and compacts the table as each step of a deferred remap leaves it.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "withdraw index",
        "commit deferred rewrite",
        "commit index",
        "stop",
        "release lease"
      })
  void optimizeSpoilsNoIndexWhereverMaintenanceEnds(String step) throws Exception {
    start();
    lanceDb(
        "table.createIndex('id').then(() => table.createIndex('tag', {config: Index.bitmap()}))"
            + ".then(() => table.createIndex('labels', {config: Index.labelList()}))");
    try (Faults faults = new Faults(table)) {
      if (step.equals("stop")) {
        faults.after(
            "record reuse entries",
            () -> {
              throw new CancellationException();
            });
        assertThatThrownBy(() -> Tables.cycle(table)).isInstanceOf(CancellationException.class);
      } else {
        faults.after(step, faults::crash);
        assertThat(faults.crashes(() -> Tables.cycle(table))).isTrue();
      }
    }
    checkScalarQueries();
    assertThat(
            lanceDb(
                "table.query().where('id = 41').toArrow().then(row =>"
                    + " table.mergeInsert('id').whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(row)).then(done"
                    + " => [done.numUpdatedRows, done.numInsertedRows])"))
        .isEqualTo("[1,0]");
    deleteEveryFifthAndOptimize();
    checkScalarQueries();
    Tables.maintain(table);
    checkScalarQueries();
  }

  /**
   * The segment keeps the addresses of the fragments that it gave up, beside the one that follows.
   */
  @ParameterizedTest
  @ValueSource(strings = {"withdraw index", "commit deferred rewrite"})
  void aSegmentThatWasNeverCaughtUpCountsNoRowTwice(String step) throws Exception {
    start("index.id.type", "btree", "compaction.min_fragments", "99");
    Tables.maintain(table);
    change(Tables.range(0, 50), -1);
    try (Faults faults = new Faults(table)) {
      faults.after(step, faults::crash);
      assertThat(faults.crashes(() -> Tables.cycle(table))).isTrue();
    }
    Tables.maintain(table);
    assertThat(Tables.report(table).indexes()).allMatch(index -> index.segments() == 2);

    checkScalarQueries();
    deleteEveryFifthAndOptimize();
    checkScalarQueries();
  }

  private void deleteEveryFifthAndOptimize() throws Exception {
    lanceDb("table.delete('id % 5 = 0').then(() => table.optimize())");
    model.keySet().removeIf(id -> id % 5 == 0);
  }

  private void checkScalarQueries() throws Exception {
    assertThat(
            lanceDb(
                "Promise.all([where('id >= 0'), where(`tag = 't1'`), where(`array_has_any(labels,"
                    + " ['a1'])`), table.countRows('id >= 0'), table.countRows(`tag != ''`),"
                    + " ids(table.vectorSearch(Array(16).fill(0)).where('id < 30').limit(99))])"))
        .isEqualTo(
            "[%s,%s,%s,%d,%d,%s]"
                .formatted(
                    modelIds(id -> true),
                    modelIds(id -> (id + model.get(id)) % 5 == 1),
                    modelIds(id -> id % 3 == 1),
                    model.size(),
                    model.size(),
                    modelIds(id -> id < 30)));
  }

  @Test
  void anIndexThatOptimizeHasSpoiltIsNotUsedHereAndIsRepaired() throws Exception {
    start("index.id.type", "btree", "compaction.min_fragments", "99");
    maintainer().runToCompletion();
    Tables.cycle(Tables.options(table.location(), "compaction.max_reuse_entries", "4"));
    deleteEveryFifthAndOptimize();
    assertThat(lanceDb("where('id >= 0')")).isNotEqualTo(modelIds(id -> true));

    assertThat(
            Cli.run("scan", table.location(), "--filter", "id >= 0", "--columns", "id").ok().out())
        .hasLineCount(model.size());
    assertThat(Cli.run("maintain", table.location()).ok().err())
        .contains("build the index 'id_idx' again");
    checkScalarQueries();
  }

  @Test
  void aRacingOptimizerCostsNoRowAndNoIndex() throws Exception {
    start(
        "index.id.type",
        "btree",
        "index.tag.type",
        "bitmap",
        "index.labels.type",
        "label_list",
        "index.text.type",
        "inverted",
        "index.vector.type",
        "ivf_flat",
        "compaction.min_fragments",
        "3");
    maintainer().runToCompletion();
    String optimizer =
        """
        const fs = require('fs');
        while (!fs.existsSync('stop')) {
          await table.checkoutLatest();
          await table.optimize().then(() => fs.appendFileSync('optimized', '.'), lost => {});
          await new Promise(resume => setTimeout(resume, 150));
        }
        """;
    Random random = new Random(1);
    try (Child racer = Tools.startNode(dir, "lancedb", PRELUDE + optimizer)) {
      for (int round = 1; round <= 12 || dir.resolve("optimized").toFile().length() < 5; round++) {
        assertThat(racer.process().isAlive()).as(racer.output()).isTrue();
        change(
            random.longs(60, 0, 1000).distinct().filter(id -> id % 20 != 1).boxed().toList(),
            round % 4 == 0 ? -1 : round);
        maintainer().runCycle(false);
      }
      Files.createFile(dir.resolve("stop"));
      racer.succeed();
    }
    maintainer().runToCompletion();
    assertThat(Tables.revisions(table)).isEqualTo(model);
    assertThat(Tables.report(table).indexes())
        .hasSize(5)
        .allMatch(index -> index.maintained() && index.unindexedRows() == 0);
    for (String queries : List.of("id", "tag", "labels", "text words", "vector")) {
      checkQueriesOn(queries);
    }
  }

  /** Segments that have been added, merged, remapped and left with dead fragments. */
  @ParameterizedTest
  @CsvSource({"ivf_flat,zonemap", "ivf_pq,btree", "ivf_hnsw_sq,btree"})
  void indexesOfSeveralSegmentsAnswerRightlyBeforeAndAfterIt(String vectorType, String scalarType)
      throws Exception {
    start(
        "index.text.type",
        "inverted",
        "index.vector.type",
        vectorType,
        "index.id.type",
        scalarType,
        "compaction.min_fragments",
        "99");
    for (long from = 800; from < 1150; from += 50) {
      Tables.maintain(table);
      change(Tables.range(from, from + 50), 0);
    }
    change(Tables.range(500, 630), -1);
    Tables.maintain(table);
    assertThat(Tables.report(table).indexes())
        .allMatch(index -> index.segments() > 2 && index.deadFragments() > 0);

    List.of("id", "text words", "vector")
        .forEach(column -> assertThatCode(() -> checkQueriesOn(column)).doesNotThrowAnyException());
    change(Tables.range(1150, 1200), 0);
    lanceDb("table.optimize()");
    List.of("id", "text words", "vector")
        .forEach(column -> assertThatCode(() -> checkQueriesOn(column)).doesNotThrowAnyException());
  }
}
