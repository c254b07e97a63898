package io.lancetier.lake.upsert;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.testing.Edit;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.BadRowException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.operation.Overwrite;
import org.lance.schema.LanceField;

/** Of the test table's columns, only {@code id} is NOT NULL. */
class PrimaryKeyTest {
  private static final String METADATA_KEY = "lance_tier.primary_key";

  @TempDir Path dir;
  private TableOptions options;
  private Outside outside;

  @BeforeEach
  void makeTableWithoutKey() {
    options = Tables.options(dir);
    outside = new Outside(options);
    Tables.append(options, 0, 10);
  }

  private List<String> key() {
    return Tables.with(options, PrimaryKey::of);
  }

  private void assertLancesKey(String... columns) {
    outside.run(
        dataset ->
            assertThat(dataset.getLanceSchema().getUnenforcedPrimaryKey())
                .extracting(LanceField::getName)
                .containsExactly(columns));
  }

  private void replaceSchema(Field... columns) {
    outside.commit(
        Tables.version(options),
        Overwrite.builder().fragments(List.of()).schema(new Schema(List.of(columns))).build());
  }

  @Test
  void aTableAdoptsLancesKeyOnceAndKeepsItThroughMaintenance() {
    assertThat(key()).isEmpty();
    TestSink sink = TestSink.start(options, "id");
    long version = Tables.version(options);
    TestSink.start(options, "id");
    assertThat(Tables.version(options)).isEqualTo(version);
    sink.change(0, List.of(Map.entry(1L, 5))).finish();
    outside.run(
        dataset -> dataset.addColumns(List.of(Field.nullable("more", ArrowType.Utf8.INSTANCE))));
    Tables.maintain(Tables.options(dir, "index.id.type", "btree"));
    assertThat(Tables.report(options).indexes()).extracting(TableReport.Index::name).hasSize(1);
    assertThat(Tables.revisions(options)).hasSize(10).containsEntry(1L, 5);
    assertThat(key()).containsExactly("id");
    assertLancesKey("id");
    assertThat(Tables.with(options, Snapshot::metadata)).doesNotContainKey(METADATA_KEY);
  }

  @Test
  void aKeyWithANullableColumnIsKeptInMetadataAndItsOrderDoesNotMatter() {
    TestSink.start(options, "tag", "id");
    TestSink.start(options, "id", "tag");
    assertThat(key()).containsExactly("tag", "id");
    assertLancesKey();
    assertThat(Tables.with(options, Snapshot::metadata))
        .containsEntry(METADATA_KEY, "{\"format\":1,\"columns\":[\"tag\",\"id\"]}");
    outside.run(dataset -> dataset.dropColumns(List.of("tag")));
    assertThat(key()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"id, tag, append", "tag, id, append", "id, tag, overwrite"})
  void anotherKeyIsRefusedAtAStartAndAtARestore(String first, String second, String mode) {
    String state = TestSink.start(options, first).checkpoint();
    long version = Tables.version(options);
    TableOptions other = Tables.options(dir, "write_mode", mode);
    assertThatThrownBy(() -> TestSink.start(other, second))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining("key (" + first + "), and this sink has (" + second + ")");
    assertThatThrownBy(() -> TestSink.restore(other, state, second))
        .hasMessageContaining("this sink has (" + second + ")");
    assertThat(Tables.version(options)).isEqualTo(version);
  }

  @ParameterizedTest
  @CsvSource({"a, b", "a, c", "c, a", "c, d"})
  void ofTwoRacingKeysTheFirstStands(String winner, String loser) {
    ArrowType text = ArrowType.Utf8.INSTANCE;
    replaceSchema(
        Field.notNullable("a", text),
        Field.notNullable("b", text),
        Field.nullable("c", text),
        Field.nullable("d", text));
    try (Faults faults = new Faults(options)) {
      faults.before("set primary key", () -> adopt(winner));
      assertThatThrownBy(() -> adopt(loser)).hasMessageContaining("this sink has (" + loser + ")");
    }
    assertThat(key()).containsExactly(winner);
  }

  private void adopt(String... key) {
    new LanceTable(options)
        .withLatest(
            latest -> {
              PrimaryKey.adopt(latest, List.of(key));
              return true;
            });
  }

  @Test
  void twoWritersWithOneKeyMayRace() {
    try (Faults faults = new Faults(options)) {
      faults.before("set primary key", () -> adopt("id"));
      adopt("id");
      assertThat(faults.count("set primary key")).isEqualTo(1);
    }
    assertLancesKey("id");
  }

  @Test
  void aCommitIsRefusedIfTheTableHasGotAnotherKeySinceTheStart() {
    long keyless = Tables.version(options);
    TestSink sink = TestSink.start(options, "id").change(0, List.of(Map.entry(1L, 5)));
    outside.restore(keyless);
    TestSink.start(options, "tag");
    assertThatThrownBy(sink::checkpoint).hasMessageContaining("(tag), and this sink has (id)");
    assertThat(Tables.revisions(options)).containsEntry(1L, 0);
  }

  @Test
  void aWriterWithoutAKeyAdoptsTheTablesAlsoOneThatItGetsLater() {
    TestSink keyless = TestSink.start(options);
    keyless.write(10, 15).snapshot();
    adopt("id");
    keyless.write(5, 20).write(12, 18).checkpoint();
    TestSink.start(options).write(0, 20).finish();
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 20));
    assertLancesKey("id");
  }

  @Test
  void aWriterWithoutAKeyMustCarryTheTablesAndNoNullInIt() {
    adopt("tag");
    Schema ids = new Schema(List.of(Tables.SCHEMA.findField("id")));
    assertThatThrownBy(
            () ->
                TestSink.start(
                    TestSink.setup(
                        options, ids, List.of(), CommitListener.NONE, InstantSource.system()),
                    null))
        .hasMessageContaining("primary key (tag), and the stream lacks");
    assertThatThrownBy(
            () ->
                Tables.write(
                    options,
                    Edit.schema("tag"),
                    List.of(1L),
                    (columns, id) -> {
                      Tables.fill(columns.get(0), "id", id, 0);
                      columns.get(1).appendNull(true);
                    }))
        .isInstanceOf(BadRowException.class);
  }

  @Test
  void theOrderOfLancesKeyIsKept() {
    replaceSchema(
        Field.notNullable("a", ArrowType.Utf8.INSTANCE),
        Field.notNullable("b", ArrowType.Utf8.INSTANCE));
    adopt("b", "a");
    assertThat(key()).containsExactly("b", "a");
    assertLancesKey("b", "a");
  }

  @Test
  void aKeyOfALaterFormatStopsEveryWriter() {
    new LanceTable(options)
        .updateMetadata(
            "test", Tables.version(options), Map.of(METADATA_KEY, "{\"format\":2}"), Set.of());
    assertThatThrownBy(() -> TestSink.start(options, "id")).hasMessageContaining("format 2");
    assertThatThrownBy(() -> TestSink.start(options)).hasMessageContaining("format 2");
  }
}
