package io.lancetier.tests.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The shipped configuration, rules and dashboard on a real Prometheus, which scrapes a real job.
 */
@Tag("e2e")
class PrometheusTest {
  private static final Path SHIPPED = Checkout.ROOT.resolve("config-examples/monitoring");

  @TempDir Path dir;
  private int port;

  @BeforeEach
  void copyRules() throws IOException {
    port = Ports.free();
    Files.copy(SHIPPED.resolve("alerts.yml"), dir.resolve("alerts.yml"));
  }

  /**
   * Each series with its first value and its step. The rules run with seconds for their minutes and
   * hours.
   */
  @Test
  void eachAlertFiresForItsSickSeriesAlone() throws Exception {
    String series =
        """
        commitLagSeconds{table="sick"} 601 0
        commitLagSeconds{table="well"} 9 0
        numberOfFailedCheckpoints{table="sick"} 0 1
        numberOfCompletedCheckpoints{table="sick"} 5 0
        numberOfFailedCheckpoints{table="well"} 0 1
        numberOfCompletedCheckpoints{table="well"} 5 5
        rows{table="sick"} 100000 0
        unindexedRows{table="sick",index="a"} 50000 0
        unindexedRows{table="sick",index="well"} 11000 0
        rowsWaitingForVectors{table="sick"} 5 0
        embeddedTexts{table="sick"} 9 0
        rowsWaitingForVectors{table="well"} 5 0
        embeddedTexts{table="well"} 9 9
        badRows_total{table="sick"} 0 1
        badRows_total{table="well"} 3 0
        maintenanceFailures_total{table="sick"} 0 1
        maintenanceFailures_total{table="well"} 1 0
        storedBytes{table="sick"} 20000000000 0
        liveBytes{table="sick"} 1000000000 0
        storedBytes{table="well"} 3000000000 0
        liveBytes{table="well"} 1000000000 0
        """;
    AtomicLong scrapes = new AtomicLong();
    HttpServer exporter = HttpServer.create(new InetSocketAddress(Ports.LOOPBACK, 0), 0);
    exporter.createContext(
        "/",
        exchange -> {
          long scrape = scrapes.getAndIncrement();
          byte[] text =
              series
                  .lines()
                  .map(line -> line.split(" "))
                  .map(
                      parts ->
                          "lance_%s %d\n"
                              .formatted(
                                  parts[0],
                                  Long.parseLong(parts[1]) + scrape * Long.parseLong(parts[2])))
                  .collect(joining())
                  .getBytes(UTF_8);
          exchange.sendResponseHeaders(200, text.length);
          try (exchange) {
            exchange.getResponseBody().write(text);
          }
        });
    exporter.start();
    String rules = Files.readString(SHIPPED.resolve("alerts.yml"));
    Files.writeString(
        dir.resolve("alerts.yml"),
        rules.replaceAll("for: \\w+", "for: 1s").replaceAll("\\b(15m|1h)\\b", "4s"));
    try (Child prometheus =
        scrape(exporter.getAddress().getPort() + "', '127.0.0.1:" + Ports.free())) {
      List<String> alerts =
          Pattern.compile("alert: (\\w+)")
              .matcher(rules)
              .results()
              .map(alert -> alert.group(1))
              .sorted()
              .toList();
      assertThat(alerts).hasSize(8);
      prometheus.awaitThat(
          () ->
              scrapes.get() > 10
                  && query("ALERTS{alertstate='firing'}").findValuesAsText("alertname").stream()
                      .sorted()
                      .toList()
                      .equals(alerts));
      assertThat(query("ALERTS").toString()).doesNotContain("well");
    } finally {
      exporter.stop(0);
    }
  }

  private Child scrape(String target) throws IOException {
    Files.writeString(
        dir.resolve("prometheus.yml"),
        Files.readString(SHIPPED.resolve("prometheus.yml"))
            .replace("9249'", target + "'")
            .replace("15s", "500ms\n  evaluation_interval: 500ms"));
    return Child.start(
        dir,
        Map.of(),
        Tools.HOME.resolve("prometheus/bin/prometheus"),
        "--config.file=prometheus.yml",
        "--web.listen-address=" + Ports.LOOPBACK + ":" + port);
  }

  private JsonNode query(String expression) {
    try {
      return StoredJson.MAPPER
          .readTree(
              URI.create(
                      "http://%s:%d/api/v1/query?query=%s"
                          .formatted(Ports.LOOPBACK, port, URLEncoder.encode(expression, UTF_8)))
                  .toURL())
          .at("/data/result");
    } catch (IOException e) {
      return StoredJson.MAPPER.createArrayNode();
    }
  }

  @Test
  void everyQueryAndEveryMetricOfTheRulesHasData() throws Exception {
    int metrics = Ports.free();
    InputFolder input = new InputFolder(dir);
    input.addFile();
    Files.writeString(dir.resolve("input/bad.jsonl"), "{\"id\":\"none\"}\n");
    try (ModelServer model = new ModelServer();
        Child run =
            Child.cli(
                dir,
                Map.of("PARALLELISM", "2"),
                "run",
                input.jobFile(
                    "path: t.lance",
                    "on_bad_row: skip",
                    "maintenance.interval: 1s",
                    "index.id.type: btree",
                    "vector.embed.from: tag",
                    "vector.embed.model: m-8",
                    "vector.embed.api_key: " + ModelServer.KEY,
                    "vector.embed.endpoint: "
                        + model.properties("m-8").get("vector.embed.endpoint")),
                "--metrics",
                metrics);
        Child prometheus = scrape("" + metrics)) {
      List<String> queries =
          new ArrayList<>(
              StoredJson.MAPPER
                  .readTree(SHIPPED.resolve("dashboard.json").toFile())
                  .findValuesAsText("expr"));
      queries.replaceAll(query -> query.replace("$table", ".*").replace("$__rate_interval", "1m"));
      Pattern.compile("lance_\\w+")
          .matcher(Files.readString(dir.resolve("alerts.yml")))
          .results()
          .forEach(metric -> queries.add(metric.group()));
      queries.addAll(
          List.of(
              "lance_committedRows_total == 5000",
              "lance_badRows_total == 1",
              "lance_storedBytes > lance_liveBytes > 0",
              "lance_unindexedRows / ignoring (index) group_left lance_rows",
              "ALERTS{alertname='LanceTierBadRows', alertstate='firing'}"));
      try {
        run.awaitThat(
            () -> !queries.removeIf(query -> !query(query).isEmpty()) && queries.isEmpty());
      } finally {
        assertThat(queries).as("without data; %s%s", run.output(), prometheus.output()).isEmpty();
      }
      assertThat(query("ALERTS{alertstate='firing'}")).hasSize(1);
      assertThat(run.terminate()).contains("Metrics: http://127.0.0.1:" + metrics + "/metrics");
    }
  }
}
