package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class JobFileTest {
  private static final String JOB =
      """
      name: test
      flink:
        parallelism.default: 1
      tables:
        - source:
            connector: filesystem
            path: input
            format: json
          columns:
            id: BIGINT NOT NULL
            text: STRING
          sink:
            path: out/t.lance
            batch_size: 100
      """;
  private static final String CSV_JOB = JOB.replace("json", "csv");

  @TempDir Path dir;

  private Cli run(String job, String input) throws IOException {
    Files.writeString(dir.resolve("input"), input);
    return Cli.run(Map.of("SIZE", "5"), "run", Files.writeString(dir.resolve("job.yaml"), job));
  }

  private String rows(String table) {
    return Tables.rows(Tables.options(dir.resolve("out").resolve(table)))
        .toString()
        .replace("\"", "");
  }

  @Test
  void filesAsWindowsSavesThemBehaveLikeCleanOnes() throws IOException {
    run(
            "\uFEFF" + JOB.replace("100", "${SIZE}").replace("\n", "\r\n\t\r\n").strip(),
            "\uFEFF{\"id\": 1, \"text\": \"a\"}\r\n\r\n  \r\n{\"id\": 2, \"other\": [{}]}")
        .ok();
    assertThat(rows("t.lance")).isEqualTo("[{id:1,text:a}, {id:2,text:null}]");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\uFEFFid,text\r\n1,\"a,\nb\"\r\n\r\n2,c",
        "Text,extra, ID \n\"a,\nb\",x,1\nc,x,2\n",
        "1,\"a,\nb\"\n,\n2,c\n"
      })
  void aCsvHeaderNeverBecomesARow(String input) throws IOException {
    run(CSV_JOB, input).ok();
    assertThat(rows("t.lance")).isEqualTo("[{id:1,text:a,\\nb}, {id:2,text:c}]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          id,text/"",""/" "," "/,/ /id,text/1,a | [{id:,text:}, {id: ,text: }, {id:id,text:text}, {id:1,text:a}]
          "",""/id,text/1,a/\uFEFFid,text/2,b   | [{id:1,text:a}, {id:2,text:b}]
          """)
  void everyRecordOfTextIsARow(String lines, String expected) throws IOException {
    run(CSV_JOB.replace("BIGINT", "STRING"), lines.replace('/', '\n')).ok();
    assertThat(rows("t.lance")).isEqualTo(expected);
  }

  @Test
  void aBlankRecordThatDoesNotFitIsCountedAndARepeatedHeaderIsNot() throws IOException {
    String job = CSV_JOB.replace("batch_size: 100", "on_bad_row: skip");
    assertThat(run(job, "\"\",\"\"\n1,a\n").ok().out()).contains("1 bad row skipped");
    assertThat(run(job, "id,text\n2,b\nid,text\n3,c\n").ok().out()).doesNotContain("bad row");
    assertThat(rows("t.lance")).isEqualTo("[{id:1,text:a}, {id:2,text:b}, {id:3,text:c}]");
  }

  @Test
  void aFirstLineThatCouldBeEitherIsNotGuessedAt() throws IOException {
    String allText = CSV_JOB.replace("BIGINT", "STRING");
    assertThat(run(allText, "key,body\n1,a\n").err()).contains("'csv.header'");
    run(allText.replace("format: csv", "format: csv\n      csv.header: true"), "key,body\n1,a\n")
        .ok();
    assertThat(rows("t.lance")).isEqualTo("[{id:1,text:a}]");
  }

  @Test
  void aHeaderThatNamesOnlySomeColumnsIsNeitherARowNorMisread() throws IOException {
    assertThat(run(CSV_JOB, "2024,text\n1,a\n").err()).contains("'csv.header'");
    assertThat(
            run(
                    CSV_JOB.replace("format: csv", "format: csv\n      csv.header: true"),
                    "text,key\n1,2\n")
                .err())
        .contains("not in their order");
    assertThat(rows("t.lance")).isEqualTo("[]");
  }

  @Test
  void aStrayQuoteSpoilsOneLineUnlessItSpansLines() throws IOException {
    String job = CSV_JOB.replace("batch_size: 100", "on_bad_row: skip");
    assertThat(run(job, "1,a\n2,\"b\n3,c\n4,\"de\"\n").err()).contains("Check its quotes");
    assertThat(run(job, "1,a\n2,\"5\" disk\n\"3\"x,c\n4,\"d\"e\n5,f\n").ok().out())
        .contains("3 bad rows skipped");
    assertThat(rows("t.lance")).isEqualTo("[{id:1,text:a}, {id:5,text:f}]");
  }

  @Test
  void anObjectIsKeptAsItsTextAndASlipInAFlinkSettingIsPointedOut() throws IOException {
    assertThat(
            run(
                    JOB.replace("parallelism", "paralelism"),
                    "{\"id\":1,\"text\":[1e99999999999,1.10]}")
                .ok()
                .err())
        .contains("job.yaml:3:3", "Did you mean 'parallelism.default'");
    assertThat(rows("t.lance")).isEqualTo("[{id:1,text:[1e99999999999,1.10]}]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "{\"id\": 2, | malformed JSON",
        "{\"text\": \"x\"} | column 'id': the value is null",
        "{\"id\": 2.5} | column 'id': '2.5'"
      })
  void aBadRecordFailsTheJobAtOnce(String record, String cause) throws IOException {
    // The first checkpoint comes at a random time within the interval, and would commit row 1.
    String job = JOB.replace("parallelism.default: 1", "execution.checkpointing.interval: 1000d");
    Cli result = run(job, "{\"id\": 1}\n" + record + "\n");
    assertThat(result.status()).isOne();
    assertThat(result.err()).contains(cause, "on_bad_row").hasLineCount(1);
    assertThat(rows("t.lance")).isEqualTo("[]");
  }

  @Test
  void unreadableRecordsGoToTheDeadLettersWithTheirLine() throws IOException {
    String job =
        JOB.replace(
                "text: STRING",
                "small: TINYINT\n"
                    + "      price: DECIMAL(4, 2)\n"
                    + "      at: TIMESTAMP_LTZ(3)\n"
                    + "      clock: TIME(6)")
            .replace(
                "batch_size: 100",
                "on_bad_row: dead_letter\n      dead_letter_path: out/dead.lance");
    Cli result =
        run(
                job,
                "{\"id\":1,\"small\":200}\n"
                    + "{\"id\":2,\"price\":100}\n"
                    + "not json\n"
                    + "{\"id\":3,\"clock\":\"12:00:00.123456\"}\n"
                    + "{\"id\":\"4\",\"small\":-1.0,\"price\":1.5,\"at\":\"2026-01-01"
                    + " 01:00:00+01:00\"}\n")
            .ok();
    assertThat(result.out()).contains("4 bad rows went to");
    assertThat(rows("t.lance"))
        .isEqualTo("[{id:4,small:-1,price:1.5,at:2026-01-01T00:00:00Z,clock:null}]");
    assertThat(rows("dead.lance"))
        .contains("column:small", "column:price", "column:clock", "row:not json", "input, line 3");
  }

  @Test
  void twoTablesRunInOneBatchJobAndAMismatchIsRefusedUpFront() throws IOException {
    String second =
        JOB.substring(JOB.indexOf("  - source"))
            .replace("t.lance", "u.lance")
            .replace("    sink:", "    primary_key: id\n    sink:");
    run(
            JOB.replace("parallelism.default: 1", "execution.runtime-mode: batch") + second,
            "{\"id\": 1, \"text\": \"a\"}\n{\"id\": 1, \"text\": \"b\"}\n")
        .ok();
    assertThat(List.of(rows("t.lance"), rows("u.lance")))
        .containsExactly("[{id:1,text:a}, {id:1,text:b}]", "[{id:1,text:b}]");
    Cli refused = run(JOB.replace("STRING", "INT"), "");
    assertThat(refused.status()).isEqualTo(2);
    assertThat(refused.err())
        .contains("column 'text' is INT in the stream and STRING in the table");
  }
}
