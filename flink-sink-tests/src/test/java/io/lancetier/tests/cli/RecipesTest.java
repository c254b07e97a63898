package io.lancetier.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.cli.Cli;
import io.lancetier.engine.Scratch;
import io.lancetier.lake.admin.Storage;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.EveryFile;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Follows each recipe of the operations guide on the table that the guide describes. */
class RecipesTest {
  private static final Path GUIDE = Checkout.ROOT.resolve("docs/guides/operations.md");
  private static final Pattern WORD = Pattern.compile("\"([^\"]*)\"|(#.*)|(\\S+)");
  private static final String JOB =
      """
      tables:
        - source: {connector: filesystem, path: in, format: json}
          columns: {id: BIGINT, customer: STRING, amount: %s, note: STRING}
          primary_key: [id]
          sink: {path: out/shop/orders.lance, on_bad_row: dead_letter, dead_letter_path: out/shop/dead.lance, maintenance.enabled: false}
      """;

  @TempDir Path dir;
  private TableOptions orders;
  private long good;

  private static Map<String, List<String>> recipes() throws IOException {
    Map<String, List<String>> recipes = new LinkedHashMap<>();
    for (String section : Files.readString(GUIDE).split("\n## ", -1)) {
      // The metrics have a test of their own, with Prometheus.
      List<String> commands =
          section
              .lines()
              .filter(line -> line.startsWith("bin/lance-tier ") && !line.contains("--metrics"))
              .toList();
      if (!commands.isEmpty()) {
        recipes.put(section.lines().findFirst().orElseThrow(), commands);
      }
    }
    return recipes;
  }

  static Set<String> symptoms() throws IOException {
    return recipes().keySet();
  }

  private void run(String... rows) throws IOException {
    Files.write(
        Files.createDirectories(dir.resolve("in")).resolve("orders.jsonl"),
        Stream.of(rows).map(row -> row.replace('\'', '"')).toList());
    Cli.run("run", Files.writeString(dir.resolve("job.yaml"), JOB.formatted("INT"))).ok();
  }

  private String follow(String symptom) throws IOException {
    StringBuilder output = new StringBuilder();
    for (String command : recipes().get(symptom)) {
      Object[] words =
          WORD.matcher(command)
              .results()
              .filter(word -> word.group(2) == null)
              .map(word -> word.group(1) != null ? word.group(1) : word.group(3))
              .skip(1)
              .map(
                  word ->
                      word.matches("out(/.*)?|job\\.yaml")
                          ? dir.resolve(word)
                          : word.equals("41") ? good : word)
              .toArray();
      Cli done = Cli.run(words);
      assertThat(done.status())
          .as("%s: %s", command, done.err() + done.out())
          .isEqualTo(command.contains("# status 1") ? 1 : 0);
      output.append(done.out());
    }
    return output.toString();
  }

  private List<String> values(String column) {
    return Tables.rows(orders).stream().map(row -> row.path(column).asText()).sorted().toList();
  }

  @ParameterizedTest
  @MethodSource("symptoms")
  void itsCommandsCureIt(String symptom) throws IOException {
    orders = Tables.options(dir.resolve("out/shop/orders.lance"));
    run(
        "{'id':1,'customer':'c-17','amount':10}",
        "{'id':2,'customer':'c-18','amount':20}",
        "{'id':3,'customer':'test','amount':30}",
        "{'id':4,'customer':'c-19','amount':5000000000}");
    good = Tables.version(orders);
    switch (symptom) {
      case "A deploy has written wrong rows" -> {
        run("{'id':1,'customer':'c-17','amount':0}", "{'id':9,'amount':0}");
        assertThat(follow(symptom))
            .contains("\"_change\":\"insert\",\"id\":9", "1 row added, 2 removed");
        assertThat(values("amount")).containsExactly("10", "20", "30");
      }
      case "A training run must be repeatable" ->
          assertThat(follow(symptom)).contains("c-18", "Deleted the tag");
      case "A customer asks to be forgotten" -> {
        assertThat(follow(symptom)).contains("Would delete 1 row", "No file of the table holds");
        assertThat(EveryFile.holding(dir.resolve("out"), "c-17")).isEmpty();
      }
      case "Rows have gone to the dead letters" -> {
        Files.writeString(dir.resolve("job.yaml"), JOB.formatted("BIGINT"));
        assertThat(follow(symptom)).contains("overflows", "1 letter landed");
        assertThat(values("amount")).contains("5000000000");
      }
      case "The disk is filling up" -> {
        run("{'id':1}", "{'id':2}", "{'id':3}");
        assertThat(Tables.with(orders, Storage::of).history()).isPositive();
        assertThat(follow(symptom)).contains("live data", "orphans");
        assertThat(Tables.with(orders, Storage::of).history()).isZero();
      }
      case "A query misses rows, or fails" -> {
        Tables.maintain(orders.with(Map.of("index.customer.type", "btree")));
        Scratch.deleteTree(dir.resolve("out/shop/orders.lance/_indices"));
        assertThat(follow(symptom)).containsSubsequence("1 problem", "Built the index", "is sound");
      }
      case "Rows or a column must go" -> {
        follow(symptom);
        assertThat(values("buyer")).containsExactly("c-17", "c-18");
        assertThat(Tables.rows(orders)).noneMatch(row -> row.has("note"));
      }
      case "An alert has fired" -> assertThat(follow(symptom)).contains("Next in maintenance");
      default -> throw new AssertionError("No check for the recipe '" + symptom + "'");
    }
  }
}
