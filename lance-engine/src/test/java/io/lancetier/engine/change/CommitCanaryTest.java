package io.lancetier.engine.change;

import static io.lancetier.engine.testing.RawRows.ID;
import static io.lancetier.engine.testing.RawRows.LONG;
import static io.lancetier.engine.testing.RawRows.TEXT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.testing.OwnJvm;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.CommitBuilder;
import org.lance.Dataset;
import org.lance.Fragment;
import org.lance.FragmentMetadata;
import org.lance.Version;
import org.lance.index.IndexType;
import org.lance.operation.Append;
import org.lance.operation.Merge;
import org.lance.operation.Overwrite;
import org.lance.operation.Restore;
import org.lance.operation.Update;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;
import org.lance.schema.ColumnAlteration;

/** What the engine's commits let through. */
class CommitCanaryTest {
  @TempDir Path dir;
  private Raw table;

  @BeforeEach
  void tenRows() {
    table = new Raw(dir).fragments(1);
  }

  private List<FragmentMetadata> row(long id) {
    return table.stage(RawRows.batch(id, LONG, List.of(7)));
  }

  private Update fenced(long id) {
    return Update.builder().removedFragmentIds(List.of(0xF000_0001L)).newFragments(row(id)).build();
  }

  private static Overwrite emptyWith(Field column) {
    return Overwrite.builder().fragments(List.of()).schema(new Schema(List.of(ID, column))).build();
  }

  private static UpdateConfig metadata(String key) {
    return UpdateConfig.builder()
        .tableMetadataUpdates(UpdateMap.builder().updates(Map.of(key, "1")).build())
        .build();
  }

  @Test
  void twoAppendsOfTheSameFilesBothLand() {
    Append append = Raw.appending(row(10));
    table.commit(1, append);
    table.commit(1, append);
    assertThat(table.ids("id >= 10")).containsExactly(10, 10);
  }

  @Test
  void aCommitFromVersionZeroOverwritesATable() {
    table.commit(0, emptyWith(LONG));
    assertThat(table.ids()).isEmpty();
  }

  @Test
  void anUpdateFromVersionZeroAborts() throws Exception {
    assertThat(
            OwnJvm.lastWords(
                table,
                raw -> raw.commit(0, Update.builder().removedFragmentIds(List.of(0L)).build())))
        .contains("0.manifest");
  }

  @Test
  void aStaleHandleMissesAConflictAfterCleanup() {
    try (Dataset stale = table.open()) {
      table.commit(1, fenced(10));
      table.commit(2, metadata("a"));
      table.removeOldVersions();
      Raw.commit(new CommitBuilder(stale), 1, fenced(10));
    }
    assertThat(table.ids("id >= 10")).containsExactly(10, 10);
  }

  @Test
  void aCommitChecksNoFile() throws IOException {
    List<FragmentMetadata> lost = row(10);
    Files.delete(dir.resolve("data").resolve(lost.get(0).getFiles().get(0).getPath()));
    assertThat(table.commit(1, Raw.appending(lost))).isEqualTo(2);
  }

  @Test
  void aDroppedColumnsFieldIdIsUsedAgain() {
    Function<String, Integer> add =
        name ->
            table
                .run(dataset -> dataset.addColumns(List.of(RawRows.named(name, LONG))))
                .get(dataset -> dataset.getLanceSchema().fields().get(2).getId());
    int first = add.apply("a");
    table.run(dataset -> dataset.dropColumns(List.of("a")));
    assertThat(add.apply("b")).isEqualTo(first);
  }

  @Test
  void aRestoreErasesARacingCommitAndTheMetadata() {
    table.commit(1, metadata("a"));
    table.commit(2, Raw.appending(row(10)));
    table.commit(2, Restore.builder().version(1).build());
    assertThat(table.ids()).hasSize(10);
    assertThat(table.get(Dataset::getTableMetadata)).isEmpty();
  }

  @Test
  void theSdksCastDoesNothing() {
    table.run(
        dataset ->
            dataset.alterColumns(
                List.of(
                    new ColumnAlteration.Builder("c")
                        .castTo(new ArrowType.Int(32, true))
                        .build())));
    assertThat(table.get(Dataset::getSchema).findField("c").getType()).isEqualTo(LONG.getType());
  }

  private Merge merge(Field column) {
    return Merge.builder()
        .fragments(table.get(dataset -> List.of(dataset.getFragment(0).metadata())))
        .schema(new Schema(List.of(ID, column)))
        .build();
  }

  @Test
  void aNameMayNotChangeItsType() {
    Field text =
        new Field(
            "c", new FieldType(true, TEXT.getType(), null, Map.of("lance:field_id", "2")), null);
    assertThatThrownBy(() -> table.commit(1, merge(text)))
        .hasMessageContaining("Expecting logical type int64");
  }

  @Test
  void aRacedCommitOfColumnFilesLooksLikeBadInput() {
    Merge merge = merge(LONG);
    table.fragments(1);
    assertThatThrownBy(() -> table.commit(1, merge))
        .hasMessageContaining("Merge operation")
        .hasMessageNotContaining("conflict");
  }

  @Test
  void aCommitThroughAHandleRunsTheTablesCleanup() {
    Map<String, String> config =
        Map.of("lance.auto_cleanup.interval", "1", "lance.auto_cleanup.older_than", "0s");
    Raw.commit(
        new CommitBuilder(dir.toString(), Allocators.SHARED).skipAutoCleanup(true),
        1,
        UpdateConfig.builder().configUpdates(UpdateMap.builder().updates(config).build()).build());
    assertThat(table.get(Dataset::listVersions)).hasSize(2);
    table.index("id", IndexType.BTREE);
    assertThat(table.get(Dataset::listVersions)).extracting(Version::getId).doesNotContain(1L);
  }

  @Test
  void onlyACommittedFragmentCanGetADeletionFile() {
    FragmentMetadata staged = row(10).get(0);
    FragmentMetadata unknown = new FragmentMetadata(5, staged.getFiles(), 1L, null, null);
    assertThatThrownBy(
            () -> table.run(dataset -> new Fragment(dataset, unknown).deleteRows(List.of(0))))
        .hasMessageContaining("Fragment not found");
  }
}
