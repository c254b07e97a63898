package io.lancetier.tests.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.cli.Cli;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.services.KafkaBroker;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every kind of column of PostgreSQL and MySQL, as Debezium sends it in each of its modes. */
@Tag("e2e")
class DebeziumTypesTest {
  /** Each column's type, its value, and the Flink type under which a job file declares it. */
  private static final List<String[]> POSTGRES =
      """
      smallint|-32768|SMALLINT
      bigint|9223372036854775807|BIGINT
      real|'NaN'|FLOAT
      double precision|-1e-300|DOUBLE
      boolean|true|BOOLEAN
      numeric(12,2)|-26588.24|DECIMAL(12,2)
      numeric|1.25|DECIMAL(3,2)
      money|12.34|DECIMAL(19,2)
      numeric(6,1)[]|'{1.5,NULL}'|ARRAY<DECIMAL(6,1)>
      date|'1969-12-31'|DATE
      date[]|'{2024-02-29}'|ARRAY<DATE>
      time(3)|'10:11:12.345'|TIME(3)
      timetz|'10:11:12.5+00'|STRING
      timestamp(3)|'1969-12-31 23:59:59.999'|TIMESTAMP(3)
      timestamptz|'2024-10-04 00:00:00.000001+05'|TIMESTAMP_LTZ(6)
      timestamptz[]|'{2024-10-04 00:00:00+00}'|ARRAY<TIMESTAMP_LTZ(6)>
      interval|'-01:02:03.004'|INTERVAL DAY TO SECOND(3)
      text|'naïve "😀"'|STRING
      char(3)|'a'|STRING
      bytea|'\\x00ff10'|BYTES
      uuid|'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'|STRING
      jsonb|'{"a": [1, 2.5]}'|STRING
      xml|'<a/>'|STRING
      mood|'ok'|STRING
      inet|'10.0.0.1'|STRING
      int4range|'[1,5)'|STRING
      ltree|'a.b'|STRING
      hstore|'k=>v'|STRING
      bit(1)|'1'|BOOLEAN
      bit(8)|'10000001'|BYTES
      point|'(1.5,2)'|ROW<x DOUBLE, y DOUBLE>
      int[]|'{1,NULL}'|ARRAY<INT>
      vector(3)|'[0.1,-2,3e-9]'|ARRAY<FLOAT>
      halfvec(2)|'[0.5,1]'|ARRAY<FLOAT>
      sparsevec(5)|'{2:1.5,5:-1}/5'|ARRAY<FLOAT>
      time|'23:59:59.999999'|TIME(6)
      timestamp|'2024-10-04 00:00:00.000001'|TIMESTAMP(6)
      """
          .lines()
          .map(line -> line.split("\\|"))
          .toList();

  /**
   * The last two columns have microseconds, which the mode connect cuts off before they are sent.
   */
  private static final int FINE_COLUMNS = 2;

  private static final Map<String, String> MODES =
      Map.of(
          "adaptive",
          "precise",
          "adaptive_time_microseconds",
          "double",
          "connect",
          "string",
          "isostring",
          "string",
          "microseconds",
          "precise",
          "nanoseconds",
          "precise",
          "structured",
          "precise");

  @TempDir Path dir;

  private void load(KafkaBroker kafka, String blocks) throws IOException {
    Cli.run(
            Map.of("KAFKA", kafka.address()),
            "run",
            Files.writeString(dir.resolve("job.yaml"), blocks))
        .ok();
  }

  private static String source(String topics) {
    return "  - source: {connector: kafka, topic-pattern: '"
        + topics
        + "', properties.bootstrap.servers: '${KAFKA}', scan.startup.mode: earliest-offset,"
        + " scan.bounded.mode: latest-offset, format: debezium-json}\n";
  }

