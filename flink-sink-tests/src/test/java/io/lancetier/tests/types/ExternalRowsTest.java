package io.lancetier.tests.types;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.flink.LanceSink;
import io.lancetier.flink.internal.convert.Direct;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Flink's converters would alter these rows without a word. */
class ExternalRowsTest {
  @TempDir Path dir;

  @Test
  void valuesThatDoNotFitAreBadRowsAndLeaveTheOldRow() throws Exception {
    BigDecimal[] one = {BigDecimal.ONE};
    List<Row> rows =
        List.of(
            Row.of("k?", one, null, null),
            Row.of("k\uD83D", null, null, null),
            Row.ofKind(RowKind.UPDATE_BEFORE, "k?", one, null, null),
            Row.ofKind(
                RowKind.UPDATE_AFTER, "k?", new BigDecimal[] {new BigDecimal("1234")}, null, null),
            Row.of("a", null, LocalDate.MAX, null),
            Row.of("b", null, null, LocalDateTime.MAX));
    StreamExecutionEnvironment env = Cluster.env(1, "execution.checkpointing.interval", null);
    env.fromData(
            rows,
            Types.ROW(
                Types.STRING,
                Types.OBJECT_ARRAY(Types.BIG_DEC),
                Types.LOCAL_DATE,
                Types.LOCAL_DATE_TIME))
        .sinkTo(
            LanceSink.forRow(
                    TypeConversions.fromLogicalToDataType(
                        Direct.type(
                            "k STRING, prices ARRAY<DECIMAL(3, 0)>, d DATE, ts TIMESTAMP(3)")))
                .path(dir.resolve("t").toString())
                .primaryKey("k")
                .option("sink.parallelism", "3")
                .option("on_bad_row", "dead_letter")
                .option("dead_letter_path", dir.resolve("dead").toString())
                .build());
    Cluster.submit(env).awaitEnd();
    assertThat(Direct.column(Tables.options(dir.resolve("t")), "prices")).containsExactly("[1]");
    TableOptions dead = Tables.options(dir.resolve("dead"));
    assertThat(Direct.column(dead, "column")).containsExactlyInAnyOrder("k", "prices[]", "d", "ts");
    assertThat(Direct.column(dead, "row")).anyMatch(row -> row.contains("[1234]"));
  }

  @Test
  void namedFieldsKeepTheirNamesThroughAShuffle() throws Exception {
    Row row = Row.withNames();
    row.setField("first", "one");
    row.setField("last", "two");
    StreamExecutionEnvironment env = Cluster.env(1);
    env.fromData(
            List.of(row),
            Types.ROW_NAMED(new String[] {"last", "first"}, Types.STRING, Types.STRING))
        .sinkTo(
            LanceSink.forRow(
                    DataTypes.ROW(
                        DataTypes.FIELD("first", DataTypes.STRING()),
                        DataTypes.FIELD("last", DataTypes.STRING())))
                .path(dir.toString())
                .primaryKey("last")
                .build());
    Cluster.submit(env).awaitEnd();
    assertThat(Direct.column(Tables.options(dir), "first")).containsExactly("one");
  }
}
