package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.formats.support.Events;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Cluster;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Apicurio's registry, with Confluent's serializer and with Debezium as producers. */
@Tag("e2e")
class RegistryAvroTest {
  private static final String PRODUCER =
      """
      const {SchemaRegistryClient, AvroSerializer, SerdeType} = require('@confluentinc/schemaregistry');
      const client = new SchemaRegistryClient({baseURLs: [args[0]]});
      const record = (name, fields) => JSON.stringify({type: 'record', name, fields});
      await client.register('place', {schema: record('Place', [{name: 'city', type: 'string'}])}, false);
      const logical = (name, type, logicalType, more) => ({name, type: {type, logicalType, ...more}});
      const fields = [{name: 'id', type: args[1]}, {name: 'note', type: ['null', 'string'], default: null},
        {name: 'kind', type: {type: 'enum', name: 'Kind', symbols: ['VIEW', 'BUY']}}, {name: 'place', type: 'Place'},
        logical('day', 'int', 'date'), logical('at', 'long', 'timestamp-micros'), logical('price', 'bytes', 'decimal', {precision: 6, scale: 2}),
        {name: 'tags', type: {type: 'array', items: 'string'}}, ...JSON.parse(args[2])];
      await client.register('clicks-value', {schema: record('Click', fields), references: [{name: 'Place', subject: 'place', version: 1}]}, false);
      const row = {note: null, kind: 'BUY', place: {city: 'Oslo'}, day: 19000, at: 1700000000000001, price: Buffer.from([0xfb, 0x2e]), tags: ['a'], ...JSON.parse(args[3])};
      console.log((await new AvroSerializer(client, SerdeType.VALUE, {useLatestVersion: true}).serialize('clicks', row)).toString('base64'));
      """;

  @TempDir static Path servers;
  private static KafkaBroker kafka;
  private static Child registry;
  private static String address;

  @TempDir Path dir;

  @BeforeAll
  static void startServers() throws Exception {
    int port = Ports.free();
    address = "http://" + Ports.LOOPBACK + ":" + port + "/apis";
    registry =
        Child.start(
            servers,
            Map.of(),
            Path.of(System.getProperty("java.home"), "bin", "java"),
            "-Xmx512m",
            "-XX:TieredStopAtLevel=1",
            "-Dquarkus.http.host=" + Ports.LOOPBACK,
            "-Dquarkus.http.port=" + port,
            "-jar",
            Tools.find(Tools.HOME.resolve("registry"), "*-runner.jar"));
    kafka = new KafkaBroker(servers.resolve("kafka"));
    registry.awaitThat(() -> registry.output().contains("Listening on"));
  }

  @AfterAll
  static void stopServers() throws InterruptedException {
    registry.close();
    kafka.close();
  }

  private void produce(String idType, String moreFields, String values) throws Exception {
    kafka.sendBytes(
        "clicks",
        Base64.getDecoder()
            .decode(
                Tools.node(
                    dir,
                    "confluent",
                    PRODUCER,
                    address + "/ccompat/v7",
                    idType,
                    Events.json(moreFields),
                    Events.json(values))));
  }

  private Child run(String job) throws IOException {
    return Child.cli(
        dir,
        Map.of(),
        "run",
        Files.writeString(
            dir.resolve("job.yaml"),
            "flink: {execution.checkpointing.interval: 300ms}\n"
                + job.formatted(kafka.address(), address + "/ccompat/v7")));
  }

  private List<JsonNode> rows(String name) {
    TableOptions table = Tables.options(dir.resolve(name + ".lance"));
    return Cluster.Job.exists(table) ? Tables.rows(table) : List.of();
  }

  @Test
  void columnsFollowTheRegistryWhileTheJobRuns() throws Exception {
    kafka.createTopic("clicks", 1);
    produce("int", "[]", "{'id':1}");
    try (Child job =
        run(
            """
            tables:
              - source: {connector: kafka, topic: clicks, properties.bootstrap.servers: '%s', scan.startup.mode: earliest-offset, format: avro-confluent, avro-confluent.url: '%s'}
                sink: {path: t.lance, on_bad_row: dead_letter, dead_letter_path: dead.lance}
            """)) {
      job.awaitThat(() -> rows("t").size() == 1);
      kafka.send("clicks", null, "no Avro");
      kafka.flush();
      produce(
          "long",
          "[{'name':'stars','type':['null','double'],'default':null}]",
          "{'id':5000000000,'note':'n','stars':4.5}");
      job.awaitThat(() -> rows("t").size() == 2 && rows("dead").size() == 1);
    }
    String same =
        "'kind':'BUY','place':{'city':'Oslo'},'day':'2022-01-08','at':'2023-11-14T22:13:20.000001Z','price':-12.34,'tags':['a']";
    assertThat(rows("t"))
        .extracting(JsonNode::toString)
        .containsExactlyInAnyOrder(
            Events.json("{'id':1,'note':null," + same + ",'stars':null}"),
            Events.json("{'id':5000000000,'note':'n'," + same + ",'stars':4.5}"));
    assertThat(rows("dead").toString()).contains("zero byte");
  }

  @Test
  void aMirrorOfDebeziumsAvroEqualsItsSource() throws Exception {
    try (Postgres db = new Postgres(dir.resolve("pg"))) {
      db.sql(
          """
          CREATE TABLE t (id int PRIMARY KEY, body text, amount numeric(8, 2), day date, placed timestamptz, at timestamp, raw bytea, tags text[], meta jsonb, stars int DEFAULT 3, v vector(2), u uuid);
          ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
          INSERT INTO t SELECT n, repeat('x', 3000), -1.25, '2024-02-29', now(), now(), '\\xff00', '{a,b}', '{"n": 1}', 5, '[1,2]', gen_random_uuid() FROM generate_series(1, 3) n;
          """);
      Map<String, String> connector = new HashMap<>(db.connector("shop"));
      for (String side : List.of("key.converter", "value.converter")) {
        connector.put(side, "io.apicurio.registry.utils.converter.AvroConverter");
        Map.of(
                "url",
                address + "/registry/v2",
                "auto-register",
                "true",
                "as-confluent",
                "true",
                "use-id",
                "contentId",
                "headers.enabled",
                "false")
            .forEach((key, value) -> connector.put(side + ".apicurio.registry." + key, value));
      }
      try (Connect connect = new Connect(dir.resolve("connect"), kafka, List.of(connector))) {
        connect.awaitThat(() -> kafka.count("shop.public.t") == 3);
        try (Child job =
            run(
                """
                mirrors:
                  - source: {connector: kafka, topic-pattern: 'shop\\..*', properties.bootstrap.servers: '%s', format: debezium-avro-confluent, debezium-avro-confluent.url: '%s'}
                    sink: {warehouse: out}
                """)) {
          job.awaitThat(() -> rows("out/public/t").size() == 3);
          db.sql(
              "UPDATE t SET amount = 2 WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2; DELETE FROM"
                  + " t WHERE id = 3; ALTER TABLE t ADD more bigint; INSERT INTO t (id, more)"
                  + " VALUES (4, 7)");
          job.awaitThat(() -> rows("out/public/t").toString().contains("\"more\":7"));
          assertThat(db.differences("t", rows("out/public/t"))).isEmpty();
        }
      }
    }
  }
}
