package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.DynamicLanceSinkBuilder;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.DynamicRowMapper;
import io.lancetier.flink.TargetTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DynamicSinkTest {
  private static final RowType NARROW =
      type("id INT NOT NULL, revision SMALLINT NOT NULL, gone STRING NOT NULL");
  private static final RowType WIDE =
      type("revision BIGINT, id BIGINT NOT NULL, added DECIMAL(5, 2)");
  private static final int TABLES = 4;
  private static final int KEYS = 25;

  @TempDir Path dir;

  private static RowType type(String columns) {
    return (RowType)
        LogicalTypeParser.parse("ROW<" + columns + ">", DynamicSinkTest.class.getClassLoader());
  }

  private TableOptions table(String name) {
    return Tables.options(dir.resolve("lake/db/" + name + ".lance"));
  }

  private DynamicLanceSinkBuilder<Long> sink(DynamicRowMapper<Long> mapper) {
    return DynamicLanceSink.builder(mapper).warehouse(dir.resolve("lake").toString());
  }

  private static DataStream<Long> inOrder(Feed feed, StreamExecutionEnvironment env) {
    DataStream<Long> numbers = feed.in(env);
    numbers.getTransformation().setParallelism(1);
    return numbers;
  }

  private Cluster.Job submit(
      Feed feed,
      int parallelism,
      DynamicLanceSinkBuilder<Long> sink,
      String savepoint,
      String... settings)
      throws Exception {
    StreamExecutionEnvironment env = Cluster.env(parallelism, settings);
    inOrder(feed, env).sinkTo(sink.build()).setParallelism(parallelism);
    return Cluster.submit(env, savepoint);
  }

  private Cluster.Job run(
      long count, int parallelism, DynamicLanceSinkBuilder<Long> sink, String... settings)
      throws Exception {
    StreamExecutionEnvironment env =
        Cluster.env(
            parallelism,
            Stream.concat(Stream.of("restart-strategy.type", "none"), Stream.of(settings))
                .toArray(String[]::new));
    inOrder(new Feed(1, true).allow(count).end(), env)
        .sinkTo(sink.build())
        .setParallelism(parallelism);
    return Cluster.submit(env);
  }

  /**
   * Tables with an even number have keys, which are negative. From 200 on most rows are wide, and
   * some narrow ones come late.
   */
  private static DynamicRow evolving(long n) {
    int table = (int) (n % TABLES);
    long id = table % 2 == 0 ? -(n / TABLES % KEYS) : n;
    boolean wide = n >= 200 && n % 7 != 0;
    TargetTable target = TargetTable.of("db", "t" + table, wide ? WIDE : NARROW);
    return DynamicRow.of(
        table % 2 == 0 ? target.withPrimaryKey("id") : target,
        wide
            ? GenericRowData.of(n, id, DecimalData.fromUnscaledLong(n, 5, 2))
            : GenericRowData.of((int) id, (short) n, StringData.fromString("x")));
  }

  private boolean holdsEvolving(long count) {
    return IntStream.range(0, TABLES)
        .allMatch(
            table ->
                Cluster.Job.exists(table("t" + table))
                    && revisions("t" + table)
                        .equals(
                            LongStream.range(table % 2 == 0 ? count - TABLES * KEYS : 0, count)
                                .filter(n -> n % TABLES == table)
                                .boxed()
                                .toList()));
  }

  /** Gives -1 between the two versions of a widening, where the column has another name. */
  private List<Long> revisions(String table) {
    return Tables.rows(table(table)).stream()
        .map(row -> row.path("revision").asLong(-1))
        .sorted()
        .toList();
  }

  private static List<String> columns(TableOptions table) {
    return Tables.with(table, Snapshot::schema).getFields().stream()
        .map(
            field ->
                field.getName()
                    + " "
                    + Fields.describe(field)
                    + (field.isNullable() ? "" : " NOT NULL"))
        .toList();
  }

  @Test
  void tablesFollowTheirRowsThroughFailoversAndARescaleAndAreMaintained() throws Exception {
    Feed feed = new Feed(1, false).allow(160);
    Supplier<DynamicLanceSinkBuilder<Long>> sink =
        () ->
            sink(DynamicSinkTest::evolving)
                .option("maintenance.interval", "300ms")
                .tableOption("db.t0", "index.id.type", "btree")
                .tableOption("db.t0", "index.added.type", "bitmap");
    String savepoint;
    try (Faults keyed = new Faults(table("t0"));
        Faults keyless = new Faults(table("t1"));
        Cluster.Job job = submit(feed, 2, sink.get(), null)) {
      job.awaitThat(() -> holdsEvolving(160));
      keyed.after("widen column", Sinks::failTask);
      keyless.after("commit rows", Sinks::failTask);
      feed.allow(400);
      job.awaitThat(() -> keyed.allFired() && keyless.allFired() && holdsEvolving(400));
      savepoint = job.stop(dir, SavepointFormatType.CANONICAL);
    }
    try (Cluster.Job job = submit(feed.allow(600), 3, sink.get(), savepoint)) {
      job.awaitThat(() -> holdsEvolving(600) && Tables.report(table("t0")).indexes().size() == 2);
      long idle = Tables.version(table("t1"));
      job.checkpoint();
      job.checkpoint();
      assertThat(
              Tables.<Boolean>with(
                  table("t1"),
                  latest ->
                      LongStream.rangeClosed(idle + 1, latest.version())
                          .noneMatch(
                              version ->
                                  latest.historyAt(version).orElseThrow().kind()
                                      == HistoryEntry.Kind.ROWS)))
          .isTrue();
    }
    assertThat(columns(table("t0")))
        .containsExactly(
            "id BIGINT NOT NULL", "revision BIGINT", "gone STRING", "added DECIMAL(5, 2)");
    assertThat(Tables.<List<String>>with(table("t0"), PrimaryKey::of)).containsExactly("id");
    assertThat(Tables.rows(table("t1")))
        .allSatisfy(
            row -> {
              long n = row.get("revision").asLong();
              boolean wide = n >= 200 && n % 7 != 0;
              assertThat(row.get("gone").isNull()).isEqualTo(wide);
              assertThat(row.get("added").asDouble(-1)).isEqualTo(wide ? n / 100.0 : -1);
            });
  }

  @ParameterizedTest
  @CsvSource({"streaming, 128mb", "batch, 128mb", "streaming, 1mb"})
  void aTruncateEmptiesOneTableAtItsPlaceInEveryWriter(String mode, String memory)
      throws Exception {
    RowType type = type("id BIGINT, revision BIGINT, filler STRING");
    DynamicRowMapper<Long> mapper =
        n -> {
          TargetTable table = TargetTable.of("db", "t" + n % 3, type);
          table = n % 3 == 0 ? table : table.withPrimaryKey("id");
          return n == 300 || n == 301 || n == 601
              ? DynamicRow.truncate(table)
              : DynamicRow.of(
                  table, GenericRowData.of(n, n, StringData.fromString("x".repeat(10_000))));
        };
    for (int run = 0; run < 2; run++) {
      run(
              700,
              3,
              sink(mapper).option("max_writer_memory", memory),
              "execution.runtime-mode",
              mode,
              "execution.checkpointing.unaligned.enabled",
              "true")
          .awaitEnd();
      assertThat(revisions("t0"))
          .isEqualTo(LongStream.range(301, 700).filter(n -> n % 3 == 0).boxed().toList());
      assertThat(revisions("t1"))
          .isEqualTo(LongStream.range(602, 700).filter(n -> n % 3 == 1).boxed().toList());
      assertThat(revisions("t2")).hasSize(233);
    }
  }

  private static DynamicRow lossy(long n) {
    return n < 3
        ? DynamicRow.of(
            TargetTable.of("db", "t", type("id BIGINT, revision BIGINT")), GenericRowData.of(n, n))
        : DynamicRow.of(
            TargetTable.of("db", "t", type("id BIGINT, revision STRING")),
            GenericRowData.of(n, StringData.fromString("text")));
  }

  @Test
  void aChangeThatWouldLoseDataStopsWithBothSchemasOrGoesToDeadLetters() throws Exception {
    assertThat(
            run(5, 1, sink(DynamicSinkTest::lossy), "execution.runtime-mode", "batch")
                .awaitFailure())
        .contains(
            "The table has: id BIGINT, revision BIGINT",
            "The rows have: id BIGINT, revision STRING");
    run(
            5,
            2,
            sink(DynamicSinkTest::lossy)
                .option("on_bad_row", "dead_letter")
                .option("dead_letter_path", dir.resolve("lake/dead.lance").toString()))
        .awaitEnd();
    assertThat(revisions("t")).containsExactly(0L, 1L, 2L);
    assertThat(Tables.rows(Tables.options(dir.resolve("lake/dead.lance"))))
        .hasSize(2)
        .allSatisfy(letter -> assertThat(letter.get("table").asText()).endsWith("db/t.lance"));
  }

  private static DynamicRow spread(long n) {
    return DynamicRow.of(
        TargetTable.of(
            "db",
            n < 20 ? "early" : n % 2 == 0 ? "early" : "late",
            type("id BIGINT, revision BIGINT")),
        GenericRowData.of(n, n));
  }

  @Test
  void aRewindIsSeenAlsoInATableThatTheSavepointDoesNotKnow() throws Exception {
    Feed feed = new Feed(1, false).allow(20);
    String savepoint;
    try (Cluster.Job job = submit(feed, 1, sink(DynamicSinkTest::spread), null)) {
      job.awaitRows(table("early"), 20);
      savepoint = job.savepoint(dir, SavepointFormatType.CANONICAL);
      feed.allow(40);
      job.awaitRows(table("early"), 30);
      job.awaitRows(table("late"), 10);
      job.stop(dir, SavepointFormatType.CANONICAL);
    }
    DynamicLanceSinkBuilder<Long> sink =
        sink(DynamicSinkTest::spread).option("on_rewind", "rollback");
    String[] once = {"restart-strategy.type", "none"};
    assertThat(submit(feed, 1, sink, savepoint, once).awaitFailure())
        .contains("does not match the table", "early.lance");
    sink.tableOption("db.early", "rollback_from_version", "" + Tables.version(table("early")));
    assertThat(submit(feed, 1, sink, savepoint, once).awaitFailure())
        .contains("does not match the table", "late.lance");
    sink.tableOption("db.late", "rollback_from_version", "" + Tables.version(table("late")));
    try (Cluster.Job job = submit(feed.allow(42), 1, sink, savepoint, once)) {
      job.awaitThat(() -> revisions("early").contains(40L) && revisions("late").contains(41L));
    }
    assertThat(Stream.concat(revisions("early").stream(), revisions("late").stream()).sorted())
        .isEqualTo(Tables.range(0, 42));
  }

  @Test
  void aTableCanGainAKeyAndAVectorWhoseLengthItsFirstValueGives() throws Exception {
    RowType type = type("id BIGINT, revision BIGINT, v ARRAY<FLOAT>");
    run(
            8,
            2,
            sink(
                n -> {
                  TargetTable table = TargetTable.of("db", "t", type).withVector("v");
                  return DynamicRow.of(
                      n < 4 ? table : table.withPrimaryKey("id"),
                      GenericRowData.of(
                          n % 4, n, n < 6 ? null : new GenericArrayData(new float[] {n, 1})));
                }))
        .awaitEnd();
    assertThat(revisions("t")).containsExactly(4L, 5L, 6L, 7L);
    assertThat(columns(table("t"))).endsWith("v VECTOR<FLOAT, 2>");
  }

  @Test
  void rowsOfAlternatingSchemasShareAFileAndKeepWhatTheyLack() throws Exception {
    RowType whole = type("id BIGINT, revision BIGINT, note STRING");
    RowType narrow = type("id BIGINT, revision BIGINT");
    run(
            200,
            1,
            sink(
                n ->
                    DynamicRow.of(
                        TargetTable.of("db", "t", n % 2 == 0 ? whole : narrow).withPrimaryKey("id"),
                        n % 2 == 0
                            ? GenericRowData.of(n / 2, n, StringData.fromString("of " + n / 2))
                            : GenericRowData.of(n / 2, n))),
            "execution.runtime-mode",
            "batch")
        .awaitEnd();
    assertThat(Tables.rows(table("t")))
        .hasSize(100)
        .allMatch(
            row ->
                row.get("revision").asLong() % 2 == 1
                    && row.get("note").asText().equals("of " + row.get("id")));
    assertThat(Tables.files(table("t"), "data")).hasSize(2);
  }

  @Test
  void whatTheSinkCannotDoSafelyIsRefused() throws Exception {
    assertThat(run(9, 2, sink(DynamicSinkTest::evolving).option("max_tables", "3")).awaitFailure())
        .contains("has 3 tables already", "max_tables");
    assertThat(run(9, 1, sink(DynamicSinkTest::evolving).insertsOnly()).awaitFailure())
        .contains("insertsOnly()");
    assertThatThrownBy(
            () -> sink(DynamicSinkTest::evolving).option("write_mode", "overwrite").build())
        .hasMessageContaining("write_mode");
    assertThatThrownBy(
            () -> sink(DynamicSinkTest::evolving).tableOption("db.t", "path", "elsewhere").build())
        .hasMessageContaining("'path' cannot be set");
  }
}
