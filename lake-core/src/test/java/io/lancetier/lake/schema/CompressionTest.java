package io.lancetier.lake.schema;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.change.RowUpdate;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.evolve.SchemaEvolution;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.upsert.UpsertWriter;
import io.lancetier.lake.write.BytesColumn;
import io.lancetier.lake.write.FixedColumn;
import io.lancetier.lake.write.RowWriter;
import io.lancetier.lake.write.TableTarget;
import io.lancetier.lake.write.WriteListener;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.FloatingPointPrecision;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.roaringbitmap.RoaringBitmap;

class CompressionTest {
  private static final Field TIME =
      Field.nullable(
          "at", new ArrowType.Timestamp(org.apache.arrow.vector.types.TimeUnit.MILLISECOND, null));
  private static final Schema SCHEMA =
      new Schema(List.of(TIME, Field.nullable("n", new ArrowType.Int(64, true))));

  private static final Field TEXT = Field.nullable("text", ArrowType.Utf8.INSTANCE);

  @TempDir Path dir;

  private long bytes(String name, String... properties) {
    TableOptions options = Tables.options(dir.resolve(name), properties);
    for (int file = 0; file < 8; file++) {
      try (RowWriter writer =
          TableTarget.open(options, SCHEMA, true).newWriter(WriteListener.NONE)) {
        LongStream.range(0, 20_000)
            .forEach(
                row ->
                    writer.write(
                        row,
                        value ->
                            writer
                                .columns()
                                .forEach(
                                    column ->
                                        ((FixedColumn) column)
                                            .append(1_700_000_000_000L + value))));
        Tables.commit(options, writer.finish());
      }
    }
    return bytesOnceEncodedAgain(dir.resolve(name), 160_000);
  }

  /** Deletes a row, and compacts the table with a maintainer that lacks its properties. */
  private static long bytesOnceEncodedAgain(Path table, long rows) {
    TableOptions plain = Tables.options(table);
    Tables.with(
        plain,
        latest -> {
          RowUpdate update = new RowUpdate(latest);
          update.delete(Map.of(0, RoaringBitmap.bitmapOf(0)));
          return update.commit(Map.of());
        });
    Tables.maintainer(plain).runToCompletion();
    assertThat(List.of(Tables.report(plain).rows(), (long) Tables.report(plain).fragments()))
        .containsExactly(rows - 1, 1L);
    return Tables.report(plain).bytes();
  }

  @Test
  void theChoiceOutlastsCompaction() {
    long none = bytes("none", "compression", "none");
    long auto = bytes("auto");
    assertThat(none).isGreaterThan(159_999 * 16);
    assertThat(auto).isLessThan(none / 10);
    assertThat(bytes("named", "n.compression", "none")).isBetween(none / 2, none / 2 + auto);
  }

  /** The bytes of a new table of one column, whose values are given as their bits. */
  private long bytesOf(ArrowType type, LongUnaryOperator values, String codec) {
    TableOptions options =
        Tables.options(dir.resolve(UUID.randomUUID().toString()), "compression", codec);
    try (RowWriter writer =
        TableTarget.open(options, new Schema(List.of(Field.nullable("n", type))), true)
            .newWriter(WriteListener.NONE)) {
      for (long row = 0; row < 50_000; row++) {
        writer.write(
            row, same -> ((FixedColumn) writer.columns().get(0)).append(values.applyAsLong(same)));
      }
      return writer.finish().get(0).bytes();
    }
  }

  @Test
  void aWriterChoosesTheCodecByTheValues() {
    ArrowType integer = new ArrowType.Int(32, true);
    LongUnaryOperator random = row -> new SplittableRandom(row).nextInt(1 << 18);
    assertThat(bytesOf(integer, random, "auto"))
        .isLessThan(bytesOf(integer, random, "zstd") * 95 / 100);

    ArrowType floating = new ArrowType.FloatingPoint(FloatingPointPrecision.DOUBLE);
    LongUnaryOperator gauge = row -> Double.doubleToLongBits(row / 4.0);
    assertThat(bytesOf(floating, gauge, "auto")).isLessThan(bytesOf(floating, gauge, "none") / 4);
  }

