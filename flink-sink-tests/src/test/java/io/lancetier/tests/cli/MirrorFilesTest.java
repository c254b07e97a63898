package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.config.TableName;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Folders;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MirrorFilesTest {
  private static final String FIELDS =
      Events.field("id", "int32") + "," + Events.field("text", "string");

  @TempDir Path dir;

  private static String event(String table, String op, int id) {
    return Events.of("public", table, FIELDS, op, "'after':{'id':" + id + ",'text':'" + op + "'}");
  }

  private Cli run(String rest, String... lines) throws IOException {
    Files.write(dir.resolve("in"), List.of(lines));
    return Cli.run(
        "run",
        Files.writeString(
            dir.resolve("job.yaml"),
            "mirrors:\n  - source: {connector: filesystem, path: in, format: debezium-json}\n"
                + rest.indent(4)));
  }

  private List<String> tables() {
    return Folders.entries(dir)
        .filter(path -> path.endsWith("_versions"))
        .map(path -> dir.relativize(path.getParent()).toString())
        .sorted()
        .toList();
  }

  @Test
  void tablesAreChosenKeyedAndIndexedByName() throws IOException {
    Cli run =
        run(
                """
                include: 'public\\..*'
                exclude: [public.secret, 'public.tmp.*']
                primary_keys: {public.docs: [id], public.dogs: [id]}
                sink: {warehouse: out, on_bad_row: dead_letter, dead_letter_path: out/dead.lance}
                overrides:
                  public.docs: {index.text.type: inverted, index.txt.type: btree}
                """,
                event("docs", "c", 1),
                event("docs", "u", 1),
                event("log", "c", 1),
                event("log", "u", 1),
                event("secret", "c", 1),
                event("tmp1", "c", 1),
                Events.of("other", "t", FIELDS, "c", "'after':{}"),
                event("never", "t", 0),
                "poison")
            .ok();
    assertThat(tables())
        .containsExactly("out/dead.lance", "out/public/docs.lance", "out/public/log.lance");
    TableOptions docs = Tables.options(dir.resolve("out/public/docs.lance"));
    assertThat(Tables.rows(docs)).extracting(row -> row.get("text").asText()).containsExactly("u");
    assertThat(Tables.report(docs).indexes()).hasSize(1);
    assertThat(Tables.rows(Tables.options(dir.resolve("out/dead.lance"))))
        .extracting(row -> row.get("reason").asText())
        .hasSize(2)
        .anyMatch(
            reason -> reason.contains("public.log has no primary key, so it takes inserts only"));
    assertThat(run.out()).contains("public/docs.lance", "public/log.lance", "1 bad row went to");
    assertThat(run.err())
        .contains("names the table public.dogs", "'index.txt.type' names no column");
  }

  @Test
  void noNameLeavesTheWarehouseOrSharesAFolder() throws IOException {
    List<String> names =
        List.of("..", "../../x", "a/b", "a~002Fb", "a%2Fb", "a?b#c", " a", "a", "a\n", "😀");
    run(
            "sink: {warehouse: out}",
            names.stream()
                .map(name -> Events.of(name, name, FIELDS, "c", "'after':{'id':1}"))
                .toArray(String[]::new))
        .ok();
    assertThat(tables())
        .hasSameSizeAs(names)
        .allMatch(table -> table.matches("out/[^/]+/[^/]+\\.lance"));
    assertThat(names)
        .allSatisfy(
            name ->
                assertThat(TableName.ofId(new TableName(name, name).id()).table()).isEqualTo(name));
    assertThat(run("sink: {warehouse: out}", event("x".repeat(300), "c", 1)).err())
        .contains("1 to 249 bytes");
  }

  @ParameterizedTest
  @ValueSource(strings = {"c", "t"})
  void tablesOfOneNameInTwoDatabasesDoNotMix(String op) throws IOException {
    run("sink: {warehouse: out}", event("t", "c", 1)).ok();
    assertThat(
            run(
                    "sink: {warehouse: out}",
                    event("t", op, 2).replace("\"db\":\"postgres\"", "\"db\":\"staging\""))
                .err())
        .contains("public.t in shop/postgres", "public.t in shop/staging");
    assertThat(Tables.rows(Tables.options(dir.resolve("out/public/t.lance")))).hasSize(1);
  }

  @Test
  void anEventWithoutASchemaNamesTheSetting() throws IOException {
    Cli run =
        run(
            "sink: {warehouse: out}",
            Events.json("{'op':'c','after':{'id':1},'source':{'db':'d','table':'t'}}"));
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.err()).contains("value.converter.schemas.enable=true", "line 1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "sink: {path: out}|Set 'warehouse'",
        "sink: {warehouse: out}\\ninclude: '*'|must be a regular expression",
        "sink: {warehouse: out}\\noverrides: {docs: {batch_size: 1}}|public.docs",
        "sink: {warehouse: out}\\noverrides: {a.b: {bach_size: 1}}|batch_size",
        "sink: {warehouse: out}\\nprimary_key: [id]|primary_keys"
      })
  void aMistakeIsNamedWithItsPlace(String rest, String message) throws IOException {
    Cli run = run(rest.replace("\\n", "\n"), "");
    assertThat(run.status()).isEqualTo(2);
    assertThat(run.err()).contains("job.yaml:", message);
  }

  @Test
  void namesThatLanceOrLanceDbRefuseDoNotStopTheMirror() throws IOException {
    String fields = Events.field("the.id", "int32") + "," + Events.field("e.mail", "string");
    Cli run =
        run(
                "primary_keys: {public.Order Items: [the.id]}\nsink: {warehouse: out}",
                Events.of(
                    "public", "Order Items", fields, "c", "'after':{'the.id':1,'e.mail':'a'}"),
                Events.of(
                    "public", "Order Items", fields, "u", "'after':{'the.id':1,'e.mail':'b'}"))
            .ok();
    assertThat(Tables.rows(Tables.options(dir.resolve("out/public/Order Items.lance"))))
        .hasToString("[{\"the_id\":1,\"e_mail\":\"b\"}]");
    assertThat(run.err()).contains("LanceDB cannot open public.Order Items");
  }

  @Test
  void aRefusedIndexLeavesNoTableInTheWayOfItsCure() throws IOException {
    String event =
        Events.of(
            "public",
            "t",
            "{'field':'v','type':'array','items':{'type':'float'}}",
            "c",
            "'after':{'v':[1,2]}");
    String job = "sink: {warehouse: out}\noverrides: {public.t: {index.v.type: ivf_flat%s}}";
    assertThat(run(job.formatted(""), event).err())
        .contains("t.lance: 'index.v.type'", "v.arrow.fixed-size-list.size");
    run(job.formatted(", v.arrow.fixed-size-list.size: 2"), event).ok();
    assertThat(Tables.rows(Tables.options(dir.resolve("out/public/t.lance")))).hasSize(1);
  }

  private List<String> rowsOf(String table) {
    return Loads.rows(Tables.options(dir.resolve("out/public/" + table + ".lance")));
  }

  @Test
  void eventsWithoutSchemasAreReadByWhatTheTableSays() throws IOException {
    String rest =
        "primary_keys: {public.t: [id]}\n"
            + "sink: {warehouse: out, on_bad_row: dead_letter, dead_letter_path: out/dead.lance,"
            + " maintenance.enabled: false}\n";
    String fields =
        Events.field("id", "int32")
            + ",{'field':'at','type':'int64','optional':true,'name':'io.debezium.time.Timestamp'},"
            + "{'field':'price','type':'bytes','optional':true,'name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2'}}";
    run(rest, Events.of("public", "t", fields, "c", "'after':{'id':1,'at':1000,'price':'AQ=='}"))
        .ok();
    String bare =
        Events.json(
            "{'op':'c','after':%s,'source':{'connector':'postgresql','name':'shop','db':'postgres','schema':'public','table':'%s'}}");
    run(
            rest,
            bare.formatted(Events.json("{'id':2,'at':86400000,'price':'B88='}"), "t"),
            bare.formatted(Events.json("{'id':3,'more':1}"), "t"),
            bare.formatted(Events.json("{'id':1}"), "unknown"))
        .ok();

    assertThat(rowsOf("t"))
        .containsExactly(
            "{'id':1,'at':'1970-01-01T00:00:01','price':0.01}",
            "{'id':2,'at':'1970-01-02T00:00:00','price':19.99}");
    assertThat(Tables.rows(Tables.options(dir.resolve("out/dead.lance"))))
        .hasSize(2)
        .allMatch(row -> row.get("reason").asText().contains("has no schema"));
  }

  @Test
  void aRenameInLetterCaseEndsNoMirror() throws IOException {
    String renamed = Events.field("id", "int32") + "," + Events.field("Text", "string");
    run(
            "primary_keys: {public.t: [id]}\nsink: {warehouse: out, maintenance.enabled: false}\n",
            event("t", "c", 1),
            Events.of("public", "t", renamed, "c", "'after':{'id':2,'Text':'new'}"),
            event("t", "c", 3))
        .ok();
    assertThat(rowsOf("t"))
        .containsExactly("{'id':1,'Text':'c'}", "{'id':2,'Text':'new'}", "{'id':3,'Text':'c'}");
  }

  @Test
  void aDeleteHasTheSequenceOfItsOldRowUnlessThatIsOnlyAStandIn() throws IOException {
    String fields = Events.field("id", "int32") + ",{'field':'v','type':'int32','optional':false}";
    BiFunction<String, String, String> change =
        (op, row) ->
            Events.of("public", "t", fields, op, (op.equals("d") ? "'before':" : "'after':") + row);
    run(
            "primary_keys: {public.t: [id]}\n"
                + "sink: {warehouse: out, sequence_column: v, maintenance.enabled: false}\n",
            change.apply("c", "{'id':1,'v':5}"),
            change.apply("d", "{'id':1,'v':4}"),
            change.apply("c", "{'id':2,'v':5}"),
            change.apply("d", "{'id':2,'v':0}"),
            change.apply("d", "{'id':3,'v':5}"),
            change.apply("c", "{'id':3,'v':4}"))
        .ok();
    assertThat(rowsOf("t")).containsExactly("{'id':1,'v':5}");
  }
}
