package io.lancetier.engine.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.lancetier.engine.file.LanceFile;
import io.lancetier.engine.table.LanceTable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The real engine against a server on loopback that gives S3's error answers. */
class DenialTest {
  private static final String TOKEN = "the-secret-token";

  private HttpServer server;

  private LanceTable tableAnswering(int status, String code, String details) throws IOException {
    byte[] body =
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Error><Code>%s</Code>%s<Token-0>%s</Token-0></Error>"
            .formatted(code, details, TOKEN)
            .getBytes(UTF_8);
    server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.getRequestBody().readAllBytes();
            boolean head = exchange.getRequestMethod().equals("HEAD");
            exchange.sendResponseHeaders(status, head ? -1 : body.length);
            if (!head) {
              exchange.getResponseBody().write(body);
            }
          }
        });
    server.start();
    Map<String, String> storage =
        Map.of(
            "endpoint",
            "http://127.0.0.1:" + server.getAddress().getPort(),
            "allow_http",
            "true",
            "region",
            "us-east-1",
            "access_key_id",
            "key-id",
            "secret_access_key",
            "secret",
            "session_token",
            TOKEN,
            "client_max_retries",
            "0");
    return new LanceTable(
        TableLocation.of("path", "s3://bucket/t", storage), Duration.ofSeconds(10));
  }

  @AfterEach
  void stopServer() {
    server.stop(0);
  }

  @ParameterizedTest
  @CsvSource({
    "400,ExpiredToken,'',session_token,Give a new",
    "400,InvalidToken,'',session_token,Give a new",
    "400,AuthorizationHeaderMalformed,<Region>eu-west-1</Region>,region,is in eu-west-1",
    "301,PermanentRedirect,'',region,the bucket's region"
  })
  void anExpiredTokenOrAWrongRegionFailsAtOnceWithTheCure(
      int status, String code, String details, String key, String cure) throws IOException {
    LanceTable table = tableAnswering(status, code, details);
    List<ThrowingCallable> calls =
        List.of(
            table::find,
            () -> new LanceFile(table, table.dataFileUri("a.lance")).close(),
            () -> table.restore(2, 1, Map.of()));
    for (ThrowingCallable call : calls) {
      assertThatThrownBy(call)
          .isInstanceOfSatisfying(
              EngineException.class, e -> assertThat(e.isTransient()).as(e.getMessage()).isFalse())
          .hasMessageContaining("'" + key + "'")
          .hasMessageNotContaining(TOKEN);
    }
    assertThatThrownBy(table::find).hasMessageContaining(cure);
  }

  @Test
  void aTimeoutWithTheSameStatusIsStillTriedAgain() throws IOException {
    assertThatThrownBy(tableAnswering(400, "RequestTimeout", "")::find)
        .isInstanceOfSatisfying(EngineException.class, e -> assertThat(e.isTransient()).isTrue());
  }
}
