package io.lancetier.lake.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.file.RowAccess;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.index.IndexRecipe;
import io.lancetier.engine.index.TextQuery;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.maintenance.index.IndexRecord;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.ListColumn;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A search gives the same rows before and after its index has taken them in. */
class SearchDifferentialTest {
  private static final List<String> WORDS =
      List.of(
          "the",
          "and",
          "IT",
          "bread",
          "Breads",
          "market",
          "sandwich",
          "café",
          "cafe",
          "a-b",
          "日本語",
          "😀",
          "running",
          "run",
          "f".repeat(64));

  @TempDir Path dir;
  private final SplittableRandom random = new SplittableRandom(Long.getLong("seed", 3));

  private String words(int most) {
    return Stream.generate(() -> WORDS.get(random.nextInt(WORDS.size())))
        .limit(1 + random.nextInt(most))
        .collect(joining(" "));
  }

  /** A text goes into {@code text} whole, and into {@code labels} word by word. */
  private static void append(TableOptions options, int from, int to, IntFunction<String> texts) {
    Schema schema =
        new Schema(Stream.of("id", "text", "labels").map(Tables.SCHEMA::findField).toList());
    Tables.commit(
        options,
        Tables.write(
            options,
            schema,
            Tables.range(from, to),
            (columns, id) -> {
              ((FixedColumn) columns.get(0)).append(id);
              String text = texts.apply(id.intValue());
              if (text.isEmpty()) {
                columns.stream().skip(1).forEach(column -> column.appendNull(true));
                return;
              }
              ((BytesColumn) columns.get(1)).append(text.getBytes(UTF_8));
              List<String> parts = List.of(text.split(" ", -1));
              ListColumn labels = (ListColumn) columns.get(2);
              labels.begin(parts.size());
              parts.forEach(part -> ((BytesColumn) labels.elements()).append(part.getBytes(UTF_8)));
            }));
  }

  /** Words in double quotes are a phrase. */
  private static List<Long> find(TableOptions options, String column, String query) {
    return Tables.with(
        options,
        latest -> {
          List<Long> ids =
              TextSearch.of(latest, column, options)
                  .orElseThrow()
                  .find(
                      new TextQuery(query.replace("\"", ""), query.startsWith("\"")),
                      () -> new Scan().filter("id % 7 <> 6"),
                      Integer.MAX_VALUE)
                  .stream()
                  .map(TextQuery.Hit::id)
                  .toList();
          assertThat(ids).as(query).doesNotHaveDuplicates();
          return ids.isEmpty() ? List.of() : Tables.ids(latest, new Scan().rows(ids), false);
        });
  }

  private TableOptions indexed(String column, String tokenizer) {
    return Tables.options(
        dir,
        "index." + column + ".type",
        "inverted",
        "index." + column + ".base_tokenizer",
        tokenizer,
        "index." + column + ".with_position",
        "" + !tokenizer.equals("ngram"));
  }

  @ParameterizedTest
  @CsvSource({
    "text,simple",
    "text,whitespace",
    "text,raw",
    "text,ngram",
    "labels,simple",
    "labels,ngram"
  })
  void aTextSearchFindsUnindexedRowsAsItFindsIndexedOnes(String column, String tokenizer) {
    TableOptions options = indexed(column, tokenizer);
    IntFunction<String> texts = id -> id % 10 == 9 ? "" : words(id % 3 == 0 ? 1 : 6);
    append(options, 0, 60, texts);
    Tables.maintain(options);
    append(options, 60, 200, texts);
    new Outside(options).delete("id % 13 = 0");
    Map<String, List<Long>> before = new TreeMap<>();
    for (int i = Integer.getInteger("searches", 8); i > 0; i--) {
      String query = i % 2 == 0 && !tokenizer.equals("ngram") ? '"' + words(3) + '"' : words(2);
      before.put(query, find(options, column, query));
    }
    Tables.maintain(options);
    before.forEach(
        (query, ids) -> assertThat(ids).as(query).isEqualTo(find(options, column, query)));
    assertThat(before.values().stream().flatMap(List::stream)).anyMatch(id -> id >= 60);
  }

  @Test
  void aTextIndexThatAnotherToolHasGivenSeveralSegmentsFindsAllRows() {
    TableOptions options = indexed("text", "simple");
    append(options, 0, 20, id -> "bread");
    Tables.maintain(options);
    for (int from : List.of(20, 60)) {
      append(options, from, from + 40, id -> "bread");
      Tables.with(
          options, latest -> new IndexBuilds(latest).optimize(TableIndex.of(latest).get(0), 0));
    }

    assertThat(Tables.report(options).indexes().get(0).segments()).isEqualTo(3);
    assertThat(find(options, "text", "bread"))
        .isEqualTo(Tables.range(0, 100).stream().filter(id -> id % 7 != 6).toList());
  }

