package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.StoredJson;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.fluss.FlussClient;
import io.lancetier.tests.services.FlussCluster;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.apache.curator.test.TestingServer;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.server.coordinator.CoordinatorServer;
import org.apache.fluss.server.tablet.TabletServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The migration of docs/guides/fluss.md: Fluss's own jar and then the bundle, on a coordinator and
 * a Flink cluster, with tables in S3.
 */
@Tag("e2e")
class FlussPluginTest {
  @TempDir Path dir;
  private final String address = Ports.LOOPBACK + ":" + Ports.free();
  private final Map<String, String> lake =
      new HashMap<>(
          Map.of("datalake.format", "lance", "datalake.lance.warehouse", "s3://lake/warehouse"));
  private FlinkHome flink;
  private TestingServer zookeeper;
  private int s3;

  FlussPluginTest() throws IOException {}

  /** As Fluss's script starts it, with the plugin in a class loader of its own. */
  private Child startCoordinator(Path plugin) throws Exception {
    Files.copy(
        plugin,
        Files.createDirectories(dir.resolve("plugins/lance")).resolve("lance.jar"),
        StandardCopyOption.REPLACE_EXISTING);
    Files.write(
        dir.resolve("server.yaml"),
        FlussCluster.settings(dir, zookeeper, address, lake).entrySet().stream()
            .filter(setting -> !setting.getKey().contains("access_key"))
            .map(setting -> setting.getKey() + ": " + setting.getValue())
            .toList());
    Child coordinator =
        Child.start(
            dir,
            Map.of("AWS_ACCESS_KEY_ID", S3Store.KEY_ID, "AWS_SECRET_ACCESS_KEY", S3Store.SECRET),
            Path.of(System.getProperty("java.home"), "bin", "java"),
            "--add-opens=java.base/java.nio=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-Djava.io.tmpdir=" + dir,
            "-Dorg.apache.logging.log4j.level=info",
            "-cp",
            String.join(
                File.pathSeparator, FlinkHome.testJars("fluss-server", "slf4j-api", "log4j-")),
            CoordinatorServer.class.getName(),
            "--configDir",
            dir);
    coordinator.awaitThat(() -> coordinator.output().contains("Registered leader"));
    return coordinator;
  }

  private TabletServer startTabletServer() throws Exception {
    TabletServer server =
        new TabletServer(
            Configuration.fromMap(
                FlussCluster.settings(dir, zookeeper, Ports.LOOPBACK + ":" + Ports.free(), lake)));
    server.start();
    return server;
  }

  private String submitTiering() throws Exception {
    List<Object> command =
        new ArrayList<>(
            List.of(
                "run",
                "-d",
                "-Drestart-strategy.type=exponential-delay",
                Tools.find(Tools.HOME.resolve("fluss"), "*-tiering-*.jar"),
                "--fluss.bootstrap.servers",
                address,
                "--fluss.tiering.poll.table.interval",
                "200ms"));
    lake.forEach((key, value) -> command.addAll(List.of("--" + key, value)));
    return FlinkHome.extract(flink.run(1, "flink", command.toArray()), "JobID (\\w+)");
  }

  private TableOptions lance(String table) {
    return S3Store.table("warehouse/fluss/" + table + ".lance", s3);
  }

  private String lanceDb(String table, String expression) throws Exception {
    return Tools.node(
        dir,
        "lancedb",
        """
        const table = await (await lancedb.connect('s3://lake/warehouse/fluss', {storageOptions: JSON.parse(args[1])})).openTable(args[0]);
        const ids = async query => (await query.toArray()).map(row => Number(row.id)).sort((a, b) => a - b).join(', ');
        console.log('[' + await ids(%s) + ']');
        """
            .formatted(expression),
        table,
        StoredJson.MAPPER.writeValueAsString(lance(table).location().storage()));
  }

