package io.lancetier.tests.e2e;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.lancetier.engine.StoredJson;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A PostgreSQL server with pgvector, at its defaults but for logical replication. */
final class Postgres implements AutoCloseable {
  private static final Path BIN = Tools.HOME.resolve("postgresql/bin");

  private final Path dir;
  final int port = Ports.free();
  private final Child server;

  Postgres(Path dir) throws Exception {
    this.dir = Files.createDirectories(dir);
    try (Child init =
        start("initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")) {
      init.succeed();
    }
    server =
        start(
            "postgres",
            "-D",
            "data",
            "-p",
            port,
            "-c",
            "listen_addresses=" + Ports.LOOPBACK,
            "-c",
            "unix_socket_directories=",
            "-c",
            "wal_level=logical",
            "-c",
            "timezone=UTC");
    server.awaitThat(() -> server.output().contains("ready to accept connections"));
    sql("CREATE EXTENSION vector; CREATE EXTENSION hstore; CREATE EXTENSION ltree");
  }

  /**
   * The server refuses to run as root, so root runs it under another id in a namespace of its own.
   */
  private Child start(String program, Object... args) throws IOException {
    Stream<Object> user =
        System.getProperty("user.name").equals("root")
            ? Stream.of("unshare", "--map-user=65534", "--map-group=65534")
            : Stream.empty();
    return Child.start(
        dir,
        Map.of(),
        Stream.of(user, Stream.<Object>of(BIN.resolve(program)), Stream.of(args))
            .flatMap(part -> part)
            .toArray());
  }

  /** Runs statements, each in a transaction of its own, and returns their rows. */
  String sql(String statements) throws Exception {
    Path script = Files.writeString(Files.createTempFile(dir, "script", ".sql"), statements);
    try (Child psql =
        Child.start(
            dir,
            Map.of("PGCLIENTENCODING", "UTF8"),
            BIN.resolve("psql"),
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
            "-h",
            Ports.LOOPBACK,
            "-p",
            port,
            "-U",
            "postgres",
            "-f",
            script)) {
      return psql.succeed().strip();
    }
  }

  /** Debezium's settings that name this server. */
  Map<String, String> connector(String prefix) {
    return Map.of(
        "connector.class",
        "io.debezium.connector.postgresql.PostgresConnector",
        "database.hostname",
        Ports.LOOPBACK,
        "database.port",
        "" + port,
        "database.user",
        "postgres",
        "database.dbname",
        "postgres",
        "plugin.name",
        "pgoutput",
        "slot.name",
        prefix,
        "topic.prefix",
        prefix);
  }

  /**
   * The rows that only one side has. PostgreSQL itself reads Lance's values as the table's types,
   * and compares them as text.
   */
  String differences(String table, List<JsonNode> lance) throws Exception {
    Map<String, String> types =
        sql("SELECT column_name, udt_name FROM information_schema.columns WHERE table_name = '"
                + table
                + "'")
            .lines()
            .collect(Collectors.toMap(line -> line.split("\\|")[0], line -> line.split("\\|")[1]));
    ArrayNode rows = StoredJson.MAPPER.createArrayNode();
    for (JsonNode row : lance) {
      ObjectNode input = rows.addObject();
      for (Map.Entry<String, JsonNode> value : row.properties()) {
        input.set(
            value.getKey(), asInput(value.getValue(), types.getOrDefault(value.getKey(), "")));
      }
    }
    return sql(
        """
        CREATE TEMP VIEW ours AS SELECT r::text FROM json_populate_recordset(NULL::"%s", $rows$%s$rows$) r;
        CREATE TEMP VIEW theirs AS SELECT r::text FROM "%1$s" r;
        SELECT 'Lance only: ' || left(r, 300) || ' ... ' || right(r, 1000) FROM (TABLE ours EXCEPT ALL TABLE theirs) d LIMIT 3;
        SELECT 'PostgreSQL only: ' || left(r, 300) || ' ... ' || right(r, 1000) FROM (TABLE theirs EXCEPT ALL TABLE ours) d LIMIT 3;
        """
            .formatted(table, rows));
  }

  private static JsonNode asInput(JsonNode value, String type) throws IOException {
    if (value.isNull()) {
      return value;
    }
    if (type.startsWith("_")) {
      ArrayNode elements = StoredJson.MAPPER.createArrayNode();
      for (JsonNode element : value) {
        elements.add(asInput(element, type.substring(1)));
      }
      return elements;
    }
    return switch (type) {
      case "bytea" ->
          TextNode.valueOf(
              "\\x" + HexFormat.of().formatHex(Base64.getDecoder().decode(value.asText())));
      case "jsonb" -> StoredJson.MAPPER.readTree(value.asText());
      case "hstore" ->
          TextNode.valueOf(value.asText().replaceAll("^\\{|}$", "").replace("\":", "\"=>"));
      case "point" -> TextNode.valueOf("(" + value.get("x") + "," + value.get("y") + ")");
      case "sparsevec" ->
          TextNode.valueOf(
              IntStream.range(0, value.size())
                  .filter(i -> value.get(i).asDouble() != 0)
                  .mapToObj(i -> (i + 1) + ":" + value.get(i))
                  .collect(Collectors.joining(",", "{", "}/" + value.size())));
      case "bit" ->
          value.isBoolean()
              ? TextNode.valueOf(value.asBoolean() ? "1" : "0")
              : TextNode.valueOf(
                  Integer.toBinaryString(
                          0x100 | Byte.toUnsignedInt(Base64.getDecoder().decode(value.asText())[0]))
                      .substring(1));
      default -> value;
    };
  }

  @Override
  public void close() throws InterruptedException {
    server.close();
  }
}
