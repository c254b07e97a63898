package io.lancetier.formats.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import blue.strategic.parquet.ParquetWriter;
import io.lancetier.formats.csv.CsvFactory;
import io.lancetier.formats.input.FileCursor;
import io.lancetier.formats.input.RecordFiles;
import io.lancetier.formats.json.JsonLinesFactory;
import io.lancetier.formats.parquet.ParquetFactory;
import io.lancetier.lake.testing.Checkout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.FileSourceSplitSerializer;
import org.apache.flink.connector.file.src.PendingSplitsCheckpoint;
import org.apache.flink.connector.file.src.PendingSplitsCheckpointSerializer;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.table.DeserializationSchemaAdapter;
import org.apache.flink.formats.raw.RawFormatDeserializationSchema;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each record of a watched folder is read once, however its files are written and moved. */
class WatcherTest {
  @TempDir Path dir;

  private Watched json() {
    return new Watched(dir, new JsonLinesFactory(), false);
  }

  private static String lines(Object... ids) {
    return Stream.of(ids).map("{\"id\":\"%s\"}\n"::formatted).collect(joining());
  }

  @Test
  void aFileMayBeCutAtAnyByte() throws Exception {
    String array = "[\n  {\"id\": \"é1\", \"x\": true},\n  {\n\"id\": \"2\"\n}\n]\n";
    String csv = "x,id\r\n\"a\nb\",é1\r\nc,2\r\n";
    Map<String, byte[]> files =
        Map.of(
            "lines.json", lines("é1", 2).strip().getBytes(UTF_8),
            "marked.json", ("\uFEFF" + lines("é1", 2)).getBytes(UTF_8),
            "array.json", array.getBytes(UTF_8),
            "lines.json.gz", Watched.gzip(lines("é1", 2)),
            "rows.csv", csv.getBytes(UTF_8));
    for (String name : files.keySet()) {
      Watched watched =
          new Watched(
              Files.createDirectory(dir.resolve(name)),
              name.endsWith("csv") ? new CsvFactory() : new JsonLinesFactory(),
              false);
      watched.write(name, "").scan();
      for (byte next : files.get(name)) {
        watched.append(name, new byte[] {next}).scan();
        if (!name.endsWith("csv")) {
          watched.settle();
        }
      }
      assertThat(watched.rows).as(name).containsExactly("é1", "2");
    }
  }

  @Test
  void aCsvLineWithoutItsEndWaitsUntilTheFileIsQuiet() throws Exception {
    Watched watched = new Watched(dir, new CsvFactory(), false);
    assertThat(watched.write("a.csv", "id,x\n1,a\n2").settle().rows).containsExactly("1");
    assertThat(watched.append("a.csv", "0,b").scan().rows).containsExactly("1");
    assertThat(watched.settle().rows).containsExactly("1", "20");
    assertThat(watched.append("a.csv", "\n3,c\n").scan().rows).containsExactly("1", "20", "3");

    // A writer that pauses for longer than that loses nothing, and the earlier lines stay single.
    watched.append("a.csv", "4,").settle().append("a.csv", "d\n5,e\n").settle();
    assertThat(watched.rows).containsExactly("1", "20", "3", "4", "4", "5");
  }

  @Test
  void equalRecordsInFilesOfTheirOwnAreAllRead() throws Exception {
    Watched watched = json().write("a.json", lines(1, 2)).write("b.json", lines(1, 2)).settle();
    assertThat(watched.rows).containsExactly("1", "2", "1", "2");

    watched.rows.clear();
    for (int day = 1; day <= 3; day++) {
      Files.setLastModifiedTime(
          watched.write(day + ".json", lines("ping")).folder.resolve(day + ".json"),
          FileTime.fromMillis(day));
      watched.settle().delete(day + ".json");
    }
    assertThat(watched.rows).containsExactly("ping", "ping", "ping");
  }

