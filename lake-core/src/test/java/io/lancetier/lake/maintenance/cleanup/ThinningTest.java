package io.lancetier.lake.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.TableRules;
import io.lancetier.lake.read.ReaderPin;
import io.lancetier.lake.read.Versions;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.lance.Dataset;
import org.lance.Ref;

/** What the default retention frees after two hours, and what it must not. */
class ThinningTest {
  private static final Duration LATER = Duration.ofHours(2);

  @TempDir Path dir;
  private TableOptions options;
  private TestSink sink;
  private int revision;

  /** The version after each round, with its rows. */
  private final NavigableMap<Long, Map<Long, Integer>> rounds = new TreeMap<>();

  @BeforeEach
  void start() {
    options = Tables.options(dir, "index.id.type", "btree");
    sink = TestSink.start(options, "id");
    rounds(2);
  }

  private void change() {
    revision++;
    sink.change(
        0,
        LongStream.range(0, 100)
            .filter(id -> revision == 1 || id % 3 != revision % 3)
            .mapToObj(id -> Map.entry(id, revision))
            .toList());
  }

  private long rounds(int count) {
    for (int i = 0; i < count; i++) {
      change();
      sink.checkpoint();
      Tables.maintain(options);
      rounds.put(Tables.version(options), Tables.revisions(options));
    }
    return rounds.lastKey();
  }

  private Map<Long, Integer> read(long version) {
    try (Snapshot old = Versions.open(options.with(Map.of("read.version", "" + version)))) {
      assertThat(Tables.ids(old, new Scan().filter("id >= 0"), false)).hasSize(100);
      return Tables.revisions(old);
    }
  }

  private boolean isDue(TableOptions table, Duration time) {
    return Tables.with(
        table, latest -> Thinning.isDue(latest, table, false, Instant.now().plus(time)));
  }

  private TableOptions rollback() {
    return options.with(
        Map.of("on_rewind", "rollback", "rollback_from_version", "" + Tables.version(options)));
  }

  @Test
  void shortLivedFilesGoAndEveryManifestStays() {
    long middle = rounds(3);
    rounds(10);
    Set<String> manifests = Tables.files(options, "_versions");
    assertThat(isDue(options, Duration.ofMinutes(59))).isFalse();
    assertThat(isDue(options, LATER)).isTrue();

    Tables.thinAfter(options, LATER);

    assertThat(Tables.files(options, "data")).hasSizeLessThan(8);
    assertThat(Tables.files(options, "_deletions")).hasSizeLessThan(4);
    assertThat(Tables.files(options, "_indices")).hasSizeLessThan(9);
    assertThat(Tables.files(options, "_versions")).containsAll(manifests);
    assertThat(read(rounds.lastKey())).isEqualTo(rounds.lastEntry().getValue());
    assertThatThrownBy(() -> read(middle))
        .hasMessageContainingAll("cleaned up", "the nearest left are", "'cleanup.retain_all_for'");
    assertThat(isDue(options, LATER)).as("an idle table comes to rest").isFalse();
    rounds(1);
  }

  @Test
  void aRetentionThatIsGivenKeepsEveryVersionUnlessTheTableSaysOtherwise() {
    TableRules.store(options.with(Map.of("cleanup.retain_for", "30d")), true);
    assertThat(isDue(options, Duration.ofDays(29))).isFalse();
    TableRules.store(options.with(Map.of("cleanup.retain_all_for", "1d")), true);
    assertThat(isDue(options, Duration.ofHours(23))).isFalse();
    assertThat(isDue(options, Duration.ofDays(2))).isTrue();
  }

