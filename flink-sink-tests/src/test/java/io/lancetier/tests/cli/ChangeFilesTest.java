package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Job files that read changes from files into a table with a primary key. */
class ChangeFilesTest {
  private static final String JOB =
      """
      flink:
        parallelism.default: 2
        execution.runtime-mode: %s
      tables:
        - source:
            connector: filesystem
            path: input
            format: %s
          columns:
            revision: INT NOT NULL
            id: BIGINT
          primary_key: [id]
          sink:
            path: t.lance
            on_bad_row: dead_letter
            dead_letter_path: dead.lance
      """;

  @TempDir Path dir;

  private void run(String mode, String format) throws IOException {
    Cli.run("run", Files.writeString(dir.resolve("job.yaml"), JOB.formatted(mode, format))).ok();
  }

  private void input(String name, List<String> lines) throws IOException {
    Files.write(
        Files.createDirectories(dir.resolve("input")).resolve(name),
        lines.stream().map(line -> line.replace('\'', '"')).toList());
  }

  private String revisions() {
    return new TreeMap<>(Tables.revisions(Tables.options(dir.resolve("t.lance")))).toString();
  }

  @ParameterizedTest
  @ValueSource(strings = {"streaming", "batch"})
  void aFoldersFilesApplyInTheOrderOfTheirNames(String mode) throws IOException {
    for (int day = 12; day > 0; day--) {
      int revision = day;
      input(
          "day-" + day + ".jsonl",
          IntStream.rangeClosed(day, 12)
              .mapToObj(id -> "{'id':" + id + ",'revision':" + revision + "}")
              .toList());
    }
    run(mode, "json");
    assertThat(Tables.revisions(Tables.options(dir.resolve("t.lance"))))
        .hasSize(12)
        .allSatisfy((id, revision) -> assertThat((long) revision).isEqualTo(id));
  }

  @Test
  void debeziumEventsAreReadStrictly() throws IOException {
    input(
        "events",
        List.of(
            "{'op':'c','before':null,'after':{'id':1,'revision':1}}",
            "{'schema':{'op':'x'},'payload':{'op':'r','after':{'id':2,'revision':1},'source':{'op':[]}}}",
            "{'op':'c','after':{'id':3,'revision':1}}",
            "{'op':'c','after':{'id':4,'revision':1}}",
            "{'op':'u','before':{'id':1,'revision':1},'after':{'id':1,'revision':null}}",
            "{'op':'u','before':{'id':2,'revision':1},'after':{'id':2,'revision':3000000000}}",
            "{'op':'u','before':{'id':3,'revision':'unreadable'},'after':{'id':30,'revision':2}}",
            "{'op':'d','before':{'id':4},'after':null}",
            "{'op':'u','before':null,'after':{'id':5,'revision':2}}",
            "{'op':'x'}",
            "poison"));
    run("streaming", "debezium-json");
    assertThat(revisions()).isEqualTo("{1=1, 2=1, 5=2, 30=2}");
    assertThat(Tables.rows(Tables.options(dir.resolve("dead.lance"))))
        .extracting(row -> row.get("column").asText() + " " + row.get("kind").asText())
        .containsExactlyInAnyOrder(
            "revision update_after", "revision null", "null null", "null null");
  }

  @Test
  void aBadUpdateLeavesTheOldRow() throws IOException {
    input(
        "events",
        List.of(
            "{'type':'insert','data':{'id':1,'revision':1}}",
            "{'type':'insert','data':{'id':2,'revision':1}}",
            "{'type':'insert','data':{'id':3,'revision':1}}",
            "{'type':'update','data':{'id':1,'revision':null},'old':{'revision':1}}",
            "{'type':'update','data':{'id':2,'revision':null},'old':{'revision':1}}",
            "{'type':'delete','data':{'id':2,'revision':null}}",
            "{'type':'update','data':{'id':30,'revision':null},'old':{'id':3}}"));
    run("streaming", "maxwell-json");
    assertThat(revisions()).isEqualTo("{1=1}");
  }
}
