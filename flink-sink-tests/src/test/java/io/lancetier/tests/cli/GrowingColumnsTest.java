package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobFileReader;
import io.lancetier.cli.job.JobGraphs;
import io.lancetier.engine.table.Scan;
import io.lancetier.formats.grow.GrowingRecords;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The columns are inferred from the first file, and the others arrive before the job runs. */
class GrowingColumnsTest extends Loads {
  private JobFile job(String format, String more, String sink) throws IOException {
    return JobFileReader.read(
        Files.writeString(
            dir.resolve("job.yaml"),
            """
            tables:
              - source: {connector: filesystem, path: in, format: %s}
                %s
                sink: {path: t.lance, maintenance.enabled: false, on_bad_row: dead_letter, dead_letter_path: dead.lance%s}
            """
                .formatted(format, more, sink)),
        Map.of());
  }

  private static void run(JobFile job) throws Exception {
    try (Cluster.Job running =
        Cluster.submit(
            JobGraphs.build(job, null, () -> Cluster.env(2, "restart-strategy.type", "none"))
                .getJobGraph(),
            null)) {
      running.awaitEnd();
    }
  }

  private List<String> reasons() {
    return Tables.rows(Tables.options(dir.resolve("dead.lance"))).stream()
        .map(row -> row.get("column").asText() + ": " + row.get("reason").asText())
        .toList();
  }

  @Test
  void laterFieldsBecomeColumnsAndNumbersWiden() throws Exception {
    file("in/1.json", "{'id':1,'n':1,'s':{'a':1},'items':[{'tags':['x']}],'day':'2026-01-31'}");
    JobFile job = job("json", "primary_key: [id]", "");
    run(job);
    file(
        "in/2.json",
        "{'id':2,'n':2.5,'s':{'a':2,'b':{'c':true}},'at':'2026-01-31T10:00:00Z','later':null}",
        "{'id':3,'items':[{'tags':[],'price':1.25}],'later':7}",
        "{'id':4,'n':'many'}",
        "{'id':5,'day':'soon'}",
        "not JSON",
        "{'id':6,'n':3}");
    run(job);

    assertThat(columns())
        .containsExactlyInAnyOrder(
            "id BIGINT",
            "n DOUBLE",
            "s ROW<a BIGINT, b ROW<c BOOLEAN>>",
            "items ARRAY<ROW<tags ARRAY<STRING>, price DOUBLE>>",
            "day DATE",
            "at TIMESTAMP_LTZ(6)",
            "later BIGINT");
    assertThat(
            Tables.<List<JsonNode>>with(
                    table(),
                    latest ->
                        Tables.rows(
                            latest, new Scan().columns(List.of("id", "n", "s", "items", "later"))))
                .stream()
                .map(row -> row.toString().replace('"', '\'')))
        .containsExactlyInAnyOrder(
            "{'id':1,'n':1,'s':{'a':1,'b':null},'items':[{'tags':['x'],'price':null}],'later':null}",
            "{'id':2,'n':2.5,'s':{'a':2,'b':{'c':true}},'items':null,'later':null}",
            "{'id':3,'n':null,'s':null,'items':[{'tags':[],'price':1.25}],'later':7}",
            "{'id':6,'n':3,'s':null,'items':null,'later':null}");
    assertThat(reasons())
        .hasSize(3)
        .allMatch(reason -> reason.contains("2.json, line"))
        .anyMatch(reason -> reason.startsWith("n: 'many'"))
        .anyMatch(reason -> reason.startsWith("day: 'soon'"));

    // A record without a later field erases it, as it would one of the first.
    file("in/2.json", "{'id':3}");
    run(job);
    assertThat(Tables.rows(table())).allMatch(row -> row.get("later").isNull());
  }

  @Test
  void noIntegerLosesADigitToAFraction() throws Exception {
    file("in/1.json", "{'id':1,'big':1,'real':1}");
    JobFile job = job("json", "primary_key: [id]", ", sink.parallelism: 1");
    file(
        "in/2.json",
        "{'id':2,'big':9007199254740993,'real':0.5}",
        "{'id':3,'big':0.5}",
        "{'id':4,'real':9007199254740993}",
        "{'id':4.5}");
    run(job);

    assertThat(columns()).containsExactly("id BIGINT", "big DECIMAL(38, 19)", "real DOUBLE");
    assertThat(Tables.rows(table()))
        .extracting(row -> row.get("big").decimalValue().stripTrailingZeros().toPlainString())
        .containsExactlyInAnyOrder("1", "9007199254740993", "0.5");
    assertThat(reasons())
        .hasSize(2)
        .anyMatch(reason -> reason.startsWith("real: ") && reason.contains("would lose digits"));
  }

  @Test
  void twoWritersAgreeOnANewColumnAndGrowthHasALimit() throws Exception {
    file("in/0.json", "{'id':0}");
    JobFile job = job("json", "", "");
    file("in/1.json", "{'id':1,'x':'one','s':{'a':1}}", "{'id':3}");
    file("in/2.json", "{'id':2,'x':2,'s':{'b':2}}", "{'id':4}");
    file(
        "in/3.json",
        IntStream.rangeClosed(0, GrowingRecords.MOST_NEW_FIELDS)
            .mapToObj(i -> "'f" + i + "':1")
            .collect(Collectors.joining(",", "{", "}")));
    run(job);

    assertThat(columns()).hasSize(3);
    assertThat(Tables.ids(table())).contains(0L, 2L, 3L, 4L).hasSize(6 - reasons().size());
    assertThat(reasons()).anyMatch(reason -> reason.contains("more than 1000 fields"));
  }

  @Test
  void aTableThatMayNotChangeMakesBadRowsOfThem() throws Exception {
    file("in/1.json", "{'id':1}");
    JobFile job = job("json", "", ", schema_evolution: none");
    file("in/2.json", "{'id':2,'x':1}", "{'id':3}");
    run(job);
    assertThat(Tables.ids(table())).containsExactly(1L, 3L);
    assertThat(reasons()).singleElement().asString().contains("'schema_evolution' is none");
  }

  @Test
  void anIntegerThatAnotherWriterHasLeftKeepsItsDigitsToo() throws IOException {
    file("a.csv", "n", "9007199254740993");
    load("a.csv").ok();
    file("b.json", "{'n':0.5}");
    load("b.json").ok();
    assertThat(columns()).containsExactly("n DECIMAL(38, 19)");
  }
}
