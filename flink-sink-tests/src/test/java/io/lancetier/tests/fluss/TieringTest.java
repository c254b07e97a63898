package io.lancetier.tests.fluss;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.cli.Cli;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobFileReader;
import io.lancetier.cli.job.JobGraphs;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.fluss.SampleTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.history.TieredVersions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.Texts;
import io.lancetier.tests.sql.Sql;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.fluss.row.GenericArray;
import org.apache.fluss.row.GenericRow;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What Fluss's tiering job writes through the plugin, and what its coordinator refuses. */
class TieringTest extends OnFluss {
  private static final String VECTOR = "vector.arrow.fixed-size-list.size";

  @Test
  void aRoundMakesOneFragmentForEachBucketWhateverTheBatchSize() throws Exception {
    fluss.create(table, false, "lance.batch_size", "10", VECTOR, "16");
    fluss.append(table, 0, 3000);
    try (Cluster.Job job = lakehouse.tier(2)) {
      lakehouse.awaitIds(job, table, 3000);
    }
    assertThat(Tables.with(lance, Snapshot::fragmentIds)).hasSize(3);
    assertThat(Tables.with(lance, Snapshot::schema).findField("vector").getType())
        .isEqualTo(new ArrowType.FixedSizeList(16));
    assertThat(
            Tables.with(lance, latest -> TieredVersions.of(latest).findFirst())
                .orElseThrow()
                .properties())
        .containsEntry("commit-user", "__fluss_lake_tiering")
        .containsKey("fluss-offsets");
    for (JsonNode row : Tables.rows(lance)) {
      assertThat(StoredJson.MAPPER.convertValue(row.get("vector"), float[].class))
          .isEqualTo(Tables.vector(row.get("id").asLong()));
    }
  }

  @Test
  void theJobsModelFillsAColumnThatOnlyTheLanceTableHas() throws Exception {
    sql(
        "CREATE TABLE $t (id BIGINT, text STRING, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket.num'"
            + " = '1', 'table.datalake.enabled' = 'true', 'table.datalake.freshness' = '1s',"
            + " 'lance-tier.vector.embed.from' = 'text', 'lance-tier.vector.embed.model' = 'm-4')");
    try (ModelServer server = new ModelServer();
        Cluster.Job job =
            lakehouse.tier(
                1,
                "vector.embed.endpoint",
                server.endpoint(),
                "vector.embed.api_key",
                ModelServer.KEY)) {
      sql("INSERT INTO $t VALUES (1, 'one'), (2, 'two')");
      job.awaitThat(() -> Tables.ids(lance).size() == 2 && Texts.withoutVector(lance).isEmpty());
      sql("INSERT INTO $t VALUES (1, 'one'), (2, 'due'), (3, 'two')");
      job.awaitThat(() -> Tables.ids(lance).size() == 3 && Texts.withoutVector(lance).isEmpty());
      assertThat(server.takePaid()).containsExactlyInAnyOrder("one", "two", "due");
    }
  }

  @Test
  void aRoundThatOutgrowsTheWritersMemoryKeepsEachKeyOnce() throws Exception {
    fluss.create(table, true);
    change(1);
    try (Cluster.Job job = lakehouse.tier(1)) {
      change(100);
      lakehouse.awaitRevisions(job, table, model);
    }
    fluss.change(table, model, random, 40_000, 60_000);
    try (Cluster.Job job = lakehouse.tier(1, "max_writer_memory", "1mb")) {
      lakehouse.awaitRevisions(job, table, model);
    }
    assertThat(Tables.ids(lance)).hasSameSizeAs(model.keySet());
  }

