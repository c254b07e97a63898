package io.lancetier.tests.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.lancetier.flink.internal.commit.MaterializerGuard;
import io.lancetier.flink.internal.sql.Planning;
import io.lancetier.flink.internal.sql.UpsertInput;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.TwoInputTransformation;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableAlreadyExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.NullSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the connector takes from Flink beyond its API. CI runs this on every supported Flink. */
class FlinkContractTest {
  @TempDir Path dir;

  @Test
  void thePlannerNamesItsStepsAsTheSinkExpects() {
    StreamExecutionEnvironment env =
        Cluster.env(
            1,
            "table.exec.sink.require-on-conflict",
            "false",
            "table.exec.mini-batch.enabled",
            "true",
            "table.exec.mini-batch.allow-latency",
            "1s",
            "table.exec.mini-batch.size",
            "10");
    StreamTableEnvironment session = StreamTableEnvironment.create(env);
    Tables.appendFragments(Tables.options(dir), 0, 1, 1);
    Sql.lance(session, dir, "id BIGINT, revision INT", "");
    session.createTemporaryView(
        "changes",
        session.fromChangelogStream(
            env.fromData(Types.ROW(Types.LONG, Types.LONG), Row.of(1L, 2L)),
            Schema.newBuilder()
                .column("f0", "BIGINT NOT NULL")
                .column("f1", "BIGINT")
                .primaryKey("f0")
                .build()));
    session.executeSql(
        "CREATE TABLE events (id BIGINT, parts ARRAY<BIGINT>, at_time TIMESTAMP(3), now AS"
            + " PROCTIME(), WATERMARK FOR at_time AS at_time) WITH ('connector' = 'datagen')");
    session.executeSql(
        "CREATE TABLE keyed (id BIGINT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED) WITH ('connector'"
            + " = 'blackhole')");
    session.executeSql(
        "CREATE TABLE timed (n BIGINT, at_time TIMESTAMP(3)) WITH ('connector' = 'blackhole')");
    session
        .createStatementSet()
        .addInsertSql(
            "INSERT INTO keyed SELECT b.f1, a.f0 FROM changes a JOIN changes b ON a.f1 = b.f1")
        .addInsertSql(
            "INSERT INTO timed SELECT part + t.revision, at_time FROM events JOIN t FOR SYSTEM_TIME"
                + " AS OF now ON events.id = t.id CROSS JOIN UNNEST(parts) AS p(part)")
        .attachAsDataStream();
    session
        .createStatementSet()
        .addInsertSql("INSERT INTO keyed SELECT * FROM changes")
        .attachAsDataStream();

    List<Transformation<?>> steps =
        env.getTransformations().stream()
            .flatMap(last -> last.getTransitivePredecessors().stream())
            .toList();

    assertThat(steps).extracting(UpsertInput::kindOf).containsAll(UpsertInput.KNOWN_STEPS);
    assertThat(steps).anyMatch(step -> MaterializerGuard.of(new DataStream<>(env, step)).planned());
    // Only these two kinds can be copied.
    assertThat(steps)
        .filteredOn(step -> UpsertInput.KNOWN_STEPS.contains(UpsertInput.kindOf(step)))
        .allMatch(
            step ->
                step instanceof OneInputTransformation || step instanceof TwoInputTransformation);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT * FROM sink                                                         |
          INSERT INTO sink SELECT * FROM source                                      | READING_INSERT
          CREATE TABLE made WITH ('connector' = 'absent') AS SELECT * FROM source    | READING_CREATE CREATING
          REPLACE TABLE sink WITH ('connector' = 'absent') AS SELECT * FROM source   | READING_REPLACE REPLACING
          DELETE FROM sink WHERE n = 1                                               | READING_ROW_CHANGE
          UPDATE sink SET n = 1                                                      | READING_ROW_CHANGE
          """)
  void theCallStackTellsWhichStatementIsPlanned(String statement, String expected) {
    Set<String> seen = new HashSet<>();
    Runnable look =
        () ->
            Stream.of(Planning.values())
                .filter(Planning::isNow)
                .forEach(stage -> seen.add(stage.name()));
    TableEnvironment session = TableEnvironment.create(EnvironmentSettings.inBatchMode());
    session.registerCatalog(
        "watched",
        new GenericInMemoryCatalog("watched") {
          @Override
          public CatalogBaseTable getTable(ObjectPath path) throws TableNotExistException {
            look.run();
            return super.getTable(path);
          }

          @Override
          public void createTable(ObjectPath path, CatalogBaseTable table, boolean ifAbsent)
              throws TableAlreadyExistException, DatabaseNotExistException {
            look.run();
            super.createTable(path, table, ifAbsent);
          }
        });
    session.useCatalog("watched");
    // No such connector exists, so each statement ends before its job could start.
    session.executeSql(
        "CREATE TABLE source (n INT) WITH ('connector' = 'datagen', 'number-of-rows' = '1')");
    session.executeSql("CREATE TABLE sink (n INT) WITH ('connector' = 'absent')");

    assertThatThrownBy(() -> session.executeSql(statement)).hasStackTraceContaining("absent");

    assertThat(seen)
        .containsExactlyInAnyOrder(expected == null ? new String[0] : expected.split(" "));
  }

  /** They hand results to each other through a static map, since a Flink graph has no way back. */
  @Test
  void thePlannerAndTheMaintenanceCommitterAreOneTaskEachInOneSlot() {
    StreamExecutionEnvironment env = Cluster.env(3);
    new Feed(3, false)
        .in(env)
        .sinkTo(Sinks.of(Tables.options(dir), "maintenance.parallelism", "2"));
    JobGraph graph = env.getStreamGraph().getJobGraph();

    assertThat(graph.getCoLocationGroups()).hasSize(1);
    assertThat(graph.getCoLocationGroups().iterator().next().getVertexIds())
        .map(graph::findVertexByID)
        .extracting(
            vertex -> vertex.getName().replaceFirst(".*Lance maintenance (\\w+).*", "$1"),
            JobVertex::getParallelism)
        .containsExactlyInAnyOrder(tuple("planner", 1), tuple("committer", 1));
  }

  /**
   * The sink commits and indexes in {@code close}, which must come last and be able to fail the
   * job.
   */
  @ParameterizedTest
  @NullSource
  @ValueSource(strings = "1h")
  void anOperatorClosesAfterTheLastCheckpointAndBeforeTheJobEnds(String interval) throws Exception {
    StreamExecutionEnvironment env =
        Cluster.env(
            1, "execution.checkpointing.interval", interval, "restart-strategy.type", "none");
    env.fromData(1).transform("witness", Types.INT, new Witness()).sinkTo(new DiscardingSink<>());

    assertThat(Cluster.submit(env).awaitFailure())
        .contains("closed after: end" + (interval == null ? "" : " checkpoint") + ", succeeding");
  }

  private static final class Witness extends AbstractStreamOperator<Integer>
      implements OneInputStreamOperator<Integer, Integer>, BoundedOneInput {
    private String calls = "";

    @Override
    public void processElement(StreamRecord<Integer> element) {}

    @Override
    public void endInput() {
      calls = "end";
    }

    @Override
    public void notifyCheckpointComplete(long checkpoint) {
      calls = calls.equals("end") ? "end checkpoint" : calls;
    }

    @Override
    public void close() {
      boolean succeeding = !getContainingTask().isCanceled() && !getContainingTask().isFailing();
      throw new IllegalStateException(
          "closed after: " + calls + (succeeding ? ", succeeding" : ", failing"));
    }
  }
}
