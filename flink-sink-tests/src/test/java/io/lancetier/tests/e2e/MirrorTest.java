package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lancetier.cli.Cli;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The example that mirrors a database, with the real PostgreSQL, Debezium, Kafka and LanceDB. */
@Tag("e2e")
class MirrorTest {
  private static final String TABLES =
      """
      CREATE FUNCTION noise(n int) RETURNS real[] VOLATILE LANGUAGE sql AS 'SELECT array_agg(random()::real) FROM generate_series(1, n)';
      CREATE FUNCTION prose(n int) RETURNS text VOLATILE LANGUAGE sql AS 'SELECT string_agg(md5(random()::text), '' '') FROM generate_series(1, n)';
      CREATE TABLE docs (id int PRIMARY KEY, views int NOT NULL, body text NOT NULL, image bytea, embedding vector(768), raw real[], tags text[], meta jsonb);
      CREATE TABLE orders (region text, id int, amount numeric(8,2), day date, placed timestamptz, note varchar(20), PRIMARY KEY (region, id));
      CREATE TABLE clicks (at timestamp, page text);
      CREATE TABLE cart (id bigint PRIMARY KEY, item text);
      SELECT setseed(0.5);
      INSERT INTO docs SELECT i, 0, 'word' || i || ' ' || prose(CASE WHEN i < 20 THEN 320 ELSE 1 END), decode(replace(prose(CASE WHEN i < 20 THEN 400 ELSE 1 END), ' ', ''), 'hex'),
        noise(768)::vector, noise(CASE WHEN i < 20 THEN 1500 ELSE 2 END), string_to_array(prose(CASE WHEN i < 20 THEN 300 ELSE 2 END), ' '), jsonb_build_object('text', prose(CASE WHEN i < 20 THEN 300 ELSE 1 END)) FROM generate_series(1, 300) i;
      INSERT INTO orders SELECT 'eu', i, i * -1.01, DATE '2024-10-04' + i, TIMESTAMPTZ '2024-10-04 10:00:00.000001+02' + i * INTERVAL '1 hour', 'o''n' FROM generate_series(-5, 50) i;
      INSERT INTO clicks VALUES ('2024-01-01 00:00:00.123456', '/'), ('2024-01-01 00:00:00.123456', '/');
      INSERT INTO cart SELECT i, 'old' FROM generate_series(1, 20) i;
      """;

  @TempDir Path dir;
  private Postgres postgres;
  private Map<String, String> environment;

