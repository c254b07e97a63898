package io.lancetier.lake;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.StoredJson;
import io.lancetier.engine.disk.SyncedVersion;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.IndexKind;
import io.lancetier.engine.table.IndexSegment;
import io.lancetier.engine.table.ReuseRecord;
import io.lancetier.engine.table.SoundSegments;
import io.lancetier.lake.admin.replay.ReplayNote;
import io.lancetier.lake.catalog.Description;
import io.lancetier.lake.catalog.WarehouseDirectory;
import io.lancetier.lake.commit.BatchId;
import io.lancetier.lake.commit.Commit;
import io.lancetier.lake.commit.Receipt;
import io.lancetier.lake.commit.SinkState;
import io.lancetier.lake.commit.TableState;
import io.lancetier.lake.embed.FillNote;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.Checkpointed;
import io.lancetier.lake.history.CleanupRecord;
import io.lancetier.lake.history.CommitId;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.history.SpentFiles;
import io.lancetier.lake.ingest.WriteResult;
import io.lancetier.lake.lease.LeaseRecord;
import io.lancetier.lake.maintenance.MaintenanceStatus;
import io.lancetier.lake.maintenance.compact.FileLimit;
import io.lancetier.lake.maintenance.compact.SlowRemap;
import io.lancetier.lake.maintenance.cycle.Backoff;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.expire.TimeRanges;
import io.lancetier.lake.maintenance.index.IndexRecord;
import io.lancetier.lake.maintenance.index.VectorFit;
import io.lancetier.lake.metadata.DeadLetterPlace;
import io.lancetier.lake.metadata.Declarations;
import io.lancetier.lake.metadata.ExpiryRule;
import io.lancetier.lake.metadata.NumberKinds;
import io.lancetier.lake.metadata.Origin;
import io.lancetier.lake.metadata.PrimaryKey;
import io.lancetier.lake.metadata.PromisedDigits;
import io.lancetier.lake.metadata.Renames;
import io.lancetier.lake.metadata.Retention;
import io.lancetier.lake.metadata.SequenceRule;
import io.lancetier.lake.metadata.Thinned;
import io.lancetier.lake.read.Pins;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.schema.EmbeddedColumn;
import io.lancetier.lake.schema.SourceNotes;
import io.lancetier.lake.write.WriterOutput;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Each stored form against the bytes that its first release wrote. A golden file is never edited: a
 * new format gets new files.
 */
class StoredFormsTest {
  private static final Path GOLDEN =
      Path.of(System.getProperty("project.root"), "lake-core/src/test/resources/golden");
  private static final CommitId ID = new CommitId("sink-1", 7, "attempt-2");
  private static final SinkPosition MARK =
      new SinkPosition(
          "sink-1",
          List.of(new SinkPosition.Run("attempt-1", 1, 4), new SinkPosition.Run("attempt-2", 5, 6)),
          11,
          12,
          1_700_000_000_000L,
          false);
  private static final WriterOutput CHANGES =
      new WriterOutput(
          3,
          List.of(new WrittenFile("a.lance", FileFormat.V2_1, 10, 2000, 250)),
          List.of(new WrittenFile("b.lance", FileFormat.V2_1, 1, 300, 8)));
  private static final TableState TABLE =
      new TableState(
          MARK,
          List.of(new Commit(ID, 13, false, List.of("id"), true, List.of(CHANGES))),
          List.of(CHANGES));
  private static final IndexSegment SEGMENT =
      new IndexSegment(
          new UUID(1, 2),
          "id_idx",
          IndexKind.BTREE,
          List.of(0),
          Set.of(4, 5),
          9,
          0,
          "AQI=",
          1_700_000_000_000L);

