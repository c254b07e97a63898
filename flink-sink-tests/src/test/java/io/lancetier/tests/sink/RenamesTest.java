package io.lancetier.tests.sink;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.TableIndex;
import io.lancetier.flink.DynamicLanceSink;
import io.lancetier.flink.DynamicRow;
import io.lancetier.flink.TargetTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Feed;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RenamesTest {
  private static final int KEYS = 10;
  private static final List<SourceNotes.Rename> RENAMES =
      List.of(
          new SourceNotes.Rename("id", "key"),
          new SourceNotes.Rename("a", "b"),
          new SourceNotes.Rename("a", "b"));

  @TempDir Path dir;

  /**
   * From 100 on the key is renamed, and a is b. From 200 on there is a new a. From 300 on b is
   * dropped, and that a takes its name. Each value says which column it is of.
   */
  private static DynamicRow row(long n) {
    int era = (int) n / 100;
    List<String> names =
        List.of(
                List.of("id", "a"),
                List.of("key", "b"),
                List.of("key", "b", "a"),
                List.of("key", "b"))
            .get(era);
    RowType type =
        RowType.of(
            names.stream()
                .map(
                    name ->
                        names.indexOf(name) == 0 ? new BigIntType(false) : VarCharType.STRING_TYPE)
                .toArray(LogicalType[]::new),
            names.toArray(String[]::new));
    GenericRowData row = new GenericRowData(names.size());
    row.setField(0, era * KEYS / 2 + n % KEYS);
    row.setField(1, StringData.fromString((era == 3 ? "second " : "first ") + n));
    row.setField(names.size() - 1, StringData.fromString((era >= 2 ? "second " : "first ") + n));
    return DynamicRow.of(
        TargetTable.of("db", "t", type)
            .withPrimaryKey(names.get(0))
            .withNotes(
                new SourceNotes(
                    Set.of(),
                    Map.of(),
                    "epoch",
                    RENAMES.subList(0, List.of(0, 2, 2, 3).get(era)),
                    true)),
        row);
  }

  @Test
  void columnsKeepTheirRowsAndIndexesThroughRenamesAmidWritersAndAFailover() throws Exception {
    TableOptions table = Tables.options(dir.resolve("db/t.lance"));
    Feed feed = new Feed(1, true).allow(50);
    StreamExecutionEnvironment env = Cluster.env(2);
    DataStream<Long> numbers = feed.in(env);
    numbers.getTransformation().setParallelism(1);
    numbers
        .sinkTo(
            DynamicLanceSink.<Long>builder(RenamesTest::row)
                .warehouse(dir.toString())
                .option("maintenance.enabled", "false")
                .build())
        .setParallelism(2);
    try (Faults faults = new Faults(table);
        Cluster.Job job = Cluster.submit(env)) {
      job.awaitThat(
          () ->
              Cluster.Job.exists(table)
                  && Tables.rows(table).stream()
                      .anyMatch(row -> row.get("a").asText().equals("first 49")));
      Tables.maintain(Tables.options(dir.resolve("db/t.lance"), "index.a.type", "btree"));
      faults.after("rename column", Sinks::failTask);
      feed.allow(400).end();
      job.awaitEnd();
      assertThat(faults.allFired()).isTrue();
    }
    Tables.maintain(table);

    assertThat(Tables.rows(table))
        .hasSize(25)
        .allSatisfy(
            row -> {
              int key = row.get("key").asInt();
              IntFunction<String> last =
                  era -> Integer.toString(era * 100 + 90 + key - era * KEYS / 2);
              assertThat(row.fieldNames()).toIterable().containsExactly("key", "b_1", "b");
              assertThat(row.get("b_1").textValue())
                  .isEqualTo(key >= 20 ? null : "first " + last.apply(Math.min(2, key / 5)));
              assertThat(row.get("b").textValue())
                  .isEqualTo(key < 10 ? null : "second " + last.apply(Math.min(3, key / 5)));
            });
    assertThat(Tables.<List<TableIndex>>with(table, TableIndex::of))
        .extracting(TableIndex::column)
        .containsExactly("b_1");
    assertThat(Tables.<List<String>>with(table, PrimaryKey::of)).containsExactly("key");
  }
}
