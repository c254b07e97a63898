package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.support.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The README's job, an upsert job and a mirror of a real PostgreSQL, while LanceDB searches,
 * indexes and optimizes their tables at random moments. {@code -Dsimulation.seed} picks other runs.
 */
@Tag("e2e")
class BesideLanceDbTest {
  private static final long SEED = Long.getLong("simulation.seed", 1);
  private static final int LEAST_ROUNDS = 30;
  private static final int MOST_ROUNDS = 400;
  private static final int QUICKSTARTS = 3;
  private static final int KEYS = 600;

  private static final String TABLES =
      """
      CREATE TABLE docs (id int PRIMARY KEY, topic text, body text, embedding vector(4));
      CREATE TABLE orders (id int PRIMARY KEY, topic text, text text);
      INSERT INTO docs SELECT i, 't' || i % 7, 'fresh bread', ARRAY[i, i % 9, 1, 0]::vector FROM generate_series(0, 399) i;
      INSERT INTO orders SELECT i, 't' || i % 7, 'cheese' FROM generate_series(0, 399) i;
      """;

  /** It carries no text, which the table's rows must keep. */
  private static final String UPSERTS =
      """
      flink: {execution.checkpointing.interval: 500ms}
      tables:
        - source: {connector: kafka, topic: changes, format: json, properties.bootstrap.servers: '${KAFKA_SERVERS}', scan.startup.mode: earliest-offset}
          columns: {id: BIGINT NOT NULL, topic: STRING}
          primary_key: [id]
          sink: {path: out/upserts.lance, maintenance.interval: 1s, index.id.type: btree}
      """;

  @TempDir Path dir;
  private final Random random = new Random(SEED);
  private final Map<Long, String> model = new TreeMap<>();
  private Map<String, String> environment;

  private TableOptions table(String name) {
    return Tables.options(dir.resolve("out/" + name + ".lance"));
  }

  private Child run(String job) throws IOException {
    return Child.cli(dir, environment, "run", job);
  }

  private void writeJobs() throws IOException {
    Checkout.examples(dir);
    Files.writeString(dir.resolve("upserts.yaml"), UPSERTS);
    Files.writeString(
        dir.resolve("postgres-mirror.yaml"),
        Files.readString(dir.resolve("postgres-mirror.yaml"))
                .replace(
                    "warehouse: out/shop", "warehouse: out/shop\n      maintenance.interval: 2s")
            + "flink: {execution.checkpointing.interval: 1s}\n");
    LongStream.range(0, KEYS / 2).forEach(id -> model.put(id, "first of " + id));
    Files.write(
        dir.resolve("first.jsonl"),
        model.keySet().stream()
            .map(id -> "{\"id\": %d, \"topic\": \"first\", \"text\": \"of %d\"}".formatted(id, id))
            .toList());
    Cli.run("load", dir.resolve("first.jsonl"), table("upserts").location(), "--key", "id").ok();
  }

  private void change(Postgres postgres, KafkaBroker kafka, int round) throws Exception {
    for (int i = 0; i < 40; i++) {
      long id = random.nextInt(KEYS);
      kafka.send("changes", id, "{\"id\": %d, \"topic\": \"r%d\"}".formatted(id, round));
      model.put(id, "r" + round + (id < KEYS / 2 ? " of " + id : " null"));
    }
    kafka.flush();
    StringBuilder sql = new StringBuilder();
    for (String table : List.of("docs", "orders")) {
      sql.append(
          """
          UPDATE %1$s SET topic = 'r%2$d' WHERE id %% 23 = %3$d;
          DELETE FROM %1$s WHERE id %% 211 = %4$d;
          INSERT INTO %1$s SELECT i, 'new', 'bread number ' || i FROM generate_series(%5$d, %5$d + 4) i;
          """
              .formatted(table, round, random.nextInt(23), random.nextInt(211), 400 + 5 * round));
    }
    postgres.sql(sql.toString());
  }

