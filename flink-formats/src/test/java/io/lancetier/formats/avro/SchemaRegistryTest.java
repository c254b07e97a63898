package io.lancetier.formats.avro;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.lancetier.lake.write.BadRowException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SchemaRegistryTest {
  private static final byte[] SEVEN = {0, 0, 0, 0, 1, 14};

  private final AtomicInteger outages = new AtomicInteger();
  private HttpServer server;

  @BeforeEach
  void serve() throws IOException {
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext(
        "/",
        exchange -> {
          String secret =
              "Basic " + Base64.getEncoder().encodeToString("me:hunter2".getBytes(UTF_8));
          int status =
              outages.getAndDecrement() > 0
                  ? 503
                  : !secret.equals(exchange.getRequestHeaders().getFirst("Authorization"))
                      ? 401
                      : exchange.getRequestURI().getPath().equals("/schemas/ids/1") ? 200 : 404;
          byte[] body =
              (status == 200
                      ? "{\"schema\": \"\\\"int\\\"\"}"
                      : exchange.getRequestURI().getPath().startsWith("/schemas")
                          ? "{\"error_code\": 40403}"
                          : "Not found")
                  .getBytes(UTF_8);
          exchange.sendResponseHeaders(status, body.length);
          exchange.getResponseBody().write(body);
          exchange.close();
        });
    server.start();
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  private SchemaRegistry registry(String user, String path, String timeout) {
    return new SchemaRegistry(
        Configuration.fromMap(
            Map.of(
                "url",
                "http://" + user + "@127.0.0.1:" + server.getAddress().getPort() + path,
                "retry-timeout",
                timeout)));
  }

  @Test
  void anOutageIsWaitedOutAndNeverMakesABadRow() {
    outages.set(3);
    assertThat(registry("me:hunter2", "", "1 min").read(SEVEN).value()).isEqualTo(7);
    outages.set(1000);
    assertThatThrownBy(() -> registry("me:hunter2", "", "0 s").read(SEVEN))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining("does not answer")
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aWrongPasswordOrAddressIsNamedAndNoBadRow() {
    assertThatThrownBy(() -> registry("me:hunter3", "", "1 min").read(SEVEN))
        .isNotInstanceOf(BadRowException.class)
        .hasMessageContaining("basic-auth.user-info")
        .hasMessageNotContaining("hunter");
    assertThatThrownBy(() -> registry("me:hunter2", "/wrong", "1 min").read(SEVEN))
        .isNotInstanceOf(BadRowException.class)
        .hasMessageContaining("'url'");
  }

  @Test
  void aMessageThatIsNotOfItsSchemaIsABadRow() {
    SchemaRegistry registry = registry("me:hunter2", "", "1 min");
    for (byte[] message :
        List.of(
            new byte[] {0, 0, 0, 0, 2, 14},
            new byte[] {0, 0, 0, 0, 1},
            new byte[] {0, 0, 0, 0, 1, 14, 14},
            new byte[] {'{', '}'})) {
      assertThatThrownBy(() -> registry.read(message)).isInstanceOf(BadRowException.class);
    }
  }
}
