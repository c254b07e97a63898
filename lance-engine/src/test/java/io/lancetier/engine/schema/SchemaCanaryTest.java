package io.lancetier.engine.schema;

import static io.lancetier.engine.testing.RawRows.ID;
import static io.lancetier.engine.testing.RawRows.LONG;
import static io.lancetier.engine.testing.RawRows.TEXT;
import static io.lancetier.engine.testing.RawRows.column;
import static io.lancetier.engine.testing.RawRows.listOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.testing.OwnJvm;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Dataset;
import org.lance.FragmentMetadata;
import org.lance.file.LanceFileReader;
import org.lance.fragment.DataFile;
import org.lance.index.DistanceType;
import org.lance.index.IndexOptions;
import org.lance.index.IndexParams;
import org.lance.index.IndexType;
import org.lance.index.vector.VectorIndexParams;

/** Columns that the engine takes, and then mishandles. */
class SchemaCanaryTest {
  @TempDir Path dir;

  @Test
  void aZoneThatIsAnOffsetAborts() throws Exception {
    assertThat(
            OwnJvm.lastWords(
                new Raw(dir),
                raw ->
                    raw.append(
                            column(
                                new ArrowType.Timestamp(
                                    org.apache.arrow.vector.types.TimeUnit.SECOND, "+01:00")),
                            List.of(1))
                        .get(Dataset::getSchema)))
        .contains("Unsupported timestamp type");
  }

  @Test
  void aMapInFormat20Aborts() throws Exception {
    assertThat(
            OwnJvm.lastWords(
                new Raw(dir, "2.0"),
                raw -> raw.writeFile(RawRows.batch(0, map(), List.of(List.of(List.of(1, 2)))))))
        .contains("not yet implemented");
  }

  private static Field map() {
    return column(
        new ArrowType.Map(false),
        new Field(
            "entries",
            FieldType.notNullable(ArrowType.Struct.INSTANCE),
            List.of(RawRows.named("key", ID), RawRows.named("value", LONG))));
  }

  @Test
  void aFragmentWithoutANotNullColumnAbortsAScan() throws Exception {
    Raw table = new Raw(dir).fragments(1);
    try (VectorSchemaRoot rows = RawRows.batch(10, LONG, List.of(7))) {
      FragmentMetadata whole = table.stage(rows.slice(0)).get(0);
      DataFile file = whole.getFiles().get(0);
      DataFile withoutId =
          new DataFile(file.getPath(), new int[] {1}, new int[] {1}, 2, 1, null, null);
      table.commit(
          1, Raw.appending(List.of(new FragmentMetadata(0, List.of(withoutId), 1L, null, null))));
    }
    assertThat(OwnJvm.lastWords(table, Raw::ids)).contains("declared as non-nullable");
  }

  @Test
  void aNameWithABacktickBreaksScans() {
    Raw table = new Raw(dir).append(RawRows.named("a`b", LONG), List.of(7));
    assertThatThrownBy(table::ids).hasMessageContaining("No field named");
  }

  @Test
  void theSdkGarblesAnEmojiInAName() {
    Raw table = new Raw(dir).append(RawRows.named("😀", LONG), List.of(7));
    assertThatThrownBy(() -> table.ids("`😀` = 7")).hasMessageContaining("invalid utf-8");
    assertThat(table.guardedIds("`😀` = 7")).containsExactly(0);
  }

  @Test
  void aVectorBuildTurnsItsColumnsNameToLowerCase() {
    Raw table =
        new Raw(dir)
            .append(
                RawRows.named("Vec", RawRows.vector(2)),
                IntStream.range(0, 300).mapToObj(i -> List.of(i, 1)).toList());
    IndexParams params =
        IndexParams.builder()
            .setVectorIndexParams(VectorIndexParams.ivfFlat(2, DistanceType.L2))
            .build();
    assertThatThrownBy(
            () ->
                table.run(
                    dataset ->
                        dataset.createIndex(
                            IndexOptions.builder(List.of("Vec"), IndexType.IVF_FLAT, params)
                                .build())))
        .hasMessageContaining("No field named vec");
  }

  @Test
  void aLongRunOfEmptyListsAmongDenseOnesAborts() throws Exception {
    assertThat(
            OwnJvm.lastWords(
                new Raw(dir),
                raw ->
                    raw.writeFile(
                        RawRows.batch(
                            0,
                            listOf(LONG),
                            Stream.of(
                                    Collections.nCopies(20_000, List.of(1, 2, 3, 4, 5)),
                                    IntStream.range(0, 150_000)
                                        .mapToObj(
                                            i ->
                                                Integer.bitCount(i * 31) % 2 == 0
                                                    ? null
                                                    : List.of())
                                        .toList(),
                                    Collections.nCopies(60_000, List.of(1, 2, 3, 4, 5)))
                                .flatMap(List::stream)
                                .toList()))))
        .contains("max_chunk_size");
  }

  private static List<Object> read(Path file) throws Exception {
    List<Object> values = new ArrayList<>();
    try (LanceFileReader reader = LanceFileReader.open(file.toString(), Allocators.SHARED);
        ArrowReader rows = reader.readAll(null, null, 1 << 20)) {
      while (rows.loadNextBatch()) {
        FieldVector vector = rows.getVectorSchemaRoot().getVector("c");
        IntStream.range(0, vector.getValueCount())
            .forEach(row -> values.add(vector.getObject(row)));
      }
    }
    return values;
  }

  @Test
  void listsWithinListsCannotBeReadAcrossPages() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    Path file =
        new Raw(dir)
            .writeFile(
                Stream.generate(
                        () ->
                            RawRows.batch(
                                0,
                                listOf(listOf(LONG)),
                                Stream.generate(
                                        () ->
                                            List.of(
                                                random.longs(400).boxed().toList(),
                                                random.longs(300).boxed().toList()))
                                    .limit(500)
                                    .toList()))
                    .limit(5)
                    .toArray(VectorSchemaRoot[]::new));
    assertThatThrownBy(() -> read(file)).hasMessageContaining("Error decoding batch");
  }

  @Test
  void aNullStructAboveAListShiftsValuesInTheFullZipLayout() throws Exception {
    List<?> pattern =
        Arrays.asList(
            Arrays.asList((Object) null),
            List.of(List.of("a", "b")),
            null,
            List.of(List.of("c", "d")));
    List<?> rows = IntStream.range(0, 100).mapToObj(i -> pattern.get(i % 4)).toList();
    try (VectorSchemaRoot written =
        RawRows.batch(
            0, ListLayout.fullZip(column(ArrowType.Struct.INSTANCE, listOf(TEXT))), rows)) {
      List<Object> expected =
          IntStream.range(0, 100).mapToObj(written.getVector("c")::getObject).toList();
      assertThat(read(new Raw(dir).writeFile(written))).hasSize(100).isNotEqualTo(expected);
    }
  }
}
