package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;

/** A keyed table, its model, and a current LanceDB on it. */
abstract class WithLanceDb {
  /** Each query gives its sorted ids, by whatever plan LanceDB picks. */
  static final String PRELUDE =
      """
      const table = await (await lancedb.connect('.')).openTable('t'), Index = lancedb.Index;
      const ids = async query => (await query.select(['id']).toArray()).map(row => Number(row.id)).sort((a, b) => a - b);
      const where = filter => ids(table.query().where(filter));
      const search = (column, word) => ids(table.query().fullTextSearch(word, {columns: column}).limit(100000));
      const recall = async () => {
        let found = 0;
        for (const row of await table.query().where('id % 20 = 1 AND id < 400').toArray()) {
          const near = () => table.vectorSearch(Array.from(row.vector)).column('vector').limit(10);
          const exact = await ids(near().bypassVectorIndex());
          found += (await ids(near().refineFactor(5))).filter(id => exact.includes(id)).length;
        }
        return found / 200;
      };
      """;

  @TempDir Path dir;
  private final ProcessWorkers workers = new ProcessWorkers();
  final Map<Long, Integer> model = new TreeMap<>();
  TableOptions table;
  TestSink sink;

  @AfterEach
  void endProcesses() {
    workers.close();
  }

  void start(String... properties) {
    table = Tables.options(dir.resolve("t.lance"), properties);
    sink = TestSink.start(table, "id");
    for (int i = 0; i < 8; i++) {
      change(Tables.range(i * 100, i * 100 + 100), 0);
    }
  }

  /** A revision of -1 deletes. */
  void change(List<Long> ids, int revision) {
    sink.change(0, ids.stream().map(id -> Map.entry(id, revision)).toList()).checkpoint();
    ids.forEach(id -> model.compute(id, (key, old) -> revision < 0 ? null : revision));
  }

  Maintainer maintainer() {
    return new Maintainer(table, "job", workers, CycleListener.NONE);
  }

  String lanceDb(String expression) throws Exception {
    return Tools.node(
        dir, "lancedb", PRELUDE + "console.log(JSON.stringify(await " + expression + "));");
  }

  String modelIds(Predicate<Long> test) {
    return model.keySet().stream().filter(test).toList().toString().replace(" ", "");
  }

  void checkQueriesOn(String column) throws Exception {
    switch (column) {
      case "id" ->
          assertThat(lanceDb("where('id BETWEEN 37 AND 911')"))
              .isEqualTo(modelIds(id -> id >= 37 && id <= 911));
      case "tag" ->
          assertThat(lanceDb("where(`tag = 't1'`)"))
              .isEqualTo(modelIds(id -> (id + model.get(id)) % 5 == 1));
      case "labels" ->
          assertThat(lanceDb("where(`array_has_any(labels, ['a1'])`)"))
              .isEqualTo(modelIds(id -> id % 3 == 1));
      case "labels words" ->
          assertThat(lanceDb("search('labels', 'a1')")).isEqualTo(modelIds(id -> id % 3 == 1));
      case "text" ->
          assertThat(lanceDb("where(`contains(text, 'word3 ')`)"))
              .isEqualTo(modelIds(id -> id % 11 == 3));
      case "text words" ->
          assertThat(
                  lanceDb(
                      "Promise.all([search('text', 'word3'),"
                          + " ids(table.query().fullTextSearch('word3', {columns:"
                          + " 'text'}).where('id % 2 = 0').limit(100000))])"))
              .isEqualTo("[%s,%s]", modelIds(id -> id % 11 == 3), modelIds(id -> id % 22 == 14));
      default -> assertThat(Double.parseDouble(lanceDb("recall()"))).isGreaterThan(0.85);
    }
  }
}
