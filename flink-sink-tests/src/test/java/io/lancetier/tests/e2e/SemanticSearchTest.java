package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.langchain4j.model.embedding.AllMiniLmL6V2QuantizedEmbeddingModel;
import io.lancetier.cli.Cli;
import io.lancetier.lake.chunk.Chunker;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.Texts;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The guide to embeddings, with a real model, PostgreSQL, Debezium, Kafka and LanceDB. */
@Tag("e2e")
class SemanticSearchTest {
  private static final AllMiniLmL6V2QuantizedEmbeddingModel MINI_LM =
      new AllMiniLmL6V2QuantizedEmbeddingModel();

  @TempDir Path dir;
  private final ModelServer server =
      new ModelServer((model, text) -> MINI_LM.embed(text).content().vector(), false);

  @AfterEach
  void stopServer() {
    server.close();
  }

  private static String block(String language) throws IOException {
    return StringUtils.substringBetween(
        Files.readString(Checkout.ROOT.resolve("docs/guides/embeddings.md")),
        "```" + language,
        "```");
  }

  @Test
  void theExampleFindsNotesByMeaningAndSoDoesLanceDbAfterItHasChangedOne() throws Exception {
    Path examples = Checkout.examples(dir);
    Path table = examples.resolve("out/semantic.lance");
    String model = "vector.embed.endpoint=" + server.endpoint();
    Cli.run(
            Map.of("EMBEDDINGS_URL", server.endpoint()),
            "run",
            examples.resolve("semantic-search.yaml"))
        .ok();
    assertThat(server.takePaid()).isNotEmpty().doesNotHaveDuplicates();
    assertThat(
            Cli.run(
                    "scan",
                    table,
                    "--similar",
                    "vector=something to eat",
                    "-o",
                    model,
                    "--columns",
                    "topic",
                    "--limit",
                    1)
                .ok()
                .out())
        .contains("cooking");

    String open = "const table = await (await lancedb.connect(args[0])).openTable('semantic');";
    Tools.node(
        dir,
        "lancedb",
        open
            + "await table.update({where: 'id = 7', values: {text: 'A violin concerto in three"
            + " movements.'}});",
        table.getParent());
    server.takePaid();
    Cli.run("maintain", table, "-o", model).ok();

    assertThat(server.takePaid()).containsExactly("A violin concerto in three movements.");
    assertThat(
            Tools.node(
                dir,
                "lancedb",
                open
                    + "console.log(Number((await"
                    + " table.vectorSearch(JSON.parse(args[1])).limit(1).toArray())[0].id));",
                table.getParent(),
                Arrays.toString(
                    MINI_LM.embed("a concerto with three movements").content().vector())))
        .isEqualTo("7");
  }

  @Test
  void aTableOfDocumentsStaysSearchableWhileItChanges() throws Exception {
    Path job = Checkout.examples(dir).resolve("postgres-search.yaml");
    Files.writeString(
        job, "flink: {execution.checkpointing.interval: 1s}\n", StandardOpenOption.APPEND);
    TableOptions table = Tables.options(job.resolveSibling("out/search/public/articles.lance"));
    String filler = String.join("\n\n", Texts.paragraphs(1, 60));
    try (Postgres postgres = new Postgres(dir.resolve("postgres"));
        KafkaBroker kafka = new KafkaBroker(dir.resolve("kafka"))) {
      postgres.sql(block("sql"));
      postgres.sql(
          """
          INSERT INTO articles VALUES (1, 'Bread', 0, 'Knead the dough, let it rise, and put it in a hot oven.'),
            (2, 'Stars', 0, 'A telescope shows the rings of Saturn.'), (3, 'Long', 0, '%s');
          """
              .formatted(filler));
      try (Connect connect =
              new Connect(dir.resolve("connect"), kafka, List.of(postgres.connector("shop")));
          Child run =
              Child.cli(
                  dir,
                  Map.of("KAFKA_SERVERS", kafka.address(), "EMBEDDINGS_URL", server.endpoint()),
                  "run",
                  job)) {
        connect.awaitThat(() -> kafka.count("shop.public.articles") > 0);
        run.awaitThat(() -> Cluster.Job.exists(table) && isFilled(table));
        assertThat(search(job)).isEqualTo("Bread");
        server.takePaid();

        // PostgreSQL leaves so long a text out of an update that does not change it.
        postgres.sql(
            "UPDATE articles SET views = 1; DELETE FROM articles WHERE id = 1; UPDATE articles SET"
                + " body = 'Sourdough needs flour, water and a night to rise.' WHERE id = 2;");
        run.awaitThat(() -> Tables.rows(table).toString().contains("Sourdough") && isFilled(table));

        assertThat(server.takePaid())
            .containsExactly("Sourdough needs flour, water and a night to rise.");
        assertThat(search(job)).isEqualTo("Stars");
        assertThat(Tables.rows(table))
            .allMatch(row -> row.get("views").asInt() == 1)
            .filteredOn(row -> row.get("id").asInt() == 3)
            .extracting(row -> row.get("body").asText())
            .containsExactlyInAnyOrderElementsOf(
                new Chunker(new ChunkRule("body", 800, 100)).cut(filler));
        run.terminate();
      }
    }
  }

  private static boolean isFilled(TableOptions table) {
    List<JsonNode> rows = Tables.rows(table);
    return rows.size() > 3 && rows.stream().allMatch(row -> row.hasNonNull("vector"));
  }

  private String search(Path job) throws Exception {
    return Tools.node(
        dir,
        "lancedb",
        "process.env.EMBEDDINGS_URL = args[0];"
            + block("js").replace("config-examples", job.getParent().toString()),
        server.endpoint());
  }
}