  @Test
  void aNewFileThatStartsLikeADeletedOneIsReadWhole() throws Exception {
    for (String last : List.of(lines("on", "on"), lines("on", "on", "off"))) {
      Watched watched =
          new Watched(Files.createTempDirectory(dir, ""), new JsonLinesFactory(), true);
      watched.write("day1.json", lines("on", "on")).write("day2.json", lines("off")).scan();
      awaitTick();
      watched.rows.clear();
      watched.delete("day1.json").write("day3.json", last).settle();
      assertThat(lines(watched.rows.toArray())).isEqualTo(last);
    }
  }

  @Test
  void aFileThatGrowsAndIsRenamedBetweenTwoLooksIsKnownByItsInode() throws Exception {
    Watched watched = json().write("current", lines(1)).scan();
    awaitTick();
    Path file = watched.append("current", lines(2)).move("current", "4711").folder.resolve("4711");
    assumeThat(Files.getAttribute(file, "creationTime"))
        .isNotEqualTo(Files.getLastModifiedTime(file));
    assertThat(watched.settle().rows).containsExactly("1", "2");
  }

  /** Waits until the file system's clock, which is coarse, shows another millisecond. */
  private void awaitTick() throws Exception {
    Path clock = dir.resolve(".clock");
    long before = Files.getLastModifiedTime(Files.writeString(clock, "a")).toMillis();
    while (Files.getLastModifiedTime(Files.writeString(clock, "a")).toMillis() == before) {
      Thread.onSpinWait();
    }
  }

  @Test
  void whatAFailedWriterLeavesUnderATemporaryNameIsNotRead() throws Exception {
    Watched watched = json().write("a.json.part", lines(1)).settle();
    assertThat(watched.write("a.json", lines(1, 2)).settle().rows).containsExactly("1", "2");
  }

  @Test
  void aFileThatComesBackIsKnownForADay() throws Exception {
    Watched watched = json().write("a.json", lines(1)).scan();
    watched.move("a.json", ".away").settle().move(".away", "b.json").settle();
    assertThat(watched.rows).containsExactly("1");
    assertThat(watched.delete("b.json").scanAfter(Duration.ofHours(25)).marks()).isZero();
  }

  @Test
  void anEditOfRecordsThatWereReadIsRefusedUnlessAKeyTakesThemAgain() throws Exception {
    Watched appends = json().write("a.json", lines(1, 2, 3)).scan();
    Watched upserts = new Watched(dir, new JsonLinesFactory(), true).scan();
    appends.write("a.json", lines(1, "two", 3));
    assertThatThrownBy(appends::settle).hasMessageContaining("within its first 3 records");
    upserts.settle();

    Files.setLastModifiedTime(
        appends.write("a.json", lines(1, 2, 3, 4)).folder.resolve("a.json"),
        FileTime.fromMillis(1));
    assertThat(appends.settle().rows).containsExactly("1", "2", "3", "4");
    assertThat(upserts.settle().rows)
        .containsExactly("1", "2", "3", "1", "two", "3", "1", "2", "3", "4");
  }

  @Test
  void underAKeyTheRestOfAnOlderFileComesFirst() throws Exception {
    Watched watched = new Watched(dir, new JsonLinesFactory(), true).write("log", lines(1)).scan();
    watched.append("log", lines(2)).move("log", "log.1").write("log", lines(3)).scan();
    watched.write("m-9", "{\"id\":").write("m-10", lines(5)).scan().append("m-9", "4}\n").scan();
    assertThat(watched.rows).containsExactly("1", "2", "3", "4", "5");
  }

  @Test
  void aMalformedFileFailsOnceItsWriterHasHadTime() throws Exception {
    Watched watched = json().write("a.json", "[{\"id\":1},{]\n").scan();
    assertThatThrownBy(watched::settle).hasMessageContaining("a.json is malformed JSON");
    assertThat(watched.rows).doesNotHaveDuplicates();
  }

