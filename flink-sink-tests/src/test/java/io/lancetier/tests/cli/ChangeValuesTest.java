package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The values and the kinds of change of each format, in a table with declared columns. */
class ChangeValuesTest {
  private static final String MARKER = "__debezium_unavailable_value";

  @TempDir Path dir;

  private Cli run(String format, String columns, String... lines) throws IOException {
    Files.write(dir.resolve("in"), Stream.of(lines).map(Events::json).toList());
    return Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                flink: {parallelism.default: 2}
                tables:
                  - source: {connector: filesystem, path: in, format: %s}
                    columns: {id: INT NOT NULL, %s}
                    primary_key: [id]
                    sink: {path: t.lance, on_bad_row: dead_letter, dead_letter_path: dead.lance, maintenance.enabled: false}
                """
                    .formatted(format, columns)))
        .ok();
  }

  private List<String> rows() {
    return Tables.rows(Tables.options(dir.resolve("t.lance"))).stream()
        .map(row -> row.toString().replace('"', '\''))
        .sorted()
        .toList();
  }

  private List<String> reasons() {
    return Tables.rows(Tables.options(dir.resolve("dead.lance"))).stream()
        .map(row -> row.get("reason").asText())
        .toList();
  }

  @Test
  void withoutASchemaOnlyWhatIsUnambiguousIsRead() throws IOException {
    Cli run =
        run(
            "debezium-json",
            "amount: 'DECIMAL(12,2)', day: DATE, at: TIMESTAMP(6), t: TIME(6)",
            "{'op':'c','after':{'id':1,'amount':'19.99','day':20000,'at':'2024-10-04T00:00:00.000001Z','t':'10:11:12.000001Z','extra':1}}",
            "{'op':'c','after':{'id':2,'amount':{'scale':1,'value':'Dw=='},'day':'2024-10-04Z','extra':2}}",
            "{'op':'c','after':{'id':3,'amount':'1234'}}",
            "{'op':'c','after':{'id':4,'at':1728000000000001}}",
            "null",
            "{'schema':null,'payload':null}",
            "{'ts_ms':1}",
            "{'status':'BEGIN','id':'1','event_count':null}",
            "{'op':'m','message':{}}");
    assertThat(rows())
        .containsExactly(
            "{'id':1,'amount':19.99,'day':'2024-10-04','at':'2024-10-04T00:00:00.000001','t':'10:11:12.000001'}",
            "{'id':2,'amount':1.5,'day':'2024-10-04','at':null,'t':null}");
    assertThat(reasons())
        .hasSize(2)
        .allMatch(reason -> reason.contains("schemas.enable=true"))
        .anyMatch(reason -> reason.contains("decimal.handling.mode"))
        .anyMatch(reason -> reason.contains("isostring") && reason.contains("line 4"));
    assertThat(run.err()).containsOnlyOnce("the column 'extra', which is not declared");
    run(
        "debezium-json, debezium-json.decimals-as-text: true",
        "amount: 'DECIMAL(12,2)'",
        "{'op':'c','after':{'id':3,'amount':'1234'}}");
    assertThat(rows().get(2)).contains("'amount':1234");
  }

  @Test
  void theSchemaSaysWhatAValueMeansAndAPlainNumberTakesItAsSent() throws IOException {
    String fields =
        "{'field':'amount','type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2'}},{'field':'at','type':'int64','name':'io.debezium.time.MicroTimestamp'},{'field':'raw','type':'int64','name':'io.debezium.time.MicroTimestamp'},"
            + Events.field("b", "string");
    run(
        "debezium-json",
        "amount: 'DECIMAL(12,2)', at: TIMESTAMP(6), raw: BIGINT, b: BYTES",
        Events.of("public", "t", fields, "c", "'after':{'id':1,'amount':'1234','at':-1,'raw':5}"),
        Events.of("public", "t", fields, "c", "'after':{'id':2,'at':9223372036825200000}"),
        Events.of("public", "t", fields, "c", "'after':{'id':3,'b':'00ff'}"));
    assertThat(rows())
        .containsExactly(
            "{'id':1,'amount':-26588.24,'at':'1969-12-31T23:59:59.999999','raw':5,'b':null}");
    assertThat(reasons())
        .hasSize(2)
        .anyMatch(reason -> reason.contains("infinite"))
        .anyMatch(reason -> reason.contains("binary.handling.mode"));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void unchangedValuesStayAlsoWhenTheKeyChanges(boolean erase) throws IOException {
    String postgres =
        ",'source':{'connector':'postgresql','schema':'public','table':'t','lsn':%d}}";
    String marked =
        "'body':'" + MARKER + "','img':'X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==','v':null}";
    Cli run =
        run(
            "debezium-json, debezium-json.null-arrays-erase: " + erase,
            "n: INT, body: STRING NOT NULL, img: BYTES, v: ARRAY<FLOAT>",
            "{'op':'c','after':{'id':1,'n':1,'body':'long','img':'AQID','v':[1]}"
                + postgres.formatted(1),
            "{'op':'u','before':null,'after':{'id':1,'n':2," + marked + postgres.formatted(2),
            "{'op':'d','before':{'id':1}" + postgres.formatted(3),
            "null",
            "{'op':'c','after':{'id':2,'n':3," + marked + postgres.formatted(3),
            "{'op':'u','before':{'id':2},'after':{'id':3,'n':4," + marked + postgres.formatted(4));
    assertThat(rows())
        .containsExactly(
            "{'id':3,'n':4,'body':'long','img':'AQID','v':" + (erase ? "null}" : "[1]}"));
    assertThat(run.err().contains("REPLICA IDENTITY FULL")).isEqualTo(!erase);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "debezium-json|{'op':'c','after':{'id':%d}}|{'op':'t'}",
        "canal-json|{'type':'INSERT','data':[{'id':'%d'}]}|{'type':'TRUNCATE','isDdl':true}",
        "ogg-json|{'op_type':'I','after':{'id':%d}}|{'op_type':'T'}"
      })
  void aTruncateRemovesCommittedAndStagedRows(String format, String insert, String truncate)
      throws IOException {
    run(format, "n: INT", insert.formatted(1));
    run(
        format,
        "n: INT",
        insert.formatted(2),
        insert.formatted(3),
        insert.formatted(4),
        truncate,
        insert.formatted(5),
        insert.formatted(2));
    assertThat(rows()).containsExactly("{'id':2,'n':null}", "{'id':5,'n':null}");
    run(format + ", " + format + ".ignore-truncates: true", "n: INT", truncate);
    assertThat(rows()).hasSize(2);
  }

  @Test
  void canalsRowsAreReadOneByOne() throws IOException {
    run(
        "canal-json, canal-json.table.include: t",
        "t: TIME(3), price: 'DECIMAL(5,2)', b: BYTES",
        "{'table':'t','type':'INSERT','sqlType':{'b':2004},'data':[{'id':'1','t':'10:11:12.345','b':'\\u0000\\u00ff'},{'id':'2','price':'123456.78'},{'id':'3','price':'1.5'}]}",
        "{'table':'t','type':'UPDATE','data':[{'id':'30','price':'1.5'}],'old':[{'id':'3'}]}",
        "{'table':'t','type':'ALTER','isDdl':true}",
        "{'table':'other','type':'TRUNCATE','isDdl':true}");
    assertThat(rows())
        .containsExactly(
            "{'id':1,'t':'10:11:12.345','price':null,'b':'AP8='}",
            "{'id':30,'t':null,'price':1.5,'b':null}");
    assertThat(reasons()).singleElement().asString().contains("123456.78", "row 2");
  }

  @Test
  void maxwellsBootstrapIsRows() throws IOException {
    run(
        "maxwell-json",
        "n: TINYINT",
        "{'type':'bootstrap-start','data':{}}",
        "{'type':'bootstrap-insert','data':{'id':1,'n':1}}",
        "{'type':'update','data':{'id':1,'n':300},'old':{'n':1}}",
        "{'type':'table-alter'}");
    assertThat(rows()).containsExactly("{'id':1,'n':1}");
    assertThat(reasons()).singleElement().asString().contains("overflows");
  }

  @Test
  void goldenGatesUpdateKeepsTheColumnsThatItLeavesOut() throws IOException {
    run(
        "ogg-json",
        "a: STRING, b: STRING, at: TIMESTAMP(6)",
        "{'op_type':'I','after':{'id':1,'a':'a','b':'b','at':'2020-05-13:15:40:06.000001000'}}",
        "{'op_type':'U','after':{'id':1,'b':null}}",
        "{'op_type':'U','before':{'id':1},'after':{'id':2}}");
    assertThat(rows())
        .containsExactly("{'id':2,'a':'a','b':null,'at':'2020-05-13T15:40:06.000001'}");
  }
}
