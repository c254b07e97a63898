package io.lancetier.lake.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.disk.TableFolder;
import io.lancetier.lake.commit.SinkCommits;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One sink lives through each event, so that its lookup files are the ones from before. */
class RowLocatorTest {
  @TempDir Path dir;
  private TableOptions options;
  private TestSink sink;
  private int revision;

  private void start(String... properties) {
    options = Tables.options(dir.resolve("t"), properties);
    Tables.appendFragments(options, 0, 3, 2000);
    sink = TestSink.start(options, "id");
  }

  /** Updates these keys, and checks that each has one row afterwards and no other row has gone. */
  private void update(Long... ids) {
    Map<Long, Integer> expected = new HashMap<>(Tables.revisions(options));
    revision++;
    Stream.of(ids).forEach(id -> expected.put(id, revision));
    sink.change(0, Stream.of(ids).map(id -> Map.entry(id, revision)).toList()).checkpoint();
    assertThat(Tables.revisions(options)).isEqualTo(expected);
  }

  @Test
  void itFollowsAnotherToolsAppendsDeletesAndCompaction() {
    start("max_key_memory", "64kb");
    update(1L, 2001L, 5999L);
    Tables.append(options, 6000, 6010);
    new Outside(options).delete("id IN (2, 2002)");
    update(1L, 2L, 3L, 6005L);
    new Outside(options).compact();
    update(1L, 2002L, 4000L, 6005L);

    assertThat(Tables.report(options).deletedRows()).isEqualTo(3);
  }

  @Test
  void aRestoreBringsBackRowsThatWereDeletedWhenTheLookupWasMade() {
    start();
    long whole = Tables.version(options);
    new Outside(options).delete("id < 10");
    sink.commits().prefetchKeys();
    new Outside(options).restore(whole);

    update(5L, 11L);
  }

  @Test
  void aRewrittenKeyColumnIsReadAgain() throws Exception {
    start();
    sink.commits().prefetchKeys();
    new Outside(options).updateColumn(dir.resolve("new keys"), 7, "id", 9000);
    assertThat(Tables.ids(options)).contains(9000L).doesNotContain(7L);

    update(9000L, 7L);
  }

  @Test
  void aFolderThatIsLostHoldsNoFileToTearAndOneWithoutRoomMeansAScan() throws Exception {
    Path spill = dir.resolve("spill");
    Tables.append(Tables.options(dir.resolve("t")), 0, 100);
    options = Tables.options(dir.resolve("t"));
    TableOptions committer = Tables.options(dir.resolve("t"), "spill_dir", spill.toString());
    SinkCommits.Setup setup = TestSink.setup(committer, "id");
    sink = TestSink.start(setup, null).writingWith(options);
    update(1L);
    assertThat(sink.commits().lookupBytes()).isBetween(1600L, 1700L);
    assertThat(spill).isEmptyDirectory();

    Files.delete(spill);
    update(1L, 2L);
    Files.delete(spill);
    Files.createFile(spill);
    long bytes = sink.commits().lookupBytes();
    update(1L, 2L, 3L);
    update(1L, 2L, 3L, 4L);

    assertThat(sink.commits().lookupBytes()).isLessThanOrEqualTo(bytes);
  }

  @Test
  void lookupsOfCompactedFragmentsAreFreed() {
    start();
    update(1L);
    long bytes = sink.commits().lookupBytes();
    new Outside(options).delete("id >= 100");
    new Outside(options).compact();

    sink.commits().prefetchKeys();

    assertThat(sink.commits().lookupBytes()).isBetween(1L, bytes / 50);
    sink.commits().close();
    assertThat(sink.commits().lookupBytes()).isZero();
  }

  @Test
  void longKeysThatDifferInOneByteAndRepeatedKeysAreToldApart() throws Exception {
    LookupFile.Builder builder = new LookupFile.Builder();
    KeyBuffer key = new KeyBuffer();
    IntFunction<KeyBuffer> keyOf =
        n -> {
          byte[] bytes = ("x".repeat(n % 600) + n / 600).getBytes(UTF_8);
          key.set(bytes, 0, bytes.length);
          return key;
        };
    IntStream.range(0, 3000).forEach(row -> builder.add(keyOf.apply(row % 2400), row));

    try (LookupFile file = builder.write(dir, Optional.empty(), true)) {
      for (int n = 0; n < 3000; n++) {
        List<Integer> rows = new ArrayList<>();
        long hash = keyOf.apply(n).hash();
        if (file.mayHold(hash, LookupFile.bits(hash))) {
          file.find(key, hash, rows::add);
        }
        assertThat(rows)
            .isEqualTo(n < 600 ? List.of(n, n + 2400) : n < 2400 ? List.of(n) : List.of());
      }
    }
  }

  @Test
  void aRestartUsesTheLookupFilesThatCheckOutAndAnEndRemovesThem() throws Exception {
    Path spill = dir.resolve("spill");
    options = Tables.options(dir.resolve("t"), "spill_dir", spill.toString());
    Tables.appendFragments(options, 0, 3, 10_000);
    sink = TestSink.start(options, "id");
    update(1L);
    String state = sink.stopWithSavepoint();
    sink.all().close();
    List<Path> files = TableFolder.list(spill);
    assertThat(files).hasSize(3);
    FileTime old = FileTime.fromMillis(1000);
    byte[] bytes = Files.readAllBytes(files.get(0));
    Arrays.fill(bytes, 0, bytes.length / 2, (byte) 0);
    Files.write(files.get(0), bytes);
    Files.write(files.get(1), new byte[3]);
    for (Path file : files) {
      Files.setLastModifiedTime(file, old);
    }

    sink = TestSink.restore(options, state, "id");
    update(2L, 10_002L, 20_002L);
    assertThat(files)
        .extracting(file -> Files.getLastModifiedTime(file).equals(old))
        .containsExactly(false, false, true);
    new Outside(options).delete("id >= 10000");
    update(3L);
    assertThat(TableFolder.list(spill)).hasSize(1);
    sink.finish();
    sink.all().close();
    assertThat(spill).isEmptyDirectory();
  }
}
