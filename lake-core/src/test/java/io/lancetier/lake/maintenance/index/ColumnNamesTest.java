package io.lancetier.lake.maintenance.index;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.filter.FilterSql;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.ColumnBuilder;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.StructColumn;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.VectorColumn;
import io.lancetier.lake.write.WriteListener;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every legal name in every kind of index, through a build, an extension and a compaction. */
class ColumnNamesTest {
  private static final Map<String, String> TYPES =
      Map.of("id", "btree", "tag", "bitmap", "labels", "label_list", "text", "inverted");

  @TempDir Path dir;

  private static Field renamed(Field field, String name) {
    return new Field(name, field.getFieldType(), field.getChildren());
  }

  @ParameterizedTest
  @CsvSource(
      quoteCharacter = '|',
      value = {
        "Mixed,ivf_pq,single,false",
        "Mixed,ivf_hnsw_sq,single,false",
        "é😀,ivf_flat,by_fragment,false",
        "é😀,ivf_pq,single,true",
        "plain,ivf_pq,single,true",
        "|It's \"a\" b-c|,ivf_flat,by_fragment,true"
      })
  void everyIndexIsBuiltExtendedAndUsed(
      String suffix, String vectorType, String build, boolean nested) {
    List<Field> fields =
        Tables.SCHEMA.getFields().stream()
            .map(
                field ->
                    new Field(
                        field.getName() + suffix,
                        FieldType.nullable(field.getType()),
                        field.getChildren()))
            .toList();
    String outer = "row" + suffix;
    UnaryOperator<String> path = name -> (nested ? outer + "." : "") + name + suffix;
    List<Field> top =
        new ArrayList<>(
            nested
                ? List.of(new Field(outer, FieldType.nullable(ArrowType.Struct.INSTANCE), fields))
                : fields);
    top.add(Tables.SCHEMA.findField("id"));
    List<String> properties = new ArrayList<>(List.of("compaction.min_fragments", "4"));
    TYPES.forEach(
        (column, type) ->
            properties.addAll(List.of("index." + path.apply(column) + ".type", type)));
    properties.addAll(
        List.of(
            "index." + path.apply("vector") + ".type",
            vectorType,
            "index." + path.apply("vector") + ".build",
            build,
            "index." + path.apply("id") + ".range_partitions",
            "2"));
    TableOptions options = Tables.options(dir, properties.toArray(String[]::new));

    long rows = 0;
    for (int[] sizes : new int[][] {{200, 200}, {100}, {100}}) {
      for (int size : sizes) {
        Tables.commit(
            options,
            Tables.write(
                options,
                new Schema(top),
                Tables.range(rows, rows + size),
                (columns, id) -> {
                  List<ColumnBuilder> own = columns.subList(0, columns.size() - 1);
                  if (columns.get(0) instanceof StructColumn struct) {
                    struct.begin();
                    own = struct.children();
                  }
                  own.forEach(
                      column ->
                          Tables.fill(column, column.field().getName().replace(suffix, ""), id, 0));
                  Tables.fill(columns.get(columns.size() - 1), "id", id, 0);
                }));
        rows += size;
      }
      Tables.maintain(options);
    }
    new Outside(options).delete("id >= 500");
    new Outside(options).delete("id % 4 = 3");
    Tables.maintain(options);

    TableReport report = Tables.report(options);
    assertThat(report.deletedRows()).isZero();
    assertThat(report.indexes())
        .hasSize(5)
        .allMatch(index -> index.maintained() && index.indexedRows() == 375);
    assertThat(report.schema()).extracting(TableReport.Column::name).isEqualTo(Fields.names(top));
    UnaryOperator<String> quoted =
        name -> "\"" + path.apply(name).replace("\"", "\"\"").replace(".", "\".\"") + "\"";
    Function<Scan, List<Long>> ids =
        scan -> Tables.with(options, latest -> Tables.ids(latest, scan, true));
    Function<String, Scan> where = sql -> new Scan().filter(FilterSql.of(sql, new Schema(top)));
    Function<Predicate<Long>, List<Long>> model =
        test -> Tables.range(0, 500).stream().filter(id -> id % 4 != 3).filter(test).toList();
    assertThat(ids.apply(where.apply(quoted.apply("id") + " >= 490")))
        .isEqualTo(model.apply(id -> id >= 490));
    assertThat(ids.apply(where.apply(quoted.apply("tag") + " = 't1'")))
        .isEqualTo(model.apply(id -> id % 5 == 1));
    // The engine's planner asks no label list inside a ROW.
    Scan labelled = where.apply("array_has_any(" + quoted.apply("labels") + ", ['a1'])");
    assertThat(Tables.<List<Long>>with(options, latest -> Tables.ids(latest, labelled, !nested)))
        .isEqualTo(model.apply(id -> id % 3 == 1));
    assertThat(ids.apply(new Scan().matching(path.apply("text"), "word3")))
        .isEqualTo(model.apply(id -> id % 11 == 3));
    assertThat(
            ids.apply(
                new Scan()
                    .nearest(
                        path.apply("vector"), Tables.vector(450), 1, Tables.ranking(Metric.L2))))
        .containsExactly(450L);
    List<JsonNode> found =
        Tables.with(
            options, latest -> Tables.rows(latest, where.apply(quoted.apply("id") + " = 1")));
    assertThat(found.get(0).findValue("tag" + suffix).asText()).isEqualTo("t1");
  }

