package io.lancetier.lake.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.rewrite.Rewritten;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.TableTarget;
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
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.index.IndexType;
import org.lance.index.OptimizeOptions;
import org.lance.operation.Overwrite;

/**
 * Pins the engine's behaviour that the product relies on, so that an upgrade shows what changed.
 */
class EngineContractTest {
  @TempDir Path dir;
  private TableOptions options;
  private Outside outside;

  @BeforeEach
  void createTable() {
    options = Tables.options(dir.resolve("odd name #%20.lance"));
    outside = new Outside(options);
    Tables.appendFragments(options, 0, 4, 100);
  }

  private long commit(Snapshot base, String fence, long id) {
    RowUpdate update = new RowUpdate(base);
    update.fence(fence);
    update.add(Tables.write(options, List.of(id)));
    return update.commit(Map.of("note", "n" + id));
  }

  @Test
  void ofTwoUpdatesWithOneFenceOnlyOneLands() {
    try (Snapshot base = new LanceTable(options).latest()) {
      commit(base, "a", 400);
      assertThatThrownBy(() -> commit(base, "a", 999))
          .isInstanceOfSatisfying(
              EngineException.class,
              e -> assertThat(e.kind()).isEqualTo(EngineException.Kind.CONFLICT));
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 401));
  }

  @Test
  void theFenceConflictsWithNothingElse() {
    try (Snapshot base = new LanceTable(options).latest()) {
      commit(base, "b", 400);
      outside.delete("id = 0");
      outside.compact();
      outside.index("i", "id", IndexType.BTREE);
      long version = commit(base, "a", 401);
      assertThat(base.historyAt(version).orElseThrow().properties()).containsEntry("note", "n401");
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(1, 402));
  }

  @Test
  void aCommitFromACleanedVersionFails() {
    try (Snapshot base = new LanceTable(options).latest()) {
      Tables.append(options, 400, 401);
      outside.removeOldVersions();
      assertThatThrownBy(() -> commit(base, "a", 999)).isInstanceOf(EngineException.class);
      assertThat(base.historyAt(3)).isEmpty();
    }
    assertThat(Tables.ids(options)).isEqualTo(Tables.range(0, 401));
  }

  @Test
  void anOverwriteFromVersionZeroWouldWipeATableSoCreationAvoidsIt() {
    TableOptions raced = Tables.options(dir.resolve("raced"));
    try (Faults faults = new Faults(raced)) {
      faults.before("create", () -> Tables.append(raced, 0, 5));
      new LanceTable(raced).openOrCreate(Tables.SCHEMA, FileFormat.V2_1).close();
    }
    assertThat(Tables.ids(raced)).isEqualTo(Tables.range(0, 5));
    outside.commit(0, Overwrite.builder().fragments(List.of()).schema(Tables.SCHEMA).build());
    assertThat(Tables.ids(options)).isEmpty();
  }

  @Test
  void racingCreatorsShareOneTable() {
    TableOptions raced = Tables.options(dir.resolve("raced"));
    ExecutorService pool = Executors.newFixedThreadPool(8);
    LongStream.range(0, 8)
        .mapToObj(id -> CompletableFuture.runAsync(() -> Tables.append(raced, id, id + 1), pool))
        .toList()
        .forEach(CompletableFuture::join);
    pool.shutdown();
    assertThat(Tables.ids(raced)).isEqualTo(Tables.range(0, 8));
  }

  @Test
  void metadataConflictsByKeyAndARestoreRollsItBack() {
    LanceTable table = new LanceTable(options);
    long base = Tables.version(options);
    long first = table.updateMetadata("test", base, Map.of("a", "1"), Set.of());
    table.updateMetadata("test", base, Map.of("b", "1"), Set.of());
    assertThatThrownBy(() -> table.updateMetadata("test", base, Map.of("a", "2"), Set.of()))
        .hasMessageContaining("Incompatible transaction");
    table.restore(base, first, Map.of());
    assertThat(Tables.with(options, Snapshot::metadata)).containsOnly(Map.entry("a", "1"));
    assertThat(Tables.with(options, latest -> Lineage.after(latest, base)).entries())
        .extracting(HistoryEntry::version)
        .containsExactly(first, first + 2);
  }

  @Test
  void aRewriteThatRemappedInlineStillReadsAsLayout() {
    outside.index("i", "id", IndexType.BTREE);
    outside.compact();
    assertThat(
            Tables.with(options, latest -> latest.historyAt(latest.version())).orElseThrow().kind())
        .isEqualTo(HistoryEntry.Kind.LAYOUT);
  }

  @Test
  void aRewriteRefusesADeleteThatLandedAfterItsRead() {
    Rewritten rewritten =
        Tables.with(options, latest -> Rewritten.run(latest, List.of(0, 1), 1000, 1 << 20, 100));
    outside.delete("id = 1");
    try (Snapshot fresh = new LanceTable(options).latest()) {
      assertThatThrownBy(() -> Rewritten.commit(fresh, List.of(rewritten), false))
          .hasMessageContaining("conflict");
    }
  }

  @Test
  void theEnginesOwnUpdateOfAStaleBTreeLosesRows() {
    outside.index("i", "id", IndexType.BTREE);
    outside.compactDeferred(0, 1);
    IndexOracle.check(options);
    Tables.append(options, 400, 500);
    outside.run(
        dataset -> dataset.optimizeIndices(OptimizeOptions.builder().numIndicesToMerge(1).build()));
    assertThat(
            Tables.with(
                    options,
                    latest -> Tables.idsByAnyReader(latest, new Scan().filter("id >= 0"), true))
                .size())
        .isLessThan(500);
  }

  @Test
  void aFileOrADeniedFolderIsNeverTakenForNoTable() throws IOException {
    TableOptions blocked =
        Tables.options(Files.writeString(dir.resolve("file"), "x").resolve("t.lance"));
    assertThatThrownBy(() -> TableTarget.open(blocked, Tables.SCHEMA, true))
        .isInstanceOf(EngineException.class)
        .hasMessageContaining("Check the path");
  }
}
