package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Events that do not say all: each gives the right row, a bad row or a refusal. */
class ChangeLossesTest {
  @TempDir Path dir;

  private final StringBuilder tables = new StringBuilder("tables:\n");

  private void table(String name, String format, String columns, String key, String... events)
      throws IOException {
    Files.write(dir.resolve(name), Stream.of(events).map(Events::json).toList());
    tables.append(
        """
          - source: {connector: filesystem, path: %s, format: %s}
            columns: {%s}
            primary_key: [%s]
            sink: {path: %1$s.lance, on_bad_row: dead_letter, dead_letter_path: %1$s-dead.lance, maintenance.enabled: false}
        """
            .formatted(name, format, columns, key));
  }

  private Cli run(String job) throws IOException {
    return Cli.run("run", Files.writeString(dir.resolve("job.yaml"), job), "--fresh");
  }

  private List<String> rows(String name) {
    return Tables.rows(Tables.options(dir.resolve(name + ".lance"))).stream()
        .map(row -> row.toString().replaceAll("[\"\\\\]", ""))
        .sorted()
        .toList();
  }

  private static String postgres(String fields, String op, String rest) {
    return Events.of("public", "t", fields, op, rest);
  }

  @Test
  void whatAnEventLeavesOutIsKeptAndWhatItCannotTellIsABadRow() throws IOException {
    String large =
        Events.field("id", "int32")
            + ",{'field':'geom','type':'struct','optional':true,'name':'io.debezium.data.geometry.Geometry','fields':[{'field':'wkb','type':'bytes'}]}"
            + ",{'field':'smalls','type':'array','optional':true,'items':{'type':'int16'}}"
            + ",{'field':'times','type':'array','optional':true,'items':{'type':'string','name':'io.debezium.time.ZonedTime'}}"
            + ",{'field':'tags','type':'array','optional':true,'items':{'type':'string'}}";
    String full = "'geom':{'wkb':'AQ=='},'smalls':[1],'times':['10:00:00Z'],'tags':['a']}";
    String nulls = "'geom':null,'smalls':null,'times':null,'tags':null}";
    table(
        "large",
        "debezium-json",
        "id: INT NOT NULL, geom: STRING, smalls: ARRAY<INT>, times: ARRAY<STRING>, tags: STRING",
        "id",
        postgres(large, "c", "'after':{'id':1," + full),
        postgres(large, "u", "'after':{'id':1," + nulls),
        postgres(large, "c", "'after':{'id':2," + full),
        postgres(large, "u", "'before':{'id':2," + full + ",'after':{'id':2," + nulls),
        "{'op':'c','source':{'connector':'postgresql'},'after':{'id':3,'tags':["
            + "0.5,".repeat(99)
            + "1]}}");
    String required =
        "{'field':'id','type':'int32'},{'field':'sku','type':'int32'},"
            + Events.field("n", "int32");
    table(
        "key",
        "debezium-json",
        "id: INT, sku: INT NOT NULL",
        "sku",
        postgres(required, "c", "'after':{'id':1,'sku':0}"),
        postgres(required, "d", "'before':{'id':1,'sku':0,'n':5}"),
        postgres(required, "c", "'after':{'id':2,'sku':0}"),
        postgres(required, "c", "'after':{'id':3,'sku':77}"),
        postgres(required, "d", "'before':{'id':3,'sku':0,'n':null}"),
        postgres(required, "u", "'before':{'id':3,'sku':0,'n':null},'after':{'id':4,'sku':77}"));
    String interval =
        Events.field("id", "int32")
            + ",{'field':'d','type':'string','name':'io.debezium.time.Interval'}";
    table(
        "interval",
        "debezium-json",
        "id: INT NOT NULL, d: INTERVAL DAY TO SECOND",
        "id",
        postgres(interval, "c", "'after':{'id':1,'d':'P0Y0M1DT2H0M0S'}"),
        postgres(interval, "c", "'after':{'id':2,'d':'P0Y1M-30DT-10H-30M-0.5S'}"),
        "{'op':'c','after':{'id':3,'d':'P1Y0M0DT0H0M0S'}}");
    table(
        "maxwell",
        "maxwell-json, maxwell-json.table.include: products",
        "id: INT NOT NULL, name: STRING, price: INT, d: INTERVAL DAY TO SECOND",
        "id",
        "{'table':'products','type':'insert','data':{'id':1,'name':'pen','price':5,'d':'-838:59:58'}}",
        "{'table':'products','type':'update','data':{'id':1,'price':6}}",
        "{'table':'products','type':'insert','data':{'id':2,'name':'ink','price':7}}",
        "{'table':'products','type':'update','data':{'id':2,'price':7},'old':{'name':'ink'}}",
        "{'table':'users','type':'delete','data':{'id':2}}");
    table(
        "canal",
        "canal-json",
        "id: INT NOT NULL, name: STRING, price: INT",
        "id",
        "{'type':'INSERT','data':[{'id':'1','name':'pen','price':'5'}]}",
        "{'type':'UPDATE','data':[{'id':'1','price':'6'}],'old':[{}]}");
    run(tables
            + """
            mirrors:
              - source: {connector: filesystem, path: large, format: debezium-json}
                primary_keys: {public.t: [id]}
                sink: {warehouse: mirror, on_bad_row: skip, maintenance.enabled: false}
            """)
        .ok();

    assertThat(List.of(rows("large"), rows("mirror/public/t")))
        .containsOnly(
            List.of(
                "{id:1,geom:{wkb:AQ==},smalls:[1],times:[10:00:00Z],tags:null}",
                "{id:2,geom:null,smalls:null,times:null,tags:null}"));
    assertThat(rows("large-dead")).singleElement().asString().contains("declare it as an ARRAY");
    assertThat(rows("key")).containsExactly("{id:2,sku:0}", "{id:3,sku:77}");
    assertThat(rows("key-dead")).hasSize(2).allMatch(row -> row.contains("does not carry the key"));
    assertThat(rows("interval"))
        .containsExactly("{id:1,d:PT26H}", "{id:2,d:PT-0.5S}", "{id:3,d:PT8766H}");
    assertThat(rows("maxwell"))
        .containsExactly(
            "{id:1,name:pen,price:6,d:PT-838H-59M-58S}", "{id:2,name:null,price:7,d:null}");
    assertThat(rows("canal")).containsExactly("{id:1,name:pen,price:6}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "maxwell-json|{'type':'insert','database':'%s','table':'%s','data':{'id':1}}",
        "canal-json|{'type':'INSERT','database':'%s','table':'%s','data':[{'id':1}]}",
        "ogg-json|{'op_type':'I','table':'%s.%s','after':{'id':1}}",
        "debezium-json|{'op':'c','source':{'db':'%s','table':'%s'},'after':{'id':1}}"
      })
  void theEventsOfASecondTableAreRefusedAlsoInALaterRun(String format, String event)
      throws IOException {
    table("t", format, "id: INT NOT NULL", "id", event.formatted("shop", "products"));
    run(tables.toString()).ok();
    Files.writeString(dir.resolve("t"), Events.json(event.formatted("shop", "users")));
    assertThat(run(tables.toString()).err())
        .contains("shop.products and of shop.users", format + ".table.include");
  }