  @Test
  void takesOverFromFlusssOwnPluginAndThenTiersAKeyedTable(@TempDir Path store) throws Exception {
    Path stock = Tools.find(Tools.HOME.resolve("fluss"), "fluss-lake-lance-*.jar");
    Path bundle = Tools.find(Checkout.ROOT.resolve("fluss-plugin/target"), "*-bundle.jar");
    flink = new FlinkHome(dir, 3, "flink", stock);
    flink.install("fluss-flink.jar", Path.of(FlinkHome.testJars("fluss-flink-2.2").get(0)));
    try (S3Store objects = new S3Store(store);
        TestingServer started = FlussCluster.zookeeper(dir)) {
      zookeeper = started;
      s3 = objects.port();
      String[] access = S3Store.access(s3);
      for (int i = 0; i < access.length; i += 2) {
        lake.put("datalake.lance." + access[i], access[i + 1]);
      }
      try (Child coordinator = startCoordinator(stock);
          TabletServer tablets = startTabletServer();
          FlussClient fluss = new FlussClient(address);
          Child jobManager = flink.startJobManager();
          Child taskManager = flink.startTaskManager()) {
        fluss.create(
            "events", false, "lance.batch_size", "50", "vector.arrow.fixed-size-list.size", "16");
        fluss.append("events", 0, 300);
        String job = submitTiering();
        taskManager.awaitThat(() -> fluss.version("events") > 0);
        fluss.append("events", 300, 600);
        flink.run(1, "flink", "cancel", job);
        fluss.append("events", 600, 900);
        coordinator.process().destroy();
        coordinator.process().waitFor();
      }
      flink.install("lance-tier.jar", bundle);
      try (Child coordinator = startCoordinator(bundle);
          TabletServer tablets = startTabletServer();
          FlussClient fluss = new FlussClient(address);
          Child jobManager = flink.startJobManager();
          Child taskManager = flink.startTaskManager()) {
        tierWithTheBundle(fluss, taskManager);
        assertThat(coordinator.output() + taskManager.output()).doesNotContain(S3Store.SECRET);
      }
    }
  }

  private void tierWithTheBundle(FlussClient fluss, Child taskManager) throws Exception {
    Map<Long, Integer> model = new TreeMap<>();
    SplittableRandom random = new SplittableRandom(3);
    fluss.create(
        "docs",
        true,
        "vector.arrow.fixed-size-list.size",
        "16",
        "lance-tier.index.tag.type",
        "inverted",
        "lance-tier.maintenance.interval",
        "500ms",
        "lance-tier.compaction.min_fragments",
        "2");
    String job = submitTiering();
    for (int round = 0; round < 3; round++) {
      fluss.change("docs", model, random, 400, 500);
      taskManager.awaitThat(() -> Tables.revisions(lance("docs")).equals(model));
    }
    taskManager.awaitThat(
        () ->
            Tables.ids(lance("events")).size() >= 900
                && !Tables.report(lance("docs")).indexes().isEmpty());
    flink.run(1, "flink", "cancel", job);

    assertThat(lanceDb("events", "table.query().limit(10000)"))
        .isEqualTo(Tables.range(0, 900).toString());
    long any = model.keySet().iterator().next();
    assertThat(
            lanceDb(
                "docs", "table.vectorSearch(" + Arrays.toString(Tables.vector(any)) + ").limit(1)"))
        .isEqualTo("[" + any + "]");
    assertThat(lanceDb("docs", "table.query().fullTextSearch('t3').limit(10000)"))
        .isEqualTo(
            model.keySet().stream()
                .filter(id -> (id + model.get(id)) % 5 == 3)
                .toList()
                .toString());

    fluss.change("docs", model, random, 400, 100);
    fluss.append("events", 900, 1000);
    assertThat(
            flink.sql(
                """
                SET 'execution.runtime-mode' = 'batch';
                SET 'sql-client.execution.result-mode' = 'tableau';
                CREATE CATALOG f WITH ('type' = 'fluss', 'bootstrap.servers' = '%s', 'lance.access_key_id' = '%s', 'lance.secret_access_key' = '%s');
                SELECT CONCAT('docs=', CAST(SUM(revision + id) AS STRING)) FROM f.fluss.docs;
                SELECT CONCAT('events=', CAST(SUM(id) AS STRING)) FROM f.fluss.events;
                """
                    .formatted(address, S3Store.KEY_ID, S3Store.SECRET)))
        .contains(
            "docs="
                + model.entrySet().stream().mapToLong(row -> row.getKey() + row.getValue()).sum(),
            "events=499500");
  }
}