  @Test
  void tieringIsTurnedOnOffAndOnAgainWithNewColumnsAndProperties() throws Exception {
    sql(
        "CREATE TABLE $t (id BIGINT, revision INT, PRIMARY KEY (id) NOT ENFORCED) WITH"
            + " ('bucket.num' = '2', 'table.datalake.freshness' = '1s')");
    sql("INSERT INTO $t VALUES (1, 1), (2, 1)");
    assertThat(Cluster.Job.exists(lance)).isFalse();
    try (Cluster.Job job = lakehouse.tier(1)) {
      sql("ALTER TABLE $t SET ('table.datalake.enabled' = 'true')");
      lakehouse.awaitRevisions(job, table, Map.of(1L, 1, 2L, 1));
      sql("ALTER TABLE $t SET ('table.datalake.enabled' = 'false')");
      sql("ALTER TABLE $t ADD note STRING");
      sql("INSERT INTO $t VALUES (2, 2, 'off'), (3, 2, 'off')");
      sql("ALTER TABLE $t SET ('table.datalake.enabled' = 'true')");
      sql("ALTER TABLE $t ADD score DOUBLE");
      sql(
          "ALTER TABLE $t SET ('lance-tier.index.note.type' = 'bitmap',"
              + " 'lance-tier.maintenance.interval' = '100ms')");
      sql("INSERT INTO $t VALUES (4, 3, 'on', 0.5)");
      lakehouse.awaitRevisions(job, table, Map.of(1L, 1, 2L, 2, 3L, 2, 4L, 3));
      job.awaitThat(() -> !Tables.report(lance).indexes().isEmpty());
    }
    assertThat(Tables.rows(lance))
        .map(Object::toString)
        .containsExactlyInAnyOrder(
            "{\"id\":1,\"revision\":1,\"note\":null,\"score\":null}",
                "{\"id\":2,\"revision\":2,\"note\":\"off\",\"score\":null}",
            "{\"id\":3,\"revision\":2,\"note\":\"off\",\"score\":null}",
                "{\"id\":4,\"revision\":3,\"note\":\"on\",\"score\":0.5}");
    assertThatThrownBy(() -> sql("ALTER TABLE $t SET ('lance-tier.batch_size' = 'many')"))
        .hasStackTraceContaining("batch_size");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          id BIGINT                                | 'lance.batch_sise' = '1'                | batch_size
          id BIGINT                                | 'lance.batch_size' = '-1'               | batch_size
          id BIGINT                                | 'id.arrow.fixed-size-list.size' = '4'   | must name an ARRAY
          id BIGINT                                | 'lance-tier.index.nope.type' = 'btree'  | nope
          id BIGINT                                | 'lance.secret_access_key' = 'hush'      | Set it for the cluster
          id BIGINT                                | 'lance.write_mode' = 'overwrite'        | does not apply
          id BIGINT, `a.b` INT                     | 'bucket.num' = '1'                      | a.b
          id BIGINT, m MAP<STRING, INT>            | 'lance.file_format_version' = '2.0'    | 2.2
          """)
  void whatCannotBeTieredFailsCreateTable(String columns, String property, String cause)
      throws Exception {
    assertThat(
            ExceptionUtils.getRootCause(
                catchThrowable(
                    () ->
                        sql(
                            "CREATE TABLE $t ("
                                + columns
                                + ") WITH ("
                                + TIERED
                                + ", "
                                + property
                                + ")"))))
        .hasMessageContainingAll("Cannot tier", cause)
        .hasMessageNotContaining("hush");
    assertThat(fluss.admin().tableExists(SampleTable.path(table)).get()).isFalse();
    assertThat(Cluster.Job.exists(lance)).isFalse();
  }

  @Test
  void aRowThatDoesNotFitStopsItsTableAloneUntilItHasAPlace(@TempDir Path dir) throws Exception {
    String other = table + "_other";
    TableOptions letters = Tables.options(dir.resolve("letters.lance"));
    fluss.create(table, false, VECTOR, "16");
    fluss.create(other, false);
    fluss.append(table, 0, 50);
    fluss.append(table, List.of(GenericRow.of(-1L, 0, null, new GenericArray(new float[3]))));
    try (Cluster.Job job = lakehouse.tier(1);
        Faults faults = new Faults(letters)) {
      for (int round = 1; round <= 3; round++) {
        fluss.append(other, round * 10 - 10, round * 10);
        lakehouse.awaitIds(job, other, round * 10);
      }
      assertThat(Tables.ids(lance)).hasSizeLessThan(50);
      assertThat(Metrics.sum(job, "numRestarts")).isZero();

      faults.before("commit rows", Sinks::failTask).after("commit rows", Sinks::failTask);
      sql(
          "ALTER TABLE $t SET ('lance-tier.on_bad_row' = 'dead_letter',"
              + " 'lance-tier.dead_letter_path' = '"
              + letters.location().uri()
              + "')");
      fluss.append(table, 50, 60);
      lakehouse.awaitIds(job, table, 60);
      assertThat(faults.allFired()).isTrue();
    } finally {
      fluss.admin().dropTable(SampleTable.path(other), true).get();
    }
    assertThat(Tables.rows(letters)).singleElement().asString().contains("-1", "16");
  }

  @Test
  void aLanceCatalogReadsATieredTableButDoesNotChangeIt() throws Exception {
    fluss.create(table, false);
    fluss.append(table, 0, 30);
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitIds(job, table, 30);
    }
    TableEnvironment session = Sql.batch();
    session.executeSql(
        "CREATE CATALOG lake WITH ('type' = 'lance', 'warehouse' = '%s')"
            .formatted(Path.of(lance.location().uri()).getParent().getParent()));
    session.executeSql("USE lake.fluss");
    for (String statement :
        List.of(
            "DELETE FROM %s WHERE id < 10",
            "UPDATE %s SET revision = 9",
            "TRUNCATE TABLE %s",
            "ALTER TABLE %s ADD more INT",
            "REPLACE TABLE %s AS SELECT 1 AS id")) {
      assertThat(Sql.failure(session, statement.formatted(table)))
          .as(statement)
          .containsAnyOf("through Fluss", "Drop it in Fluss");
    }
    assertThat(Sql.run(session, "SELECT COUNT(id), MAX(revision) FROM " + table))
        .containsExactly("30, 0");
  }

  @Test
  void aJobFileReadsATieredTableButDoesNotWriteWhereFlussDoes(@TempDir Path dir) throws Exception {
    fluss.create(table, true);
    change(300);
    try (Cluster.Job job = lakehouse.tier(1)) {
      lakehouse.awaitRevisions(job, table, model);
    }
    change(300);
    TableOptions copy = Tables.options(dir.resolve("copy.lance"));
    Path file =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            tables:
              - source: {connector: fluss, bootstrap.servers: '%s', database: fluss, table: %s}
                columns: {id: BIGINT NOT NULL, revision: INT}
                primary_key: [id]
                sink: {path: '${TARGET}'}
            """
                .formatted(lakehouse.address(), table));
    JobFile job = JobFileReader.read(file, Map.of("TARGET", copy.location().uri()));
    Configuration config = JobGraphs.configuration(job, new Configuration());
    config.addAll((Configuration) Cluster.env(2).getConfiguration());
    try (Cluster.Job running =
        Cluster.submit(
            JobGraphs.build(job, null, () -> new StreamExecutionEnvironment(config)).getJobGraph(),
            null)) {
      running.awaitThat(() -> Cluster.Job.exists(copy) && Tables.revisions(copy).equals(model));
    }
    Cli refused = Cli.run(Map.of("TARGET", lance.location().uri()), "run", file);
    assertThat(refused.status()).isNotZero();
    assertThat(refused.err()).contains("Fluss");
  }
}
