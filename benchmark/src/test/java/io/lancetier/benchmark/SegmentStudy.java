package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.benchmark.FileLedger.Bytes;
import io.lancetier.benchmark.FileLedger.Kind;
import io.lancetier.benchmark.LanceDb.Answers;
import io.lancetier.benchmark.LanceDb.Query;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What eight rounds of updates cost in index bytes, and how LanceDB searches the table after them.
 */
final class SegmentStudy {
  /** The most that each figure should be. */
  static final Map<String, Double> LIMITS =
      Map.of(
          "segments_whole_indexes_written", 1.0,
          "segments_unindexed_rows", 0.0,
          "segments_differing_searches", 0.0,
          "segments_recall_lost", 0.02,
          "segments_vector_ms_vs_fresh", 1.5,
          "segments_text_ms_vs_fresh", 1.5,
          "segments_key_ms_vs_fresh", 1.5);

  private static final int DOCUMENTS = 50_000;
  private static final int ROUNDS = 8;
  private static final int QUERIES = 50;
  private static final int PASSES = 5;

  /** So many keep the sampling error of a difference in recall well below its limit. */
  private static final int RECALL_QUERIES = 500;

  private final Documents documents = new Documents(DOCUMENTS, DOCUMENTS / 100, 1);
  private final Map<String, Double> figures = new TreeMap<>();
  private final Path kept;
  private final Path fresh;

  private SegmentStudy(Path folder) {
    kept = folder.resolve("kept.lance");
    fresh = folder.resolve("fresh.lance");
  }

  public static void main(String[] args) throws Exception {
    Meter.serve(folder -> new SegmentStudy(folder).run());
  }

  private Map<String, Double> run() throws IOException {
    update();
    new SinkKeeper(fresh, documents).close();
    documents.check(kept);
    documents.check(fresh);
    try (LanceDb reader = new LanceDb()) {
      compareRows(reader);
      time(reader, "vector_ms", Documents.vectorSearches(QUERIES));
      time(reader, "text_ms", Documents.textSearches(QUERIES, null, Documents.NEAREST));
      time(reader, "key_ms", documents.lookups(QUERIES));
    }
    return figures;
  }

  private void update() throws IOException {
    FileLedger ledger = new FileLedger(kept);
    try (SinkKeeper keeper = new SinkKeeper(kept, documents)) {
      Bytes whole = ledger.takeWritten();
      for (int round = 0; round < ROUNDS; round++) {
        keeper.commit(documents.change());
        keeper.maintainWhole();
        ledger.look();
        List<TableReport.Index> indexes = Tables.report(Tables.options(kept)).indexes();
        assertThat(indexes).hasSameSizeAs(documents.indexes());
        for (TableReport.Index index : indexes) {
          figures.merge("unindexed_rows", (double) index.unindexedRows(), Math::max);
          figures.put(index.column() + "_segments", (double) index.segments());
        }
      }
      Bytes written = ledger.takeWritten();
      Map.of(
              "whole_indexes_written", new Kind[] {Kind.VECTOR_INDEX, Kind.TEXT_INDEX},
              "whole_indexes_written_with_key", Kind.INDEXES,
              "vector_indexes_written", new Kind[] {Kind.VECTOR_INDEX},
              "text_indexes_written", new Kind[] {Kind.TEXT_INDEX},
              "key_indexes_written", new Kind[] {Kind.KEY_INDEX})
          .forEach((name, kinds) -> figures.put(name, written.of(kinds) / whole.of(kinds)));
    }
  }

  private void compareRows(LanceDb reader) throws IOException {
    double plain = differing(reader, null);
    // One filter goes through the key's index, and the other cannot.
    double filtered = differing(reader, "id < " + DOCUMENTS / 2) + differing(reader, "id % 3 = 1");
    figures.put("differing_searches", plain + filtered);
    figures.put("differing_searches_with_filter", filtered);
    List<Query> searches = Documents.vectorSearches(RECALL_QUERIES);
    List<Answers> answers = reader.query(searches, 0, kept, fresh);
    figures.put("recall", documents.recall(searches, answers.get(0)));
    figures.put("recall_fresh", documents.recall(searches, answers.get(1)));
    figures.put("recall_lost", figures.get("recall_fresh") - figures.get("recall"));
  }

  private double differing(LanceDb reader, String filter) throws IOException {
    List<List<List<Long>>> ids =
        reader.query(Documents.textSearches(QUERIES, filter, DOCUMENTS), 0, kept, fresh).stream()
            .map(
                answers ->
                    answers.ids().stream().map(found -> found.stream().sorted().toList()).toList())
            .toList();
    assertThat(ids.get(1)).noneMatch(List::isEmpty);
    return IntStream.range(0, QUERIES)
        .filter(i -> !ids.get(0).get(i).equals(ids.get(1).get(i)))
        .count();
  }

  private void time(LanceDb reader, String name, List<Query> queries) throws IOException {
    List<Answers> answers = reader.query(queries, PASSES, kept, fresh);
    figures.put(name, answers.get(0).medianMillis());
    figures.put(name + "_fresh", answers.get(1).medianMillis());
    figures.put(name + "_vs_fresh", figures.get(name) / figures.get(name + "_fresh"));
  }
}
