package io.lancetier.lake.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.catalog.Alterations;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** History, changes, tags, and where the bytes are. */
class LookingBackTest {
  @TempDir Path dir;
  private TableOptions table;
  private TestSink sink;

  @BeforeEach
  void start() {
    table = Tables.options(dir, "compaction.min_fragments", "2", "index.id.type", "btree");
    sink = TestSink.start(table, "id");
    sink.run(0, 20);
  }

  private List<String> changes(Object from) {
    return Admin.changes(table, from).stream()
        .map(
            line ->
                line.replaceFirst(
                    "\\{\"_change\":\"(\\w+)\",\"id\":(\\d+),\"revision\":(\\d+).*", "$1 $2:$3"))
        .toList();
  }

  @Test
  void historyTellsWhoChangedHowManyRows() {
    sink.change(0, List.of(Map.entry(1L, 5), Map.entry(2L, -1), Map.entry(30L, 5))).checkpoint();
    new Outside(table).delete("id = 3");
    Tables.maintain(table);
    List<History.Entry> all = History.of(table, 1000).entries();
    assertThat(all)
        .extracting(History.Entry::version)
        .isEqualTo(Tables.range(1, Tables.version(table) + 1));
    assertThat(
            all.stream()
                .filter(entry -> !entry.kind().equals("metadata"))
                .map(
                    entry ->
                        "%s %s %s +%d -%d"
                            .formatted(
                                entry.kind(),
                                entry.writer().replaceFirst(" .*", ""),
                                entry.checkpoint(),
                                entry.rowsAdded(),
                                entry.rowsRemoved())))
        .containsExactly(
            "create lance-tier null +0 -0",
            "append sink 1 +10 -0",
            "append sink 2 +10 -0",
            "update sink 3 +2 -2",
            "delete lance null +0 -1",
            "compact lance-tier null +0 -0",
            "index lance-tier null +0 -0");
    assertThat(History.of(table, 2).entries()).isEqualTo(all.subList(all.size() - 2, all.size()));
    for (History.Entry entry : all) {
      try (Snapshot named = Versions.open(table, entry.time())) {
        assertThat(named.version()).isEqualTo(entry.version());
      }
    }
  }

  @Test
  void changesAreTheNetDifferenceThroughCompactionRenamesAndThinning() {
    new Tags(table).create("before", null, false);
    sink.change(
            0,
            List.of(
                Map.entry(1L, 5),
                Map.entry(2L, -1),
                Map.entry(30L, 5),
                Map.entry(4L, 0),
                Map.entry(31L, 1)))
        .checkpoint();
    sink.change(0, List.of(Map.entry(31L, -1))).checkpoint();
    List<String> expected = List.of("delete 1:0", "delete 2:0", "insert 1:5", "insert 30:5");
    assertThat(changes("before")).isEqualTo(expected);
    new Alterations(table).rename("text", "body");
    Tables.maintain(table);
    Tables.thinAfter(table, Duration.ofHours(2));
    assertThat(changes("before")).isEqualTo(expected);
    assertThat(changes(Tables.version(table))).isEmpty();
  }

  @Test
  void movedRowsCancelOutAlsoWhenTheirHashesSpill() {
    table = Tables.options(dir.resolve("large"), "max_key_memory", "64kb");
    Tables.appendFragments(table, 0, 2, 3000);
    long first = Tables.version(table);
    new Outside(table).delete("id = 5");
    new Outside(table).compact();
    assertThat(changes(first)).containsExactly("delete 5:0");
  }

  @Test
  void equalRowsOfATableWithoutAKeyAreCounted() {
    table = Tables.options(dir.resolve("plain"));
    Tables.append(table, 0, 2);
    long first = Tables.version(table);
    Tables.append(table, 1, 2);
    new Outside(table).compact();
    assertThat(changes(first)).containsExactly("insert 1:0");
  }

