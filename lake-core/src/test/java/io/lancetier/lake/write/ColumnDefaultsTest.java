package io.lancetier.lake.write;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.Fields;
import io.lancetier.lake.commit.WrittenChanges;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.config.Warehouse;
import io.lancetier.lake.evolve.EvolvingTarget;
import io.lancetier.lake.evolve.FileAlignment;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.upsert.RowLocator;
import io.lancetier.lake.upsert.UpsertWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A new column's default reaches every row from before it, whatever lands meanwhile. */
class ColumnDefaultsTest {
  private static final Field ID = Tables.SCHEMA.findField("id");
  private static final Field TEXT =
      ColumnDefaults.with(
          Field.nullable("state", ArrowType.Utf8.INSTANCE),
          column -> ((BytesColumn) column).append("néw"));
  private static final Field NUMBER =
      ColumnDefaults.with(
          Field.notNullable("n", new ArrowType.Int(16, true)),
          column -> ((FixedColumn) column).append(-7));
  private static final Field PLAIN = Field.nullable("plain", ArrowType.Bool.INSTANCE);
  private static final Schema OLD = new Schema(List.of(ID));
  private static final Schema NEW = new Schema(List.of(ID, TEXT, PLAIN, NUMBER));
  private static final String FILLED = "\"state\":\"néw\",\"plain\":null,\"n\":-7}";

  @TempDir Path dir;

  private TableOptions options(String... more) {
    Map<String, String> all = new HashMap<>(Map.of("warehouse", dir.toString()));
    for (int i = 0; i < more.length; i += 2) {
      all.put(more[i], more[i + 1]);
    }
    return new Warehouse(all).table(new TableName("db", "t"));
  }

  private static EvolvingTarget admit(TableOptions options, Schema schema, String... key) {
    EvolvingTarget target = new EvolvingTarget(options);
    target.admit(schema, List.of(key), Optional.of(new Origin("db.t", "")), SourceNotes.NONE);
    return target;
  }

  private static List<WrittenFile> oldRows(TableOptions options, long from, long to) {
    return Tables.write(
        options, OLD, Tables.range(from, to), (columns, id) -> Tables.fill(columns, id, 0));
  }

  private static void commit(TableOptions options, List<String> key, WriterOutput output) {
    try (RowLocator locator = new RowLocator(options)) {
      FencedCommit commit =
          new FencedCommit(
              "test",
              new WrittenChanges(options, locator, key, List.of(output), false, false)
                  .aligned(FileAlignment.evolving(options)),
              false);
      Tables.with(options, base -> commit.stage(base).commit(Map.of()));
    }
  }

  private static Map<String, Long> values(TableOptions options) {
    return Tables.rows(options).stream()
        .map(row -> StringUtils.substringAfter(row.toString(), ","))
        .collect(Collectors.groupingBy(rest -> rest, Collectors.counting()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.0", "2.1", "2.2"})
  void committedPendingAndRacingRowsAllGetIt(String format) {
    TableOptions options = options("file_format_version", format, "max_rows_per_file", "10");
    Tables.commit(options, oldRows(options, 0, 30));
    new Outside(options).delete("id = 3");
    List<WrittenFile> racing = oldRows(options, 30, 40);
    WriterOutput pending = new WriterOutput(0, oldRows(options, 40, 50), List.of());

    try (Faults faults = new Faults(options)) {
      faults.before("fill column", faults::crash);
      assertThat(faults.crashes(() -> admit(options, NEW))).isTrue();
    }
    try (Faults faults = new Faults(options)) {
      // The commit is staged for the old columns. Meanwhile a fill loses to an append, to a delete
      // and to another fill.
      faults.before(
          "commit rows",
          () -> {
            faults.before(
                "fill column",
                () -> {
                  Tables.commit(options, racing);
                  faults.before(
                      "fill column",
                      () -> {
                        new Outside(options).delete("id = 4");
                        faults.before("fill column", () -> admit(options, NEW));
                      });
                });
            admit(options, NEW);
          });
      commit(options, List.of(), pending);
      assertThat(faults.allFired()).isTrue();
    }
    assertThat(values(options)).isEqualTo(Map.of(FILLED, 48L));

    Field wider = Field.nullable("n", new ArrowType.Decimal(12, 0, 128));
    Tables.with(
        options,
        latest -> {
          SchemaChange change =
              SchemaChange.of(
                  latest.schema(),
                  new Schema(List.of(wider)),
                  latest.format(),
                  options,
                  path -> false);
          return new SchemaEvolution(options)
              .step(
                  latest,
                  new SchemaChange(change.result(), List.of(), List.of(), change.widened()));
        });
    Tables.maintain(options("compaction.min_fragments", "2"));
    commit(options, List.of(), new WriterOutput(0, oldRows(options, 50, 51), List.of()));
    assertThat(values(options)).isEqualTo(Map.of(FILLED, 49L));
  }

  @ParameterizedTest
  @ValueSource(strings = {"keep", "clear"})
  void aPendingUpsertGetsItUnlessItKeepsAValue(String missing) {
    TableOptions options = options("missing_columns", missing);
    List<String> key = List.of("id");
    WriterOutput pending;
    try (UpsertWriter old =
        new UpsertWriter(admit(options, OLD, "id").of(key), key, true, WriteListener.NONE)) {
      Tables.range(0, 2).forEach(id -> old.upsert(id, same -> Tables.fill(old.columns(), id, 0)));
      pending = old.finish(0);
    }
    admit(options, NEW, "id");
    Schema withNumber = new Schema(List.of(ID, Fields.withNullable(NUMBER, true)));
    Tables.commit(
        options,
        Tables.write(
            options,
            withNumber,
            List.of(0L),
            (columns, id) -> columns.forEach(column -> ((FixedColumn) column).append(id))));

    commit(options, key, pending);

    assertThat(Tables.rows(options))
        .extracting(row -> row.get("id") + ":" + row.get("n"))
        .containsExactlyInAnyOrder(missing.equals("keep") ? "0:0" : "0:-7", "1:-7");
  }

  @Test
  void theStoredFormKeepsOpening() throws IOException {
    Path golden = Path.of("src/test/resources/golden/column-default-1.json");
    if (Boolean.getBoolean("golden.write") && !Files.exists(golden)) {
      Files.writeString(golden, TEXT.getMetadata().get("lance_tier.default"));
    }
    Map<String, String> metadata = Map.of("lance_tier.default", Files.readString(golden));
    Field stored = new Field("state", new FieldType(true, TEXT.getType(), null, metadata), null);
    try (VectorSchemaRoot defaults = ColumnDefaults.of(List.of(ID, stored))) {
      assertThat(defaults.getVector("state").getObject(0)).hasToString("néw");
    }
  }
}
