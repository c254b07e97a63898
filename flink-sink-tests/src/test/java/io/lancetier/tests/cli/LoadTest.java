package io.lancetier.tests.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.formats.infer.Sample;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.tests.support.Child;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadTest {
  private static final String FILMS =
      """
      {"zip": "00501", "mixed": 1, "big": 123456789012345678901234567890, "n": 9007199254740993, "x": 1, "v": [0.1, 2], "fine": [0.1234567890123, 1], "a.b": {"c": [1, null]}, "none": null}
      {"zip": "10001", "mixed": "two", "big": 1, "n": -1, "x": 2.5, "v": [0.25, 3.5], "fine": [1.5, 2], "tags": ["a"], "exact": 0.12345678901234567890123}
      """;
  private static final List<String> FILM_ROWS =
      List.of(
          "{zip:00501,mixed:1,big:123456789012345678901234567890,n:9007199254740993,x:1.0,v:[0.1,2.0],fine:[0.1234567890123,1.0],a_b:{c:[1,null]},none:null,tags:null,exact:null}",
          "{zip:10001,mixed:two,big:1,n:-1,x:2.5,v:[0.25,3.5],fine:[1.5,2.0],a_b:null,none:null,tags:[a],exact:0.12345678901234567890123}");

  @TempDir Path dir;

  private Cli load(String name, String text, Object... more) throws IOException {
    return load(Files.writeString(dir.resolve(name), text), more);
  }

  private Cli load(Path input, Object... more) {
    return Cli.run(
        Stream.concat(Stream.of("load", input, dir.resolve("t")), Stream.of(more)).toArray());
  }

  private List<String> rows(String table, Object... more) {
    return Cli.run(Stream.concat(Stream.of("scan", dir.resolve(table)), Stream.of(more)).toArray())
        .ok()
        .out()
        .replace("\"", "")
        .lines()
        .toList();
  }

  private Path gzip(String name, String text) throws IOException {
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(dir.resolve(name)))) {
      out.write(text.getBytes(UTF_8));
    }
    return dir.resolve(name);
  }

  @Test
  void inferenceLosesNothingAndPrintsColumnsThatAJobFileTakes() throws IOException {
    String printed = load("films.jsonl", FILMS).ok().err();
    assertThat(rows("t")).isEqualTo(FILM_ROWS);
    assertThat(Cli.run("inspect", dir.resolve("t")).ok().out())
        .contains("v VECTOR<FLOAT, 2>", "fine VECTOR<DOUBLE, 2>");
    assertThat(dir.toFile().list()).containsExactlyInAnyOrder("films.jsonl", "t");

    String job =
        "tables:\n  - source: {connector: filesystem, path: films.jsonl, format: json}\n"
            + printed.lines().filter(line -> line.startsWith("    ")).collect(joining("\n"))
            + "\n      path: pasted\n";
    assertThat(Cli.run("run", Files.writeString(dir.resolve("job.yaml"), job)).ok().err())
        .doesNotContain("Columns for");
    assertThat(rows("pasted")).isEqualTo(FILM_ROWS);
  }

  @Test
  void spellingsOfANameAreInferredAsOneColumnUnlessARecordHasBoth() throws IOException {
    load(
            "a.json",
            """
            {"id": 1, "t": "a"}
            {"ID": 2, "T": "b", "t": "c"}
            {"Id": 3}
            """)
        .ok();
    assertThat(rows("t"))
        .containsExactly("{id:1,t:a,T:null}", "{id:2,t:c,T:b}", "{id:3,t:null,T:null}");
  }

  @Test
  void aFolderOfArraysAndIndentedObjectsGzippedOrNot() throws IOException {
    Files.createDirectory(dir.resolve("in"));
    gzip(
        "in/1.json.gz",
        IntStream.range(0, 9000)
            .mapToObj(id -> "{\"id\": " + id + ", \"s\": \"]}" + id + "\"}")
            .collect(joining(",", "\uFEFF [", ", 7]")));
    Files.writeString(
        dir.resolve("in/2.json"), "{\r\n  \"id\": 0,\r\n  \"s\": \"later\"\r\n}\r\n{\"id\": 9000}");
    Files.writeString(dir.resolve("in/_SUCCESS"), "");
    load(
            dir.resolve("in"),
            "--key",
            "id",
            "-o",
            "on_bad_row=dead_letter",
            "-o",
            "dead_letter_path=" + dir.resolve("dead"))
        .ok();
    assertThat(rows("t"))
        .hasSize(9001)
        .contains("{id:0,s:later}", "{id:8999,s:]}8999}", "{id:9000,s:null}");
    assertThat(rows("dead"))
        .singleElement()
        .asString()
        .contains("not a JSON object", "1.json.gz, line 1", "row:7");
  }

  @Test
  void theTablesTypesWinAndNewFieldsAreAdded() throws IOException {
    load("a.jsonl", "{\"id\": 1, \"code\": \"x\", \"price\": 1.5}").ok();
    load("b.csv", "ID,code,price,new\n2,7,3,true\n").ok();
    assertThat(rows("t"))
        .containsExactly("{id:1,code:x,price:1.5,new:null}", "{id:2,code:7,price:3.0,new:true}");
    assertThat(rows("t", "--version", "2")).containsExactly("{id:1,code:x,price:1.5}");
    assertThat(Cli.run("scan", dir.resolve("t"), "--version", "99").err())
        .contains("has no version 99");
  }

  @Test
  void afterTheSampleANewFieldIsStillFoundAndAMisfitIsABadRow() throws IOException {
    String text = "a".repeat(Sample.MAX_CHARS / 1000);
    String json =
        "{'id': 1, 'x': 0.5, 'at': [{'a': 1}], 'text': '%s'}\n".formatted(text).repeat(1000)
            + """
            {'id': '007'}
            {'id': 2, 'x': 0.1234567890123456789012}
            {'id': 3, 'late': 1}
            {'id': 4, 'late': 1.5}
            {'id': 5, 'at': [{'b': true}]}
            """;
    assertThat(load("in.jsonl", Events.json(json), "-o", "on_bad_row=skip").ok().out())
        .contains("2 bad rows skipped");
    assertThat(rows("t", "--columns", "id,late,at", "--filter", "id > 1"))
        .containsExactly(
            "{id:3,late:1.0,at:null}",
            "{id:4,late:1.5,at:null}",
            "{id:5,late:null,at:[{a:null,b:true}]}");

    Path folder = Files.createDirectory(dir.resolve("csv"));
    Files.writeString(folder.resolve("1.csv"), "id,text\n" + ("1," + text + "\n").repeat(1001));
    Files.writeString(folder.resolve("2.csv"), "id,later\n6,true\n");
    load(folder).ok();
    assertThat(rows("t", "--columns", "later", "--filter", "id = 6"))
        .containsExactly("{later:true}");
  }

  @Test
  void aResumedJobKeepsItsColumnsAndAFreshOneDoesNot() throws IOException {
    Path job =
        Files.writeString(
            dir.resolve("job.yaml"),
            "state_dir: state\n"
                + "tables: [{source: {connector: filesystem, path: in.jsonl, format: json}, sink:"
                + " {path: t}}]");
    Files.writeString(dir.resolve("in.jsonl"), "{\"id\": 1, \"v\": [0.5, 1]}");
    Cli.run("run", job).ok();
    assertThat(dir.resolve("state/columns.json"))
        .hasSameTextualContentAs(Checkout.GOLDEN.resolve("columns-1.json"));

    // As a run leaves it that is killed before its first checkpoint.
    Files.writeString(
        dir.resolve("state/run.json"),
        "{\"format\":1,\"state_dir\":\"%s\",\"job_id\":\"0\",\"checkpoints\":\"file:%s\"}"
            .formatted(dir.resolve("state"), dir.resolve("none")));
    Files.writeString(dir.resolve("in.jsonl"), "{\"id\": 2, \"late\": 1}");
    assertThat(Cli.run("run", job).ok().err()).contains("from 1 record").doesNotContain("late:");
    assertThat(rows("t")).containsExactly("{id:1,v:[0.5,1.0],late:null}", "{id:2,v:null,late:1}");
    assertThat(Cli.run("run", job, "--fresh").ok().err()).contains("late: BIGINT");
  }

  @Test
  void eachFileCanBeOneRow() throws IOException {
    Files.createDirectory(dir.resolve("in"));
    Files.write(dir.resolve("in/a.png"), new byte[] {10, -1, 13, 10});
    Files.write(dir.resolve("in/empty.gz"), new byte[0]);
    Files.write(
        Files.createDirectory(dir.resolve("in/_raw")).resolve("_DSC0001.png"), new byte[] {1});
    for (String name : List.of("_SUCCESS", ".DS_Store", ".hidden.png")) {
      Files.write(dir.resolve("in/" + name), new byte[0]);
    }
    assertThat(load(dir.resolve("in"), "--format", "whole-file", "--key", "path").ok().err())
        .contains("1 file or folder", ".hidden.png");
    load(
            Files.move(dir.resolve("in"), dir.resolve("moved")),
            "--format",
            "whole-file",
            "--key",
            "path")
        .ok();
    assertThat(rows("t"))
        .containsExactlyInAnyOrder(
            "{path:a.png,bytes:Cv8NCg==}",
            "{path:empty.gz,bytes:}",
            "{path:_raw/_DSC0001.png,bytes:AQ==}");
  }

  @Test
  void aTableThatIsKeyedByAbsolutePathsGoesOnWithThem() throws IOException {
    for (String year : List.of("2023", "2024")) {
      Files.writeString(Files.createDirectory(dir.resolve(year)).resolve("a.png"), year);
    }
    // As release 0.1 wrote them, before the folder moved.
    load(
            dir.resolve("2023"),
            "--format",
            "whole-file",
            "--key",
            "path",
            "-o",
            "whole-file.path-prefix=/old/2023/")
        .ok();
    Files.writeString(dir.resolve("2023/b.png"), "b");
    for (String year : List.of("2023", "2024", "2024")) {
      load(dir.resolve(year), "--format", "whole-file", "--key", "path").ok();
    }
    assertThat(rows("t", "--columns", "path"))
        .containsExactlyInAnyOrder(
            "{path:/old/2023/a.png}", "{path:/old/2023/b.png}", "{path:" + dir + "/2024/a.png}");
  }

  @Test
  void anOverwriteWhoseSourceMatchesNoFileIsRefused() throws IOException {
    load("_named.json", "{\"id\": 1}").ok();
    Path folder = Files.createDirectory(dir.resolve("in"));
    Files.writeString(folder.resolve("a.json"), "");
    Cli refused =
        load(
            folder,
            "--format",
            "json",
            "-o",
            "write_mode=overwrite",
            "-o",
            "source.path.regex-pattern=.*jsonl");
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err()).contains("matches no file");
    assertThat(rows("t")).containsExactly("{id:1}");
    load(folder, "-o", "write_mode=overwrite").ok();
    assertThat(rows("t")).isEmpty();
  }

  @Test
  void jsonNamesMatchAsCsvHeadersDo() throws IOException {
    load("a.json", "{\"id\": 1, \"first_name\": \"a\", \"at\": {\"zip\": 1}}", "--key", "id").ok();
    load("b.json", "{\"ID\": 1, \"First Name\": \"b\", \"At\": {\"ZIP\": 2}}", "--key", "id").ok();
    assertThat(rows("t")).containsExactly("{id:1,first_name:b,at:{zip:2}}");

    Files.writeString(
        dir.resolve("c.json"),
        Events.json(
            """
            {'_id': {'oid': ['x']}, 'NAME': 'alike', 'id': 1, 'name': 'exact'}
            {'Id': 2, 'Name': 'first', 'NAME': 'second'}
            {'Id': 'bad'}
            """));
    Files.writeString(
        dir.resolve("d.json"),
        Events.json(
            """
            {'op_type': 'I', 'after': {'ID': 1, 'NAME': 'kept'}}
            {'op_type': 'U', 'before': {'ID': 1}, 'after': {'ID': 2}}
            """));
    Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                tables:
                  - source: {connector: filesystem, path: c.json, format: json}
                    columns: {id: INT, name: STRING}
                    sink: {path: c, on_bad_row: skip}
                  - source: {connector: filesystem, path: d.json, format: ogg-json}
                    columns: {id: INT NOT NULL, name: STRING}
                    primary_key: [id]
                    sink: {path: d}
                """))
        .ok();
    assertThat(rows("c")).containsExactly("{id:1,name:exact}", "{id:2,name:first}");
    assertThat(rows("d")).containsExactly("{id:2,name:kept}");
  }

  @Test
  void aRecordThatIsTooLongForTheHeapIsNamed() throws Exception {
    String text = "y".repeat(30 << 20);
    Map<String, String> files =
        Map.of(
            "a.json",
            "{\"t\":\"" + text + "\"}",
            "b.json",
            "[{\"t\":\"" + text + "\"}]",
            "c.csv",
            "t\n\"" + text.replace("yyyyyyyy", "yyyyyyy\n") + "\"");
    for (String name : files.keySet()) {
      Files.writeString(dir.resolve(name), files.get(name));
      try (Child load = Child.cli(dir, Map.of("JDK_JAVA_OPTIONS", "-Xmx96m"), "load", name, "t")) {
        assertThat(load.process().waitFor()).isPositive();
        assertThat(load.output())
            .contains(name, "LANCE_TIER_JAVA_OPTS=-Xmx")
            .doesNotContain("\tat ");
      }
    }
  }

  @Test
  void aRefusalNamesItsCauseAndCreatesNothing() throws IOException {
    Map<String, String> causes =
        Map.of(
            "a.avro|x", "Not an Avro data file",
            "a.xlsx|x", "--format",
            "a.json|", "no records",
            "b.json|not json", "malformed JSON",
            "c.json|[{\"a\": 1}, {\"a\" 2}]", "malformed JSON at line 1",
            "d.json|{\"a.b\": 1, \"a_b\": 2}", "Two fields",
            "a.json.gz|{}", "not compressed as its name says",
            "a.parquet|{}", "as Parquet",
            "a.csv|1,kettle\n2,pan", "'csv.header'");
    for (Map.Entry<String, String> cause : causes.entrySet()) {
      String[] file = cause.getKey().split("\\|", -1);
      Cli result = load(file[0], file[1]);
      assertThat(result.err()).contains(cause.getValue()).hasLineCount(1);
      assertThat(result.status()).isEqualTo(2);
    }
    assertThat(load(dir).err()).contains("inside the input");
    assertThat(dir.toFile().list()).hasSize(causes.size());
  }

  @Test
  void theReadmeLoadsAndSearchesAFile() throws IOException {
    Path examples = Checkout.examples(dir.resolve("config-examples"));
    List<Cli> results = new ArrayList<>();
    for (String line : Files.readAllLines(Checkout.ROOT.resolve("README.md"))) {
      if (line.matches("bin/lance-tier (load|scan) .*")) {
        results.add(
            Cli.run(
                    Pattern.compile("\"([^\"]*)\"|\\S+")
                        .matcher(line)
                        .results()
                        .skip(1)
                        .map(
                            word ->
                                (word.group(1) != null ? word.group(1) : word.group())
                                    .replaceFirst("^config-examples", examples.toString()))
                        .toArray())
                .ok());
      }
    }
    assertThat(results.get(1).out().lines())
        .hasSize(3)
        .allMatch(row -> row.contains("bread") && row.contains("_score"));
  }

  @Test
  void wordsAndPhrasesAreSearchedWithTheDeclaredSettings() throws IOException {
    load(
            "in.csv",
            "id,text\n1,Häuser am roten Fluss\n2,ein Haus mit Fluss und roten Rosen\n3,nichts\n",
            "-o",
            "index.text.type=inverted")
        .ok();
    assertThat(rows("t", "--search", "text=haus", "--columns", "id"))
        .singleElement()
        .asString()
        .startsWith("{id:2,_score:");
    assertThat(Cli.run("scan", dir.resolve("t"), "--search", "text=\"roten Fluss\"").err())
        .contains("index.text.with_position=true");
    assertThat(Cli.run("scan", dir.resolve("t"), "--search", "id=1").err())
        .contains("index.id.type=inverted");

    Cli.run(
            "maintain",
            dir.resolve("t"),
            "-o",
            "index.text.type=inverted",
            "-o",
            "index.text.with_position=true",
            "-o",
            "index.text.language=german")
        .ok();
    assertThat(rows("t", "--search", "text=haus")).hasSize(2);
    assertThat(rows("t", "--search", "text=haus", "--filter", "id > 1", "--limit", "1"))
        .singleElement()
        .asString()
        .startsWith("{id:2,");
    assertThat(rows("t", "--search", "text=\"roten Fluss\""))
        .singleElement()
        .asString()
        .startsWith("{id:1,");
  }

  @Test
  void aFileFormatThatComesTooLateIsWarnedOf() throws IOException {
    assertThat(load("a.jsonl", "{\"id\": 1}", "-o", "file_format_version=2.2").ok().err())
        .doesNotContain("warning");
    assertThat(load("b.jsonl", "{\"id\": 2}", "-o", "file_format_version=2.1").ok().err())
        .contains("warning: ", "keeps its file format 2.2");
  }
}