  @ParameterizedTest
  @CsvSource({
    "999, no version 999",
    "0, no tag '0'",
    "train, no tag 'train'",
    "2026-01-31 12:00, with its offset",
    "2001-01-01T00:00:00Z, did not exist",
    "2999-01-01T00:00:00Z, still to come"
  })
  void aWrongVersionIsRefusedAndChangesNothing(String version, String cause) {
    long before = Tables.version(table);
    assertThatThrownBy(() -> Admin.restore(table, version))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(cause);
    assertThatThrownBy(() -> changes(version)).hasMessageContaining(cause);
    assertThatThrownBy(() -> new Tags(table).create("a", version, false))
        .hasMessageContaining(cause);
    assertThat(Tables.version(table)).isEqualTo(before);
    assertThat(new Tags(table).list().tags()).isEmpty();
  }

  @Test
  void aTagHasAPlainNameAndNeverMoves() {
    Tags tags = new Tags(table);
    for (String name : List.of("", "7", "../x", "a/b", "a b", ".a", "a.lock", "a..b")) {
      assertThatThrownBy(() -> tags.create(name, null, false))
          .hasMessageContaining("cannot be a tag");
    }
    long version = tags.create("2026-12-31", null, false).version();
    assertThat(tags.create("2026-12-31", null, false).version()).isEqualTo(version);
    assertThatThrownBy(() -> tags.create("2026-12-31", "1", false)).hasMessageContaining("already");
    tags.delete("2026-12-31", true);
    assertThat(tags.list().tags()).containsExactly(Map.entry("2026-12-31", version));
  }

  @Test
  void aVersionThatThinsOutAsItIsTaggedIsRefused() {
    long old = Tables.version(table);
    for (int i = 0; i < 3; i++) {
      sink.change(0, List.of(Map.entry(1L, i))).checkpoint();
    }
    try (Faults faults = new Faults(table)) {
      faults.before("tag", () -> Tables.thinAfter(table, Duration.ofHours(2)));
      assertThatThrownBy(() -> new Tags(table).create("late", "" + (old + 1), false))
          .hasMessageContaining("cleaned up just as");
    }
    assertThat(new Tags(table).list().tags()).isEmpty();
  }

  @Test
  void aTagKeepsItsFilesAndStopsTheCleanupOfNoOthers() throws IOException {
    new Tags(table).create("kept", null, false);
    Map<Long, Integer> tagged = Tables.revisions(table);
    for (int i = 0; i < 4; i++) {
      sink.change(0, List.of(Map.entry(1L, i), Map.entry(2L + i, -1))).checkpoint();
      Tables.maintain(table);
    }
    String pending = Tables.write(table, Tables.range(0, 5)).get(0).name();
    String abandoned = Tables.write(table, Tables.range(0, 5)).get(0).name();
    Storage before = Tables.with(table, Storage::of);
    assertThat(before.parts().values()).allMatch(bytes -> bytes >= 0);
    assertThat(
            List.of(
                before.liveData(),
                before.indexes(),
                before.tags(),
                before.history(),
                before.orphans(),
                before.metadata()))
        .allMatch(bytes -> bytes > 0);
    assertThat(before.total())
        .isEqualTo(before.parts().values().stream().mapToLong(bytes -> bytes).sum())
        .isEqualTo(TableFolder.list(dir).stream().mapToLong(file -> file.toFile().length()).sum());

    Files.setLastModifiedTime(
        dir.resolve("data/" + abandoned), FileTime.from(Instant.now().minus(Duration.ofDays(8))));
    Tables.with(
        table,
        latest -> {
          new TableFiles(latest).freeAbandoned();
          return true;
        });
    Tables.maintain(table.with(Map.of("cleanup.retain_for", "0s")));
    Set<String> needed = new HashSet<>(Tables.with(table, Snapshot::dataFiles));
    try (Snapshot kept = Versions.open(table, "kept")) {
      assertThat(Tables.revisions(kept)).isEqualTo(tagged);
      needed.addAll(kept.dataFiles());
    }
    needed.add(pending);
    assertThat(Tables.files(table, "data")).isEqualTo(needed);
    assertThat(Tables.with(table, Storage::of).history()).isZero();
  }
}