  @ParameterizedTest
  @CsvSource({
    "ngram,and,1",
    "ngram,the,0 1",
    "raw,IT,3",
    "whitespace,😀,5",
    "ngram,b😀c,5",
    "simple,ffffffffffffffffffffffffffffffffffffffffffffffffff,4"
  })
  void noTokenIsLeftOut(String tokenizer, String query, String ids) {
    TableOptions options = indexed("text", tokenizer);
    List<String> texts =
        List.of(
            "theatre tickets", "another sandwich", "plain soup", "IT", "f".repeat(50), "😀 ab😀cd");
    append(options, 0, texts.size(), texts::get);
    Tables.maintain(options);
    assertThat(find(options, "text", query).stream().map(Object::toString).collect(joining(" ")))
        .isEqualTo(ids);
  }

  @Test
  void aFreshRowRanksAmongTheIndexedOnesAndAFrequentWordIsFound() {
    TableOptions options = indexed("text", "simple");
    append(options, 0, 50, id -> id < 3 ? "bread and some other things" : "wine " + id);
    Tables.maintain(options);
    append(options, 50, 51, id -> "bread ".repeat(100));
    assertThat(find(options, "text", "bread")).containsExactly(0L, 1L, 2L, 50L);
    assertThat(find(options, "text", "the")).isEmpty();
    List<TextQuery.Hit> best =
        Tables.with(
            options,
            latest ->
                TextSearch.of(latest, "text", options)
                    .orElseThrow()
                    .find(new TextQuery("bread", false), Scan::new, 2));
    assertThat(best).extracting(TextQuery.Hit::id).containsExactly(RowAccess.address(1, 0), 0L);
  }

  @Test
  void anNgramIndexOfTheFirstReleaseAnswersRightlyAndIsBuiltAgain() {
    TableOptions options =
        Tables.options(dir, "index.text.type", "inverted", "index.text.base_tokenizer", "ngram");
    // Enough text for several scratch tables.
    append(
        options,
        0,
        30_000,
        id ->
            (id % 7000 == 1 ? "sandwich " : "soup ")
                + random.nextLong(0, Long.MAX_VALUE)
                + " "
                + "z".repeat(50));
    String old = "{\"base_tokenizer\":\"ngram\",\"language\":\"English\"}";
    TableRules.store(options, false);
    Tables.with(
        options,
        latest ->
            new IndexBuilds(latest)
                .buildAndCommit(new IndexRecipe("text_idx", "text", "inverted", old, null)));
    String record = IndexRecord.JSON.write(new IndexRecord("inverted" + old, 1, 0, 1, null));
    new LanceTable(options)
        .updateMetadata(
            "record",
            Tables.version(options),
            Map.of(IndexRecord.KEY_PREFIX + "text_idx", record),
            Set.of());
    TableOptions plain = Tables.options(dir);
    List<Long> sandwiches = List.of(1L, 7001L, 14_001L, 21_001L, 28_001L);
    assertThat(byEngine(plain, "and")).isEmpty();
    assertThat(find(plain, "text", "and")).isEqualTo(sandwiches);
    Tables.maintain(plain);
    assertThat(byEngine(plain, "and")).isEqualTo(sandwiches);
  }

  private static List<Long> byEngine(TableOptions options, String words) {
    return Tables.with(
        options, latest -> Tables.ids(latest, new Scan().matching("text", words), false));
  }

  @ParameterizedTest
  @CsvSource({"ivf_flat,cosine", "ivf_pq,dot", "ivf_pq,cosine", "ivf_hnsw_sq,l2"})
  void aVectorSearchKeepsItsMetricAndExactDistancesWhenItsIndexArrives(String type, String metric) {
    TableOptions plain = Tables.options(dir, "vector.ef", "5");
    Tables.append(plain, 0, 400);
    List<JsonNode> exact = nearest(plain.with(Map.of("vector.metric", metric)));
    TableOptions declared =
        Tables.options(dir, "index.vector.type", type, "index.vector.metric", metric);
    TableRules.store(declared, false);
    assertThat(nearest(plain)).isEqualTo(exact);
    Tables.maintain(declared);
    List<JsonNode> found = nearest(plain);
    IntStream.range(0, exact.size())
        .forEach(
            i -> {
              assertThat(found.get(i).get("id")).isEqualTo(exact.get(i).get("id"));
              assertThat(found.get(i).get(Scan.DISTANCE).asDouble())
                  .isCloseTo(exact.get(i).get(Scan.DISTANCE).asDouble(), within(1e-4));
            });

    // The old index stays until maintenance has replaced it.
    String other = metric.equals("l2") ? "cosine" : "l2";
    TableRules.store(declared.with(Map.of("index.vector.metric", other)), false);
    assertThat(nearest(plain))
        .isEqualTo(
            Tables.with(
                plain,
                latest ->
                    Tables.rows(
                        latest,
                        search(latest, plain.with(Map.of("vector.metric", other)))
                            .withoutIndexes())));
  }

  private static List<JsonNode> nearest(TableOptions options) {
    return Tables.with(options, latest -> Tables.rows(latest, search(latest, options)));
  }

  private static Scan search(Snapshot latest, TableOptions options) {
    return VectorSearch.of(latest, "vector", options)
        .nearest(new Scan().columns(List.of("id")), Tables.vector(9_000_000), 5);
  }
}
