package io.lancetier.tests.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.lancetier.engine.store.Namespace;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.table.api.TableEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a namespace lists, and this client may not see. */
class NamespaceListsTest {
  private final TableEnvironment sql = Sql.batch();

  @Test
  void restrictDropsNoTableThatThisClientCannotOpen(@TempDir Path dir) throws IOException {
    Sql.run(
        sql,
        "CREATE CATALOG lake WITH ('type' = 'lance-namespace', 'impl' = 'dir', 'root' = '%s')"
            .formatted(dir));
    Sql.run(sql, "CREATE DATABASE lake.shop");
    Sql.run(sql, "CREATE TABLE lake.shop.docs (id INT)");
    try (Namespace namespace = new Namespace(false, Map.of("root", dir.toString()))) {
      String uri = namespace.findTable(List.of("shop", "docs")).orElseThrow().uri();
      Path table = Path.of(uri.replaceFirst("^file://", "").replace("%24", "$"));
      // As if its disk were not mounted here.
      Files.move(table, dir.resolve("away"));
      assertThat(Sql.run(sql, "SHOW TABLES IN lake.shop")).isEmpty();
      assertThat(Sql.failure(sql, "DROP DATABASE lake.shop")).contains("lists [docs]", "CASCADE");
      Files.move(dir.resolve("away"), table);
    }
    assertThat(Sql.run(sql, "SHOW TABLES IN lake.shop")).containsExactly("docs");
  }

  /** The engine's own server never sends an empty page, which the protocol allows. */
  @Test
  void aListGoesOnAfterAnEmptyPage() throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(Ports.LOOPBACK, 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String query = String.valueOf(exchange.getRequestURI().getQuery());
          String page =
              query.contains("=third")
                  ? "{\"namespaces\": [\"b\"]}"
                  : query.contains("=second")
                      ? "{\"namespaces\": [], \"page_token\": \"third\"}"
                      : "{\"namespaces\": [\"a\"], \"page_token\": \"second\"}";
          exchange.sendResponseHeaders(200, page.length());
          try (exchange) {
            exchange.getResponseBody().write(page.getBytes(UTF_8));
          }
        });
    server.start();
    try {
      Sql.run(
          sql,
          "CREATE CATALOG lake WITH ('type' = 'lance-namespace', 'impl' = 'rest', 'uri' = 'http://%s:%d')"
              .formatted(Ports.LOOPBACK, server.getAddress().getPort()));
      assertThat(sql.getCatalog("lake").orElseThrow().listDatabases())
          .containsExactly("a", "b", "default");
    } finally {
      server.stop(0);
    }
  }
}