  @Test
  void aParquetFileIsReadOnceItHasItsFooterAndKnownByItsBytes() throws Exception {
    Watched watched = new Watched(dir, new ParquetFactory(), false);
    for (String id : List.of("1", "2")) {
      Path draft = dir.resolve(".draft" + id);
      try (ParquetWriter<String> writer =
          ParquetWriter.writeFile(
              MessageTypeParser.parseMessageType("message m { required binary id (STRING); }"),
              draft.toFile(),
              (value, row) -> row.write("id", value))) {
        writer.write(id);
      }
      byte[] bytes = Files.readAllBytes(draft);
      watched.write("a.parquet", "").append("a.parquet", Arrays.copyOf(bytes, 40)).settle();
      watched.append("a.parquet", Arrays.copyOfRange(bytes, 40, bytes.length)).scan();
    }
    assertThat(watched.move("a.parquet", "b.parquet").settle().rows).containsExactly("1", "2");
  }

  @Test
  void aFormatOfFlinksIsReadWhenItsFileIsQuiet() throws Exception {
    RowType type = RowType.of(VarCharType.STRING_TYPE);
    Watched watched =
        new Watched(
            dir,
            RecordFiles.of(
                new DeserializationSchemaAdapter(
                    new RawFormatDeserializationSchema(
                        VarCharType.STRING_TYPE, InternalTypeInfo.of(type), "UTF-8", true)),
                type),
            false);
    watched.write("a.txt", "one\ntw").scan().append("a.txt", "o\n").settle();
    watched.move("a.txt", "b.txt").append("b.txt", "three\n").settle();
    assertThat(watched.rows).containsExactly("one", "two", "three");
  }

  @Test
  void theStateOfFlinksSourceGoesOnFromItsPositions() throws Exception {
    Watched watched =
        json().write("done", lines(1)).write("half", lines(2, 3)).write("new", lines(4));
    Function<String, FileSourceSplit> split =
        name ->
            new FileSourceSplit(
                name, new org.apache.flink.core.fs.Path("file:/moved/in/" + name), 0, 0, 0, 0);
    byte[] enumerator =
        new PendingSplitsCheckpointSerializer<>(FileSourceSplitSerializer.INSTANCE)
            .serialize(
                PendingSplitsCheckpoint.fromCollectionSnapshot(
                    List.of(split.apply("new")),
                    Stream.of("done", "half", "new")
                        .map(split)
                        .map(FileSourceSplit::path)
                        .toList()));
    byte[] reader =
        FileSourceSplitSerializer.INSTANCE.serialize(
            split
                .apply("half")
                .updateWithCheckpointedPosition(
                    new CheckpointedPosition(lines(2).strip().hashCode() & Long.MAX_VALUE, 1)));
    watched.restore(
        new WatchState.Serializer(true)
            .deserialize(1, enumerator)
            .plus(new WatchState.Serializer(false).deserialize(1, reader)));
    assertThat(watched.settle().rows).containsExactly("3", "4");
  }

  @Test
  void randomWritersAndCrashes() throws Exception {
    for (int seed = 0; seed < Integer.getInteger("watch.runs", 40); seed++) {
      Watched watched =
          new Watched(Files.createDirectory(dir.resolve("" + seed)), new JsonLinesFactory(), false);
      Writers writers = new Writers(watched, new Random(seed));
      for (int step = 0; step < 40; step++) {
        writers.step();
      }
      assertThat(watched.settle().rows.stream().sorted())
          .as("seed %d: %s", seed, writers.steps)
          .containsExactlyElementsOf(writers.written.stream().sorted().toList());
    }
  }

  /** Does what ordinary programs do to files, while the watcher looks or crashes in between. */
  private static final class Writers {
    final List<String> written = new ArrayList<>();
    final List<Integer> steps = new ArrayList<>();
    private final List<String> files = new ArrayList<>();
    private final Watched at;
    private final Random random;
    private int names;

