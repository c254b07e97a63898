package io.lancetier.fluss;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lancetier.engine.StoredJson;
import io.lancetier.fluss.source.BucketSplit;
import io.lancetier.fluss.source.LanceLakeSource;
import io.lancetier.fluss.table.FlussTable;
import io.lancetier.fluss.table.LakeOptions;
import io.lancetier.fluss.tiering.RoundFiles;
import io.lancetier.fluss.tiering.RoundNote;
import io.lancetier.fluss.tiering.RoundStart;
import io.lancetier.fluss.tiering.TieringFactory;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.read.ReadSplit;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Folders;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.write.WriterOutput;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.FutureTask;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import org.apache.fluss.bucketing.BucketingFunction;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.lake.committer.CommitterInitContext;
import org.apache.fluss.lake.committer.LakeCommitter;
import org.apache.fluss.lake.source.LakeSource;
import org.apache.fluss.lake.source.SortedRecordReader;
import org.apache.fluss.lake.writer.LakeWriter;
import org.apache.fluss.lake.writer.WriterInitContext;
import org.apache.fluss.metadata.DataLakeFormat;
import org.apache.fluss.metadata.TableBucket;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.metadata.TableInfo;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.predicate.PredicateBuilder;
import org.apache.fluss.record.ChangeType;
import org.apache.fluss.record.GenericRecord;
import org.apache.fluss.record.LogRecord;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.row.InternalRow;
import org.apache.fluss.row.encode.KeyEncoder;
import org.apache.fluss.utils.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.roaringbitmap.RoaringBitmap;

/** Calls the plugin as Fluss does, in orders and at sizes that its job cannot be steered into. */
class PluginContractTest {
  private static final TablePath PATH = SampleTable.path("t");
  private static final Path GOLDEN = Checkout.golden("fluss-plugin");

  private static final Path MAPPINGS = Path.of("/proc/self/maps");

  @TempDir Path dir;
  private Map<String, String> settings;
  private TableOptions lance;
  private TableInfo info;

  private void create(boolean keyed, String... keysAndValues) {
    settings = new HashMap<>(Map.of("warehouse", dir.toString(), "maintenance.enabled", "false"));
    for (int i = 0; i < keysAndValues.length; i += 2) {
      settings.put(keysAndValues[i], keysAndValues[i + 1]);
    }
    lance = Tables.options(dir.resolve("fluss/t.lance"), "compaction.min_fragments", "2");
    TableDescriptor descriptor = SampleTable.descriptor(keyed);
    info = TableInfo.of(PATH, 1, 1, descriptor, 0, 0);
    new LanceStoragePlugin()
        .createLakeStorage(Configuration.fromMap(settings))
        .createLakeCatalog()
        .createTable(PATH, descriptor, null);
  }

