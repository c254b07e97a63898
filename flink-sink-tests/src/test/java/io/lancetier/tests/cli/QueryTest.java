package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import io.lancetier.cli.Cli;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QueryTest {
  private static final String KEY = "sk-it's-secret";

  @TempDir Path dir;

  private Cli run(String job, String input) throws IOException {
    Files.writeString(dir.resolve("in.json"), input);
    return Cli.run(Map.of("TOKEN", KEY), "run", Files.writeString(dir.resolve("job.yaml"), job));
  }

  private String rows(String table) {
    return Tables.rows(Tables.options(dir.resolve(table))).toString().replace("\"", "");
  }

  @ParameterizedTest
  @ValueSource(strings = {"[]", "[id]"})
  void badRecordsPassAQueryWithTheirOrigin(String key) throws IOException {
    run(
            """
            sql: SET 'table.local-time-zone' = 'UTC';
            tables:
              - source: {connector: filesystem, path: in.json, format: json}
                columns: {file: STRING METADATA FROM 'file.name'}
                query: SELECT id, LOWER(Title) AS slug, file, v, CHAR_LENGTH('${TOKEN}') AS n FROM source WHERE Title IS NOT NULL
                primary_key: %s
                sink: {path: t, on_bad_row: dead_letter, dead_letter_path: dead}
            """
                .formatted(key),
            "{\"id\": 1, \"Title\": \"UP\", \"v\": [0.5, 1]}\noops\n{\"id\": 2}")
        .ok();
    assertThat(rows("t")).isEqualTo("[{id:1,slug:up,file:in.json,v:[0.5,1],n:14}]");
    assertThat(Cli.run("inspect", dir.resolve("t")).out()).contains("v VECTOR<FLOAT, 2>");
    assertThat(rows("dead")).contains("in.json, line 2", "row:oops");
  }

  @Test
  void aBatchJobJoins() throws IOException {
    run(
            """
            flink: {execution.runtime-mode: batch}
            tables:
              - source: {connector: filesystem, path: in.json, format: json}
                query: SELECT a.id, b.name AS boss FROM source a JOIN source b ON a.boss = b.id
                sink: {path: t}
            """,
            "{\"id\": 1, \"name\": \"x\"}\n{\"id\": 2, \"boss\": 1}")
        .ok();
    assertThat(rows("t")).isEqualTo("[{id:2,boss:x}]");
  }

  @Test
  void changesPassAFilterAndAnAggregate() throws IOException {
    String table =
        "  - {source: {connector: filesystem, path: in.json, format: %s}, columns: {%s},"
            + " primary_key: [%s], sink: {path: %s}, query: \"%s\"}\n";
    run(
            "tables:\n"
                + table.formatted(
                    "debezium-json",
                    "id: INT, n: INT",
                    "id",
                    "big",
                    "SELECT id, n * 2 AS twice FROM source WHERE n > 5")
                + table.formatted(
                    "json",
                    "op: STRING",
                    "op",
                    "counts",
                    "SELECT op, COUNT(*) AS n FROM source GROUP BY op"),
            """
            {"op": "c", "after": {"id": 1, "n": 9}}
            {"op": "c", "after": {"id": 2, "n": 9}}
            {"op": "c", "after": {"id": 3, "n": 1}}
            {"op": "u", "after": {"id": 1, "n": 1}}
            {"op": "u", "after": {"id": 3, "n": 7}}
            {"op": "d", "before": {"id": 2}}
            """)
        .ok();
    assertThat(rows("big")).isEqualTo("[{id:3,twice:14}]");
    assertThat(rows("counts")).contains("{op:c,n:3}", "{op:u,n:2}", "{op:d,n:1}").hasSize(36);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          []                          | SELECT di FROM source             | 4:5 | 'di' not found
          []                          | SELECT id FROM                    | 4:5 | not valid SQL
          []                          | SELECT COUNT(*) AS n FROM source  | 4:5 | 'primary_key'
          []                          | DROP VIEW source                  | 4:5 | must be a SELECT
          SELECT 1                    | SELECT * FROM source              | 1:1 | takes CREATE
          CREATE CATALOG c WITH ('type' = 'x', 'password' = '${TOKEN}') | SELECT * FROM source | 1:1 | 'x'
          """)
  void aMistakeNamesItsPlaceAndNoSecret(String sql, String query, String place, String cause)
      throws IOException {
    Cli result =
        run(
            "sql: %s\ntables:\n  - source: {connector: filesystem, path: in.json, format: json}\n    query: %s\n    sink: {path: t}"
                .formatted(sql, query),
            "{\"id\": 1}");
    assertThat(result.err()).contains("job.yaml:" + place, cause).doesNotContain("secret");
    assertThat(result.status()).isEqualTo(2);
    assertThat(dir.resolve("t")).doesNotExist();
  }

  @Test
  void theRagExampleEmbedsEachNoteOnceTheEndpointAnswers() throws IOException {
    AtomicBoolean refusing = new AtomicBoolean(true);
    HttpServer server = HttpServer.create(new InetSocketAddress(Ports.LOOPBACK, 0), 0);
    server.createContext(
        "/v1/embeddings",
        exchange -> {
          JsonNode request = StoredJson.MAPPER.readTree(exchange.getRequestBody());
          String input = request.get("input").asText();
          boolean refused =
              (refusing.get() && input.contains("bread"))
                  || !("Bearer " + KEY)
                      .equals(exchange.getRequestHeaders().getFirst("Authorization"));
          double[] vector =
              new SplittableRandom(input.hashCode())
                  .doubles(request.get("dimensions").asInt())
                  .toArray();
          vector[0] = input.length();
          byte[] body =
              StoredJson.MAPPER.writeValueAsBytes(
                  refused
                      ? Map.of("error", Map.of("message", "Incorrect API key provided: " + KEY))
                      : Map.of(
                          "object",
                          "list",
                          "model",
                          "m",
                          "data",
                          List.of(Map.of("object", "embedding", "index", 0, "embedding", vector))));
          exchange.getResponseHeaders().add("Connection", "close");
          exchange.sendResponseHeaders(refused ? 401 : 200, body.length);
          try (exchange) {
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
    try {
      Map<String, String> environment =
          Map.of(
              "EMBEDDINGS_KEY",
              KEY,
              "EMBEDDINGS_URL",
              "http://" + Ports.LOOPBACK + ":" + server.getAddress().getPort() + "/v1/embeddings");
      Path job = Checkout.examples(dir).resolve("rag.yaml");
      Cli failed = Cli.run(environment, "run", job, "--verbose");
      assertThat(failed.err()).contains("401").doesNotContain(KEY);
      assertThat(failed.status()).isOne();

      refusing.set(false);
      assertThat(Cli.run(environment, "run", job).ok().out()).contains("1,000 rows,", "2 indexes");
      assertThat(Tables.rows(Tables.options(dir.resolve("out/rag.lance"))))
          .allMatch(
              row -> row.get("embedding").get(0).asInt() == row.get("text").asText().length());
      assertThat(
              Cli.run(
                      "scan",
                      dir.resolve("out/rag.lance"),
                      "--search",
                      "text=\"bread at the market\"",
                      "--columns",
                      "text")
                  .ok()
                  .out()
                  .lines())
          .isNotEmpty()
          .allMatch(row -> row.contains("bread at the market"));
    } finally {
      server.stop(0);
    }
  }
}
