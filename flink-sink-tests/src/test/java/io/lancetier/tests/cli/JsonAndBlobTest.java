package io.lancetier.tests.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.FileFormat;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.sql.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JsonAndBlobTest extends Loads {
  private Map<String, String> blobs() {
    return Tables.with(
            table(), latest -> Tables.rows(latest, new Scan().columns(List.of("path", "bytes"))))
        .stream()
        .collect(
            Collectors.toMap(
                row -> row.get("path").asText(),
                row ->
                    row.get("bytes").isNull()
                        ? "null"
                        : new String(
                            Base64.getDecoder().decode(row.get("bytes").asText()), UTF_8)));
  }

  @Test
  void jsonIsStoredAsLancesTypeAndKeptByAnUpsertThatLacksIt() throws IOException {
    file(
        "a.json",
        "{'id':1,'doc':{'b':[1,2.5],'a':null},'n':0}",
        "{'id':2,'doc':[18446744073709551615],'n':0}",
        "{'id':3,'doc':'not JSON','n':0}");
    assertThat(load("a.json", "--key", "id", "-o", "doc.type=json").err())
        .contains("column 'doc'", "no JSON");
    load("a.json", "--key", "id", "-o", "on_bad_row=skip", "--fresh").ok();
    file("b.csv", "id,n", "1,7");
    load("b.csv").ok();

    assertThat(columns()).containsExactly("id BIGINT", "doc JSON", "n BIGINT");
    assertThat(Tables.rows(table()))
        .extracting(row -> row.get("doc").asText())
        .containsExactlyInAnyOrder("{\"a\":null,\"b\":[1,2.5]}", "[18446744073709551615]");
    assertThat(
            Tables.<List<Long>>with(
                table(),
                latest ->
                    Tables.ids(
                        latest, new Scan().filter("json_exists(doc, '$.b') AND n = 7"), false)))
        .containsExactly(1L);
  }

  @Test
  void aColumnThatExistsKeepsItsType() throws IOException {
    file("a.csv", "id,doc", "1,plain text");
    load("a.csv").ok();
    load("a.csv", "-o", "doc.type=json").ok();
    assertThat(columns()).contains("doc STRING");
    assertThat(load("a.csv", "-o", "id.type=blob").err()).contains("'id.type' = blob needs BYTES");
  }

  /** The first form is in the tables of older writers. */
  @ParameterizedTest
  @ValueSource(strings = {"2.0", "2.1", "2.2"})
  void blobsSurviveUpsertsOfOtherColumnsAndCompaction(String format) throws IOException {
    if (!format.equals("2.2")) {
      new LanceTable(table())
          .openOrCreate(
              new Schema(
                  List.of(
                      Field.nullable("path", ArrowType.Utf8.INSTANCE),
                      Fields.withMark(
                          Field.nullable("bytes", ArrowType.LargeBinary.INSTANCE),
                          "lance-encoding:blob",
                          "true"))),
              FileFormat.of(format))
          .close();
    }
    Map<String, String> expected =
        new HashMap<>(Map.of("a", "", "b", "two", "c", "", "d", "x".repeat(100_000), "e", "five"));
    Files.createDirectories(dir.resolve("in"));
    for (Map.Entry<String, String> file : expected.entrySet()) {
      Files.writeString(dir.resolve("in/" + file.getKey()), file.getValue());
    }
    load("in", "--format", "whole-file", "--key", "path", "-o", "bytes.type=blob").ok();
    file("labels.csv", "path,label", "c,1", "d,2", "f,3");
    load("labels.csv").ok();
    expected.put("f", format.equals("2.2") ? "" : "null");
    assertThat(blobs()).isEqualTo(expected);

    Tables.maintain(
        Tables.options(
            dir.resolve("t.lance"), "index.path.type", "btree", "compaction.min_fragments", "2"));
    assertThat(Tables.<Set<Integer>>with(table(), Snapshot::fragmentIds)).hasSize(1);
    assertThat(blobs()).isEqualTo(expected);
    assertThat(columns()).containsExactly("path STRING", "bytes BLOB", "label BIGINT");

    // No index answers this filter, so the engine reads the columns in two steps.
    assertThat(Cli.run("scan", dir.resolve("t.lance"), "--filter", "label = 2").ok().out())
        .contains("100000")
        .isEqualTo(
            Cli.run("scan", dir.resolve("t.lance"))
                    .ok()
                    .out()
                    .lines()
                    .filter(row -> row.endsWith(":2}"))
                    .findFirst()
                    .orElseThrow()
                + "\n");
    assertThat(
            Cli.run(
                    "scan",
                    dir.resolve("t.lance"),
                    "--filter",
                    "length(path) = 1 AND label IS NULL",
                    "--columns",
                    "bytes")
                .ok()
                .out()
                .lines())
        .containsExactlyInAnyOrder(
            "{\"bytes\":\"\"}", "{\"bytes\":\"dHdv\"}", "{\"bytes\":\"Zml2ZQ==\"}");
    TableEnvironment session = Sql.batch();
    Sql.lance(session, dir.resolve("t.lance"), "path STRING, `bytes` BYTES", "");
    assertThat(Sql.run(session, "SELECT DECODE(`bytes`, 'UTF-8') FROM t WHERE path = 'e'"))
        .singleElement()
        .asString()
        .contains("five");
  }

  @Test
  void aVariantIsStoredAsJson() throws IOException {
    file("a.csv", "id,n", "1,5");
    Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                tables:
                  - source: {connector: filesystem, path: a.csv, format: csv}
                    query: SELECT id, PARSE_JSON('{"b":[true,null],"a":' || CAST(n AS STRING) || '}') AS v FROM source
                    sink: {path: t.lance}
                """))
        .ok();
    assertThat(ColumnKind.isJson(Tables.with(table(), Snapshot::schema).findField("v"))).isTrue();
    assertThat(Tables.rows(table()).get(0).get("v").asText())
        .isEqualTo("{\"a\":5,\"b\":[true,null]}");
  }

  /** Its blob file has its columns in its metadata, and key 2 has a tombstone at 5. */
  @Test
  void theFirstTableWithBlobsAndTombstonesStaysWhole() throws IOException {
    Path golden = Checkout.GOLDEN.resolve("blobs-and-deletes-1");
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            tables:
              - source: {connector: filesystem, path: in.json, format: debezium-json}
                columns: {id: INT NOT NULL, b: BYTES, j: STRING, n: INT}
                primary_key: [id]
                sink: {path: t.lance, sequence_column: n, b.type: blob, j.type: json, maintenance.enabled: false}
            """);
    if (Boolean.getBoolean("golden.write") && !Files.exists(golden)) {
      file(
          "in.json",
          "{'op':'c','after':{'id':1,'b':'b25l','j':'[1]','n':5}}",
          "{'op':'d','before':{'id':2,'n':5}}");
      Cli.run("run", job).ok();
      Checkout.copy(dir.resolve("t.lance"), golden);
    } else {
      Checkout.copy(golden, dir.resolve("t.lance"));
    }
    file(
        "in.json",
        "{'op':'c','after':{'id':2,'n':4}}",
        "{'op':'c','after':{'id':3,'b':'eA==','n':4}}");
    Cli.run("run", job).ok();
    assertThat(
            Cli.run("scan", dir.resolve("t.lance"), "--columns", "id,b,j,n")
                .ok()
                .out()
                .replace('"', '\'')
                .lines())
        .containsExactly(
            "{'id':1,'b':'b25l','j':'[1]','n':5}", "{'id':3,'b':'eA==','j':null,'n':4}");
  }
}