  private <T> T context(Class<T> type, int bucket) {
    Map<String, Object> answers =
        Map.of("tablePath", PATH, "tableInfo", info, "tableBucket", new TableBucket(1, bucket));
    return type.cast(
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, args) -> answers.get(method.getName())));
  }

  private int bucketOf(InternalRow row) {
    return BucketingFunction.of(DataLakeFormat.LANCE)
        .bucketing(
            KeyEncoder.ofBucketKeyEncoder(info.getRowType(), List.of("id"), DataLakeFormat.LANCE)
                .encodeKey(row),
            3);
  }

  /** A row's id is its offset too. */
  private List<RoundFiles> write(long from, long to) throws IOException {
    return write(from, to, offset -> SampleTable.row(offset, 0));
  }

  private List<RoundFiles> write(long from, long to, LongFunction<GenericRow> rows)
      throws IOException {
    TieringFactory factory = new TieringFactory(new LakeOptions(settings));
    List<LakeWriter<RoundFiles>> writers =
        IntStream.range(0, 3)
            .mapToObj(bucket -> factory.createLakeWriter(context(WriterInitContext.class, bucket)))
            .toList();
    for (long id = from; id < to; id++) {
      GenericRow row = rows.apply(id);
      writers
          .get(bucketOf(row))
          .write(
              new GenericRecord(
                  id, 0, info.hasPrimaryKey() ? ChangeType.INSERT : ChangeType.APPEND_ONLY, row));
    }
    List<RoundFiles> written = new ArrayList<>();
    for (LakeWriter<RoundFiles> writer : writers) {
      try (writer) {
        written.add(writer.complete());
      }
    }
    return written;
  }

  private LakeCommitter<RoundFiles, RoundFiles> committer() {
    return new TieringFactory(new LakeOptions(settings))
        .createLakeCommitter(context(CommitterInitContext.class, 0));
  }

  private long commit(List<RoundFiles> written, Long known) throws Exception {
    try (LakeCommitter<RoundFiles, RoundFiles> committer = committer()) {
      assertThat(committer.getMissingLakeSnapshot(known)).isNull();
      return committer
          .commit(committer.toCommittable(written), Map.of("fluss-offsets", "file"))
          .getCommittedSnapshotId();
    }
  }

  @Test
  void aRoundThatAnOldAttemptOvertookWhileItReadIsRefusedAndAbortKeepsEveryFile() throws Exception {
    create(false);
    List<RoundFiles> old = write(0, 100);
    List<RoundFiles> late = write(0, 150);
    long version = commit(old, null);
    assertThatThrownBy(() -> commit(late, version)).hasMessageContaining("Another attempt");
    committer().abort(committer().toCommittable(old));
    commit(write(100, 150), version);
    assertThat(Tables.ids(lance)).isEqualTo(Tables.range(0, 150));
  }

  @Test
  void bucketsShareOneBudgetAndKeepEachKeyOnceAcrossTheirFiles() throws Exception {
    create(true, "max_writer_memory", "1mb");

    // The budget belongs to the thread, as to a task of the job, and this one's has other settings.
    FutureTask<List<RoundFiles>> task =
        new FutureTask<>(
            () ->
                write(
                    0,
                    30_000,
                    offset -> SampleTable.row(offset % 10_000, (int) (offset / 10_000))));
    new Thread(task).start();
    commit(task.get(), null);

    assertThat(Tables.files(lance, "data")).hasSizeGreaterThan(6);
    assertThat(Tables.ids(lance)).isEqualTo(Tables.range(0, 10_000));
    assertThat(Set.copyOf(Tables.revisions(lance).values())).containsExactly(2);
  }

  @Test
  void aTableThatWasTakenBackStopsTieringUntilTheUserAcceptsIt() throws Exception {
    create(false);
    long first = commit(write(0, 10), null);
    long second = commit(write(10, 20), first);
    new Outside(lance).restore(first);
    assertThatThrownBy(() -> commit(write(20, 30), second))
        .hasMessageContainingAll("replaced rows", "lance-tier.on_rewind");
    settings.put("on_rewind", "append");
    commit(write(20, 30), second);
    assertThat(Tables.ids(lance)).hasSize(20);
  }

  @Test
  void anotherToolsCleanupStopsTieringOnlyIfItCanHideARound() throws Exception {
    create(false);
    Outside outside = new Outside(lance);
    long first = commit(write(0, 10), null);
    outside.compact();
    outside.removeOldVersions();
    long second;
    try (Faults faults = new Faults(lance)) {
      faults.before(
          "commit rows",
          () -> {
            Tables.commit(lance, List.of());
            outside.removeOldVersions();
          });
      second = commit(write(10, 20), first);
      assertThat(faults.allFired()).isTrue();
    }
    commit(write(20, 30), second);
    outside.compact();
    outside.removeOldVersions();
    assertThatThrownBy(() -> commit(write(20, 30), second))
        .hasMessageContaining("another tool cleaned up");
    assertThat(Tables.ids(lance)).isEqualTo(Tables.range(0, 30));
  }

  @Test
  void aBucketIsReadAloneAndSortedThroughTheDisk() throws Exception {
    Path spills = Files.createDirectory(dir.resolve("spills"));
    create(true, "max_key_memory", "1mb", "spill_dir", spills.toString());
    long first = commit(write(0, 60_000), null);
    Tables.maintain(lance);
    long version =
        commit(
            write(59_000, 61_000).stream()
                .map(files -> new RoundFiles(files.outputs(), List.of(), List.of(), null))
                .toList(),
            first);
    LakeSource<BucketSplit> source = new LanceLakeSource(new LakeOptions(settings), "fluss", "t");
    List<BucketSplit> splits = source.createPlanner(() -> version).plan();
    assertThat(splits).extracting(BucketSplit::bucket).containsExactlyInAnyOrder(0, 1, 2);
    List<Long> ids = new ArrayList<>();
    for (BucketSplit split : splits) {
      assertThat(
              split.rows().rows().values().stream()
                  .mapToLong(RoaringBitmap::getLongCardinality)
                  .sum())
          .isBetween(15_000L, 25_000L);
      SortedRecordReader reader = (SortedRecordReader) source.createRecordReader(() -> split);
      int before = spills.toFile().list().length;
      List<InternalRow> keys = new ArrayList<>();
      try (CloseableIterator<LogRecord> rows = reader.read()) {
        assertThat(Folders.files(spills)).hasSizeGreaterThan(1);
        rows.forEachRemaining(record -> keys.add(GenericRow.of(record.getRow().getLong(0))));
      }
      assertThat(spills.toFile().list()).hasSize(before);
      assertThat(keys)
          .isSortedAccordingTo(reader.order())
          .allMatch(key -> bucketOf(key) == split.bucket());
      keys.forEach(key -> ids.add(key.getLong(0)));
    }
    assertThat(ids.stream().sorted().toList()).isEqualTo(Tables.range(0, 61_000));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aProjectionIsAppliedAndAFilterLeftToFlink(boolean keyed) throws Exception {
    create(keyed);
    long first = commit(write(0, 90), null);
    Tables.maintain(lance);
    long version = commit(write(90, 120), first);
    LakeSource<BucketSplit> source = new LanceLakeSource(new LakeOptions(settings), "fluss", "t");
    PredicateBuilder where = new PredicateBuilder(info.getRowType());
    source.withFilters(List.of(where.greaterOrEqual(0, 80L)));
    source.withProject(new int[][] {{1}, {0}});
    List<Long> ids = new ArrayList<>();
    for (BucketSplit split : source.createPlanner(() -> version).plan()) {
      source
          .createRecordReader(() -> split)
          .read()
          .forEachRemaining(
              record -> {
                assertThat(record.getRow().getFieldCount()).isEqualTo(2);
                ids.add(record.getRow().getLong(1));
              });
    }
    assertThat(ids).containsExactlyInAnyOrderElementsOf(Tables.range(0, 120));
  }

  @ParameterizedTest
  @ValueSource(strings = {"session_token", "storage.sas_token", "aws_session_token", "endpoint"})
  void aSecretThatFlussWouldPublishIsRefusedUnlessItsNameHidesIt(String key) {
    String secret = "http://user:hush-hush@127.0.0.1";
    assertThatThrownBy(() -> create(false, key, secret))
        .hasMessageContaining("'datalake.lance.secret." + key + "'")
        .hasMessageNotContaining("hush");
    LakeOptions hidden = new LakeOptions(Map.of("warehouse", "s3://lake", "secret." + key, secret));
    hidden.refusePublishedSecrets();
    assertThat(hidden.shared().location().storage()).containsValue(secret);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTableWithoutRoundsIsForgottenOnceNothingIsLeftToDo(boolean maintained) throws Exception {
    assumeTrue(Files.exists(MAPPINGS));
    Path spills = Files.createDirectory(dir.resolve("spills"));
    create(
        true,
        "spill_dir",
        spills.toString(),
        "maintenance.enabled",
        "" + maintained,
        "maintenance.interval",
        "500ms",
        "indexing.max_lag",
        "0s",
        "cleanup.retain_for",
        "1s");
    long version = commit(write(0, 30), null);
    version = commit(write(30, 60), version);
    assertThat(holdsFiles(spills)).isTrue();
    await().atMost(Duration.ofSeconds(90)).until(() -> !holdsFiles(spills));
    boolean hasFirstVersion = Tables.with(lance, latest -> latest.historyAt(2).isPresent());
    assertThat(hasFirstVersion).isNotEqualTo(maintained);
    commit(write(60, 90), version);
    assertThat(Tables.ids(lance)).isEqualTo(Tables.range(0, 90));
  }

  /** Lookup files are removed as soon as they are mapped, so only the mappings show them. */
  private static boolean holdsFiles(Path folder) throws IOException {
    return Files.readString(MAPPINGS).contains(folder.toString());
  }

  private static byte[] golden(String name, byte[] today) throws IOException {
    if (Boolean.getBoolean("golden.write") && !Files.exists(GOLDEN.resolve(name))) {
      Files.write(Files.createDirectories(GOLDEN).resolve(name), today);
    }
    return Files.readAllBytes(GOLDEN.resolve(name));
  }

  private static <T> void checkGolden(String name, StoredJson<T> form, T value) throws IOException {
    assertThat(form.read(new String(golden(name, form.write(value).getBytes(UTF_8)), UTF_8)))
        .isEqualTo(value);
  }

  @Test
  void theFirstStoredFormsOpen() throws IOException {
    checkGolden("table-1.json", FlussTable.JSON, FlussTable.of(SampleTable.descriptor(true)));
    checkGolden("start-1.json", RoundStart.JSON, new RoundStart(7, 12, 15));
    checkGolden(
        "round-1.json",
        RoundNote.JSON,
        new RoundNote(
            "id",
            7,
            List.of(new RoundFiles.Stretch("3/1", 10, 20)),
            new RoundNote.DeadLetters("s3://lake/dead.lance", 4, List.of(WriterOutput.none(0)))));
    BucketSplit split =
        new BucketSplit(
            List.of("eu"),
            2,
            new ReadSplit(
                9, new TreeMap<>(Map.of(1, new RoaringBitmap(), 4, RoaringBitmap.bitmapOf(5, 6)))));
    BucketSplit.Serializer serializer = new BucketSplit.Serializer();
    assertThat(serializer.deserialize(1, golden("split-1.bin", serializer.serialize(split))))
        .isEqualTo(split);
  }
}