  private Map<Long, String> upserted() {
    return Tables.rows(table("upserts")).stream()
        .collect(
            Collectors.toMap(
                row -> row.get("id").asLong(),
                row -> row.get("topic").asText() + " " + row.get("text").asText()));
  }

  private String mirrorDifferences(Postgres postgres) throws Exception {
    return postgres.differences("docs", Tables.rows(table("shop/public/docs")))
        + postgres.differences("orders", Tables.rows(table("shop/public/orders")));
  }

  @Test
  void everyRowAndEveryAnswerOfAnIndexEqualsTheModel() throws Exception {
    writeJobs();
    List<TableOptions> tables =
        Stream.of("notes", "upserts", "shop/public/docs", "shop/public/orders")
            .map(this::table)
            .toList();
    try (Postgres postgres = new Postgres(dir.resolve("postgres"));
        KafkaBroker kafka = new KafkaBroker(dir.resolve("kafka"))) {
      environment = Map.of("KAFKA_SERVERS", kafka.address());
      postgres.sql(TABLES);
      kafka.createTopic("changes");
      try (Connect connect =
              new Connect(dir.resolve("connect"), kafka, List.of(postgres.connector("shop")));
          Child neighbour =
              Tools.startNode(
                  dir,
                  "lancedb",
                  Files.readString(
                      Checkout.ROOT.resolve("flink-sink-tests/src/test/resources/neighbour.js")),
                  Stream.concat(Stream.of(SEED), tables.stream().map(TableOptions::location))
                      .toArray())) {
        connect.awaitThat(() -> kafka.count("shop.public.orders") > 0);
        runJobs(postgres, kafka, neighbour);
        Files.createFile(dir.resolve("stop"));
        neighbour.succeed();
      }
      assertThat(mirrorDifferences(postgres)).isEmpty();
    }
    assertThat(upserted()).isEqualTo(model);
    assertThat(Tables.ids(table("notes")))
        .hasSize(1000 * QUICKSTARTS)
        .matches(
            ids ->
                ids.stream()
                    .collect(Collectors.groupingBy(id -> id, Collectors.counting()))
                    .values()
                    .stream()
                    .allMatch(count -> count == QUICKSTARTS));
    for (TableOptions table : tables) {
      assertThat(Tables.report(table).reuseIndexEntries()).isZero();
      assertThat(
              Cli.run("scan", table.location(), "--filter", "id >= 0", "--columns", "id")
                  .ok()
                  .out())
          .hasLineCount(Tables.rows(table).size());
    }
  }

  /** The upsert job is stopped after each part, and must go on from its savepoint. */
  private void runJobs(Postgres postgres, KafkaBroker kafka, Child neighbour) throws Exception {
    int round = 0;
    try (Child mirror = run("postgres-mirror.yaml")) {
      for (int part = 1; part <= QUICKSTARTS; part++) {
        try (Child upserts = run("upserts.yaml");
            Child quickstart = run("quickstart.yaml")) {
          while (round < LEAST_ROUNDS * part / QUICKSTARTS
              || (part == QUICKSTARTS && !Files.exists(dir.resolve("did-everything")))) {
            assertThat(++round)
                .as("rounds until LanceDB has done each thing to each table")
                .isLessThan(MOST_ROUNDS);
            change(postgres, kafka, round);
            awaitBeside(upserts, neighbour, () -> upserted().equals(model));
          }
          quickstart.succeed();
          assertThat(upserts.terminate()).doesNotContain("will restart");
        }
      }
      awaitBeside(mirror, neighbour, () -> mirrorDifferences(postgres).isEmpty());
      assertThat(mirror.terminate()).doesNotContain("will restart", "stay pending");
    }
  }

  private static void awaitBeside(Child job, Child neighbour, Callable<Boolean> condition) {
    job.awaitThat(
        () -> {
          assertThat(neighbour.process().isAlive()).as(neighbour.output()).isTrue();
          return condition.call();
        });
  }
}
