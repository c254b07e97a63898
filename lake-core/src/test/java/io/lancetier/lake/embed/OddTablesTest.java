package io.lancetier.lake.embed;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.file.WrittenFile;
import io.lancetier.lake.commit.CommitListener;
import io.lancetier.lake.testing.ModelServer;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.lake.write.WriterOutput;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.lance.Dataset;

/** Tables of other tools, whose names and settings the engine treats in their own ways. */
class OddTablesTest extends WithModel {
  @ParameterizedTest
  @CsvSource({"The Text,My Vector,false", "text,vector,true"})
  void theirRowsGetTheirVectorsAndKeepThem(String from, String column, boolean stableRowIds) {
    plain = Tables.options(dir);
    Schema schema =
        new Schema(
            List.of(
                Tables.SCHEMA.findField("id"), Field.nullable(from, ArrowType.LargeUtf8.INSTANCE)));
    Dataset.write()
        .allocator(Allocators.SHARED)
        .uri(dir.toString())
        .schema(schema)
        .enableStableRowIds(stableRowIds)
        .execute()
        .close();
    Map<String, String> properties = new HashMap<>(Map.of("index." + column + ".type", "ivf_flat"));
    server
        .properties("m-8")
        .forEach(
            (key, value) ->
                properties.put(key.replace("vector", column), value.equals("text") ? from : value));
    options = plain.with(properties);
    sink =
        TestSink.start(
            TestSink.setup(
                options, schema, List.of("id"), CommitListener.NONE, InstantSource.system()),
            null);

    for (List<Long> ids : List.of(Tables.range(0, 400), Tables.range(390, 420))) {
      List<WrittenFile> files =
          Tables.write(
              plain,
              schema,
              ids,
              (columns, id) -> {
                Tables.fill(columns.get(0), "id", id, 0);
                Tables.fill(columns.get(1), "text", id, 0);
              });
      sink.collect(new WriterOutput(0, files, List.of())).checkpoint();
      new Outside(plain).delete("id % 100 = 5");
      Tables.maintain(options);
    }

    assertThat(server.takePaid()).hasSize(415);
    assertThat(Tables.rows(plain))
        .hasSize(415)
        .allSatisfy(
            row ->
                assertThat(StoredJson.MAPPER.convertValue(row.get(column), float[].class))
                    .isEqualTo(ModelServer.vectorOf("m-8", row.get(from).asText())));
    assertThat(Tables.report(plain).indexes())
        .singleElement()
        .matches(index -> index.unindexedRows() == 0);
  }
}
