package io.lancetier.engine.table;

import static io.lancetier.engine.testing.RawRows.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.index.Index;
import org.lance.index.IndexType;
import org.lance.ipc.Query;
import org.lance.ipc.ScanOptions;
import org.lance.operation.CreateIndex;
import org.lance.operation.Update;

/** What the engine drops from a table, keeps in it, or cannot tell of it. */
class TableCanaryTest {
  @TempDir Path dir;
  private Raw table;

  @BeforeEach
  void twentyRows() {
    table = new Raw(dir).fragments(2);
  }

  private Manifest manifest() {
    return table.guarded().withLatest(Snapshot::manifest);
  }

  @Test
  void aCommitClearsUnknownWriterFlags() throws IOException {
    Path file = TableFolder.find(dir, 2);
    ByteBuffer old = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    int footer = old.limit() - 16;
    int start = (int) old.getLong(footer);
    byte[] flagged = manifest().message().toBuilder().setWriterFlags(1 << 17).build().toByteArray();
    Files.write(
        file,
        ByteBuffer.allocate(start + 4 + flagged.length + 16)
            .order(ByteOrder.LITTLE_ENDIAN)
            .put(old.array(), 0, start)
            .putInt(flagged.length)
            .put(flagged)
            .put(old.array(), footer, 16)
            .array());
    assertThatThrownBy(() -> CommitGuard.check(table.guarded(), 2)).hasMessageContaining("1 << 17");
    table.commit(2, Update.builder().removedFragmentIds(List.of(0L)).build());
    assertThat(manifest().message().getWriterFlags()).isZero();
  }

  @Test
  void anIndexOfAnUnknownVersionIsHiddenAndThenDropped() {
    Index real = table.index("id", IndexType.BTREE).get(Dataset::getIndexes).get(0);
    Index newer =
        Index.builder()
            .uuid(real.uuid())
            .name(real.name())
            .fields(real.fields())
            .fragments(List.of(0, 1))
            .indexDetails(real.indexDetails().orElseThrow())
            .indexVersion(99)
            .build();
    table.commit(
        3,
        CreateIndex.builder()
            .withNewIndices(List.of(newer))
            .withRemovedIndices(List.of(real))
            .build());
    assertThat(table.get(Dataset::getIndexes)).isEmpty();
    assertThat(manifest().indexList().getSegmentsList()).hasSize(1);
    table.fragments(1);
    assertThat(manifest().indexList().getSegmentsList()).isEmpty();
  }

  @Test
  void theSdkCannotReadBackARewriteThatRemappedInline() {
    table.index("id", IndexType.BTREE).run(Dataset::compact);
    assertThatThrownBy(() -> table.get(Dataset::readTransaction))
        .hasMessageContaining("Invalid number or type of arguments");
    assertThat(
            table
                .guarded()
                .withLatest(latest -> latest.historyAt(latest.version()))
                .orElseThrow()
                .kind())
        .isEqualTo(HistoryEntry.Kind.LAYOUT);
  }

  /** Only Linux reports changes in the order in which they happen. */
  @Test
  @EnabledOnOs(OS.LINUX)
  void cleanupRemovesAVersionsFilesBeforeItsManifest() throws Exception {
    // The engine removes several files at once, so many must lie before the first manifest.
    table.fragments(40).run(Dataset::compact);
    try (WatchService watch = dir.getFileSystem().newWatchService()) {
      WatchKey data = dir.resolve("data").register(watch, StandardWatchEventKinds.ENTRY_DELETE);
      dir.resolve("_versions").register(watch, StandardWatchEventKinds.ENTRY_DELETE);
      table.removeOldVersions();
      assertThat(watch.poll(1, java.util.concurrent.TimeUnit.MINUTES)).isSameAs(data);
    }
  }

  @Test
  void cleanupLeavesYoungFilesThatNoVersionNames() throws Exception {
    Path pending = table.writeFile(RawRows.batch(20, LONG, List.of(7)));
    table.run(Dataset::compact).removeOldVersions();
    assertThat(table.files("data")).hasSize(2).contains(pending);
  }

  @Test
  void aTagKeepsAllLaterFiles() {
    table.run(dataset -> dataset.tags().create("old", 1));
    List<Path> before = table.files("data");
    table.run(Dataset::compact).removeOldVersions();
    assertThat(table.get(Dataset::listVersions)).hasSize(2);
    assertThat(table.files("data")).containsAll(before);
  }

  @Test
  void aLimitOfZeroGivesEveryRowThatPassesAFilter() {
    assertThat(table.ids(new ScanOptions.Builder().filter("id >= 0").limit(0))).hasSize(20);
  }

  @Test
  void aWrongVectorSearchGivesEveryRow() {
    Raw vectors =
        new Raw(dir.resolve("vectors"))
            .append(RawRows.vector(3), Collections.nCopies(20, List.of(1, 2, 3)));
    Query ofTwoElements =
        new Query.Builder().setColumn("c").setKey(new float[] {1, 2}).setK(1).build();
    assertThat(table.ids(new ScanOptions.Builder().nearest(ofTwoElements))).hasSize(20);
    assertThat(vectors.ids(new ScanOptions.Builder().nearest(ofTwoElements))).hasSize(20);
  }
}
