package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.Texts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** load, maintain, scan and inspect with a model. */
class EmbeddingCommandsTest {
  @TempDir Path dir;
  private final ModelServer server = new ModelServer();

  @AfterEach
  void stopServer() {
    server.close();
  }

  private Cli run(Map<String, String> properties, Object... args) {
    return Cli.run(
        Stream.concat(
                Stream.of(args),
                properties.entrySet().stream().flatMap(each -> Stream.of("-o", each.toString())))
            .toArray());
  }

  private Map<String, String> model(String... more) {
    Map<String, String> properties = new HashMap<>(server.properties("m-8"));
    for (int i = 0; i < more.length; i += 2) {
      properties.remove(more[i]);
      if (more[i + 1] != null) {
        properties.put(more[i], more[i + 1]);
      }
    }
    return properties;
  }

  private Path file(String... texts) throws IOException {
    return Files.write(
        dir.resolve("in.jsonl"),
        IntStream.range(0, texts.length)
            .mapToObj(id -> "{\"id\":%d,\"text\":\"%s\"}".formatted(id, texts[id]))
            .toList());
  }

  @Test
  void aLoadWaitsForItsVectorsAndAScanSearchesByThem() throws IOException {
    Path table = dir.resolve("t.lance");
    server.fail(texts -> texts.contains("bad") ? new ModelServer.Refusal(400, null) : null);
    Cli load =
        run(
                model("index.text.type", "inverted", "index.vector.type", "ivf_flat"),
                "load",
                file("red wine", "white wine", "bread", "", "bad"),
                table,
                "--key",
                "id")
            .ok();
    assertThat(load.err()).contains("id = 4").doesNotContain(ModelServer.KEY);
    assertThat(server.takePaid()).hasSize(3);
    assertThat(Texts.withoutVector(Tables.options(table))).containsExactlyInAnyOrder(3L, 4L);

    Map<String, String> access = model("vector.embed.from", null, "vector.embed.model", null);
    assertThat(run(access, "scan", table, "--similar", "vector=bread", "--limit", 1).ok().out())
        .contains("\"id\":2", "\"_distance\":0")
        .doesNotContain("hash");
    assertThat(
            run(
                    access,
                    "scan",
                    table,
                    "--similar",
                    "vector=white wine",
                    "--search",
                    "text=wine",
                    "--columns",
                    "id",
                    "--filter",
                    "id < 9")
                .ok()
                .out()
                .lines())
        .hasSize(3)
        .first()
        .asString()
        .startsWith("{\"id\":1,\"_score\":0.03");
    assertThat(Cli.run("scan", table, "--similar", "vector=bread").err())
        .contains("'m-8'", "-o vector.embed.endpoint=URL");
    assertThat(run(access, "scan", table, "--similar", "text=bread").err())
        .contains("Use 'vector'");
    assertThat(Cli.run("inspect", table).ok().out())
        .contains("m-8 from text, 8 values; 0 rows waiting, 1 refused");
  }

  @Test
  void aLoadFailsAtAWrongKeyOrWithoutItsVectorsAndMaintainMakesUpForThat() throws IOException {
    Path table = dir.resolve("t.lance");
    Cli wrong = run(model("vector.embed.api_key", "sk-wrong-key"), "load", file("a", "b"), table);
    assertThat(wrong.status()).isNotZero();
    assertThat(wrong.err()).contains("401", "vector.embed.api_key").doesNotContain("sk-wrong-key");
    assertThat(table).doesNotExist();

    server.fail(texts -> new ModelServer.Refusal(503, null));
    Cli absent =
        run(
            model("retry_timeout", "0s", "maintenance.enabled", "false"),
            "load",
            file("a", "b"),
            table);
    assertThat(absent.status()).isNotZero();
    assertThat(absent.err()).contains("2 rows", "still wait for vectors", "503");
    assertThat(Tables.ids(Tables.options(table))).hasSize(2);

    server.heal();
    Map<String, String> access = model("vector.embed.from", null, "vector.embed.model", null);
    assertThat(run(access, "maintain", table, "--dry-run").ok().out())
        .contains("fill 'vector' for 2 rows");
    run(access, "maintain", table).ok();
    assertThat(Texts.withoutVector(Tables.options(table))).isEmpty();
  }
}
