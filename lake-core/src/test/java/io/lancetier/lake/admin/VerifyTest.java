package io.lancetier.lake.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.index.IndexBuilds;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.engine.table.TableIndex;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VerifyTest {
  @TempDir Path dir;
  private TableOptions table;

  @BeforeEach
  void start() {
    table =
        Tables.options(
            dir,
            "index.id.type",
            "btree",
            "index.tag.type",
            "bitmap",
            "index.labels.type",
            "label_list",
            "index.revision.type",
            "zonemap",
            "index.text.type",
            "inverted",
            "index.vector.type",
            "ivf_flat",
            "compaction.target_rows_per_fragment",
            "1500");
    TestSink.start(table, "id").write(0, 1500).checkpoint();
    Tables.append(table, 1500, 3000);
    Tables.maintain(table);
    new Outside(table).delete("id % 50 = 0");
    Tables.append(table, 3000, 3010);
    table = Tables.options(dir);
  }

  private Verification verify(boolean repair) {
    return Verification.run(Admin.of(table), repair);
  }

  private List<String> problems() {
    return verify(false).problems().stream()
        .map(problem -> problem.kind() + " " + problem.name())
        .toList();
  }

  @Test
  void aSoundTablePassesUnchangedAndARepeatedKeyIsNamed() {
    long version = Tables.version(table);
    assertThat(verify(true))
        .isEqualTo(new Verification(version, true, 3, 2950, 6, List.of(), List.of()));
    assertThat(Tables.version(table)).isEqualTo(version);
    Tables.append(table, 7, 8);
    assertThat(verify(true).problems())
        .singleElement()
        .asString()
        .contains("1 row repeats", "id = 7");
  }

  @Test
  void aFileThatIsGoneOrCutShortIsNamed() throws IOException {
    List<String> files =
        Tables.with(table, Snapshot::dataFiles).stream().map(TableFiles::ofData).toList();
    Files.delete(dir.resolve(files.get(0)));
    Files.write(
        dir.resolve(files.get(1)),
        Arrays.copyOf(Files.readAllBytes(dir.resolve(files.get(1))), 300));
    assertThat(problems())
        .containsExactlyInAnyOrder("file " + files.get(0), "file " + files.get(1));
  }

  @Test
  void indexesThatClaimRowsWhichTheyLackAreFoundAndRepaired() {
    Tables.append(table, 4000, 4100);
    List<TableIndex> indexes =
        Tables.with(table, TableIndex::of).stream()
            .filter(index -> index.kind() != IndexKind.ZONEMAP)
            .toList();
    for (TableIndex index : indexes) {
      Tables.with(
          table,
          latest -> {
            IndexSegment segment = index.segments().get(0);
            new IndexBuilds(latest)
                .commit(
                    new IndexSegment(
                        segment.uuid(),
                        segment.name(),
                        segment.kind(),
                        segment.fieldIds(),
                        latest.fragmentIds(),
                        latest.version(),
                        segment.indexVersion(),
                        segment.details(),
                        0));
            return true;
          });
    }
    assertThat(problems())
        .containsExactlyElementsOf(indexes.stream().map(index -> "index " + index.name()).toList());
    assertThat(verify(true)).matches(done -> done.sound() && done.repaired().size() == 5);
  }

  @Test
  void indexesWhoseFilesAreGoneAreBuiltAgain() {
    Scratch.deleteTree(dir.resolve("_indices"));
    assertThat(problems()).hasSize(6);
    assertThat(verify(true)).matches(done -> done.sound() && done.indexes() == 6);
  }
}
