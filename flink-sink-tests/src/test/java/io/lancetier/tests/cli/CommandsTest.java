package io.lancetier.tests.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.cli.Cli;
import io.lancetier.cli.Main;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.table.Metric;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.IndexOracle;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandsTest {
  @TempDir Path dir;

  @Test
  void theQuickstartWritesItsInputAndARerunStartsAnew() throws IOException {
    Path job = Checkout.examples(dir).resolve("quickstart.yaml");

    Path table = dir.resolve("out/notes.lance");
    Cli first = Cli.run("run", job).ok();
    assertThat(first.out()).startsWith("Wrote 1,000 rows to " + table);
    List<String> input =
        Files.readAllLines(dir.resolve("data/notes.jsonl")).stream()
            .map(line -> line.replaceFirst("(-\\d\\d) (\\d\\d:)", "$1T$2"))
            .toList();
    assertThat(Cli.run("scan", table).ok().out().lines()).isEqualTo(input);
    Cli.run("run", job).ok();
    JsonNode report = StoredJson.MAPPER.readTree(Cli.run("inspect", table, "--json").ok().out());
    assertThat(
            Stream.of("rows", "deleted_rows", "fragments", "reuse_index_entries")
                .map(field -> report.get(field).asInt()))
        .containsExactly(
            2000, 0, Tables.with(Tables.options(table), Snapshot::fragments).size(), 0);
    assertThat(report.get("sinks")).hasSize(2);
    assertThat(Cli.run("inspect", table).ok().out())
        .contains("embedding VECTOR<FLOAT, 8>", "2,000 rows");
    assertThat(
            Cli.run("scan", table, "--filter", "id = 7", "--columns", "id", "--limit", "1")
                .ok()
                .out())
        .isEqualTo("{\"id\":7}\n");
    assertThat(Cli.run("scan", table, "--limit", "0").ok().out()).isEmpty();
  }

  @Test
  void theSearchExampleIsSearchableThroughItsIndexes() throws IOException {
    Cli.run("run", Checkout.examples(dir).resolve("search.yaml")).ok();
    Path table = dir.resolve("out/search.lance");
    JsonNode indexes =
        StoredJson.MAPPER.readTree(Cli.run("inspect", table, "--json").ok().out()).get("indexes");
    assertThat(indexes)
        .extracting(
            index ->
                Stream.of("column", "type", "indexed_rows", "unindexed_rows", "dead_fragments")
                    .map(field -> index.get(field).asText())
                    .collect(joining(" ")))
        .containsExactly(
            "embedding ivf_pq 1000 0 0", "id btree 1000 0 0", "text inverted 1000 0 0");
    Object[] nearest = {
      "scan",
      table,
      "--nearest",
      "embedding=0,0,0,0,1,0,0,0",
      "--limit",
      "3",
      "--columns",
      "id,topic"
    };
    String found = Cli.run(nearest).ok().out();
    assertThat(found.lines()).hasSize(3).allMatch(line -> line.contains("music"));
    assertThat(
            Cli.run(Stream.concat(Stream.of(nearest), Stream.of("--no-index")).toArray())
                .ok()
                .out())
        .isEqualTo(found);
    Tables.with(
        Tables.options(table),
        latest ->
            Tables.ids(
                latest,
                new Scan()
                    .nearest(
                        "embedding",
                        new float[] {0, 0, 0, 0, 1, 0, 0, 0},
                        3,
                        Tables.ranking(Metric.COSINE)),
                true));
  }

  @Test
  void maintainPrintsItsPlanAndThenDoesIt() {
    TableOptions table = Tables.options(dir);
    Tables.appendFragments(table, 0, 9, 10);
    long version = Tables.version(table);
    assertThat(Cli.run("maintain", dir, "-o", "index.id.type=btree", "--dry-run").ok().out())
        .contains("compact 9 fragments", "build the btree index");
    assertThat(Tables.version(table)).isEqualTo(version);
    assertThat(
            Cli.run("maintain", dir, "-o", "index.id.type=btree", "-o", "maintenance.parallelism=2")
                .ok()
                .out())
        .contains("1 fragment, 1 index");
    assertThat(Cli.run("maintain", dir).ok().out()).startsWith("Nothing to do.");
    IndexOracle.check(table);
  }

  @Test
  void badUsageExitsWithTwoAndTheCure() {
    Tables.append(Tables.options(dir), 0, 5);
    Map<List<Object>, String> cases =
        Map.of(
            List.of("inspect", dir.resolve("none")),
            "no Lance table",
            List.of("scan", dir, "--columns", "idd"),
            "Did you mean 'id'",
            List.of("scan", dir, "--filter", "id ="),
            "--filter",
            List.of("scan", dir, "--nearest", "vector=1,2"),
            "has 16",
            List.of("maintain", dir, "-o", "batch_size=0"),
            "'batch_size'",
            List.of("maintain", dir, "-o", "index.tag.type=ivf_pq"),
            "vector of floats",
            List.of("frobnicate"),
            "Unmatched argument",
            List.of("run", dir.resolve("none.yaml")),
            "no such job file");
    cases.forEach(
        (args, cure) -> {
          Cli result = Cli.run(args.toArray());
          assertThat(result.status()).as("%s: %s", args, result.err()).isEqualTo(2);
          assertThat(result.err()).contains(cure).doesNotContain("\tat ");
        });
  }

  @ParameterizedTest
  @CsvSource({"No space left on device,1", "Broken pipe,0"})
  void outputThatCannotBeWrittenFailsTheCommand(String cause, int status) {
    Tables.append(Tables.options(dir), 0, 5);
    OutputStream failing =
        new OutputStream() {
          @Override
          public void write(int value) throws IOException {
            throw new IOException(cause);
          }
        };
    assertThat(
            Main.run(
                new String[] {"scan", dir.toString()},
                failing,
                new PrintStream(OutputStream.nullOutputStream()),
                Map.of()))
        .isEqualTo(status);
  }

  @Test
  void anEmbeddedRunHasSlotsForMaintenancesOwnGroup() throws Exception {
    TableOptions table = Tables.options(dir.resolve("t"));

    Files.writeString(dir.resolve("in.jsonl"), "{\"id\": 0}");
    Cli.run(
            "run",
            Files.writeString(
                dir.resolve("job.yaml"),
                """
                tables:
                  - source: {connector: filesystem, path: in.jsonl, format: json}
                    columns: {id: BIGINT}
                    sink: {path: t, maintenance.slot_sharing_group: apart, index.id.type: btree}
                """))
        .ok();
    assertThat(Tables.report(table).indexes()).hasSize(1);
  }

  @Test
  void aDryRunCountsWhatWouldExpireAndAPlainMaintainAppliesTheStoredRule() throws IOException {
    Path table = dir.resolve("log.lance");
    Path old =
        Files.writeString(dir.resolve("old.csv"), "id,day\n1,2001-01-01\n2,2999-01-01\n3,\n");
    Cli.run(
            "load",
            old,
            table,
            "-o",
            "expiry.column=day",
            "-o",
            "expiry.after=30d",
            "-o",
            "maintenance.enabled=false")
        .ok();

    assertThat(Cli.run("inspect", table).ok().out()).contains("3 rows", "expiry.column = day");
    assertThat(Cli.run("maintain", table, "--dry-run").ok().out())
        .contains("expire 1 row and about");
    assertThat(Cli.run("maintain", table, "-o", "expiry.column=id", "-o", "expiry.after=1d").err())
        .contains("needs a TIMESTAMP");
    Cli.run("maintain", table).ok();
    assertThat(Tables.ids(Tables.options(table))).containsExactly(2L, 3L);
  }
}
