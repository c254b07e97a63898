package io.lancetier.tests.e2e;

import static io.lancetier.tests.e2e.S3Store.KEY_ID;
import static io.lancetier.tests.e2e.S3Store.SECRET;
import static io.lancetier.tests.e2e.S3Store.endpoint;
import static io.lancetier.tests.e2e.S3Store.table;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.catalog.Directory;
import io.lancetier.lake.catalog.NamespaceDirectory;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.worker.ProcessWorkers;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** SeaweedFS as S3. */
@Tag("e2e")
class ObjectStoreTest extends OnObjectStore {
  @TempDir static Path store;
  private static S3Store weed;
  private static int port;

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
    assertThat(Tools.idsByLanceDb(dir, table, "true")).isEqualTo(Tables.range(0, input.rows()));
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

  @Override
  TableOptions onStore(String name, String... more) {
    return table(name, port, more);
  }

  /**
   * Each key lasts six seconds. The job's commits, its workers and a version that it has open all
   * outlast several.
   */
  @Test
  void credentialsThatANamespaceHandsOutAreRenewed() throws Exception {
    List<Long> expiries = new CopyOnWriteArrayList<>();
    Queue<String> late = new ConcurrentLinkedQueue<>();
    HttpServer namespace = HttpServer.create(new InetSocketAddress(Ports.LOOPBACK, 0), 0);
    try (FlakyProxy proxy = new FlakyProxy(port)) {
      proxy.passOnly(
          request -> {
            Matcher key = Pattern.compile("Credential=vended-(\\d+)").matcher(request);
            return !key.find()
                || expiries.get(Integer.parseInt(key.group(1))) > System.currentTimeMillis()
                || !late.add(key.group());
          });
      namespace.createContext(
          "/",
          exchange -> {
            expiries.add(System.currentTimeMillis() + 6000);
            int key = expiries.size() - 1;
            byte[] answer =
                StoredJson.MAPPER.writeValueAsBytes(
                    Map.of(
                        "location",
                        "s3://lake/vended",
                        "storage_options",
                        Map.of(
                            "aws_endpoint",
                            endpoint(proxy.port()),
                            "aws_region",
                            "us-east-1",
                            "allow_http",
                            "true",
                            "aws_access_key_id",
                            "vended-" + key,
                            "aws_secret_access_key",
                            SECRET,
                            "expires_at_millis",
                            "" + expiries.get(key))));
            exchange.sendResponseHeaders(200, answer.length);
            try (exchange) {
              exchange.getResponseBody().write(answer);
            }
          });
      namespace.start();
      TableOptions table;
      try (Directory directory =
          new NamespaceDirectory(
              true,
              Map.of("uri", endpoint(namespace.getAddress().getPort())),
              Map.of(),
              "default")) {
        table =
            TableOptions.parse(directory.place(new TableName("default", "t")).orElseThrow())
                .with(Map.of("retry_timeout", "1s", "storage.client_max_retries", "0"));
      }
      TestSink sink = TestSink.start(table, "id");
      sink.run(0, 20);
      try (Snapshot early = new LanceTable(table).latest();
          ProcessWorkers workers = new ProcessWorkers()) {
        long expired = expiries.get(expiries.size() - 1);
        await()
            .until(() -> sink.run(20, 30) != null && System.currentTimeMillis() > expired + 1000);
        assertThat(Tables.revisions(early)).hasSize(20);
        new Maintainer(
                table.with(Map.of("index.id.type", "btree")), "test", workers, CycleListener.NONE)
            .runToCompletion();
      }
      assertThat(Tables.ids(table)).isEqualTo(Tables.range(0, 30));
      assertThat(late).isEmpty();
      assertThat(expiries.size()).isBetween(3, S3Store.VENDED_KEYS);
    } finally {
      namespace.stop(0);
    }
  }
}
