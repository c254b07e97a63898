package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.formats.infer.Sample;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.junit.jupiter.api.Test;

class FilesAsTheyComeTest extends Loads {
  private void avro(String name, String fields, Object... values) throws IOException {
    Schema schema =
        new Schema.Parser()
            .parse(("{'type':'record','name':'R','fields':[" + fields + "]}").replace('\'', '"'));
    Files.createDirectories(dir.resolve(name).getParent());
    try (DataFileWriter<Object> out =
        new DataFileWriter<>(new GenericDatumWriter<>())
            .setCodec(CodecFactory.deflateCodec(1))
            .create(schema, dir.resolve(name).toFile())) {
      for (Object json : values) {
        out.append(
            new GenericDatumReader<>(schema)
                .read(
                    null,
                    DecoderFactory.get().jsonDecoder(schema, json.toString().replace('\'', '"'))));
      }
    }
  }

  @Test
  void aFolderIsOneTableWithTheColumnsOfAllItsFilesAndFolders() throws IOException {
    avro(
        "in/day=2026-01-31/city=S%C3%A3o Paulo/a.avro",
        "{'name':'id','type':'int'},{'name':'seen','type':'null'},{'name':'s','type':{'type':'record','name':'S','fields':[{'name':'a','type':'int'}]}}",
        "{'id':1,'seen':null,'s':{'a':1}}");
    avro(
        "in/day=2026-02-01/city=__HIVE_DEFAULT_PARTITION__/b.avro",
        "{'name':'s','type':{'type':'record','name':'S','fields':[{'name':'b','type':'string'}]}},{'name':'id','type':'long'},{'name':'seen','type':{'type':'long','logicalType':'timestamp-millis'}}",
        "{'id':5000000000,'seen':1000,'s':{'b':'x'}}");
    load("in").ok();
    assertThat(columns())
        .containsExactly(
            "id BIGINT",
            "seen TIMESTAMP_LTZ(3)",
            "s ROW<a INT, b STRING>",
            "day DATE",
            "city STRING");
    assertThat(rows())
        .containsExactly(
            "{'id':1,'seen':null,'s':{'a':1,'b':null},'day':'2026-01-31','city':'São Paulo'}",
            "{'id':5000000000,'seen':'1970-01-01T00:00:01Z','s':{'a':null,'b':'x'},'day':'2026-02-01','city':null}");
  }

  @Test
  void anAvroFileThatIsCutShortIsRefused() throws IOException {
    avro("a.avro", "{'name':'id','type':'int'}", "{'id':1}", "{'id':2}");
    byte[] whole = Files.readAllBytes(dir.resolve("a.avro"));
    Files.write(dir.resolve("a.avro"), Arrays.copyOf(whole, whole.length - 18));
    assertThat(load("a.avro").err()).contains("a.avro as Avro");
  }

  @Test
  void wrappersAroundRecordsAreTakenOffWhereNothingIsLost() throws IOException {
    file("in/1.json", "{'id':1,'items':[{'a':1},", "{'a':2}]}");
    file("in/2.json", "{'count':2,'next':null,'results':[{'id':2},{'id':3}],'meta':{'page':1}}");
    file("in/3.json", "{", "  'people': [", "    {'id':4}", "  ]", "}");
    file("in/4.json", "{'id':5,'data':[{'a':1}]}");
    assertThat(load("in").ok().err()).contains("4.json is one object", "'json.records'");
    assertThat(Tables.ids(table())).containsExactly(1L, 2L, 3L, 4L, 5L);
    file(
        "pages.json",
        "{'hits':{'n':1,'hits':[{'id':6}]}}",
        "{'hits':{'hits':[],'n':0}}",
        "{'hits':{'hits':[{'id':7}]}}");
    load("pages.json", "-o", "json.records=hits.hits").ok();
    assertThat(Tables.ids(table())).hasSize(7);
  }

  @Test
  void aFewSpecialValuesLeaveAColumnItsNumbers() throws IOException {
    file("a.csv", "x,n,word,code", "NaN,NA,NaN,NA", "1.5,7,NaN,US", "-inf,\\N,NaN,DE");
    assertThat(load("a.csv").ok().err()).contains("'NA' are read as null");
    assertThat(columns()).containsExactly("x DOUBLE", "n BIGINT", "word STRING", "code STRING");
    assertThat(rows()).contains("{'x':'NaN','n':null,'word':'NaN','code':'NA'}");
    assertThat(
            Sample.typeOf("{\"x\":[\"NaN\",1,\"-Infinity\",null]}").getTypeAt(0).asSummaryString())
        .isEqualTo("ARRAY<DOUBLE>");
  }

  @Test
  void aQueryReadsASecondFormatStrictlyAndFromTheJobFilesFolder() throws IOException {
    file("in/year=2026/a.json", "{'id':1}", "{'id':2}");
    file("labels.csv", "\uFEFFlabel;id", "cat;1", "dog;2");
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            flink: {execution.runtime-mode: batch}
            sql:
              - CREATE TABLE labels (id BIGINT, label STRING) WITH ('connector' = 'filesystem', 'path' = 'labels.csv', 'format' = 'csv')
            tables:
              - source: {connector: filesystem, path: in, format: json}
                columns: {year: INT, id: BIGINT}
                query: SELECT s.id, `year`, label FROM source s JOIN labels l ON s.id = l.id
                sink: {path: t.lance, maintenance.enabled: false}
            """);
    Cli.run("run", job).ok();
    assertThat(rows())
        .containsExactly(
            "{'id':1,'year':2026,'label':'cat'}", "{'id':2,'year':2026,'label':'dog'}");
    file("labels.csv", "label,id", "cat,one");
    assertThat(Cli.run("run", job).err()).contains("labels.csv, line 2");
  }
}
