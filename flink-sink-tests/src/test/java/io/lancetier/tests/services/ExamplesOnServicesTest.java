package io.lancetier.tests.services;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lancetier.cli.job.JobFile;
import io.lancetier.cli.job.JobFileReader;
import io.lancetier.cli.job.JobGraphs;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Checkout;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Metrics;
import io.lancetier.tests.support.Sinks;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.flink.FlinkVersion;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.fluss.client.Connection;
import org.apache.fluss.client.ConnectionFactory;
import org.apache.fluss.client.table.writer.AppendWriter;
import org.apache.fluss.client.table.writer.UpsertWriter;
import org.apache.fluss.metadata.DatabaseDescriptor;
import org.apache.fluss.metadata.Schema;
import org.apache.fluss.metadata.TableDescriptor;
import org.apache.fluss.metadata.TablePath;
import org.apache.fluss.row.BinaryString;
import org.apache.fluss.row.GenericRow;
import org.apache.fluss.types.DataTypes;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the example job files against real services, through a failover and a savepoint restore. */
class ExamplesOnServicesTest {
  private static final int ROUND = 200;

  @TempDir Path dir;
  private final SplittableRandom random = new SplittableRandom(4);
  private final Map<Long, String> customers = new HashMap<>();
  private long events;

  private interface Step {
    void run() throws Exception;
  }

  /**
   * Feeds three rounds: one plain, one with a failure after a commit, and one while the job is
   * stopped.
   */
  private void drive(
      String example,
      Map<String, String> environment,
      TableOptions faulty,
      Step feed,
      Callable<Boolean> matchesModel)
      throws Exception {
    Path file = Checkout.examples(dir).resolve(example);
    String savepoint = null;
    for (int run = 0; run < 2; run++) {
      JobFile job = JobFileReader.read(file, environment);
      Configuration config = JobGraphs.configuration(job, new Configuration());
      config.addAll((Configuration) Cluster.env(2 + run).getConfiguration());
      feed.run();
      try (Faults faults = new Faults(faulty);
          Cluster.Job running =
              Cluster.submit(
                  JobGraphs.build(job, null, () -> new StreamExecutionEnvironment(config))
                      .getJobGraph(),
                  savepoint)) {
        running.awaitThat(matchesModel);
        if (run == 0) {
          faults.after("commit rows", Sinks::failTask);
          feed.run();
          running.awaitThat(() -> Metrics.sum(running, "numRestarts") > 0 && matchesModel.call());
        }
        savepoint = running.stop(dir, SavepointFormatType.CANONICAL);
      }
      assertThat(matchesModel.call()).isTrue();
    }
  }

  private boolean hasEvents(TableOptions table) {
    return Cluster.Job.exists(table) && Tables.ids(table).equals(Tables.range(0, events));
  }

  private boolean hasCustomers(TableOptions table) {
    return Cluster.Job.exists(table)
        && Tables.rows(table).stream()
            .collect(
                Collectors.toMap(row -> row.get("id").asLong(), row -> row.get("name").asText()))
            .equals(customers);
  }

  /** Changes the model, and reports each change as the id, the old name and the new one. */
  private void changeCustomers(Consumer<String[]> change) {
    for (int i = 0; i < ROUND; i++) {
      long id = random.nextLong(80);
      String name =
          customers.containsKey(id) && random.nextInt(4) == 0
              ? null
              : "o'name " + random.nextInt(1000);
      change.accept(
          new String[] {
            "" + id, name == null ? customers.remove(id) : customers.put(id, name), name
          });
    }
  }

  @Test
  void kafkaEventsAndDebeziumChanges(@TempDir Path logs) throws Exception {
    try (KafkaBroker kafka = new KafkaBroker(logs)) {
      kafka.createTopic("events");
      kafka.createTopic("shop.public.customers");
      Map<String, String> environment = Map.of("KAFKA_SERVERS", kafka.address());
      TableOptions table = Tables.options(dir.resolve("out/events.lance"));
      TableOptions letters = Tables.options(dir.resolve("out/events-dead-letters.lance"));
      drive(
          "kafka-events.yaml",
          environment,
          table,
          () -> {
            kafka.send("events", events, "poison " + events);
            LongStream.range(events, events += ROUND)
                .forEach(
                    id ->
                        kafka.send(
                            "events",
                            id,
                            "{\"id\":"
                                + id
                                + ",\"kind\":\"click\",\"time\":\"2026-01-01T00:00:00Z\",\"tags\":[\"a\"]}"));
          },
          () ->
              hasEvents(table)
                  && Cluster.Job.exists(letters)
                  && Tables.rows(letters).size() == events / ROUND);
      assertThat(Tables.rows(letters))
          .extracting(row -> row.get("row").asText())
          .containsExactlyInAnyOrder("poison 0", "poison 200", "poison 400");

      dir = Files.createDirectories(dir.resolve("cdc"));
      TableOptions changes = Tables.options(dir.resolve("out/customers.lance"));
      BinaryOperator<String> image =
          (id, name) ->
              name == null
                  ? "null"
                  : "{\"id\":" + id + ",\"name\":\"" + name + "\",\"email\":null}";
      drive(
          "kafka-debezium.yaml",
          environment,
          changes,
          () ->
              changeCustomers(
                  change ->
                      kafka.send(
                          "shop.public.customers",
                          change[0],
                          "{\"before\":%s,\"after\":%s,\"op\":\"%s\"}"
                              .formatted(
                                  image.apply(change[0], change[1]),
                                  image.apply(change[0], change[2]),
                                  change[1] == null ? "c" : change[2] == null ? "d" : "u"))),
          () -> hasCustomers(changes));
    }
  }

