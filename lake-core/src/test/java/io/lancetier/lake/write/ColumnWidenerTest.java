package io.lancetier.lake.write;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.SchemaChange;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.List;
import org.apache.arrow.vector.types.TimeUnit;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnWidenerTest {
  private static final ArrowType INT = new ArrowType.Int(32, true);
  private static final ArrowType BIGINT = new ArrowType.Int(64, true);

  @TempDir Path dir;

  private static Field list(ArrowType element) {
    return new Field(
        "list",
        FieldType.nullable(ArrowType.List.INSTANCE),
        List.of(Field.nullable("item", element)));
  }

  private static void fill(ColumnBuilder column, long id) {
    if (column.field().getName().equals("list")) {
      ((ListColumn) column).begin(1);
      ((FixedColumn) ((ListColumn) column).elements()).append(-id);
    } else if (List.of("at", "time", "n").contains(column.field().getName())) {
      ((FixedColumn) column).append(id);
    } else {
      Tables.fill(column, column.field().getName(), id, 7);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.0", "2.1", "2.2"})
  void widenedColumnsKeepTheirValuesTheirPlacesAndTheKey(String format) {
    TableOptions options =
        Tables.options(
            dir,
            "file_format_version",
            format,
            "max_rows_per_file",
            "10",
            "compaction.min_fragments",
            "4",
            "index.id.type",
            "btree",
            "index.tag.type",
            "bitmap");
    Schema schema =
        new Schema(
            List.of(
                Field.notNullable("id", INT),
                Field.notNullable("revision", INT),
                list(INT),
                Tables.SCHEMA.findField("vector"),
                Tables.SCHEMA.findField("tag"),
                Field.nullable("n", INT),
                Field.nullable("at", new ArrowType.Timestamp(TimeUnit.MILLISECOND, "UTC")),
                Field.nullable("time", new ArrowType.Time(TimeUnit.SECOND, 32))));
    Tables.commit(
        options,
        Tables.write(
            options,
            schema,
            Tables.range(0, 30),
            (columns, id) -> columns.forEach(column -> fill(column, id))));
    Tables.with(
        options,
        latest -> {
          PrimaryKey.adopt(latest, List.of("id", "revision"));
          return true;
        });
    Tables.maintain(options);
    new Outside(options).delete("id = 3 OR id = 19");
    List<JsonNode> before = Tables.rows(options);
    List<Field> wider =
        List.of(
            Field.notNullable("id", BIGINT),
            list(BIGINT),
            Field.nullable("n", new ArrowType.Decimal(12, 0, 128)),
            Field.nullable("at", new ArrowType.Timestamp(TimeUnit.MICROSECOND, "UTC")),
            Field.nullable("time", new ArrowType.Time(TimeUnit.MICROSECOND, 64)));

    for (Field given : wider) {
      new SchemaEvolution(options)
          .apply(
              latest ->
                  new SchemaChange(
                      latest.schema(),
                      List.of(),
                      List.of(),
                      SchemaChange.of(
                              latest.schema(),
                              new Schema(List.of(given)),
                              latest.format(),
                              options,
                              path -> false)
                          .widened()));
    }

    assertThat(Tables.with(options, Snapshot::schema).getFields())
        .extracting(Fields::describe)
        .containsExactly(
            "BIGINT",
            "INT",
            "ARRAY<BIGINT>",
            "VECTOR<FLOAT, 16>",
            "STRING",
            "DECIMAL(12, 0)",
            "TIMESTAMP_LTZ(6)",
            "TIME(6)");
    assertThat(Tables.rows(options)).isEqualTo(before);
    assertThat(Tables.<List<String>>with(options, PrimaryKey::of))
        .containsExactly("id", "revision");
    assertThat(Tables.report(options).indexes())
        .extracting(TableReport.Index::name)
        .containsExactly("tag_idx");
    Tables.maintain(Tables.options(dir, "compaction.min_fragments", "2", "index.id.type", "btree"));
    assertThat(Tables.report(options).fragments()).isOne();
    assertThat(Tables.rows(options)).containsExactlyInAnyOrderElementsOf(before);
    assertThat(
            Tables.<List<Long>>with(
                options, latest -> Tables.ids(latest, new Scan().filter("id > 26"), true)))
        .containsExactly(27L, 28L, 29L);
  }
}