  @Test
  void aNewColumnsConstantDefaultReachesOlderRowsThatAreCommittedPendingOrLate()
      throws IOException {
    String id = "{'field':'id','type':'int32'}";
    String more =
        id
            + ",{'field':'state','type':'string','optional':true,'default':'new'}"
            + ",{'field':'n','type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'1','connect.decimal.precision':'3'},'default':'Dw=='}"
            + ",{'field':'at','type':'int64','name':'io.debezium.time.MicroTimestamp','optional':true,'default':0}";
    String job =
        """
        flink: {parallelism.default: 2}
        mirrors:
          - source: {connector: filesystem, path: in, format: debezium-json}
            primary_keys: {public.keyed: [id]}
            sink: {warehouse: ., maintenance.enabled: false}
        """;
    BiFunction<String, String, Stream<String>> both =
        (fields, row) ->
            Stream.of("keyed", "log")
                .map(name -> Events.of("public", name, fields, "c", "'after':" + row));
    Files.write(dir.resolve("in"), both.apply(id, "{'id':1}").toList());
    run(job).ok();
    Files.write(
        dir.resolve("in"),
        Stream.of(
                both.apply(id, "{'id':2}"),
                both.apply(more, "{'id':3,'state':null,'n':'AQ==','at':null}"),
                both.apply(id, "{'id':4}"))
            .flatMap(events -> events)
            .toList());
    assertThat(run(job).ok().err()).contains("'at' of public.log has a computed default");

    assertThat(List.of(rows("public/keyed"), rows("public/log")))
        .containsOnly(
            List.of(
                "{id:1,state:new,n:1.5,at:null}",
                "{id:2,state:new,n:1.5,at:null}",
                "{id:3,state:null,n:0.1,at:null}",
                "{id:4,state:new,n:1.5,at:null}"));
  }
}
