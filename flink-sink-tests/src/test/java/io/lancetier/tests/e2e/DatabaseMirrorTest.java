package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lancetier.cli.Cli;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Mirrors without Kafka, each in a process of its own that is killed. */
@Tag("e2e")
class DatabaseMirrorTest {
  @TempDir Path dir;

  private Path job(String connector, String url, String user) throws IOException {
    return Files.writeString(
        dir.resolve("job.yaml"),
        """
        flink: {execution.checkpointing.interval: 300ms, parallelism.default: 2}
        mirrors:
          - source: {connector: %s, url: '%s', username: %s, password: '${DB_PASSWORD}'}
            exclude: '.*\\.other'
            sink: {warehouse: out, maintenance.enabled: false}
        """
            .formatted(connector, url, user));
  }

  /** From the tarball, whose job jar has the connectors relocated. */
  private Child start(Path job) throws Exception {
    Path home = Files.createDirectories(dir.resolve("home"));
    Path launcher =
        Files.exists(home.resolve("bin"))
            ? home.resolve("bin/lance-tier")
            : Tools.unpackTarball(home);
    return Child.start(dir, Map.of("DB_PASSWORD", "hunter2-secret"), launcher, "run", job);
  }

  private static String refusal(Path job) {
    Cli run = Cli.run(Map.of("DB_PASSWORD", "hunter2-secret"), "run", job);
    assertThat(run.status()).isNotZero();
    assertThat(run.err()).doesNotContain("hunter2");
    return run.err();
  }

  private TableOptions table(String name) {
    return Tables.options(dir.resolve("out/" + name + ".lance"));
  }

  private long count(String name) {
    return Cluster.Job.exists(table(name)) ? Tables.with(table(name), Snapshot::countRows) : 0;
  }

  /** Sorted, with the values between bars and nothing for null. */
  private List<String> rows(String name, String... columns) {
    return count(name) == 0
        ? List.of()
        : Tables.rows(table(name)).stream()
            .map(
                row ->
                    Stream.of(columns)
                        .map(column -> row.path(column).asText(""))
                        .collect(Collectors.joining("|")))
            .sorted()
            .toList();
  }

  private void awaitSame(Child run, String expected, String name, String... columns) {
    List<String> lines = expected.replace("\t", "|").lines().sorted().toList();
    Throwable late = catchThrowable(() -> run.awaitThat(() -> rows(name, columns).equals(lines)));
    assertThat(rows(name, columns)).as("%s", late).isEqualTo(lines);
  }

