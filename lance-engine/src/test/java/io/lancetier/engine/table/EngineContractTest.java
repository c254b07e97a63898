package io.lancetier.engine.table;

import static io.lancetier.engine.testing.RawRows.ID;
import static io.lancetier.engine.testing.RawRows.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.FileAppender;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.FaultHook;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.LongStream;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.index.IndexType;

/**
 * Pins the engine's behaviour that the product relies on, so that an upgrade shows what changed.
 */
class EngineContractTest {
  private static final Schema SCHEMA = new Schema(List.of(ID, LONG));

  @TempDir Path dir;
  private Raw outside;
  private LanceTable table;

  @BeforeEach
  void fortyRows() {
    outside = new Raw(dir.resolve("odd name #%20.lance")).fragments(4);
    table = outside.guarded();
  }

  private static long commit(Snapshot base, String fence, long id) {
    FileAppender file = new FileAppender(base.table(), base.format(), Allocators.SHARED);
    try (VectorSchemaRoot row = RawRows.batch(id, LONG, List.of(7))) {
      file.append(row, 16);
    }
    RowUpdate update = new RowUpdate(base);
    update.fence(fence);
    update.add(file.finish());
    return update.commit(Map.of("note", "n" + id));
  }

  private static void createWithRow(LanceTable table, long id) {
    try (Snapshot opened = table.openOrCreate(SCHEMA, FileFormat.V2_1)) {
      commit(opened, "of " + id, id);
    }
  }

  @Test
  void ofTwoUpdatesWithOneFenceOnlyOneLands() {
    try (Snapshot base = table.latest()) {
      commit(base, "a", 40);
      assertThatThrownBy(() -> commit(base, "a", 999))
          .isInstanceOfSatisfying(
              EngineException.class,
              e -> assertThat(e.kind()).isEqualTo(EngineException.Kind.CONFLICT));
    }
    assertThat(outside.ids()).isEqualTo(Raw.range(0, 41));
  }

  @Test
  void theFenceConflictsWithNothingElse() {
    try (Snapshot base = table.latest()) {
      commit(base, "b", 40);
      outside.delete("id = 0").run(Dataset::compact).index("id", IndexType.BTREE);
      long version = commit(base, "a", 41);
      assertThat(base.historyAt(version).orElseThrow().properties()).containsEntry("note", "n41");
    }
    assertThat(outside.ids()).isEqualTo(Raw.range(1, 42));
  }

  @Test
  void aCommitFromACleanedVersionFails() {
    try (Snapshot base = table.latest()) {
      outside.fragments(1).removeOldVersions();
      assertThatThrownBy(() -> commit(base, "a", 999)).isInstanceOf(EngineException.class);
      assertThat(base.historyAt(3)).isEmpty();
    }
    assertThat(outside.ids()).isEqualTo(Raw.range(0, 50));
  }

  @Test
  void creationLeavesATableThatHasAppearedMeanwhile() throws Exception {
    Raw raced = new Raw(dir.resolve("raced"));
    try (AutoCloseable hook =
        FaultHook.install(
            raced.guarded().location().uri(), (step, done) -> raced.fragments(done ? 0 : 1))) {
      raced.guarded().openOrCreate(SCHEMA, FileFormat.V2_1).close();
    }
    assertThat(raced.ids()).isEqualTo(Raw.range(0, 10));
  }

  @Test
  void racingCreatorsShareOneTable() {
    Raw raced = new Raw(dir.resolve("raced"));
    ExecutorService pool = Executors.newFixedThreadPool(8);
    LongStream.range(0, 8)
        .mapToObj(id -> CompletableFuture.runAsync(() -> createWithRow(raced.guarded(), id), pool))
        .toList()
        .forEach(CompletableFuture::join);
    pool.shutdown();
    assertThat(raced.ids()).isEqualTo(Raw.range(0, 8));
  }

  @Test
  void metadataConflictsByKeyAndARestoreRollsItBack() {
    long base = outside.version();
    long first = table.updateMetadata("test", base, Map.of("a", "1"), Set.of());
    table.updateMetadata("test", base, Map.of("b", "1"), Set.of());
    assertThatThrownBy(() -> table.updateMetadata("test", base, Map.of("a", "2"), Set.of()))
        .hasMessageContaining("Incompatible transaction");
    table.restore(base, first, Map.of());
    assertThat(table.withLatest(Snapshot::metadata)).containsOnly(Map.entry("a", "1"));
    assertThat(table.withLatest(latest -> Lineage.after(latest, base)).entries())
        .extracting(HistoryEntry::version)
        .containsExactly(first, first + 2);
  }

  @Test
  void aRewriteRefusesADeleteThatLandedAfterItsRead() {
    Rewritten rewritten =
        table.withLatest(latest -> Rewritten.run(latest, List.of(0, 1), 1000, 1 << 20, 100));
    outside.delete("id = 1");
    try (Snapshot fresh = table.latest()) {
      assertThatThrownBy(() -> Rewritten.commit(fresh, List.of(rewritten), false))
          .hasMessageContaining("conflict");
    }
  }

  @Test
  void aFileOrADeniedFolderIsNeverTakenForNoTable() throws IOException {
    Raw blocked = new Raw(Files.writeString(dir.resolve("file"), "x").resolve("t.lance"));
    assertThatThrownBy(() -> blocked.guarded().openOrCreate(SCHEMA, FileFormat.V2_1))
        .isInstanceOf(EngineException.class)
        .hasMessageContaining("Check the path");
  }
}