  static Stream<Arguments> forms() {
    return Stream.of(
        Arguments.of(
            "commit-note", CommitNote.JSON, new CommitNote(ID, 10, false, 1_700_000_000_000L)),
        Arguments.of("watermark", SinkPosition.JSON, MARK),
        Arguments.of("synced-version", SyncedVersion.JSON, new SyncedVersion(12)),
        Arguments.of("primary-key", PrimaryKey.JSON, new PrimaryKey.Stored(List.of("a", "b"))),
        Arguments.of("slow-remap", SlowRemap.JSON, new SlowRemap(2_000_000, 30_000)),
        Arguments.of(
            "retracted", FencedCommit.Retracted.JSON, new FencedCommit.Retracted(CHANGES.rows())),
        Arguments.of("expiry", ExpiryRule.JSON, new ExpiryRule("at", "PT720H")),
        Arguments.of("retention", Retention.JSON, new Retention.Stored("PT24H")),
        Arguments.of(
            "thinned",
            Thinned.JSON,
            new Thinned(
                20, List.of(new Thinned.Kept(7, 1_700_000_000_000L, 1_700_000_060_000L, true)))),
        Arguments.of("sequence", SequenceRule.JSON, new SequenceRule("at", "PT168H")),
        Arguments.of("numbers", NumberKinds.JSON, new NumberKinds.Claim(true)),
        Arguments.of(
            "renames",
            Renames.JSON,
            new Renames(
                List.of(
                    new Renames.Entry("epoch-1", 0, new SourceNotes.Rename("title", "heading"))))),
        Arguments.of("checkpoint", Checkpointed.JSON, new Checkpointed(7, 1_700_000_000_000L)),
        Arguments.of("spent", SpentFiles.JSON, new SpentFiles(List.of("b.lance"))),
        Arguments.of(
            "dead-letters", DeadLetterPlace.JSON, new DeadLetterPlace("s3://lake/dead.lance")),
        Arguments.of(
            "replay",
            ReplayNote.JSON,
            new ReplayNote(
                "replay 1 2",
                "s3://lake/t.lance",
                4,
                3,
                CHANGES.rows(),
                List.of("letter-1"),
                CHANGES.deletedKeys())),
        Arguments.of("pin", Pins.JSON, new Pins.Pin(7, true)),
        Arguments.of("embed", EmbeddedColumn.JSON, new EmbeddedColumn.Source("text", "all-minilm")),
        Arguments.of("chunk", ChunkRule.JSON, new ChunkRule("text", 1000, 100)),
        Arguments.of(
            "vectors",
            FillNote.JSON,
            new FillNote(
                Map.of("1f", new FillNote.Settled(2, 1)), new FillNote.Counts(3, 40, 5, 1))),
        Arguments.of("fit", VectorFit.JSON, new VectorFit(7, 0.5)),
        Arguments.of("origin", Origin.JSON, new Origin("public.docs", "shop/postgres")),
        Arguments.of("receipt", Receipt.JSON, new Receipt(MARK, CHANGES.rows())),
        Arguments.of(
            "dynamic-result",
            WriteResult.JSON,
            new WriteResult("public/docs", List.of("id"), CHANGES.afterTruncate())),
        Arguments.of(
            "description",
            Description.JSON,
            new Description("all docs", Map.of("n", "a count"), Map.of("batch_size", "7"))),
        Arguments.of(
            "database",
            WarehouseDirectory.Database.JSON,
            new WarehouseDirectory.Database(Map.of("comment", "for sale"))),
        Arguments.of(
            "sound-segments", SoundSegments.JSON, new SoundSegments(Set.of(new UUID(1, 2)))),
        Arguments.of(
            "widening",
            PromisedDigits.JSON,
            new PromisedDigits(List.of(new PromisedDigits.Column("price", 12, 4)))),
        Arguments.of("file-limit", FileLimit.JSON, new FileLimit(2000)),
        Arguments.of("sweep", CleanupRecord.JSON, new CleanupRecord(1, 20, 3, 15)),
        Arguments.of(
            "lease", LeaseRecord.JSON, new LeaseRecord("job", "attempt", 5, 4, "machine", 42)),
        Arguments.of("index", IndexRecord.JSON, new IndexRecord("btree", 4, 0, 5, SEGMENT)),
        Arguments.of(
            "reuse", ReuseRecord.JSON, new ReuseRecord(Set.of(0, 8), 2, "uuid", Set.of(9, 16))),
        Arguments.of(
            "maintenance",
            MaintenanceStatus.JSON,
            new MaintenanceStatus(
                1,
                2,
                3,
                4,
                5,
                "why",
                List.of(
                    new CycleListener.Compacted(
                        8, 80, 800, CycleListener.Remap.DEFERRED, "reason")))));
  }

  @ParameterizedTest
  @MethodSource("forms")
  <T> void theFirstFormatReadsAndWritesUnchanged(String name, StoredJson<T> form, T value)
      throws IOException {
    Path file = GOLDEN.resolve(name + "-1.json");
    if (Boolean.getBoolean("golden.write") && !Files.exists(file)) {
      Files.writeString(file, form.write(value) + "\n");
    }
    String golden = Files.readString(file).strip();
    assertThat(form.read(golden)).isEqualTo(value);
    assertThat(form.write(value)).isEqualTo(golden);
    assertThatThrownBy(() -> form.read(golden.replace("{\"format\":1,", "{\"format\":2,")))
        .hasMessageContainingAll("has format 2", "a newer one");
    assertThatThrownBy(() -> form.read(golden.substring(0, 15))).hasMessageContaining("damaged");
  }

  private static String golden(String name) throws IOException {
    return Files.readString(GOLDEN.resolve(name + "-1.json"));
  }

