package io.lancetier.lake.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.schema.MissingColumns;
import io.lancetier.lake.testing.Edit;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.WriterOutput;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;
import org.lance.WriteParams;
import org.lance.schema.SqlExpressions;

class PartialUpdateTest {
  private static final String SAME = UpsertWriter.SAME_KEY;

  @TempDir Path dir;
  private TableOptions options;
  private Schema schema;
  private TestSink sink;
  private final AtomicLong unresolved = new AtomicLong();

  private void start(Schema columns, String... properties) {
    options = Tables.options(dir, properties);
    schema = columns;
    sink =
        TestSink.start(
            TestSink.setup(
                options,
                columns,
                List.of("id"),
                new CommitListener() {
                  @Override
                  public void unresolved(long values) {
                    unresolved.addAndGet(values);
                  }
                },
                InstantSource.system()),
            null);
  }

  private TestSink write(Edit... edits) {
    return sink.collect(Edit.write(options, schema, 0, List.of(edits)));
  }

  private Map<Long, Map<String, Integer>> rows() {
    return Tables.with(options, Edit::rows);
  }

  private static Map<String, Integer> row(int revision, int rest) {
    return Map.of("revision", revision, "tag", rest, "text", rest);
  }

  @ParameterizedTest
  @ValueSource(strings = {"2.0", "2.1", "2.2"})
  void aNarrowerStreamKeepsEveryOtherColumnInOneVersion(String format) {
    Tables.appendFragments(Tables.options(dir, "file_format_version", format), 0, 2, 300);
    List<JsonNode> before = Tables.rows(Tables.options(dir));
    start(Edit.schema("revision"), "missing_columns", "keep", "max_key_memory", "64kb");
    long version = Tables.version(options);

    write(
            LongStream.range(0, 2000)
                .map(id -> 1999 - id)
                .mapToObj(id -> Edit.put(id, 7, "revision"))
                .toArray(Edit[]::new))
        .snapshot();
    sink.complete();

    assertThat(
            Tables.<Long>with(
                options,
                latest ->
                    Lineage.after(latest, version).entries().stream()
                        .filter(entry -> entry.kind() != HistoryEntry.Kind.METADATA)
                        .count()))
        .isOne();
    before.forEach(row -> ((ObjectNode) row).put("revision", 7));
    Map<Boolean, List<JsonNode>> after =
        Tables.rows(options).stream()
            .collect(Collectors.partitioningBy(row -> row.get("id").asLong() < 600));
    assertThat(after.get(true)).containsExactlyInAnyOrderElementsOf(before);
    assertThat(after.get(false))
        .hasSize(1400)
        .allMatch(row -> row.get("vector").isNull() && row.get("labels").isNull());
    assertThat(unresolved).hasValue(0);
  }

  @Test
  void aKeyThatWasDeletedInBetweenStartsEmptyAndAnUpdateDoesNot() {
    start(Edit.SCHEMA);
    write(Edit.whole(1, 0), Edit.whole(2, 0), Edit.whole(3, 0), Edit.whole(4, 0)).checkpoint();
    start(Edit.schema("revision"), "missing_columns", "keep");

    write(
            Edit.delete(1),
            Edit.put(1, 5, "revision").linked(SAME),
            Edit.delete(2).linked(SAME),
            Edit.put(2, 5, "revision").linked(SAME),
            Edit.delete(3).linked(SAME),
            Edit.put(3, 5, "revision"),
            Edit.delete(4).linked(SAME))
        .checkpoint();

    assertThat(rows())
        .isEqualTo(Map.of(1L, Map.of("revision", 5), 2L, row(5, 0), 3L, Map.of("revision", 5)));
  }

  @ParameterizedTest
  @CsvSource({"'', false", "'', true", "a change of key, false", "a change of key, true"})
  void aBarrierAndAFailoverBetweenTheHalvesOfAnUpdateLoseNothing(String link, boolean cleanedUp) {
    long to = link.equals(SAME) ? 0 : 10;
    start(Edit.SCHEMA, "missing_columns", link.equals(SAME) ? "keep" : "clear");
    write(Edit.whole(1, 3)).checkpoint();
    String state = write(Edit.delete(1).linked(link)).checkpoint();
    assertThat(rows()).isEmpty();
    if (cleanedUp) {
      Tables.commit(options, List.of());
      new Outside(options).removeOldVersions();
    }
    sink =
        TestSink.restore(
            TestSink.setup(
                options, schema, List.of("id"), CommitListener.NONE, InstantSource.system()),
            state);
    write(Edit.put(1 + to, 4, "revision").linked(link)).checkpoint();

    assertThat(rows()).isEqualTo(Map.of(1 + to, row(4, 3)));
  }

  @Test
  void marksComeTogetherWithinACommitAndAcrossHeldOnes() {
    start(Edit.SCHEMA);
    write(Edit.whole(1, 0)).snapshot();
    write(Edit.put(1, 1, "tag"), Edit.put(1, 2, "revision"), Edit.put(9, 3, "tag").linked(SAME))
        .snapshot();
    write(Edit.put(1, 4, "revision")).checkpoint();

    assertThat(rows())
        .isEqualTo(Map.of(1L, Map.of("revision", 4, "tag", 1, "text", 0), 9L, Map.of("tag", 3)));
    assertThat(unresolved).hasValue(2);
  }

  @Test
  void oldValuesAreTakenAgainAfterAConflict() {
    start(Edit.SCHEMA);
    write(Edit.whole(1, 0)).checkpoint();
    start(Edit.schema("text"), "missing_columns", "keep");
    TestSink texts = write(Edit.put(1, 2, "text"), Edit.put(2, 2, "text"));
    start(Edit.schema("revision"), "missing_columns", "keep");

    try (Faults faults = new Faults(options).before("commit rows", texts::checkpoint)) {
      write(Edit.put(1, 3, "revision"), Edit.put(2, 3, "revision")).checkpoint();
    }

    assertThat(rows())
        .isEqualTo(
            Map.of(
                1L,
                Map.of("revision", 3, "tag", 0, "text", 2),
                2L,
                Map.of("revision", 3, "text", 2)));
  }