  @ParameterizedTest
  @CsvSource({"single,2.1", "by_fragment,2.1", "single,2.0"})
  void aSearchOfAnArrayReturnsEachRowOnce(String build, String format) {
    TableOptions options =
        Tables.options(
            dir,
            "index.labels.type",
            "inverted",
            "index.labels.build",
            build,
            "file_format_version",
            format);
    Tables.appendFragments(options, 0, 2, 300);
    new Outside(options).delete("id % 50 = 0 OR id = 299");
    for (int round = 0; round < 2; round++) {
      Tables.maintain(options);
      List<Long> expected =
          Tables.ids(options).stream().filter(id -> id % 3 == 1 || id % 7 == 1).toList();
      List<Long> found =
          Tables.with(
              options, latest -> Tables.ids(latest, new Scan().matching("labels", "a1 b1"), true));
      assertThat(found).isEqualTo(expected);
      assertThat(Tables.report(options).indexes())
          .singleElement()
          .matches(index -> index.unindexedRows() == 0);
      assertThat(Tables.files(options, "data"))
          .isEqualTo(Tables.with(options, Snapshot::dataFiles));
      Tables.append(options, 600 + 100 * round, 700 + 100 * round);
    }
  }

  @Test
  void aKeyMayHaveAnEmojiInItsName() {
    TableOptions options = Tables.options(dir);
    Schema schema =
        new Schema(
            List.of(
                Tables.SCHEMA.findField("revision"),
                renamed(Tables.SCHEMA.findField("id"), "é😀")));
    TestSink sink =
        TestSink.start(
            TestSink.setup(
                options, schema, List.of("é😀"), CommitListener.NONE, InstantSource.system()),
            null);
    for (int revision : List.of(1, 2)) {
      try (UpsertWriter writer =
          new UpsertWriter(
              TableTarget.open(options, schema, false), List.of("é😀"), WriteListener.NONE)) {
        writer.upsert(
            revision,
            same -> {
              ((FixedColumn) writer.columns().get(0)).append(revision);
              ((FixedColumn) writer.columns().get(1)).append(7);
            });
        sink.collect(writer.finish(0)).checkpoint();
      }
    }
    assertThat(Tables.rows(options).toString()).isEqualTo("[{\"revision\":2,\"é😀\":7}]");
  }

  @Test
  void aVectorWithANullElementHasNoDistanceWithOrWithoutTheIndex() {
    TableOptions options =
        Tables.options(dir, "index.vector.type", "ivf_flat", "compaction.min_fragments", "2");
    Tables.append(options, 0, 200);
    Tables.commit(
        options,
        Tables.write(
            options,
            Tables.SCHEMA,
            Tables.range(200, 400),
            (columns, id) -> {
              Tables.fill(columns.subList(0, columns.size() - 1), id, 0);
              VectorColumn vector = (VectorColumn) columns.get(columns.size() - 1);
              if (id == 205) {
                vector.begin(Tables.DIMENSIONS);
                IntStream.range(0, Tables.DIMENSIONS)
                    .forEach(i -> vector.elements().appendNull(true));
              } else {
                Tables.fill(List.of(vector), id, 0);
              }
            }));
    Supplier<Scan> origin =
        () ->
            new Scan()
                .nearest("vector", new float[Tables.DIMENSIONS], 3, Tables.ranking(Metric.L2));
    List<Long> exact = Tables.with(options, latest -> Tables.ids(latest, origin.get(), false));
    assertThat(exact).hasSize(3).doesNotContain(205L);
    Tables.maintain(options);
    Tables.with(
        options,
        latest -> {
          assertThat(Tables.ids(latest, origin.get(), true)).isEqualTo(exact);
          assertThat(Tables.ids(latest, origin.get().withoutIndexes(), false)).isEqualTo(exact);
          return assertThat(Tables.rows(latest, new Scan().filter("id = 205")).get(0).get("vector"))
              .allMatch(JsonNode::isNull);
        });
  }
}