  @Test
  void postgresIsMirroredExactlyThroughKillsAndChangesOfItsTables() throws Exception {
    try (Postgres db = new Postgres(dir.resolve("pg"))) {
      db.sql(
          """
          CREATE TABLE docs (id int PRIMARY KEY, title text, body text, meta jsonb);
          ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
          INSERT INTO docs SELECT n, 't' || n, repeat('x', 5000), '{"n": 1}' FROM generate_series(1, 5) n;
          CREATE TABLE log (n int); INSERT INTO log SELECT generate_series(1, 60000);
          CREATE TABLE other (n int);
          CREATE TABLE twice (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id * 2) STORED, a text, price numeric(20, 1)); INSERT INTO twice (id, a) VALUES (1, 'old');
          CREATE ROLE mirror LOGIN;
          """);
      Path job = job("postgres", "postgresql://127.0.0.1:" + db.port + "/postgres", "mirror");
      assertThat(refusal(job))
          .contains("ALTER ROLE mirror REPLICATION", "GRANT SELECT ON public.docs TO mirror");
      db.sql("ALTER ROLE mirror REPLICATION; GRANT SELECT ON docs, log, twice TO mirror");
      assertThat(refusal(job)).contains("ALTER TABLE public.log REPLICA IDENTITY FULL");
      db.sql("ALTER TABLE log REPLICA IDENTITY FULL");
      assertThat(refusal(job)).contains("As a superuser, run: CREATE PUBLICATION lance_tier_");
      db.sql("ALTER ROLE mirror SUPERUSER");

      try (Child run = start(job)) {
        run.awaitThat(() -> count("public/log") > 0);
      }
      db.sql("DELETE FROM docs WHERE id = 5; INSERT INTO other VALUES (1); UPDATE other SET n = 2");
      try (Child run = start(job)) {
        run.awaitThat(() -> count("public/log") == 60_000 && count("public/docs") == 4);
        db.sql("INSERT INTO log SELECT generate_series(60001, 150000)");
        run.awaitThat(() -> count("public/log") > 60_000);
      }
      Tables.maintain(
          Tables.options(dir.resolve("out/public/docs.lance"), "index.title.type", "btree"));
      db.sql(
          """
          UPDATE docs SET title = 'changed' WHERE id = 1; UPDATE docs SET id = 20 WHERE id = 2; DELETE FROM docs WHERE id = 3;
          ALTER TABLE docs RENAME title TO heading; ALTER TABLE docs RENAME id TO key; ALTER TABLE docs ADD stars int;
          INSERT INTO docs VALUES (6, 'six', 'short', '[1, 2]', 5);
          UPDATE twice SET price = 2.5; ALTER TABLE twice ALTER price TYPE int;
          ALTER TABLE twice RENAME a TO b; ALTER TABLE twice ADD x int; UPDATE twice SET b = 'new', x = 7;
          ALTER TABLE twice RENAME b TO c; ALTER TABLE twice RENAME x TO y; INSERT INTO twice (id) VALUES (2);
          CREATE TABLE later (n int); ALTER TABLE later REPLICA IDENTITY FULL; INSERT INTO later VALUES (1), (1);
          """);
      try (Child run = start(job)) {
        awaitSame(
            run,
            db.sql("SELECT key, heading, body, replace(meta::text, ' ', ''), stars FROM docs"),
            "public/docs",
            "key",
            "heading",
            "body",
            "meta",
            "stars");
        awaitSame(run, "1|new|3|7||\n2|||||", "public/twice", "id", "c", "price", "y", "b", "g");
        db.sql("INSERT INTO later VALUES (2)");
        awaitSame(run, "1\n1\n2", "public/later", "n");
        awaitSame(run, db.sql("TABLE log"), "public/log", "n");
        db.sql(
            "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots; TRUNCATE log;"
                + " INSERT INTO log VALUES (7)");
        awaitSame(run, "7", "public/log", "n");
        String passed =
            db.sql(
                "INSERT INTO other SELECT generate_series(1, 1000); SELECT pg_current_wal_lsn()");
        run.awaitThat(
            () ->
                db.sql("SELECT confirmed_flush_lsn >= '" + passed + "' FROM pg_replication_slots")
                    .equals("t"));
        assertThat(run.terminate()).doesNotContain("hunter2");
      }
      assertThat(Tables.<List<TableIndex>>with(table("public/docs"), TableIndex::of))
          .extracting(TableIndex::column)
          .containsExactly("heading");
      assertThat(
              Tools.node(
                  dir.resolve("out/public"),
                  "lancedb",
                  "console.log(await (await (await"
                      + " lancedb.connect('.')).openTable('docs')).countRows(\"json_get_int(meta,"
                      + " 'n') = 1\"))"))
          .isEqualTo("3");
      db.sql("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
      assertThat(refusal(job)).contains("is gone", "--fresh");
    }
  }

  @Test
  void mysqlIsMirroredExactlyThroughKillsAndChangesOfItsTables() throws Exception {
    try (Mysql db = new Mysql(dir.resolve("mysql"))) {
      db.sql(
          """
          CREATE DATABASE shop; USE shop; SET cte_max_recursion_depth = 100000;
          CREATE TABLE docs (id int PRIMARY KEY, title text, a text, b text, meta json);
          INSERT INTO docs VALUES (1, 'one', 'a', 'b', '{"n":1}'), (2, 'two', 'a', 'b', NULL), (3, 'three', 'a', 'b', NULL);
          CREATE TABLE log (n int);
          INSERT INTO log WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 40000) SELECT n FROM s;
          CREATE USER mirror IDENTIFIED BY 'hunter2-secret'; GRANT SELECT ON shop.* TO mirror;
          """);
      Path job = job("mysql", "mysql://127.0.0.1:" + db.port + "/shop", "mirror");
      assertThat(refusal(job))
          .contains("GRANT REPLICATION SLAVE, REPLICATION CLIENT, RELOAD ON *.* TO 'mirror'@'%'");
      db.sql("GRANT REPLICATION SLAVE, REPLICATION CLIENT, RELOAD ON *.* TO mirror");

      try (Child run = start(job)) {
        run.awaitThat(() -> count("shop/log") == 40_000 && count("shop/docs") == 3);
        db.sql(
            "INSERT INTO shop.log SELECT n + 40000 FROM shop.log UNION ALL SELECT n + 80000 FROM"
                + " shop.log");
        run.awaitThat(() -> count("shop/log") > 40_000);
      }
      db.sql(
          """
          USE shop; UPDATE docs SET id = 20 WHERE id = 2; DELETE FROM docs WHERE id = 3;
          ALTER TABLE docs CHANGE TITLE `head ing` text COMMENT 'RENAME COLUMN a TO b', RENAME COLUMN id TO k, ADD stars int DEFAULT 3;
          ALTER TABLE docs RENAME COLUMN a TO c; ALTER TABLE docs RENAME COLUMN b TO a; ALTER TABLE docs RENAME COLUMN c TO b;
          INSERT INTO docs VALUES (4, 'four', 'new b', 'new a', '[1]', 5);
          CREATE TABLE later (n int PRIMARY KEY); INSERT INTO later VALUES (1);
          """);
      String docs =
          "SELECT k, `head ing`, a, b, coalesce(replace(meta, ' ', ''), ''), stars FROM shop.docs";
      try (Child run = start(job)) {
        awaitSame(run, db.sql(docs), "shop/docs", "k", "head ing", "a", "b", "meta", "stars");
        awaitSame(run, "1", "shop/later", "n");
        awaitSame(run, db.sql("TABLE shop.log"), "shop/log", "n");
      }
      db.sql(
          "TRUNCATE shop.log; INSERT INTO shop.log VALUES (7); UPDATE shop.docs SET a = 'last'"
              + " WHERE k = 1");
      try (Child run = start(job)) {
        awaitSame(run, "7", "shop/log", "n");
        awaitSame(run, db.sql(docs), "shop/docs", "k", "head ing", "a", "b", "meta", "stars");
        run.terminate();
      }
    }
  }
}
