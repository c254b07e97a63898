package io.lancetier.tests.sql;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.EmbeddingModel;
import io.lancetier.flink.LanceSink;
import io.lancetier.flink.LanceSinkBuilder;
import io.lancetier.flink.LanceSource;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.Texts;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Metrics;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.DataType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Embeddings and chunks in a catalog, and in a running job. */
class EmbeddingSqlTest {
  /** The same vectors as the server's. */
  public static final class Own implements EmbeddingModel {
    @Override
    public List<float[]> embed(String model, List<String> texts) {
      return texts.stream().map(text -> ModelServer.vectorOf(model, text)).toList();
    }
  }

  @TempDir Path dir;
  private final ModelServer server = new ModelServer();
  private final TableEnvironment sql = Sql.batch();

  @AfterEach
  void stopServer() {
    server.close();
  }

  private List<String> run(String statement) {
    return Sql.run(sql, statement);
  }

  private TableOptions createDocs(String columns, String options) {
    run(
        "CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = '%s', 'vector.embed.endpoint' = '%s', 'vector.embed.api_key' = '%s')"
            .formatted(dir, server.endpoint(), ModelServer.KEY));
    run("USE CATALOG lake");
    run(
        "CREATE TABLE docs (id BIGINT, %s n INT, text STRING, PRIMARY KEY (id) NOT ENFORCED) WITH ('vector.embed.from' = 'text', 'vector.embed.model' = 'm-4' %s)"
            .formatted(columns, options));
    return Tables.options(dir.resolve("default/docs.lance"));
  }

  @Test
  void statementsKeepEachVectorTrueAndAlterTableSwitchesTheModel() {
    TableOptions docs = createDocs("vector ARRAY<FLOAT>,", "");
    run("INSERT INTO docs (id, n, text) VALUES (1, 0, 'one'), (2, 0, 'two')");
    assertThat(server.takePaid()).containsExactlyInAnyOrder("one", "two");
    assertThat(sql.from("docs").getResolvedSchema().getColumnNames())
        .containsExactly("id", "vector", "n", "text");

    run("UPDATE docs SET n = 1, text = CASE id WHEN 1 THEN 'uno' ELSE text END");
    assertThat(Texts.withoutVector(docs)).containsExactly(1L);
    run("ALTER TABLE docs SET ('vector.embed.model' = 'n-6')");
    run("CALL sys.maintain('docs')");

    assertThat(Texts.withoutVector(docs)).isEmpty();
    assertThat(run("SELECT CARDINALITY(vector) FROM docs")).containsExactly("6", "6");
    assertThat(
            Sql.failure(
                sql, "ALTER TABLE docs SET ('vector.embed.endpoint' = 'http://127.0.0.1:1')"))
        .contains("Set it on the catalog");
    run("ALTER TABLE docs RENAME text TO body");

    assertThat(run("SHOW CREATE TABLE docs").get(0))
        .contains("'vector.embed.model' = 'n-6'", "'vector.embed.from' = 'body'")
        .doesNotContain("127.0.0.1");
    run("CREATE TABLE plain (id BIGINT)");
    run("INSERT INTO plain VALUES (1)");
    run("ALTER TABLE docs RESET ('vector.embed.from', 'vector.embed.model')");
    run("ALTER TABLE docs DROP vector");
    assertThat(Tables.with(docs, Snapshot::schema).getFields()).hasSize(3);
  }

  @Test
  void aTableOfChunksTakesDocumentsAndShowsRows() {
    TableOptions docs = createDocs("", ", 'chunk.column' = 'text', 'chunk.size' = '12'");
    run("INSERT INTO docs (id, n, text) VALUES (1, 0, 'First one. Second one.'), (2, 0, 'Short.')");
    run("INSERT INTO docs (id, n) VALUES (1, 5)");
    run("UPDATE docs SET n = n + 1 WHERE id = 1");

    assertThat(Tables.with(docs, Texts::chunks))
        .isEqualTo(Map.of(1L, List.of("First one. ", "Second one."), 2L, List.of("Short.")));
    assertThat(run("SELECT SUM(n) FROM docs GROUP BY id")).containsExactlyInAnyOrder("12", "0");
    assertThat(server.takePaid()).hasSize(3);
    assertThat(Texts.withoutVector(docs)).isEmpty();
    assertThat(Sql.failure(sql, "UPDATE docs SET text = 'x'"))
        .contains("Insert the row or document again");
  }

  @Test
  void aRunningJobFillsItsRowsAndAChangelogFollowsItThroughASwitch() throws Exception {
    TableOptions docs = Tables.options(dir.resolve("docs.lance"));
    TableOptions copy = Tables.options(dir.resolve("copy.lance"));
    Feed feed = new Feed(1, false);
    StreamExecutionEnvironment env = Cluster.env(1);
    LanceSinkBuilder<Long> sink =
        LanceSink.<Long>forType(
                DataTypes.ROW(
                    DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
                    DataTypes.FIELD("text", DataTypes.STRING())),
                n -> GenericRowData.of(n % 20, StringData.fromString("text " + n)))
            .path(docs.location().uri())
            .primaryKey("id")
            .option("maintenance.enabled", "false");
    server.properties("m-4").forEach(sink::option);
    feed.allow(10).in(env).sinkTo(sink.build());
    try (Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(
          () ->
              Cluster.Job.exists(docs)
                  && Tables.ids(docs).size() == 10
                  && Texts.withoutVector(docs).isEmpty());
      StreamExecutionEnvironment reading = Cluster.env(1);
      DataType type =
          DataTypes.ROW(
              DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
              DataTypes.FIELD("vector", DataTypes.ARRAY(DataTypes.FLOAT())));
      reading
          .fromSource(
              LanceSource.builder()
                  .path(docs.location().uri())
                  .rowType(type)
                  .option("read.mode", "changelog")
                  .option("read.poll_interval", "10ms")
                  .build(),
              WatermarkStrategy.noWatermarks(),
              "docs")
          .sinkTo(
              LanceSink.forRowData(type)
                  .path(copy.location().uri())
                  .primaryKey("id")
                  .option("maintenance.enabled", "false")
                  .build());
      try (Cluster.Job reader = Cluster.submit(reading)) {
        reader.awaitThat(() -> Cluster.Job.exists(copy) && Tables.ids(copy).size() == 10);
        server.fail(texts -> new ModelServer.Refusal(503, null));
        feed.allow(25);
        job.awaitThat(
            () ->
                Texts.withoutVector(docs).size() == 15
                    && Metrics.sum(job, "failedEmbeddingCalls") > 0);
        server.heal();
        job.awaitThat(
            () -> Metrics.sum(job, "embeddedTexts") == 25 && Texts.withoutVector(docs).isEmpty());
        assertThat(Metrics.documented("Embeddings"))
            .isNotEmpty()
            .allMatch(name -> Metrics.has(job, name));

        TableOptions next =
            docs.with(
                Map.of("vector.embed.model", "n-6", "vector.embed.class", Own.class.getName()));
        TableRules.store(next, false);
        Tables.maintain(next);

        reader.awaitThat(() -> vectors(copy).equals(vectors(docs)));
        assertThat(vectors(copy).values()).hasSize(20).allMatch(vector -> vector.size() == 6);
      }
    }
  }

  private static Map<Long, JsonNode> vectors(TableOptions table) {
    return Tables.rows(table).stream()
        .collect(toMap(row -> row.get("id").asLong(), row -> row.path("vector")));
  }
}