  private Child start(int parallelism) throws IOException {
    String example =
        Files.readString(Checkout.ROOT.resolve("config-examples/postgres-mirror.yaml"));
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            example
                + "flink: {parallelism.default: "
                + parallelism
                + ", execution.checkpointing.interval: 1s}\n");
    return Child.cli(dir, environment, "run", job);
  }

  private TableOptions lance(String table) {
    return Tables.options(dir.resolve("out/shop/public/" + table + ".lance"));
  }

  private String differences(String... tables) throws Exception {
    StringBuilder found = new StringBuilder();
    for (String table : tables) {
      found.append(
          Cluster.Job.exists(lance(table))
              ? postgres.differences(table, Tables.rows(lance(table)))
              : "no table " + table);
    }
    return found.toString();
  }

  private void awaitEqual(Child job, String... tables) {
    await()
        .atMost(Cluster.Job.PATIENCE)
        .pollDelay(Duration.ofSeconds(1))
        .pollInterval(Duration.ofSeconds(1))
        .pollInSameThread()
        .untilAsserted(
            () -> {
              if (!job.process().isAlive()) {
                throw new IllegalStateException(job.output());
              }
              assertThat(differences(tables)).as(job.output()).isEmpty();
            });
  }

  @Test
  void everyTableEqualsItsSourceThroughSchemaChangesAKillAndARescale() throws Exception {
    try (Postgres server = new Postgres(dir.resolve("postgres"));
        KafkaBroker kafka = new KafkaBroker(dir.resolve("kafka"))) {
      postgres = server;
      environment = Map.of("KAFKA_SERVERS", kafka.address());
      postgres.sql(TABLES);
      kafka.createTopic("shop.public.docs", 3);
      Map<String, String> connector =
          Connect.with(
              postgres.connector("shop"),
              Map.entry("skipped.operations", "none"),
              Map.entry("provide.transaction.metadata", "true"),
              Map.entry("heartbeat.interval.ms", "1000"),
              Map.entry("topic.heartbeat.prefix", "shop.heartbeat"));
      try (Connect connect = new Connect(dir.resolve("connect"), kafka, List.of(connector))) {
        connect.awaitThat(() -> kafka.count("shop.public.docs") > 0);
        changeUntilKilled();
        changeAfterRescale();
      }
      String[] all = {"docs", "orders", "clicks", "cart", "later"};
      Cli.run("maintain", lance("docs").location()).ok();
      assertThat(differences(all)).isEmpty();
      assertThat(Tables.with(lance("orders"), Snapshot::schema).getFields())
          .extracting(Fields::describe)
          .containsExactly(
              "STRING", "BIGINT", "DECIMAL(14, 4)", "DATE", "TIMESTAMP_LTZ(6)", "STRING", "DOUBLE");
      assertThat(
              Tools.node(
                  dir,
                  "lancedb",
                  """
                  const table = await (await lancedb.connect(args[0])).openTable('docs');
                  const near = await table.vectorSearch(JSON.parse(args[1])).column('embedding').nprobes(100).limit(1).toArray();
                  const found = await table.search('word3', 'fts').toArray();
                  console.log([near[0].id, ...found.map(row => row.id), ...(await table.listIndices()).map(index => index.indexType).sort()].join(' '));
                  """,
                  dir.resolve("out/shop/public"),
                  postgres.sql("SELECT embedding FROM docs WHERE id = 1002")))
          .isEqualTo("1002 1003 FTS IvfFlat");
    }
  }

  private void changeUntilKilled() throws Exception {
    try (Child job = start(1)) {
      awaitEqual(job, "docs", "orders", "clicks", "cart");
      postgres.sql(
          """
          UPDATE docs SET views = views + 1;
          UPDATE docs SET id = id + 1000 WHERE id IN (2, 25);
          UPDATE docs SET tags = NULL, image = NULL WHERE id = 4;
          DELETE FROM docs WHERE id BETWEEN 15 AND 22;
          SELECT pg_logical_emit_message(true, 'note', 'no row');
          ALTER TABLE orders ADD COLUMN weight real;
          ALTER TABLE clicks ADD COLUMN kind text NOT NULL DEFAULT 'view', ADD COLUMN cost numeric(4,2) DEFAULT 1.5, ADD COLUMN seen boolean DEFAULT false, ADD COLUMN day date DEFAULT '2024-02-29';
          UPDATE orders SET weight = 0.5 WHERE id < 3;
          CREATE TABLE later (id uuid PRIMARY KEY, at time, v vector(3));
          INSERT INTO later VALUES (gen_random_uuid(), '23:59:59.999999', NULL), (gen_random_uuid(), NULL, '[1,2,3.1]');
          INSERT INTO clicks VALUES (now(), '/a');
          """);
      awaitEqual(job, "docs", "orders", "clicks", "later");
      assertThat(job.output()).contains("REPLICA IDENTITY FULL");
      postgres.sql(
          """
          UPDATE orders SET amount = amount + 1;
          ALTER TABLE orders ALTER id TYPE bigint, ALTER amount TYPE numeric(14,4), ALTER weight TYPE double precision, ALTER note TYPE text;
          UPDATE orders SET id = id + 5000000000, amount = 1234567890.1234, weight = 0.1 WHERE id % 10 = 0;
          UPDATE orders SET region = 'us' WHERE id = -1;
          INSERT INTO clicks SELECT now(), '/' || i FROM generate_series(1, 500) i;
          UPDATE docs SET views = views + 1 WHERE id < 10;
          """);
      long version = Tables.version(lance("orders"));
      job.awaitThat(() -> Tables.version(lance("orders")) > version);
    }
  }

  private void changeAfterRescale() throws Exception {
    postgres.sql(
        """
        UPDATE docs SET id = id + 1000 WHERE id IN (3, 5, 6, 7);
        ALTER TABLE docs ADD COLUMN rank int NOT NULL DEFAULT 7;
        INSERT INTO cart VALUES (100, 'just before');
        TRUNCATE cart;
        INSERT INTO cart SELECT i, 'new' FROM generate_series(15, 30) i;
        ALTER TABLE docs REPLICA IDENTITY FULL;
        UPDATE docs SET views = 7, raw = NULL WHERE id = 8;
        UPDATE docs SET views = 7 WHERE id = 9;
        """);
    try (Child job = start(3)) {
      awaitEqual(job, "docs", "orders", "clicks", "cart", "later");
      assertThat(job.terminate()).contains("Savepoint:", "public/later.lance");
    }
  }
}