  @Test
  void aCounterTakesTheCheaperCodecAndNoiseInItTheSmaller() {
    TableTarget target = TableTarget.open(Tables.options(dir), SCHEMA, true);
    SplittableRandom random = new SplittableRandom(1);
    try (RowWriter writer = target.newWriter(WriteListener.NONE)) {
      for (long row = 0; row < 10_000; row++) {
        writer.write(
            row,
            value -> {
              ((FixedColumn) writer.columns().get(0)).append(1_700_000_000_000L + value);
              ((FixedColumn) writer.columns().get(1))
                  .append(value << 40 | random.nextLong() & 0x0303_0303L);
            });
      }
      writer.finish();
    }
    assertThat(target.table().chosenCodecs().values())
        .extracting(
            field -> field.getName() + " " + field.getMetadata().get("lance-encoding:compression"))
        .containsExactlyInAnyOrder("at lz4", "n zstd");
  }

  private static List<String> prose(int lines) {
    SplittableRandom random = new SplittableRandom(1);
    return Stream.generate(
            () ->
                random
                    .doubles(12)
                    .mapToObj(
                        draw ->
                            Integer.toString(((int) Math.pow(20_000, draw) * 0x9E3779B9) >>> 1, 36))
                    .collect(joining(" ")))
        .limit(lines)
        .toList();
  }