  @Test
  void postgresInMirrorsAndInTables() throws Exception {
    try (Postgres postgres = new Postgres(dir.resolve("postgres"));
        KafkaBroker kafka = new KafkaBroker(dir.resolve("kafka"))) {
      postgres.sql("CREATE TYPE mood AS ENUM ('ok')");
      List<Map<String, String>> connectors = new ArrayList<>();
      StringBuilder tables = new StringBuilder("tables:\n");
      StringBuilder inserts = new StringBuilder();
      for (Map.Entry<String, String> mode : MODES.entrySet()) {
        String name = mode.getKey();
        List<String[]> columns =
            POSTGRES.subList(0, POSTGRES.size() - (name.equals("connect") ? FINE_COLUMNS : 0));
        String values = each(columns, (i, column) -> column[1]);
        postgres.sql(
            "CREATE TABLE %s (id int PRIMARY KEY, %s); INSERT INTO %1$s VALUES (1, %s), (2, %s); CREATE PUBLICATION %1$s FOR TABLE %1$s"
                .formatted(
                    name,
                    each(columns, (i, column) -> "c" + i + " " + column[0]),
                    values,
                    each(columns, (i, column) -> "NULL")));
        inserts.append("INSERT INTO %s VALUES (3, %s);".formatted(name, values));
        connectors.add(
            Connect.with(
                postgres.connector(name),
                Map.entry("table.include.list", "public." + name),
                Map.entry("publication.name", name),
                Map.entry("time.precision.mode", name),
                Map.entry("decimal.handling.mode", mode.getValue()),
                Map.entry(
                    "interval.handling.mode", name.equals("isostring") ? "string" : "numeric"),
                Map.entry("hstore.handling.mode", name.equals("connect") ? "map" : "json")));
        tables
            .append(source(name + "\\.public\\..*"))
            .append(
                "    columns: {id: INT NOT NULL, %s}\n    primary_key: [id]\n    sink: {path: declared/%s.lance}\n"
                    .formatted(
                        each(columns, (i, column) -> "c" + i + ": '" + column[2] + "'"), name));
      }
      try (Connect connect = new Connect(dir.resolve("connect"), kafka, connectors)) {
        MODES
            .keySet()
            .forEach(name -> connect.awaitThat(() -> kafka.count(name + ".public." + name) == 2));
        postgres.sql(inserts.toString());
        MODES
            .keySet()
            .forEach(name -> connect.awaitThat(() -> kafka.count(name + ".public." + name) == 3));
      }
      load(
          kafka,
          tables + "mirrors:\n" + source(".*\\.public\\..*") + "    sink: {warehouse: mirror}\n");
      for (String name : MODES.keySet()) {
        for (String folder : List.of("mirror/public/", "declared/")) {
          assertThat(
                  postgres.differences(
                      name, Tables.rows(Tables.options(dir.resolve(folder + name + ".lance")))))
              .as(folder + name)
              .isEmpty();
        }
      }
    }
  }

  @Test
  void whatPostgresLeavesOutOfItsLog() throws Exception {
    try (Postgres postgres = new Postgres(dir.resolve("postgres"));
        KafkaBroker kafka = new KafkaBroker(dir.resolve("kafka"))) {
      postgres.sql(
          """
          CREATE TYPE mood AS ENUM ('ok', 'no');
          CREATE TABLE large (id int PRIMARY KEY, n int, smalls smallint[], nums numeric[], times timestamptz[], moods mood[], body text);
          ALTER TABLE large ALTER smalls SET STORAGE EXTERNAL, ALTER nums SET STORAGE EXTERNAL, ALTER times SET STORAGE EXTERNAL, ALTER moods SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL;
          INSERT INTO large SELECT id, 0, array_fill(id::smallint, '{2000}'), array_fill(id + 0.5, '{500}'), array_fill(TIMESTAMPTZ '2024-01-01', '{500}'), array_fill('ok'::mood, '{900}'), repeat(id::text, 4000) FROM generate_series(1, 20) id;
          CREATE TABLE parts (id int PRIMARY KEY, sku int NOT NULL, name text NOT NULL);
          INSERT INTO parts VALUES (1, 0, 'zero'), (2, 77, 'other');
          """);
      kafka.createTopic("shop.public.large", 4);
      try (Connect connect =
          new Connect(dir.resolve("connect"), kafka, List.of(postgres.connector("shop")))) {
        connect.awaitThat(() -> kafka.count("shop.public.parts") == 2);
        postgres.sql(
            "UPDATE large SET n = 1; UPDATE large SET id = id + 100; UPDATE large SET id = id - 99"
                + " WHERE id % 2 = 0; DELETE FROM parts WHERE id = 2;"
                + " UPDATE parts SET sku = 5");
        connect.awaitThat(() -> kafka.count("shop.public.parts") == 5);
      }
      load(
          kafka,
          "flink: {parallelism.default: 2}\nmirrors:\n"
              + source("shop.public.large")
              + "    sink: {warehouse: mirror}\ntables:\n"
              + source("shop.public.large")
              + """
                  columns: {id: INT NOT NULL, n: INT, smalls: ARRAY<INT>, nums: ARRAY<STRING>, times: ARRAY<STRING>, moods: ARRAY<STRING>, body: STRING}
                  primary_key: [id]
                  sink: {path: large.lance}
              """
              + source("shop.public.parts")
              + """
                  columns: {sku: INT NOT NULL, name: STRING}
                  primary_key: [sku]
                  sink: {path: parts.lance, on_bad_row: dead_letter, dead_letter_path: dead.lance}
              """);
      for (String table : List.of("mirror/public/large.lance", "large.lance")) {
        assertThat(postgres.differences("large", Tables.rows(Tables.options(dir.resolve(table)))))
            .as(table)
            .isEmpty();
      }
      assertThat(Tables.rows(Tables.options(dir.resolve("parts.lance")))).hasSize(2);
      assertThat(Tables.rows(Tables.options(dir.resolve("dead.lance"))))
          .hasSize(2)
          .allMatch(row -> row.toString().contains("does not carry the key"));
    }
  }