    Writers(Watched at, Random random) {
      this.at = at;
      this.random = random;
    }

    private String records() {
      int from = written.size();
      for (int left = random.nextInt(20) == 0 ? 600 : 2 + random.nextInt(9); left > 0; left--) {
        written.add("r" + written.size());
      }
      return lines(written.subList(from, written.size()).toArray());
    }

    private void look() throws Exception {
      switch (random.nextInt(4)) {
        case 0 -> at.crashAfter(random.nextInt(3));
        case 1 -> at.scan();
        default -> {}
      }
    }

    private void slowly(String name, byte[] bytes) throws Exception {
      int cut = random.nextInt(bytes.length + 1);
      at.append(name, Arrays.copyOf(bytes, cut));
      look();
      at.append(name, Arrays.copyOfRange(bytes, cut, bytes.length));
      look();
    }

    private void slowly(String name, String text) throws Exception {
      slowly(name, text.getBytes(UTF_8));
    }

    void step() throws Exception {
      String fresh = "f" + names++;
      String old = files.isEmpty() ? fresh : files.get(random.nextInt(files.size()));
      int kind = files.isEmpty() ? 0 : random.nextInt(11);
      if (kind == 3 || kind == 4 || kind == 8 || kind == 9) {
        fresh = Path.of(old).getFileName() + "." + fresh;
      }
      steps.add(kind);
      if (kind >= 6) {
        // These take records away, or leave them in two places for a while.
        at.settle();
      }
      switch (kind) {
        case 0 -> slowly(fresh, records());
        case 1 -> slowly(old, records());
        case 2 -> {
          slowly(fresh + ".tmp", records());
          at.move(fresh + ".tmp", fresh);
        }
        case 3 -> {
          at.move(old, fresh);
          slowly(fresh, records());
          slowly(old, records());
        }
        case 4 -> at.move(old, "done/" + fresh);
        case 5 -> {
          slowly(old + ".tmp", at.text(old) + records());
          at.move(old + ".tmp", old);
        }
        case 6 -> at.write(".new", records()).move(".new", old);
        case 7 -> at.delete(old).write(fresh, records());
        case 8 -> {
          slowly(fresh, at.text(old));
          at.write(old, "");
          slowly(old, records());
        }
        case 9 -> {
          slowly(fresh + ".gz", Watched.gzip(at.text(old)));
          at.delete(old);
        }
        default -> {
          String text = at.text(old);
          at.write(old, "");
          slowly(old, text + records());
        }
      }
      files.addAll(List.of(fresh, "done/" + fresh));
      files.removeIf(name -> !Files.exists(at.folder.resolve(name)));
      look();
    }
  }

  @Test
  void theStateKeepsItsForm() throws Exception {
    Stamp stamp = new Stamp(120, 1_700_000_000_000L, 1_700_000_000_000_001L, 77);
    Tally.Sum read = new Tally.Sum(9, -5, List.of(3L, 4L), 6, 7L);
    WatchState state =
        new WatchState(
            true,
            List.of(new FileMark(1, "a/b.csv", stamp, read, true, null).lose(8, true)),
            List.of("file:/in/a"),
            List.of("AA=="));
    Path golden = Checkout.golden("flink-formats").resolve("watch-state-1.json");
    if (Boolean.getBoolean("golden.write") && !Files.exists(golden)) {
      Files.writeString(golden, WatchState.JSON.write(state));
    }
    assertThat(new WatchState.Serializer(false).deserialize(2, Files.readAllBytes(golden)))
        .isEqualTo(state);

    Tally tally = new Tally();
    Stream.of(31, -2)
        .forEach(hash -> tally.add(new FileCursor.Entry(new GenericRowData(0), hash, 0, false)));
    assertThat(tally.hash()).isEqualTo(2934021998537672329L);
  }
}
