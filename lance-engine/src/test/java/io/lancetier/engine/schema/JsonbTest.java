package io.lancetier.engine.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.store.TableLocation;
import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.LanceTable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.lance.Fragment;
import org.lance.WriteParams;

class JsonbTest {
  private static final Field TEXT =
      new Field(
          "j",
          new FieldType(
              true, ArrowType.Utf8.INSTANCE, null, Map.of(ColumnKind.EXTENSION, "arrow.json")),
          null);

  @TempDir Path dir;

  private static byte[] encode(String json) {
    return Jsonb.encode(json.getBytes(UTF_8), 0, json.getBytes(UTF_8).length);
  }

  @Test
  void documentsAreEncodedAsTheEngineEncodesThem() {
    List<String> documents =
        List.of(
            "0",
            "1",
            "-1",
            "127",
            "128",
            "255",
            "256",
            "-128",
            "-129",
            "70000",
            "-70000",
            "5000000000",
            "-9223372036854775808",
            "18446744073709551615",
            "1.5",
            "1.0",
            "0.1234567890123456789012",
            "-2.5E-7",
            "\"é\\n\"",
            "\"\"",
            "null",
            "true",
            "false",
            "[]",
            "[1,[{}],null]",
            "{\"a\":{\"\":[true]},\"z\":1,\"é\":2,\"\uFF5E\":3,\"\uD83D\uDE00\":4}");
    LanceTable table = new LanceTable(TableLocation.local(dir), Duration.ZERO);
    table.openOrCreate(new Schema(List.of(ColumnKind.JSON.of(TEXT))), FileFormat.V2_1).close();
    List<byte[]> stored = new ArrayList<>();
    try (VectorSchemaRoot rows =
        VectorSchemaRoot.create(new Schema(List.of(TEXT)), Allocators.SHARED)) {
      IntStream.range(0, documents.size())
          .forEach(
              i ->
                  ((VarCharVector) rows.getVector(0)).setSafe(i, documents.get(i).getBytes(UTF_8)));
      rows.setRowCount(documents.size());
      String name =
          Fragment.write()
              .datasetUri(dir.toString())
              .allocator(Allocators.SHARED)
              .data(rows)
              .mode(WriteParams.WriteMode.APPEND)
              .execute()
              .get(0)
              .getFiles()
              .get(0)
              .getPath();
      try (LanceFile file = new LanceFile(table, table.dataFileUri(name));
          Batches batches = file.read(List.of("j"), 100)) {
        batches.next();
        IntStream.range(0, documents.size())
            .forEach(i -> stored.add((byte[]) batches.batch().getVector(0).getObject(i)));
      }
    }
    assertThat(documents.stream().map(JsonbTest::encode)).containsExactlyElementsOf(stored);
    assertThat(stored.stream().map(Jsonb::decode).map(JsonbTest::encode))
        .containsExactlyElementsOf(stored);
  }

  @Test
  void whatCannotBeKeptIsRefused() {
    for (String json :
        List.of(
            "",
            "{",
            "1 2",
            "NaN",
            "1e400",
            "18446744073709551616",
            "\"\\ud800\"",
            "[".repeat(Jsonb.MAX_DEPTH + 1) + "]".repeat(Jsonb.MAX_DEPTH + 1))) {
      assertThatThrownBy(() -> encode(json)).as(json).isInstanceOf(IllegalArgumentException.class);
    }
  }
}