  private static String each(List<String[]> columns, BiFunction<Integer, String[], String> part) {
    return IntStream.range(0, columns.size())
        .mapToObj(i -> part.apply(i, columns.get(i)))
        .collect(Collectors.joining(", "));
  }

  @Test
  void mysqlInAMirror() throws Exception {
    List<String[]> columns =
        """
        tinyint|-128|-128
        int unsigned|4294967295|4294967295
        bigint unsigned|18446744073709551615|18446744073709551615
        decimal(12,2)|-26588.24|-26588.24
        decimal(65,30)|1.5|"1.500000000000000000000000000000"
        double|0.1|0.1
        bit(1)|b'1'|true
        bit(10)|b'1000000001'|"AQI="
        date|'1000-01-01'|"1000-01-01"
        time(6)|'-838:59:58.000001'|"PT-838H-59M-58.000001S"
        datetime|'2024-10-04 01:02:03'|"2024-10-04T01:02:03"
        datetime(6)|'9999-12-31 23:59:59.999999'|"9999-12-31T23:59:59.999999"
        timestamp(6)|'2024-10-04 01:02:03.000004'|"2024-10-04T01:02:03.000004Z"
        year|2024|2024
        varchar(9)|'naïve'|"naïve"
        blob|x'00ff'|"AP8="
        enum('a','b')|'b'|"b"
        set('a','b')|'a,b'|"a,b"
        json|'[1]'|"[1]"
        point|POINT(1, 2)|{"x":1,"y":2,"wkb":"AQEAAAAAAAAAAADwPwAAAAAAAABA","srid":null}
        vector(2)|STRING_TO_VECTOR('[0.5,-1]')|[0.5,-1]
        """
            .lines()
            .map(line -> line.split("\\|"))
            .toList();
    try (Mysql mysql = new Mysql(dir.resolve("mysql"));
        KafkaBroker kafka = new KafkaBroker(dir.resolve("kafka"))) {
      String values = each(columns, (i, column) -> column[1]);
      mysql.sql(
          "CREATE DATABASE shop; CREATE TABLE shop.t (id int PRIMARY KEY, %s); INSERT INTO shop.t VALUES (1, %s), (2, %2$s)"
              .formatted(each(columns, (i, column) -> "c" + i + " " + column[0]), values));
      Map<String, String> connector =
          Map.of(
              "connector.class",
              "io.debezium.connector.mysql.MySqlConnector",
              "database.hostname",
              Ports.LOOPBACK,
              "database.port",
              "" + mysql.port,
              "database.user",
              "root",
              "database.server.id",
              "7",
              "topic.prefix",
              "my",
              "bigint.unsigned.handling.mode",
              "precise",
              "schema.history.internal.kafka.bootstrap.servers",
              kafka.address(),
              "schema.history.internal.kafka.topic",
              "history");
      try (Connect connect = new Connect(dir.resolve("connect"), kafka, List.of(connector))) {
        connect.awaitThat(() -> kafka.count("my.shop.t") == 2);
        mysql.sql("UPDATE shop.t SET id = 3 WHERE id = 2");
        connect.awaitThat(() -> kafka.count("my.shop.t") == 5);
      }
      load(kafka, "mirrors:\n" + source("my.*") + "    sink: {warehouse: mirror}\n");
    }
    String expected =
        each(columns, (i, column) -> "\"c" + i + "\":" + column[2]).replace(", ", ",");
    assertThat(Tables.rows(Tables.options(dir.resolve("mirror/shop/t.lance"))))
        .extracting(JsonNode::toString)
        .containsExactlyInAnyOrder("{\"id\":1," + expected + "}", "{\"id\":3," + expected + "}");
  }
}
