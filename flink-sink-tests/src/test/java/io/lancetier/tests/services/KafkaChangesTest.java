package io.lancetier.tests.services;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.cli.Cli;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KafkaChangesTest {
  @TempDir Path dir;

  private Cli run(KafkaBroker kafka, String source, String topic) throws IOException {
    kafka.flush();
    return Cli.run(
        "run",
        Files.writeString(
            dir.resolve(topic + ".yaml"),
            """
            tables:
              - source: {%s, topic: %s, properties.bootstrap.servers: '%s', scan.bounded.mode: latest-offset}
                columns: {id: STRING NOT NULL, t: TIME(3), n: TINYINT}
                primary_key: [id]
                sink: {path: %2$s.lance, on_bad_row: dead_letter, dead_letter_path: %2$s-dead.lance}
            """
                .formatted(source, topic, kafka.address())));
  }

  private List<JsonNode> rows(String table) {
    return Tables.rows(Tables.options(dir.resolve(table + ".lance")));
  }

  @Test
  void upsertTopicsAreStrictAndATruncateNeedsOnePartition(@TempDir Path logs) throws Exception {
    try (KafkaBroker kafka = new KafkaBroker(logs)) {
      for (String format : List.of("json", "raw")) {
        UnaryOperator<String> key =
            id -> format.equals("raw") ? id : Events.json("{'id':'" + id + "'}");
        kafka.createTopic(format);
        kafka.send(format, key.apply("a"), Events.json("{'t':'10:11:12.345','n':1}"));
        kafka.send(format, key.apply("a"), Events.json("{'n':300}"));
        kafka.send(format, key.apply("b"), Events.json("{'id':'b','n':2}"));
        kafka.send(format, key.apply("b"), null);
        run(kafka, "connector: upsert-kafka, value.format: json, key.format: " + format, format)
            .ok();
        assertThat(rows(format))
            .extracting(JsonNode::toString)
            .containsExactly(Events.json("{'id':'a','t':'10:11:12.345','n':1}"));
        assertThat(rows(format + "-dead"))
            .singleElement()
            .asString()
            .contains("overflows", "offset");
      }
      kafka.createTopic("csv");
      for (String line :
          List.of("a,1.5,2;x,PT1S\n", "b,123456.7,,", "c,,,PT0.0005S", "d,,,\ne,,,")) {
        kafka.send("csv", null, line);
      }
      kafka.flush();
      Cli.run(
              "run",
              Files.writeString(
                  dir.resolve("csv.yaml"),
                  """
                  tables:
                    - source: {connector: kafka, topic: csv, format: csv, properties.bootstrap.servers: '%s', scan.startup.mode: earliest-offset, scan.bounded.mode: latest-offset}
                      columns: {id: STRING, n: 'DECIMAL(3, 1)', r: 'ROW<a INT, b STRING>', d: INTERVAL DAY TO SECOND}
                      sink: {path: csv.lance, on_bad_row: dead_letter, dead_letter_path: csv-dead.lance}
                  """
                      .formatted(kafka.address())))
          .ok();
      assertThat(rows("csv"))
          .hasToString(Events.json("[{'id':'a','n':1.5,'r':{'a':2,'b':'x'},'d':'PT1S'}]"));
      assertThat(rows("csv-dead"))
          .extracting(row -> row.get("column").asText())
          .containsExactlyInAnyOrder("n", "d", "null");

      kafka.createTopic("three");
      kafka.send("three", "a", Events.json("{'op':'c','after':{'id':'a'}}"));
      kafka.send("three", null, Events.json("{'op':'t'}"));
      String debezium =
          "connector: kafka, scan.startup.mode: earliest-offset, format: debezium-json";
      assertThat(run(kafka, debezium, "three").err())
          .contains("3 partitions", "debezium-json.ignore-truncates");
      run(kafka, debezium + ", debezium-json.ignore-truncates: true", "three").ok();
      assertThat(rows("three")).hasSize(1);

      halvesOfAKeyChangeMeetAcrossARestartAndARescale(kafka);
    }
  }

  private void halvesOfAKeyChangeMeetAcrossARestartAndARescale(KafkaBroker kafka) throws Exception {
    String fields = Events.field("id", "int32") + "," + Events.field("body", "string");
    String unchanged = "'after':{'id':%d,'body':'__debezium_unavailable_value'}";
    interface Sender {
      void send(int id, String op, String image, int lsn, String header);
    }
    Sender debezium =
        (id, op, image, lsn, header) ->
            kafka.send(
                "moves",
                id % 3,
                Events.json("{'id':" + id + "}"),
                Events.of("public", "t", fields, op, image.formatted(id))
                    .replace("lsn\":7", "lsn\":" + lsn),
                "__debezium." + header);
    Path job =
        Files.writeString(
            dir.resolve("moves.yaml"),
            """
            flink: {parallelism.default: '${PARALLELISM}', execution.checkpointing.interval: 200ms}
            mirrors:
              - source: {connector: kafka, topic: moves, properties.bootstrap.servers: '%s', format: debezium-json}
                sink: {warehouse: ., maintenance.enabled: false}
            """
                .formatted(kafka.address()));
    TableOptions table = Tables.options(dir.resolve("public/t.lance"));
    Function<Integer, Callable<Boolean>> has =
        id ->
            () ->
                Cluster.Job.exists(table)
                    && rows("public/t").stream().anyMatch(row -> row.get("id").asInt() == id);
    kafka.createTopic("moves");
    // Row 1 becomes 2, of which the delete comes first. Row 5 becomes 4, whose insert comes even
    // before row 5.
    debezium.send(1, "c", "'after':{'id':%d,'body':'one'}", 1, "other");
    debezium.send(1, "d", "'before':{'id':%d}", 2, "newkey");
    debezium.send(4, "c", unchanged, 4, "oldkey");
    debezium.send(4, "u", unchanged, 5, "other");
    debezium.send(7, "c", "'after':{'id':%d,'body':'seven'}", 6, "other");
    try (Child first = Child.cli(dir, Map.of("PARALLELISM", "1"), "run", job)) {
      first.awaitThat(has.apply(7));
      first.terminate();
    }
    debezium.send(2, "c", unchanged, 2, "oldkey");
    debezium.send(5, "c", "'after':{'id':%d,'body':'five'}", 3, "other");
    debezium.send(5, "d", "'before':{'id':%d}", 4, "newkey");
    try (Child second = Child.cli(dir, Map.of("PARALLELISM", "2"), "run", job)) {
      second.awaitThat(has.apply(2));
      second.awaitThat(has.apply(4));
    }
    assertThat(rows("public/t"))
        .extracting(row -> row.get("id") + row.get("body").asText())
        .containsExactlyInAnyOrder("2one", "4five", "7seven");
  }

  @Test
  void jsonWithoutColumnsWaitsForItsFirstMessageAndGrows(@TempDir Path logs) throws Exception {
    try (KafkaBroker kafka = new KafkaBroker(logs)) {
      kafka.createTopic("grow", 1);
      Path file =
          Files.writeString(
              dir.resolve("job.yaml"),
              """
              flink: {execution.checkpointing.interval: 300ms}
              tables:
                - source: {connector: kafka, topic: grow, format: json, properties.bootstrap.servers: '%s', scan.startup.mode: earliest-offset}
                  sink: {path: t.lance, on_bad_row: dead_letter, dead_letter_path: dead.lance}
              """
                  .formatted(kafka.address()));
      try (Child job = Child.cli(dir, Map.of(), "run", file)) {
        job.awaitThat(() -> job.output().contains("first message"));
        kafka.send("grow", null, Events.json("{'n':1,'s':{'a':1}}"));
        job.awaitThat(
            () ->
                Cluster.Job.exists(Tables.options(dir.resolve("t.lance")))
                    && rows("t").size() == 1);
        kafka.send("grow", null, Events.json("{'n':1.5,'s':{'a':2,'b':'x'},'day':'2026-01-01'}"));
        kafka.send("grow", null, Events.json("{'n':'many'}"));
        job.awaitThat(
            () ->
                rows("t").size() == 2
                    && Cluster.Job.exists(Tables.options(dir.resolve("dead.lance")))
                    && rows("dead").size() == 1);
      }
      assertThat(rows("t"))
          .extracting(JsonNode::toString)
          .containsExactlyInAnyOrder(
              Events.json("{'n':1,'s':{'a':1,'b':null},'day':null}"),
              Events.json("{'n':1.5,'s':{'a':2,'b':'x'},'day':'2026-01-01'}"));
    }
  }
}
