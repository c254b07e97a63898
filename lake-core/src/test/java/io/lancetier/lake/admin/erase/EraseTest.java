package io.lancetier.lake.admin.erase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.disk.TableFolder;
import io.lancetier.engine.schema.SchemaException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.admin.History;
import io.lancetier.lake.admin.Tags;
import io.lancetier.lake.admin.Verification;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.ingest.DeadLetterWriter;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.read.Pins;
import io.lancetier.lake.testing.Admin;
import io.lancetier.lake.testing.EveryFile;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.testing.Texts;
import io.lancetier.lake.write.BadRowException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EraseTest {
  private static final String SECRET = "zanzibarsecret";
  private static final String FILTER = "id = 7";

  @TempDir Path dir;
  private TableOptions table;
  private TestSink sink;
  private int revision;

  private void start(String... properties) {
    table =
        Tables.options(dir.resolve("t"), properties)
            .with(Map.of("spill_dir", dir.resolve("spill").toString()));
    sink = Texts.start(table);
    commit(Texts.of(0, 40, id -> id == 7 ? SECRET + " first" : "text " + id));
  }

  private void commit(Map<Long, String> texts) {
    sink.collect(Texts.write(table, ++revision, texts)).checkpoint();
  }

  private Erasure erase() {
    return Admin.eraser(table, FILTER).run();
  }

  private List<String> holders(Erasure erasure) {
    return erasure.holders().stream().map(Holder::kind).toList();
  }

  private void assertErased(Erasure erasure) {
    assertThat(erasure.holders()).isEmpty();
    assertThat(EveryFile.holding(dir, SECRET)).isEmpty();
    assertThat(Tables.ids(table)).doesNotContain(7L).contains(6L, 8L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"btree", "bitmap", "inverted", "zonemap"})
  void noFileHasTheRowsAfterwardsAndTheSinkGoesOn(String index) {
    start("index.text.type", index, "compaction.deleted_ratio", "1");
    Tables.maintain(table);
    commit(Map.of(7L, SECRET + " second", 8L, Texts.UNCHANGED, 9L, Texts.DELETE));
    Tables.maintain(table);
    String state =
        sink.collect(Texts.write(table, 9, Map.of(7L, Texts.UNCHANGED, 50L, "new"))).checkpoint();
    // A text index has its words in an automaton, which no search of its values shows.
    assertThat(EveryFile.holding(dir, SECRET))
        .anyMatch(file -> file.contains(index.equals("inverted") ? "data" : "_indices"));
    Set<String> segments = Tables.files(table, "_indices");
    long version = Tables.version(table);
    Erasure plan = Admin.eraser(table, FILTER).plan();
    assertThat(Tables.version(table)).isEqualTo(version);
    assertThat(plan)
        .matches(
            would ->
                would.rows() == 1
                    && would.versionsGivenUp() == version
                    && would.holders().isEmpty());

    assertErased(erase());
    assertThat(Tables.files(table, "_indices")).isNotEmpty().doesNotContainAnyElementsOf(segments);
    commit(Map.of(8L, "later"));
    assertThatThrownBy(() -> TestSink.restore(Texts.setup(table), state))
        .hasMessageContaining("state is older");
    assertThat(Tables.ids(table)).hasSize(39);
    assertThat(Verification.run(Admin.of(table), false))
        .matches(found -> found.sound() && found.indexes() == 1);
  }

  @Test
  void aRowThatWasDeletedBeforeIsErasedToo() {
    start();
    commit(Map.of(7L, Texts.DELETE));
    assertErased(Admin.eraser(table, "text LIKE 'zanzibar%'").run());
  }

  @Test
  void aRunThatDiesAtAnyStepIsFinishedByTheNext() {
    for (int point = 0; ; point += 3) {
      Scratch.deleteTree(dir.resolve("t"));
      start("index.text.type", "btree");
      Tables.maintain(table);
      try (Faults faults = new Faults(table)) {
        faults.crashAt(point);
        if (!faults.crashes(this::erase)) {
          assertThat(point).isGreaterThan(20);
          return;
        }
      }
      Tables.with(
          table,
          latest ->
              latest
                  .table()
                  .updateMetadata(
                      "expire the lease", latest.version(), Map.of(), Set.of(LeaseRecord.KEY)));
      assertThat(erase().holders()).allMatch(holder -> holder.kind().equals("indexes"));
      assertThat(EveryFile.holding(dir, SECRET)).as("after point %d", point).isEmpty();
    }
  }

  @Test
  void aTagThatHasTheRowsIsNamedAndAnotherIsNot() {
    start();
    new Tags(table).create("empty", "1", false);
    new Tags(table).create("training", null, false);
    commit(Map.of(7L, "changed"));
    // Only its key tells that the tagged row is the same.
    Erasure first = Admin.eraser(table, "text = 'changed'").run();
    assertThat(first.failed()).isTrue();
    assertThat(first.holders()).extracting(Holder::name).containsExactly("training");
    new Tags(table).delete("training", false);
    assertErased(erase());
    assertThat(new Tags(table).list().tags()).containsOnlyKeys("empty");
  }

  @Test
  void aPendingCommitIsNamedOnlyIfItHasTheRowsAndStillLands() {
    start();
    sink.collect(Texts.write(table, 2, Map.of(7L, SECRET))).snapshot();
    sink.collect(Texts.write(table, 2, Map.of(60L, "other"))).snapshot();
    assertThat(holders(erase())).containsExactly("pending commit");
    sink.complete();
    assertErased(erase());
    assertThat(Tables.ids(table)).contains(60L);
  }

  @Test
  void aDeadLetterIsNamedWithTheFilterThatErasesIt() {
    start("on_bad_row", "dead_letter", "dead_letter_path", dir.resolve("dead").toString());
    TableOptions dead = Tables.options(dir.resolve("dead"));
    try (DeadLetterWriter letters = new DeadLetterWriter(table)) {
      for (String row :
          List.of(
              "{\"id\":7,\"text\":\"" + SECRET + "\"}",
              "{\"after\":{\"id\":\"7\"}}",
              "[\"7\",\"x\"]",
              "{\"id\":17,\"revision\":7}",
              "[\"77\"]")) {
        letters.write(table.location().uri(), row, "", new BadRowException("", "bad"));
      }
      Tables.commit(dead, letters.finish());
    }
    table = Tables.options(dir.resolve("t"));
    Holder holder = erase().holders().get(0);
    assertThat(holder.cure()).startsWith("3 letters have").doesNotContain(SECRET);
    assertThat(Admin.eraser(dead, StringUtils.substringAfter(holder.cure(), "with: ")).run().rows())
        .isEqualTo(3);
    assertErased(erase());
  }

  @Test
  void aReaderKeepsTheHistoryUntilItHasSeenTheDeletesOrIsGivenUp() {
    start();
    Pins pins = new Pins(new LanceTable(table));
    long read = Tables.version(table);
    pins.put("search", new Pins.Pin(read, true));
    assertThat(holders(erase())).containsExactly("reader");
    assertThat(Admin.changes(table, read)).singleElement().asString().contains("delete");
    assertErased(new Eraser(Admin.of(table), FILTER, true, Duration.ZERO).run());
  }

  @Test
  void rememberedDeletesAndCachedEmbeddingsGoToo() {
    try (ModelServer server = new ModelServer()) {
      table =
          Tables.options(dir.resolve("t"), "sequence_column", "revision")
              .with(server.properties("m-8"));
      sink = Texts.start(table);
      commit(Texts.of(0, 10, id -> id == 7 ? SECRET : "text " + id));
      try (Faults faults = new Faults(table)) {
        faults.before("commit rows", faults::crash);
        assertThat(faults.crashes(() -> Texts.fill(table))).isTrue();
      }
      commit(Map.of(7L, Texts.DELETE, 3L, Texts.DELETE));
      String vector = Float.toString(ModelServer.vectorOf("m-8", SECRET)[0]);
      assertThat(EveryFile.holding(dir, vector)).anyMatch(file -> file.contains("answers"));
      Erasure erasure = erase();
      // The dead filler has left a file of vectors alone.
      erasure
          .holders()
          .forEach(holder -> Scratch.deleteTree(dir.resolve("t").resolve(holder.name())));
      assertThat(EveryFile.holding(dir, vector)).isEmpty();
      assertThat(Tables.report(Tables.options(dir.resolve("t/_lance_tier/deletes"))))
          .matches(deletes -> deletes.rows() == 1 && deletes.deletedRows() == 0);
      assertThat(Tables.files(table, "_lance_tier/deletes/data")).hasSize(1);
    }
  }

  @Test
  void lookupFilesGoFromThisMachineAndThoseOfAnotherAreNamed() {
    start();
    commit(Texts.of(100, 10_100, id -> "text"));
    sink.commits().prefetchKeys();
    assertThat(TableFolder.list(dir.resolve("spill"))).isNotEmpty();
    new Pins(new LanceTable(table), "lookups")
        .put("elsewhere:/tmp/lance-tier-lookups-1", new Pins.Pin(0, false));
    assertThat(erase().holders())
        .extracting(Holder::name)
        .containsExactly("elsewhere:/tmp/lance-tier-lookups-1");
    assertThat(TableFolder.list(dir.resolve("spill"))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"nobody = 7", "id = ", " ", "id = 7) OR (true", "id", "id = 4711"})
  void aFilterThatIsWrongOrFindsNothingChangesNothing(String filter) {
    start();
    long version = Tables.version(table);
    if (filter.endsWith("4711")) {
      assertThat(Admin.eraser(table, filter).run())
          .matches(erasure -> !erasure.found() && !erasure.failed());
      assertThat(History.of(table, 1000).entries().get(0).version()).isOne();
    } else {
      assertThatThrownBy(() -> Admin.eraser(table, filter).run())
          .isInstanceOfAny(ConfigException.class, SchemaException.class);
    }
    assertThat(Tables.version(table)).isEqualTo(version);
  }
}