  @ParameterizedTest
  @MethodSource("forms")
  <T> void unknownFieldsAreIgnoredAtEveryDepth(String name, StoredJson<T> form, T value)
      throws IOException {
    assertThat(
            form.read(
                golden(name)
                    .replaceAll(
                        "(?<!(comments|properties|settled)\":)\\{", "{\"later\":[{\"a\":1}],")))
        .isEqualTo(value);
  }

  @Test
  void whatHasAnUnknownEnumValueIsLeftOutUnlessRowsDependOnIt() throws IOException {
    MaintenanceStatus status =
        MaintenanceStatus.JSON.read(golden("maintenance").replace("deferred", "lazy"));
    assertThat(status).isEqualTo(new MaintenanceStatus(1, 2, 3, 4, 5, "why", List.of()));
    assertThat(IndexRecord.JSON.read(golden("index").replace("BTREE", "TRIE")))
        .isEqualTo(new IndexRecord("btree", 4, 0, 5, null));
    String state = golden("sink-state").replace("2.1", "9.9");
    assertThatThrownBy(() -> SinkState.read(state)).hasMessageContaining("newer release");
  }

  static Stream<Arguments> firstStates() {
    return Stream.of(
        Arguments.of(
            "sink-state",
            new SinkState(
                new BatchId("sink-1", 0),
                List.of(
                    new SinkState.Entry("", List.of(), TABLE, 0),
                    new SinkState.Entry("!s3://lake/dead.lance", List.of(), TABLE, 0)))),
        Arguments.of("dynamic-state", manyTables(0)),
        Arguments.of("dynamic-state-held", manyTables(1_700_000_000_000L)));
  }

  private static SinkState manyTables(long heldSince) {
    return new SinkState(
        new BatchId("root", 5),
        List.of(new SinkState.Entry("public/docs", List.of("id"), TABLE, heldSince)));
  }

  @ParameterizedTest
  @MethodSource("firstStates")
  void eitherSinksStateOfTheFirstFormatIsMigrated(String name, SinkState migrated)
      throws IOException {
    assertThat(SinkState.read(golden(name))).isEqualTo(migrated);
    assertThat(SinkState.read(golden(name).replace("{", "{\"later\":[{\"a\":1}],")))
        .isEqualTo(migrated);
  }

  @Test
  void theSinksStateReadsAndWritesUnchanged() throws IOException {
    SinkState state = manyTables(1_700_000_000_000L);
    Path file = GOLDEN.resolve("sink-state-2.json");
    if (Boolean.getBoolean("golden.write") && !Files.exists(file)) {
      Files.writeString(file, SinkState.JSON.write(state) + "\n");
    }
    String golden = Files.readString(file).strip();
    assertThat(SinkState.read(golden)).isEqualTo(state);
    assertThat(SinkState.JSON.write(state)).isEqualTo(golden);
    assertThatThrownBy(() -> SinkState.read(golden.replace("\"format\":2,", "\"format\":3,")))
        .hasMessageContainingAll("has format 3", "a newer one");
    assertThatThrownBy(() -> SinkState.read(golden.substring(0, 15)))
        .hasMessageContaining("damaged");
  }

  /** The outputs in these files are what a saved commit holds. */
  @Test
  void aWritersOutputsReadUnchanged() throws IOException {
    Map<String, WriterOutput> outputs =
        Map.of(
            "write-result",
            CHANGES,
            "write-result-log",
            new WriterOutput(
                0, CHANGES.rows(), CHANGES.deletedKeys(), WriterOutput.Form.LOG_KEEPING));
    for (Map.Entry<String, WriterOutput> output : outputs.entrySet()) {
      assertThat(
              StoredJson.MAPPER.treeToValue(
                  StoredJson.MAPPER.readTree(golden(output.getKey())).get("table"),
                  WriterOutput.class))
          .isEqualTo(output.getValue());
    }
  }

  /** Any field of a map is an entry, so these take no unknown field at every depth. */
  @Test
  void theFormsWithMapsReadAndWriteUnchanged() throws IOException {
    theFirstFormatReadsAndWritesUnchanged(
        "time-ranges",
        TimeRanges.Stored.JSON,
        new TimeRanges.Stored(Map.of("a", new TimeRanges.Range(1, 2, true, 3))));
    theFirstFormatReadsAndWritesUnchanged(
        "declarations",
        Declarations.JSON,
        new Declarations(Map.of("id", Map.of("type", "btree")), "PT24H"));
    theFirstFormatReadsAndWritesUnchanged(
        "backoff",
        Backoff.JSON,
        new Backoff(
            Map.of("clean up", new Backoff.Entry(2, 1, 1_700_000_000_000L, "why", List.of(4)))));
  }
}