  @Test
  void aTopicGivesItsColumnsAndItsSavepointSurvivesAnEditedQuery(@TempDir Path logs)
      throws Exception {
    TableOptions table = Tables.options(dir.resolve("t"));
    TableOptions letters = Tables.options(dir.resolve("dead"));
    try (KafkaBroker kafka = new KafkaBroker(logs)) {
      kafka.createTopic("events", 1);
      String savepoint = null;
      for (String query :
          List.of(
              "SELECT * FROM source",
              "SELECT id, UPPER(kind) AS kind, `offset` FROM source WHERE id >= 0")) {
        kafka.send("events", 0, "{\"id\": " + events++ + ", \"kind\": \"click\"}");
        kafka.send("events", 0, "poison");
        kafka.flush();
        JobFile job =
            JobFileReader.read(
                Files.writeString(
                    dir.resolve("job.yaml"),
                    """
                    tables:
                      - source: {connector: kafka, topic: events, format: json, scan.startup.mode: earliest-offset, properties.bootstrap.servers: '%s'}
                        columns: {offset: BIGINT METADATA}
                        query: %s
                        sink: {path: t, on_bad_row: dead_letter, dead_letter_path: dead}
                    """
                        .formatted(kafka.address(), query)),
                Map.of());
        Configuration config = JobGraphs.configuration(job, new Configuration());
        config.addAll((Configuration) Cluster.env(1).getConfiguration());
        try (Cluster.Job running =
            Cluster.submit(
                JobGraphs.build(job, null, () -> new StreamExecutionEnvironment(config))
                    .getJobGraph(),
                savepoint)) {
          running.awaitThat(
              () ->
                  hasEvents(table)
                      && Cluster.Job.exists(letters)
                      && Tables.rows(letters).size() == events);
          savepoint = running.stop(dir, SavepointFormatType.CANONICAL);
        }
      }
    }
    assertThat(Tables.rows(table).toString().replace("\"", ""))
        .isEqualTo("[{id:0,kind:click,offset:0}, {id:1,kind:CLICK,offset:2}]");
    assertThat(Tables.rows(letters).toString())
        .contains("(topic events, partition 0, offset 1)", "offset 3)");
  }

  @Test
  void aFlussLogTableAndPrimaryKeyTableInOneJob(@TempDir Path data) throws Exception {
    Assumptions.assumeTrue(
        FlinkVersion.current() == FlinkVersion.v2_2,
        "Fluss's connector for Flink 2.2 does not link against other versions");
    TablePath orders = TablePath.of("shop", "orders");
    TablePath people = TablePath.of("shop", "customers");
    try (FlussCluster fluss = new FlussCluster(data)) {
      org.apache.fluss.config.Configuration client =
          org.apache.fluss.config.Configuration.fromMap(
              Map.of("bootstrap.servers", fluss.address()));
      try (Connection connection =
          await()
              .atMost(Cluster.Job.PATIENCE)
              .ignoreExceptions()
              .until(() -> ConnectionFactory.createConnection(client), Objects::nonNull)) {
        connection.getAdmin().createDatabase("shop", DatabaseDescriptor.EMPTY, false).get();
        Schema log =
            Schema.newBuilder()
                .column("id", DataTypes.BIGINT())
                .column("note", DataTypes.STRING())
                .column("item", DataTypes.STRING())
                .build();
        Schema keyed =
            Schema.newBuilder()
                .column("id", DataTypes.BIGINT())
                .column("name", DataTypes.STRING())
                .primaryKey("id")
                .build();
        connection
            .getAdmin()
            .createTable(
                orders, TableDescriptor.builder().schema(log).distributedBy(2).build(), false)
            .get();
        connection
            .getAdmin()
            .createTable(
                people, TableDescriptor.builder().schema(keyed).distributedBy(2).build(), false)
            .get();
        AppendWriter appends = connection.getTable(orders).newAppend().createWriter();
        UpsertWriter upserts = connection.getTable(people).newUpsert().createWriter();
        TableOptions orderTable = Tables.options(dir.resolve("out/warehouse/shop/orders.lance"));
        TableOptions customerTable =
            Tables.options(dir.resolve("out/warehouse/shop/customers.lance"));
        drive(
            "fluss.yaml",
            Map.of("FLUSS_SERVERS", fluss.address()),
            customerTable,
            () -> {
              LongStream.range(events, events += ROUND)
                  .forEach(
                      id ->
                          appends.append(
                              GenericRow.of(id, null, BinaryString.fromString("item " + id))));
              changeCustomers(
                  change -> {
                    GenericRow row =
                        GenericRow.of(Long.valueOf(change[0]), BinaryString.fromString(change[2]));
                    if (change[2] == null) {
                      upserts.delete(row);
                    } else {
                      upserts.upsert(row);
                    }
                  });
              appends.flush();
              upserts.flush();
            },
            () -> hasEvents(orderTable) && hasCustomers(customerTable));
        assertThat(Tables.rows(orderTable))
            .allMatch(row -> row.get("item").asText().equals("item " + row.get("id")));
      }
    }
  }
}