  @Test
  void tagsPinsAndPendingCommitsKeepTheirFiles() {
    long tagged = rounds(2);
    long pinned = rounds(3);
    long released = rounds(3);
    long followed = rounds(3);
    rounds(4);
    new Outside(options).run(dataset -> dataset.tags().create("kept", tagged));
    new ReaderPin(options, "query").moveTo(pinned);
    ReaderPin ended = new ReaderPin(options, "ended");
    ended.moveTo(released);
    ReaderPin changelog =
        new ReaderPin(options.with(Map.of("read.mode", "changelog")), "changelog");
    changelog.moveTo(followed);
    change();
    String savepoint = sink.snapshot();

    Tables.thinAfter(options, LATER);
    assertThat(read(released)).isEqualTo(rounds.get(released));
    ended.release();
    Tables.thinAfter(options, LATER);

    Stream.concat(Stream.of(tagged, pinned), rounds.tailMap(followed).keySet().stream())
        .forEach(version -> assertThat(read(version)).isEqualTo(rounds.get(version)));
    assertThatThrownBy(() -> read(released)).hasMessageContaining("cleaned up");
    changelog.release();
    Tables.thinAfter(options, LATER);
    assertThatThrownBy(() -> read(followed)).hasMessageContaining("cleaned up");
    TestSink.restore(options, savepoint, "id");
    assertThat(Tables.revisions(options)).containsValue(revision).hasSize(100);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRollbackToASavepointStillWorks(boolean stopped) {
    rounds(3);
    change();
    int saved = revision;
    String savepoint = stopped ? sink.stopWithSavepoint() : sink.snapshot();
    if (stopped) {
      sink = TestSink.restore(options, savepoint, "id");
    } else {
      // Flink does not tell of a savepoint's completion, so its commit lands with the next.
      change();
      sink.stopWithSavepoint();
    }
    rounds(3);
    change();
    String checkpoint = sink.checkpoint();
    rounds(5);
    Tables.thinAfter(options, LATER);

    assertThatThrownBy(() -> TestSink.restore(rollback(), checkpoint, "id"))
        .hasMessageContainingAll("not possible", "cleaned up");
    TestSink.restore(rollback(), savepoint, "id");

    assertThat(Set.copyOf(Tables.revisions(options).values()))
        .containsExactlyInAnyOrder(saved - 1, saved);
    IndexOracle.check(options);
    assertThatThrownBy(() -> read(rounds.lowerKey(rounds.lowerKey(rounds.lastKey()))))
        .hasMessageContaining("cleaned up");
  }

  @Test
  void filesThatARestoreHasBroughtBackStayAndSoDoesTheVersionBeforeIt() {
    long old = rounds(1);
    long before = rounds(4);
    new Outside(options).restore(old);

    Tables.thinAfter(options, LATER);

    assertThat(Tables.revisions(options)).isEqualTo(rounds.get(old));
    assertThat(read(before)).isEqualTo(rounds.get(before));
  }

  @Test
  void aWriterWithAnOldHandleBringsNoDeletedRowBack() {
    Tables.append(options, 100, 1100);
    try (Dataset stale = new Outside(options).open()) {
      new Outside(options).delete("id BETWEEN 100 AND 109");
      rounds(3);
      Tables.thinAfter(options, LATER);
      catchThrowable(() -> stale.delete("id = 500"));
    }
    assertThat(Tables.ids(options)).contains(110L).doesNotContain(100L);
  }

  @Test
  void aBranchKeepsAllVersions() {
    long version = rounds(2);
    new Outside(options).run(dataset -> dataset.createBranch("trial", Ref.ofMain(version)).close());
    rounds(4);
    assertThat(isDue(options, LATER)).isFalse();
  }

  @Test
  void aTagDoesNotKeepLaterFilesPastTheRetention() {
    long tagged = rounds(1);
    new Outside(options).run(dataset -> dataset.tags().create("kept", tagged));
    rounds(10);

    Tables.maintain(options.with(Map.of("cleanup.retain_for", "0s")));

    assertThat(Tables.files(options, "data")).hasSizeLessThan(6);
    assertThat(read(tagged)).isEqualTo(rounds.get(tagged));
  }
}
