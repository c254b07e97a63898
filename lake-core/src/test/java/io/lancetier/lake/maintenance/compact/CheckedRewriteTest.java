package io.lancetier.lake.maintenance.compact;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.Maintainer;
import io.lancetier.lake.maintenance.TableReport;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.RewriteMismatch;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.arrow.vector.BigIntVector;
import org.apache.arrow.vector.LargeVarBinaryVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.BlobFile;
import org.lance.Dataset;

class CheckedRewriteTest {
  private static final Schema NUMBERS =
      new Schema(List.of(Tables.SCHEMA.findField("id"), Tables.SCHEMA.findField("revision")));

  @TempDir Path dir;

  private static List<WrittenFile> write(TableOptions options, long from, long to, int revision) {
    return Tables.write(
        options,
        NUMBERS,
        Tables.range(from, to),
        (columns, id) -> Tables.fill(columns, id, revision));
  }

  @Test
  void aRewriteWithOtherValuesIsNotCommitted() {
    TableOptions options = Tables.options(dir, "compression", "none", "index.id.type", "btree");
    for (int i = 0; i < 8; i++) {
      Tables.commit(options, write(options, i * 10, i * 10 + 10, 0));
    }
    Map<Long, Integer> before = Tables.revisions(options);
    Set<String> files = Tables.files(options, "data");
    List<RuntimeException> failures = new ArrayList<>();
    CycleListener listener =
        new CycleListener() {
          @Override
          public void failed(String step, RuntimeException cause) {
            failures.add(cause);
          }
        };

    try (Faults faults = new Faults(options)) {
      faults.after(
          "rewrite",
          () ->
              Tables.files(options, "data").stream()
                  .filter(name -> !files.contains(name))
                  .forEach(name -> changeId(dir.resolve("data").resolve(name), 41, 42)));
      new Maintainer(options, "job", Workers.INLINE, listener).runCycle(false);
    }

    assertThat(Tables.revisions(options)).isEqualTo(before);
    assertThat(failures)
        .singleElement()
        .isInstanceOf(RewriteMismatch.class)
        .matches(failure -> failure.getMessage().contains("column 'id'"));
    TableReport report = Tables.report(options);
    assertThat(report.fragments()).isEqualTo(8);
    assertThat(report.indexes()).singleElement().matches(index -> index.indexedRows() == 80);
    assertThat(report.maintenance().backoff()).hasSize(1);
  }

  /** Changes one value in a file that is still sound afterwards. */
  private static void changeId(Path file, long from, long to) {
    try {
      ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
      int at =
          IntStream.range(0, bytes.limit() - 16)
              .filter(i -> bytes.getLong(i) == from && bytes.getLong(i + 8) == from + 1)
              .findFirst()
              .orElseThrow();
      Files.write(file, bytes.putLong(at, to).array());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "lance-encoding:blob, true, a blob",
    "ARROW:extension:name, acme.shape, of the extension type acme.shape"
  })
  void aBlobIsCompactedWholeAndAColumnOffTheListIsLeftToTheRestOfMaintenance(
      String mark, String value, String kind) throws IOException {
    Schema schema =
        new Schema(
            List.of(
                Tables.SCHEMA.findField("id"),
                new Field(
                    "b",
                    new FieldType(true, ArrowType.LargeBinary.INSTANCE, null, Map.of(mark, value)),
                    null)));
    List<String> values = List.of("p0", "", "p2", "p3", "p4", "p5");
    TableOptions options =
        Tables.options(
            dir,
            "compaction.min_fragments",
            "2",
            "index.id.type",
            "btree",
            "cleanup.retain_for",
            "0s");
    try (VectorSchemaRoot root = VectorSchemaRoot.create(schema, Allocators.SHARED)) {
      for (int row = 0; row < values.size(); row++) {
        ((BigIntVector) root.getVector("id")).setSafe(row, row);
        ((LargeVarBinaryVector) root.getVector("b")).setSafe(row, values.get(row).getBytes(UTF_8));
      }
      root.setRowCount(values.size());
      new Outside(options).create(root, 4);
    }

    Tables.maintain(options);

    TableReport report = Tables.report(options);
    if (kind.equals("a blob")) {
      assertThat(report.fragments()).isOne();
    } else {
      assertThat(report.fragments()).isEqualTo(2);
      assertThat(report.maintenance().notCompacted()).contains("column 'b' is " + kind);
    }
    assertThat(report.indexes()).singleElement().matches(index -> index.indexedRows() == 6);
    try (Dataset dataset = new Outside(options).open()) {
      assertThat(dataset.listVersions().get(0).getId()).isGreaterThan(1);
      for (long row = 0; kind.equals("a blob") && row < values.size(); row++) {
        try (BlobFile blob = dataset.takeBlobsByIndices(List.of(row), "b").get(0)) {
          assertThat(blob.size() == 0 ? "" : new String(blob.read(), UTF_8))
              .isEqualTo(values.get((int) row));
        }
      }
    }
  }
}
