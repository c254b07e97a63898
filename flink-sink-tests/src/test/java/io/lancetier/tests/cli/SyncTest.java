package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.table.HistoryEntry;
import io.lancetier.engine.table.Lineage;
import io.lancetier.engine.table.Scan;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class SyncTest extends Loads {
  private Map<String, Long> addresses(String key) {
    return Tables.with(table(), latest -> Tables.rows(latest, new Scan().withAddresses())).stream()
        .collect(
            Collectors.toMap(
                row -> row.get(key).asText(), row -> row.get(Scan.ADDRESS).asLong(), Math::min));
  }

  @Test
  void rowsThatAreGoneAreDeletedAndUnchangedOnesStayWhereTheyAre() throws IOException {
    file(
        "in/1.json",
        "{'id':1,'v':[1.5,null],'s':{'a':'x'}}",
        "{'id':2,'v':[],'s':null}",
        "{'id':3,'s':{'a':'x'}}",
        "{'id':4}");
    load("in", "--key", "id", "--sync").ok();
    Map<String, Long> before = addresses("id");
    file(
        "in/1.json",
        "{'id':5}",
        "{'id':2,'v':[7.5]}",
        "{'id':3,'s':{'a':'y'}}",
        "{'id':1,'v':[1.5,null],'s':{'a':'x'}}",
        "{'id':2,'v':[],'s':null}");
    long version = Tables.version(table());
    load("in", "--sync").ok();

    assertThat(rows())
        .containsExactly(
            "{'id':1,'v':[1.5,null],'s':{'a':'x'}}",
            "{'id':2,'v':[],'s':null}",
            "{'id':3,'v':null,'s':{'a':'y'}}",
            "{'id':5,'v':null,'s':null}");
    assertThat(addresses("id"))
        .containsEntry("1", before.get("1"))
        .containsEntry("2", before.get("2"))
        .doesNotContainEntry("3", before.get("3"));
    assertThat(
            Tables.<Long>with(
                table(),
                latest ->
                    Lineage.after(latest, version).entries().stream()
                        .filter(entry -> entry.kind() == HistoryEntry.Kind.ROWS)
                        .count()))
        .isOne();
  }

  @Test
  void blobsAndChunkedDocumentsAreComparedWhole() throws IOException {
    String text = "Some words, and then some more of them. ".repeat(5);
    file(
        "in.json",
        "{'id':1,'text':'" + text + "','b':'AQI='}",
        "{'id':2,'text':'" + text + "','b':null}",
        "{'id':3,'text':'" + text + "','b':'AQI='}",
        "{'id':4,'text':'" + text + "'}");
    load(
            "in.json",
            "--key",
            "id",
            "-o",
            "chunk.column=text",
            "-o",
            "chunk.size=50",
            "-o",
            "b.type=blob")
        .ok();
    Map<String, Long> before = addresses("id");
    file(
        "in.json",
        "{'id':1,'text':'" + text + "','b':'AQI='}",
        "{'id':2,'text':'" + text + "','b':null}",
        "{'id':3,'text':'" + text + "','b':'AQM='}",
        "{'id':4,'text':'" + text + "!'}");
    load("in.json", "--sync").ok();

    assertThat(
            addresses("id").entrySet().stream()
                .filter(before.entrySet()::contains)
                .map(Map.Entry::getKey))
        .containsExactlyInAnyOrder("1", "2");
    assertThat(
            Tables.rows(table()).stream()
                .filter(row -> row.get("id").asInt() == 1)
                .map(row -> row.get("text").asText())
                .collect(Collectors.joining()))
        .isEqualTo(text);
  }

  @Test
  void itNeedsAKeyAndAnInput() throws IOException {
    file("in/1.csv", "id", "1");
    assertThat(load("in", "--sync").err()).contains("needs a primary key");
    assertThat(dir.resolve("t.lance")).doesNotExist();
    assertThat(
            load(
                    "in",
                    "--key",
                    "id",
                    "--sync",
                    "--format",
                    "csv",
                    "-o",
                    "source.path.regex-pattern=none")
                .err())
        .contains("would empty");
  }
}
