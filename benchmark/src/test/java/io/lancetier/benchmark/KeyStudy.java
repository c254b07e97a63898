package io.lancetier.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.table.Scan;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * The commit of 10,000 random keys. Arguments: the study's name, bigint or uuid, and the table's
 * millions of rows.
 */
final class KeyStudy {
  private static final int KEYS = 10_000;
  private static final int WARM_UP_COMMITS = 40;
  private static final int COMMITS = 9;

  private final Schema schema;
  private final SplittableRandom random = new SplittableRandom(1);

  private KeyStudy(boolean uuid) {
    schema =
        new Schema(
            List.of(
                uuid
                    ? Field.notNullable("id", ArrowType.Utf8.INSTANCE)
                    : Tables.SCHEMA.findField("id"),
                Tables.SCHEMA.findField("revision")));
  }

  public static void main(String[] args) throws Exception {
    KeyStudy study = new KeyStudy(args[1].equals("uuid"));
    Meter.serve(
        folder -> {
          study.run(folder.resolve("warm-up"), 2_000_000, WARM_UP_COMMITS);
          return study.run(folder.resolve("t"), Long.parseLong(args[2]) * 1_000_000, COMMITS);
        });
  }

  private static void fill(List<ColumnBuilder> columns, long id, int revision) {
    long mixed = id * 0x9E37_79B9_7F4A_7C15L;
    if (columns.get(0) instanceof BytesColumn text) {
      text.append(new UUID(mixed, Long.reverse(mixed) * 31).toString());
    } else {
      ((FixedColumn) columns.get(0)).append(mixed);
    }
    ((FixedColumn) columns.get(1)).append(revision);
  }

  private Map<String, Double> run(Path folder, long rows, int commits) {
    TableOptions table = Tables.options(folder);
    try (RowWriter writer = TableTarget.open(table, schema, true).newWriter(WriteListener.NONE)) {
      LongStream.range(0, rows)
          .forEach(id -> writer.write(id, same -> fill(writer.columns(), id, 0)));
      Tables.commit(table, writer.finish());
    }
    TestSink sink =
        TestSink.start(
            TestSink.setup(
                table, schema, List.of("id"), CommitListener.NONE, InstantSource.system()),
            null);
    double build = Meter.millis(sink.commits()::prefetchKeys);
    List<Double> times = new ArrayList<>();
    for (int run = 1; run <= commits; run++) {
      int revision = run;
      try (UpsertWriter writer =
          new UpsertWriter(
              TableTarget.open(table, schema, false), List.of("id"), WriteListener.NONE)) {
        random
            .longs(0, rows)
            .distinct()
            .limit(KEYS)
            .forEach(id -> writer.upsert(id, same -> fill(writer.columns(), id, revision)));
        sink.collect(writer.finish(0)).snapshot();
      }
      times.add(Meter.millis(sink::complete));
    }
    System.gc();
    Map<String, Double> figures =
        Map.of(
            "commit_ms",
            Meter.median(times),
            "lookup_build_ms",
            build,
            "lookup_bytes_per_row",
            sink.commits().lookupBytes() / (double) rows,
            "live_heap_mb",
            (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) / 1048576.0);
    sink.commits().close();
    assertThat(Tables.report(table).rows()).isEqualTo(rows);
    assertThat(
            Tables.<List<JsonNode>>with(
                table, latest -> Tables.rows(latest, new Scan().filter("revision = " + commits))))
        .hasSize(KEYS);
    return figures;
  }
}
