package io.lancetier.tests.e2e;

import static io.lancetier.tests.e2e.S3Store.KEY_ID;
import static io.lancetier.tests.e2e.S3Store.SECRET;
import static io.lancetier.tests.e2e.S3Store.endpoint;
import static io.lancetier.tests.e2e.S3Store.table;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.index.BTreeFiles;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.read.ReaderPin;
import io.lancetier.lake.testing.Edit;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** SeaweedFS as S3. */
@Tag("e2e")
class ObjectStoreTest {
  @TempDir static Path store;
  private static S3Store weed;
  private static int port;

  @TempDir Path dir;

  @BeforeAll
  static void startStore() throws Exception {
    weed = new S3Store(store);
    port = weed.port();
  }

  @AfterAll
  static void stopStore() throws Exception {
    weed.close();
  }

  @Test
  void aJobRidesOutAnOutageAndALostManifestAnswer() throws Exception {
    TableOptions table = table("db/events.lance", port);
    InputFolder input = new InputFolder(dir);
    input.addFile();
    try (FlakyProxy proxy = new FlakyProxy(port)) {
      Path job =
          input.jobFile(
              "warehouse: s3://lake",
              "database: db",
              "table: events",
              "lance.endpoint: " + endpoint(proxy.port()),
              "storage.region: us-east-1",
              "allow_http: true",
              "access_key_id: " + KEY_ID,
              "secret_access_key: ${SECRET}",
              "storage.client_max_retries: 1",
              "maintenance.enabled: false");
      try (Child run =
          Child.cli(
              dir,
              Map.of("PARALLELISM", "2", "SECRET", SECRET, "LANCE_TIER_LOG", "info"),
              "run",
              job)) {
        input.awaitTiered(run, table);
        run.awaitThat(() -> Tables.version(table) > 2);
        proxy.dropAnswerTo("^PUT \\S+\\.manifest");
        input.addFile();
        input.awaitTiered(run, table);
        assertThat(proxy.hasDropped()).isTrue();
        proxy.setDown(true);
        input.addFile();
        run.awaitThat(() -> proxy.refused() >= 8);
        proxy.setDown(false);
        input.addFile();
        input.awaitTiered(run, table);
        assertThat(run.terminate()).contains("Savepoint: ").doesNotContain(SECRET);
      }
    }
    assertThat(Tools.idsByPylance(dir, table, "true")).isEqualTo(Tables.range(0, input.rows()));
  }

  @Test
  void upsertsMaintenanceAndRollbackWork() throws Exception {
    String[] upkeep = {
      "index.id.type", "btree", "index.tag.type", "bitmap", "compaction.min_fragments", "3"
    };
    TableOptions table = table("upserts", port, upkeep);
    TestSink sink = TestSink.start(table, "id");
    sink.run(0, 20);
    Tables.maintain(table);
    String savepoint =
        sink.change(
                0,
                List.of(Map.entry(1L, 5), Map.entry(2L, -1), Map.entry(3L, -1), Map.entry(20L, 5)))
            .checkpoint();
    Map<Long, Integer> saved = Tables.revisions(table);
    sink.run(30, 60);
    Tables.maintain(table);
    IndexOracle.checkVersions(table, 0);
    TestSink.restore(
        table(
            "upserts",
            port,
            "on_rewind",
            "rollback",
            "rollback_from_version",
            "" + Tables.version(table)),
        savepoint,
        "id");
    Tables.maintain(table("upserts", port, "cleanup.retain_for", "0s"));
    assertThat(Tables.revisions(table)).isEqualTo(saved).hasSize(19).containsEntry(1L, 5);
    assertThat(Tools.idsByPylance(dir, table, "id < 5")).containsExactly(0L, 1L, 4L);
  }

  @Test
  void thinningEmptiesFilesAndRemovesIndexFoldersOnAStore() throws Exception {
    TableOptions table = table("thinned", port, "index.id.type", "btree");
    TestSink sink = TestSink.start(table, "id");
    List<Long> versions = new ArrayList<>();
    for (int round = 0; round < 6; round++) {
      int revision = round;
      sink.change(0, Tables.range(0, 100).stream().map(id -> Map.entry(id, revision)).toList())
          .checkpoint();
      Tables.maintain(table);
      versions.add(Tables.version(table));
    }
    new ReaderPin(table, "query").moveTo(versions.get(3));

    Tables.thinAfter(table, Duration.ofHours(2));

    LanceTable store = new LanceTable(table);
    store.withVersion(
        versions.get(2),
        old -> {
          try (LanceFile data =
              new LanceFile(store, store.dataFileUri(old.dataFiles().iterator().next()))) {
            assertThat(data.rows()).isZero();
          }
          return assertThat(
                  BTreeFiles.pageData(store, TableIndex.of(old).get(0).segments().get(0).uuid()))
              .isEmpty();
        });
    assertThatThrownBy(() -> store.withVersion(versions.get(2), Tables::revisions))
        .isInstanceOf(EngineException.class);
    assertThat(store.<Map<Long, Integer>>withVersion(versions.get(3), Tables::revisions))
        .hasSize(100)
        .containsEntry(0L, 3);
    assertThat(Tools.idsByPylance(dir, table, "id >= 0 AND revision = 5"))
        .isEqualTo(Tables.range(0, 100));
  }

