package io.lancetier.engine.rewrite;

import static io.lancetier.engine.testing.RawRows.LONG;
import static io.lancetier.engine.testing.RawRows.TEXT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.testing.OwnJvm;
import io.lancetier.engine.testing.Raw;
import io.lancetier.engine.testing.RawRows;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.BlobFile;
import org.lance.Dataset;
import org.lance.compaction.CompactionMode;
import org.lance.compaction.CompactionOptions;
import org.lance.ipc.ScanOptions;

/** Compactions that the engine makes without an error, or with a misleading one. */
class RewriteCanaryTest {
  @TempDir Path dir;

  private static void copyPages(Dataset dataset) {
    dataset.compact(
        CompactionOptions.builder().withCompactionMode(CompactionMode.FORCE_BINARY_COPY).build());
  }

  @Test
  void copyingPagesCorruptsFilesThatLackAColumn() {
    Raw table =
        new Raw(dir)
            .fragments(2)
            .run(dataset -> dataset.addColumns(List.of(RawRows.named("d", LONG))));
    table.run(RewriteCanaryTest::copyPages);
    assertThatThrownBy(table::ids).hasMessageContaining("only 2 columns in the file");
  }

  @Test
  void copyingPagesDropsEmptyBuffers() throws Exception {
    Raw table = new Raw(dir, "2.0").append(TEXT, List.of("", "")).append(TEXT, List.of("", ""));
    assertThat(table.ids()).hasSize(4);
    table.run(RewriteCanaryTest::copyPages);
    assertThat(OwnJvm.lastWords(table, Raw::ids)).contains("index out of bounds");
  }

  @Test
  void copyingPagesSpoilsOneValueAmongNulls() {
    List<Integer> values = Arrays.asList(7, null, 7);
    Raw table = new Raw(dir, "2.2").append(LONG, values).append(LONG, values);
    assertThat(table.values("c", new ScanOptions.Builder())).containsNull();
    table.run(RewriteCanaryTest::copyPages);
    assertThat(table.values("c", new ScanOptions.Builder())).hasSize(6).doesNotContainNull();
  }

  private static long blobSize(Dataset dataset, long row) {
    try (BlobFile blob = dataset.takeBlobsByIndices(List.of(row), "c").get(0)) {
      return blob.size();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void compactionEmptiesBlobsAfterAnEmptyOne() {
    Field blob =
        new Field(
            "c",
            new FieldType(
                true, ArrowType.LargeBinary.INSTANCE, null, Map.of("lance-encoding:blob", "true")),
            null);
    Raw table =
        new Raw(dir, "2.0")
            .append(blob, List.of("p0", "", "p2", "p3"))
            .append(blob, List.of("p4", "p5"));
    Function<Dataset, Long> bytes =
        dataset -> LongStream.range(0, 6).map(row -> blobSize(dataset, row)).sum();
    assertThat(table.get(bytes)).isEqualTo(10);
    assertThat(table.run(Dataset::compact).get(bytes)).isLessThan(10);
  }

  @Test
  void compactionFailsOnTheSecondKindOfBlob() {
    List<?> rows = List.of(Arrays.asList("p0", null));
    Raw table = new Raw(dir, "2.2").append(RawRows.BLOB, rows).append(RawRows.BLOB, rows);
    assertThatThrownBy(() -> table.run(Dataset::compact))
        .hasMessageContaining("more fields in the schema");
  }
}
