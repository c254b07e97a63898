package io.lancetier.tests.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the commands make of their options, on a table whose last row no index has taken in. */
class ScanAnswersTest {
  @TempDir static Path dir;
  private static Path table;
  private static long indexedVersion;

  @BeforeAll
  static void load() throws IOException {
    table = dir.resolve("t.lance");
    Path first =
        Files.writeString(
            dir.resolve("first.jsonl"),
            """
            {"id": 1, "n": 1, "s": "job_a", "text": "red wine", "v": [9.5, 0.5]}
            {"id": 2, "n": 5, "s": "jobs", "text": "wine, red", "v": [0.5, 0.5]}
            {"id": 3, "n": null, "s": "job-b", "text": "plain soup", "v": [-1.0, 0.5]}
            """);
    command(
            "load~%s~%s~-o~index.s.type=btree~-o~index.text.type=inverted~-o~index.text.with_position=true~-o~index.v.type=ivf_flat~-o~index.v.metric=cosine"
                .formatted(first, table))
        .ok();
    indexedVersion = Tables.version(Tables.options(table));
    Path second =
        Files.writeString(
            dir.resolve("second.jsonl"),
            "{\"id\": 4, \"s\": \"task\", \"text\": \"a fine red wine\", \"v\": [0.0, 1.0]}");
    Cli.run("load", second, table, "-o", "maintenance.enabled=false").ok();
  }

  private static Cli command(String words) {
    return Cli.run((Object[]) words.split("~", -1));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          --filter~n NOT IN (1,10) OR n NOT IN (5,15)  | 12
          --filter~starts_with(s, 'job_')              | 1
          --filter~s LIKE 'job\\_%'                    | 1
          --nearest~v=1,0                              | 1243
          --nearest~v=1,0~-o~vector.metric=l2          | 2431
          --search~text="red wine"                     | 14
          --search~text="red wine"~--filter~id > 1     | 4
          -o~read.filter=id > 1~--filter~id < 4        | 23
          -o~read.limit=3~--limit~9                    | 123
          -o~read.limit=3~--limit~1                    | 1
          -o~read.limit=0~-o~read.mode=snapshot        | ^^
          """)
  void scanGivesTheseRows(String arguments, String ids) {
    Stream<String> rows = command("scan~" + table + "~" + arguments).ok().out().lines();
    assertThat(rows.map(row -> row.replaceFirst("\\{\"id\":(\\d).*", "$1")).collect(joining()))
        .isEqualTo(ids);
  }

  @Test
  void columnsAndVersionsAreChosenByProperties() {
    assertThat(Cli.run("scan", table, "-o", "read.columns=s, id", "--limit", "1").ok().out())
        .isEqualTo("{\"s\":\"job_a\",\"id\":1}\n");
    assertThat(Cli.run("scan", table, "--search", "text=soup", "--columns", "id").ok().out())
        .matches("\\{\"id\":3,\"_score\":[\\d.]+}\n");
    assertThat(Cli.run("inspect", table, "-o", "read.version=" + indexedVersion).ok().out())
        .contains("version " + indexedVersion + ",", " 3 rows, 0 deleted");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          scan~TABLE~-o~read.mode=changelog              | 'read.mode' must be snapshot
          scan~TABLE~-o~index.n.type=btree               | 'index.n.type' does not apply to scan
          scan~TABLE~-o~vector.nprobes=3                 | only with --nearest
          scan~TABLE~-o~read.columns=id~--columns~s      | not both
          scan~TABLE~-o~read.version=1~--version~2       | not both
          scan~TABLE~-o~read.columns=di                  | 'read.columns' names 'di'
          scan~TABLE~-o~read.filter=nope = 1             | Check read.filter
          inspect~TABLE~-o~read.tag=none                 | has no tag 'none'
          inspect~TABLE~-o~read.filter=id = 1            | 'read.filter' does not apply to inspect
          maintain~TABLE~-o~read.version=1               | 'read.version' does not apply to maintain
          maintain~TABLE~-o~write.mode=overwrite         | 'write.mode' does not apply to maintain
          maintain~TABLE~-o~s.compression=zstd           | 's.compression' does not apply to maintain
          load~DIR/second.jsonl~DIR/new~-o~read.limit=1  | 'read.limit' does not apply to a table that is written
          load~DIR/second.jsonl~DIR/new~-o~csv.field-delimiter=; | csv.field-delimiter
          run~DIR/job.yaml                               | job.yaml:3:23: 'read.filter' does not apply
          """)
  void anOptionThatWouldBeIgnoredIsRefused(String words, String cause) throws IOException {
    Files.writeString(
        dir.resolve("job.yaml"),
        """
        tables:
          - source: {connector: filesystem, path: second.jsonl, format: json}
            sink: {path: new, read.filter: id = 1}
        """);
    Cli refused = command(words.replace("TABLE", table.toString()).replace("DIR", dir.toString()));
    assertThat(refused.err()).contains(cause);
    assertThat(refused.status()).isEqualTo(2);
    assertThat(dir.resolve("new")).doesNotExist();
  }

  @Test
  void aFilterThatIsTooDeepSaysSo() {
    String filter = "(id = 9 OR id < 9 AND ".repeat(30) + "id = 1" + ")".repeat(30);
    assertThat(Cli.run("scan", table, "--filter", filter).err())
        .contains("nested too deeply")
        .doesNotContain("quotes");
  }
}
