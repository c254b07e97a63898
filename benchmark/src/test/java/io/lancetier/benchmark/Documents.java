package io.lancetier.benchmark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.benchmark.LanceDb.Answers;
import io.lancetier.benchmark.LanceDb.Query;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.types.Row;
import org.lance.index.Index;

/** A keyed search table of a fixed size, whose updates replace a row's text and its vector. */
final class Documents implements Workload {
  static final int NEAREST = 10;

  private static final int DIMENSIONS = 64;
  private static final int WORDS = 20_000;
  private static final int WORDS_IN_A_TEXT = 12;
  private static final int QUERIES = 30;
  private static final long SCATTER = 7_368_787;
  private static final float[][] CENTRES =
      LongStream.range(0, 500)
          .mapToObj(seed -> around(new float[DIMENSIONS], new SplittableRandom(-1 - seed), 2))
          .toArray(float[][]::new);

  private final int[] revisions;
  private final int rowsInACommit;
  private final int skew;
  private final SplittableRandom updates = new SplittableRandom(1);

  /** A share x of the keys gets x^(1/skew) of the draws, so a {@code skew} of 1 is uniform. */
  Documents(int size, int rowsInACommit, int skew) {
    this.revisions = new int[size];
    this.rowsInACommit = rowsInACommit;
    this.skew = skew;
  }

  @Override
  public Schema schema() {
    Field vector = Tables.SCHEMA.findField("vector");
    return new Schema(
        List.of(
            Tables.SCHEMA.findField("id"),
            Tables.SCHEMA.findField("text"),
            new Field(
                "vector",
                FieldType.nullable(new ArrowType.FixedSizeList(DIMENSIONS)),
                vector.getChildren())));
  }

  @Override
  public List<String> key() {
    return List.of("id");
  }

  @Override
  public List<Index> indexes() {
    // LanceDB is given what this sink chooses by itself.
    Map<String, Integer> sizing =
        Map.of(
            "numPartitions", Math.max(1, revisions.length / 4096), "numSubVectors", DIMENSIONS / 2);
    return List.of(
        new Index("id", "btree", "btree", Map.of()),
        new Index("text", "inverted", "fts", Map.of()),
        new Index("vector", "ivf_pq", "ivfPq", sizing));
  }

  @Override
  public Optional<Duration> expiry() {
    return Optional.empty();
  }

  @Override
  public long firstId() {
    return 0;
  }

  @Override
  public long size() {
    return revisions.length;
  }

  @Override
  public Row row(long id) {
    SplittableRandom random = seed(id);
    float[] vector = vector(random);
    // Zipf's law: a word's frequency falls with its rank.
    String text =
        random
            .doubles(WORDS_IN_A_TEXT)
            .mapToObj(draw -> "word" + (int) Math.pow(WORDS, draw))
            .collect(joining(" "));
    return new Row(id, 0, text, vector);
  }

  private SplittableRandom seed(long id) {
    return new SplittableRandom((long) revisions[(int) id] << 32 | id);
  }

  private static float[] vector(SplittableRandom random) {
    return around(CENTRES[random.nextInt(CENTRES.length)], random, 1);
  }

  private static float[] around(float[] centre, SplittableRandom random, float width) {
    float[] vector = new float[DIMENSIONS];
    for (int i = 0; i < DIMENSIONS; i++) {
      vector[i] = centre[i] + width * (random.nextFloat() - 0.5f);
    }
    return vector;
  }

  @Override
  public List<Row> change() {
    // The popular keys are scattered, as they would be, over all of the table's files and pages.
    int[] ids =
        updates
            .doubles()
            .mapToInt(draw -> (int) ((long) (Math.pow(draw, skew) * size()) * SCATTER % size()))
            .distinct()
            .limit(rowsInACommit)
            .toArray();
    IntStream.of(ids).forEach(id -> revisions[id]++);
    return IntStream.of(ids).mapToObj(this::row).toList();
  }

  @Override
  public Map<String, Double> query(LanceDb reader, Path table) throws IOException {
    List<Query> searches = vectorSearches(QUERIES);
    Answers nearest = reader.query(searches, 1, table).get(0);
    Answers lookups = reader.query(lookups(QUERIES), 1, table).get(0);
    assertThat(lookups.ids()).allMatch(ids -> ids.size() == 1);
    return Map.of(
        "recall", recall(searches, nearest),
        "vector_ms", nearest.medianMillis(),
        "text_ms",
            reader.query(textSearches(QUERIES, null, NEAREST), 1, table).get(0).medianMillis(),
        "key_ms", lookups.medianMillis());
  }

  static List<Query> vectorSearches(int count) {
    SplittableRandom random = new SplittableRandom(Long.MIN_VALUE);
    return Stream.generate(() -> new Query(vector(random), null, null, NEAREST))
        .limit(count)
        .toList();
  }

  /** Each finds the rows with either of a common word and a rare one. */
  static List<Query> textSearches(int count, String filter, int limit) {
    return IntStream.range(0, count)
        .mapToObj(
            i -> new Query(null, "word" + (20 + i) + " word" + (1000 + 37 * i), filter, limit))
        .toList();
  }

  List<Query> lookups(int count) {
    return new SplittableRandom(2)
        .longs(count, 0, size())
        .mapToObj(id -> new Query(null, null, "id = " + id, NEAREST))
        .toList();
  }

  /** Against an exact search of the rows that the table should hold. */
  double recall(List<Query> searches, Answers answers) {
    List<Neighbours> exact =
        searches.stream().map(search -> new Neighbours(search.vector(), NEAREST)).toList();
    for (long id = 0; id < size(); id++) {
      float[] vector = vector(seed(id));
      for (Neighbours neighbours : exact) {
        neighbours.offer(id, vector);
      }
    }
    return IntStream.range(0, exact.size())
        .mapToDouble(i -> exact.get(i).shareIn(answers.ids().get(i)))
        .average()
        .orElseThrow();
  }
}