  @Test
  void vectorsAreFilledKeptAndSwitchedOnAStore() {
    try (ModelServer server = new ModelServer()) {
      TableOptions table = table("embedded", port).with(server.properties("m-8"));
      TestSink sink = Texts.start(table);
      for (int round = 0; round < 2; round++) {
        sink.collect(
                Texts.write(
                    table, round, Texts.of(round * 10, 20 + round * 10, id -> "text " + id)))
            .checkpoint();
        Tables.maintain(table);
      }
      assertThat(server.takePaid()).hasSize(30);
      TableOptions next = table.with(server.properties("n-4"));
      TableRules.store(next, false);
      Tables.maintain(next);
      assertThat(Texts.withoutVector(table)).isEmpty();
      assertThat(Tables.report(table).embeddings())
          .singleElement()
          .matches(column -> column.length() == 4);
    }
  }

  @Test
  void aReceiptOutlastsAnotherToolsCleanupOnAStore() {
    TableOptions table = table("cleaned", port);
    String state = TestSink.start(table).run(0, 30);
    new Outside(table).compact();
    new Outside(table).removeOldVersions();
    TestSink.restore(table, state).run(30, 40);
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 40));
  }

  @Test
  void heldPartialUpdatesLandOnAStore() {
    TableOptions table = table("partial", port, "missing_columns", "keep");
    Tables.appendFragments(table, 0, 3, 10);
    new Outside(table).delete("id = 1");
    TestSink sink = TestSink.start(table, "id");
    for (long id = 0; id < 30; id += 5) {
      sink.collect(
              Edit.write(
                  table,
                  Edit.schema("revision"),
                  0,
                  List.of(Edit.put(id, 7, "revision"), Edit.put(1, 8, "revision"))))
          .snapshot();
    }
    sink.complete();

    assertThat(Tables.revisions(table)).hasSize(30).containsEntry(25L, 7).containsEntry(1L, 8);
    assertThat(
            Tables.<List<Long>>with(
                table, latest -> Tables.ids(latest, new Scan().filter("text IS NULL"), false)))
        .containsExactly(1L);
  }

  @Test
  void reuseDetailsThatCannotBeReadLeadToARebuild() {
    TableOptions table =
        table(
            "large",
            port,
            "compaction.target_rows_per_fragment",
            "4000000",
            "index.id.type",
            "btree");
    Tables.appendIds(table, 0, 1_800_000);
    Tables.maintain(table);
    new Outside(table).delete("id % 3 = 0");
    try (Faults watch = new Faults(table)) {
      Tables.cycle(table);
      assertThat(Stream.of("commit deferred rewrite", "build index", "trim").map(watch::count))
          .containsExactly(1L, 1L, 1L);
    }
    var ids =
        Tables.with(table, latest -> Tables.ids(latest, new Scan().filter("id >= 1799996"), true));
    assertThat(ids).containsExactly(1799996L, 1799998L, 1799999L);
  }

  @Test
  void anIndexThatTheSdkHidesIsCarriedThroughACommit() throws Exception {
    TableOptions table = table("hidden.lance", port);
    TestSink sink = TestSink.start(table);
    sink.run(0, 20);
    Tools.node(
        dir,
        "lancedb",
        """
        const lake = await lancedb.connect('s3://lake', {storageOptions: JSON.parse(args[0])});
        await (await lake.openTable('hidden')).createIndex('text', {config: lancedb.Index.fts({blockSize: 256})});
        """,
        StoredJson.MAPPER.writeValueAsString(table.location().storage()));

    sink.run(20, 30);
    assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 30));
    assertThat(Tables.report(table).indexes())
        .singleElement()
        .matches(index -> !index.maintained());
  }

  @Test
  void aStoreThatDeniesOrIsDownIsNeverTakenForNoTable() throws IOException {
    Tables.append(table("denied", port), 0, 1);
    assertThatThrownBy(
            () -> TestSink.start(table("denied", port, "secret_access_key", "wrong-secret")))
        .hasMessageContaining("storage.*")
        .hasMessageNotContainingAny("wrong-secret", KEY_ID);
    TableOptions unreachable =
        table("denied", Ports.free(), "retry_timeout", "1s", "storage.client_max_retries", "0");
    assertThatThrownBy(() -> TestSink.start(unreachable))
        .isInstanceOfSatisfying(
            EngineException.class, e -> assertThat(e.kind()).isEqualTo(EngineException.Kind.STORE));
    assertThat(Tables.ids(table("denied", port))).containsExactly(0L);
  }
}