  @Test
  void aConflictCostsOnlyTheRowsNearThoseThatChanged() {
    start(Edit.SCHEMA);
    write(LongStream.range(0, 8000).mapToObj(id -> Edit.whole(id, 1)).toArray(Edit[]::new))
        .checkpoint();
    start(Edit.schema("revision"));
    write(
            LongStream.range(0, 8000)
                .mapToObj(id -> Edit.put(id, 2, "revision"))
                .toArray(Edit[]::new))
        .snapshot();
    Outside outside = new Outside(options);
    List<Long> rowsWritten = new ArrayList<>();
    Set<String> seen = new HashSet<>(Tables.files(options, "data"));
    LanceTable table = new LanceTable(options);
    try (Faults faults = new Faults(options)) {
      for (int attempt = 0; attempt < 4; attempt++) {
        String filter = "id = " + attempt;
        faults.before(
            "commit rows",
            () -> {
              long rows = 0;
              for (String name : Tables.files(options, "data")) {
                try (LanceFile file = new LanceFile(table, table.dataFileUri(name))) {
                  rows += seen.add(name) ? file.rows() : 0;
                }
              }
              rowsWritten.add(rows);
              outside.delete(filter);
            });
      }
      sink.complete();
    }

    assertThat(rowsWritten).containsExactly(8000L, 8000L, 1001L, 128L);
    assertThat(rows())
        .hasSize(8000)
        .allSatisfy(
            (id, row) -> assertThat(row).isEqualTo(id < 4 ? Map.of("revision", 2) : row(2, 1)));
  }

  @Test
  void aTableWithStableRowIdsKeepsTheRightRowsValues() {
    Dataset.create(
            Allocators.SHARED,
            dir.toString(),
            Edit.SCHEMA,
            new WriteParams.Builder().withEnableStableRowIds(true).build())
        .close();
    start(Edit.SCHEMA);
    write(Edit.whole(1, 1), Edit.whole(2, 2), Edit.whole(3, 3)).checkpoint();
    write(Edit.whole(4, 4), Edit.whole(5, 5), Edit.delete(1)).checkpoint();

    write(Edit.put(3, 9, "revision"), Edit.put(5, 9, "revision")).checkpoint();

    assertThat(rows())
        .isEqualTo(Map.of(2L, row(2, 2), 3L, row(9, 3), 4L, row(4, 4), 5L, row(9, 5)));
  }

  @Test
  void aRequiredColumnWithoutAnEarlierValueBecomesNullable() {
    start(
        new Schema(
            List.of(
                Edit.SCHEMA.findField("id"), Field.notNullable("tag", ArrowType.Utf8.INSTANCE))));

    write(Edit.put(1, 0)).checkpoint();

    assertThat(rows()).isEqualTo(Map.of(1L, Map.of()));
    assertThat(Tables.with(options, PrimaryKey::of)).containsExactly("id");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aColumnThatAnotherToolAddsUnderTheSinkIsKeptByDefault(boolean keyChanges) {
    start(Edit.schema("revision"));
    write(
            Edit.put(1, 0, "revision"),
            Edit.put(2, 0, "revision"),
            Edit.put(3, 0, "revision"),
            Edit.put(4, 0, "revision"))
        .checkpoint();
    // Written before the column is there, and committed afterwards.
    write(
            Edit.put(1, 5, "revision"),
            Edit.put(1, 6, "revision"),
            Edit.delete(2),
            Edit.put(2, 5, "revision"),
            Edit.delete(3).linked(SAME),
            Edit.put(3, 5, "revision").linked(SAME))
        .snapshot();
    // The key 4 is given up by an update or a delete, and then taken by a new row.
    write(
            Edit.delete(4).linked(keyChanges ? SAME : null),
            Edit.put(9, 7, "revision").linked(SAME),
            Edit.put(4, 5, "revision"))
        .snapshot();
    new Outside(options)
        .run(
            dataset ->
                dataset.addColumns(
                    new SqlExpressions.Builder().withExpression("tag", "concat('t', id)").build(),
                    Optional.empty()));
    sink.complete();

    assertThat(rows())
        .isEqualTo(
            Map.of(
                1L, Map.of("revision", 6, "tag", 1),
                2L, Map.of("revision", 5),
                3L, Map.of("revision", 5, "tag", 3),
                4L, Map.of("revision", 5),
                9L, Map.of("revision", 7)));
  }

  @Test
  void wholeRowsNeedNoLog() {
    start(Edit.SCHEMA);
    WriterOutput output =
        Edit.write(
            options,
            schema,
            0,
            List.of(Edit.whole(1, 0), Edit.delete(1).linked(SAME), Edit.whole(1, 1).linked(SAME)));
    assertThat(output.form()).isNull();
    assertThat(output.rows()).singleElement().matches(file -> file.rows() == 1);
    assertThat(output.deletedKeys()).isEmpty();
  }

  @Test
  void aColumnThatCannotBeKeptIsRefused() {
    Schema zoned =
        new Schema(
            List.of(
                Field.nullable(
                    "at",
                    new ArrowType.Timestamp(
                        org.apache.arrow.vector.types.TimeUnit.SECOND, "+01:00"))));
    assertThatThrownBy(() -> MissingColumns.check(zoned, List.of(), Tables.options(dir)))
        .hasMessageContaining("column 'at' has the zone");
  }
}