  private static List<WrittenFile> writeText(TableOptions options, List<String> lines) {
    return Tables.write(
        options,
        new Schema(List.of(TEXT)),
        lines,
        (columns, text) -> {
          if (text == null) {
            columns.get(0).appendNull(true);
          } else {
            ((BytesColumn) columns.get(0)).append(text);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"auto", "zstd"})
  void proseIsCompressedInLargerChunksThanTheEnginesOwn(String codec) {
    List<String> prose = prose(20_000);
    Field small =
        new Field(
            "text",
            new FieldType(
                true,
                ArrowType.Utf8.INSTANCE,
                null,
                Map.of(
                    "lance-encoding:compression", "zstd", "lance-encoding:minichunk-size", "4096")),
            List.of());
    long inSmallChunks =
        Tables.write(
                Tables.options(dir.resolve("small")),
                new Schema(List.of(small)),
                prose,
                (columns, text) -> ((BytesColumn) columns.get(0)).append(text))
            .get(0)
            .bytes();
    assertThat(
            writeText(Tables.options(dir.resolve(codec), "compression", codec), prose)
                .get(0)
                .bytes())
        .isLessThan(inSmallChunks * 95 / 100);
  }

  /** Each of twenty files is too small for a writer's trial. */
  @ParameterizedTest
  @CsvSource({"auto, 8", "auto, 20", "zstd, 8"})
  void compactedProseIsAsSmallAsFreshProse(String codec, int files) {
    List<String> prose = prose(40_000);
    long fresh =
        writeText(Tables.options(dir.resolve("fresh"), "compression", codec), prose).get(0).bytes();
    TableOptions options = Tables.options(dir.resolve("compacted"), "compression", codec);
    int rows = prose.size() / files;
    for (int from = 0; from < prose.size(); from += rows) {
      Tables.commit(options, writeText(options, prose.subList(from, from + rows)));
    }
    Schema before = Tables.with(options, Snapshot::schema);

    assertThat(bytesOnceEncodedAgain(dir.resolve("compacted"), prose.size()))
        .isLessThan(fresh * 102 / 100);
    assertThat(Tables.with(options, Snapshot::schema)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"auto", "zstd"})
  void aFewLongTextsDoNotSpoilTheOthersCompression(String codec) {
    List<String> prose = new ArrayList<>(prose(20_000));
    long before =
        writeText(Tables.options(dir.resolve("short"), "compression", codec), prose).get(0).bytes();
    prose.set(100, prose.get(100).repeat(4));
    prose.set(15_000, prose.get(15_000).repeat(1000));
    assertThat(
            writeText(Tables.options(dir.resolve("long"), "compression", codec), prose)
                .get(0)
                .bytes())
        .isLessThan(before * 102 / 100);
  }

  /** The chunks' sizes have 16 bits in format 2.1, so values around 32 and 64 KiB matter. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6})
  void textsOfAnyLengthComeBackFromChunksAndFromTheirCompaction(int seed) {
    SplittableRandom random = new SplittableRandom(seed);
    String words = String.join(" ", prose(30_000));
    int[] longest = {0, 300, 20_000, 70_000, 2_000_000};
    List<String> kinds =
        IntStream.range(0, seed % 2 == 0 ? 400 : 20)
            .mapToObj(
                kind ->
                    words.substring(
                        kind,
                        kind
                            + random.nextInt(
                                1
                                    + longest[
                                        kind == 7 ? 4 : kind % 10 == 3 ? 3 : random.nextInt(3)])))
            .toList();
    TableOptions options =
        Tables.options(dir, "compression", "zstd", "compaction.min_fragments", "2");
    List<String> all = new ArrayList<>();
    for (int file = 0; file < 8; file++) {
      List<String> lines =
          Stream.generate(
                  () -> random.nextInt(5) == 0 ? null : kinds.get(random.nextInt(kinds.size())))
              .limit(file == 0 ? 1 : 1 + random.nextInt(200))
              .toList();
      Tables.commit(options, writeText(options, lines));
      all.addAll(lines);
    }
    assertThat(textsOf(options).equals(all)).isTrue();
    Tables.maintain(options);
    assertThat(Tables.report(options).fragments()).isLessThan(8);
    assertThat(Tables.report(options).maintenance().failures()).isZero();
    Comparator<String> order = Comparator.nullsFirst(Comparator.naturalOrder());
    assertThat(
            textsOf(options).stream()
                .sorted(order)
                .toList()
                .equals(all.stream().sorted(order).toList()))
        .isTrue();
  }

  private static List<String> textsOf(TableOptions options) {
    List<String> texts = new ArrayList<>();
    try (Snapshot latest = new LanceTable(options).latest();
        Batches batches = latest.scan(new Scan().batchRows(37))) {
      while (batches.next()) {
        for (int row = 0; row < batches.batch().getRowCount(); row++) {
          texts.add(Objects.toString(batches.batch().getVector(0).getObject(row), null));
        }
      }
    }
    return texts;
  }

  @Test
  void aNewTableHasTheNewestFormatAndAnOldOneKeepsItsOwn() {
    TableTarget.open(Tables.options(dir.resolve("new")), SCHEMA, true);
    assertThat(Tables.with(Tables.options(dir.resolve("new")), Snapshot::format))
        .isEqualTo(FileFormat.V2_2);

    TableOptions old = Tables.options(dir.resolve("old"));
    Tables.appendFragments(old.with(Map.of("file_format_version", "2.1")), 0, 1, 10);
    Tables.appendFragments(old, 10, 8, 10);
    Tables.maintain(old);
    assertThat(Tables.ids(old)).isEqualTo(Tables.range(0, 90));
    assertThat(Tables.with(old, Snapshot::format)).isEqualTo(FileFormat.V2_1);
  }

  @Test
  void anAddedColumnIsMarkedAndAWrongNameRefused() {
    TableTarget.open(Tables.options(dir, "compression", "none"), new Schema(List.of(TIME)), true);
    new SchemaEvolution(Tables.options(dir, "compression", "zstd")).admit(SCHEMA, List.of());
    assertThat(Tables.with(Tables.options(dir), Snapshot::schema).getFields())
        .extracting(field -> field.getMetadata().get("lance-encoding:compression"))
        .containsExactly("none", "zstd");
    assertThatThrownBy(
            () ->
                DeclarationChecks.checkCompression(
                    SCHEMA, Tables.options(dir, "nn.compression", "lz4")))
        .hasMessageContaining("Did you mean 'n'");
  }

  @Test
  void upsertsAreStagedPlainAndStoredAsTheTableSays() {
    TableOptions options = Tables.options(dir, "compression", "zstd");
    try (UpsertWriter writer =
        new UpsertWriter(
            TableTarget.open(options, SCHEMA, true), List.of("n"), WriteListener.NONE)) {
      for (long row = 0; row < 30_000; row++) {
        writer.upsert(
            row % 20_000,
            value -> writer.columns().forEach(column -> ((FixedColumn) column).append(value)));
      }
      assertThat(writer.finish(0).rows())
          .singleElement()
          .satisfies(
              file -> {
                assertThat(file.rows()).isEqualTo(20_000);
                assertThat(file.bytes()).isLessThan(20_000 * 2);
              });
    }
  }
}
