package io.lancetier.tests.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.commons.lang3.ArrayUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Azurite as Azure's blob storage. */
@Tag("e2e")
class AzureTest extends OnObjectStore {
  private static final String ACCOUNT = "lancetier";
  private static final String KEY =
      Base64.getEncoder().encodeToString("a key for tests".getBytes(UTF_8));

  @TempDir static Path store;
  private static Child azurite;
  private static String endpoint;

  @BeforeAll
  static void startStore() throws Exception {
    int port = Ports.free();
    endpoint = "http://%s:%d/%s".formatted(Ports.LOOPBACK, port, ACCOUNT);
    azurite =
        Child.start(
            store,
            Map.of("AZURITE_ACCOUNTS", ACCOUNT + ":" + KEY),
            Tools.HOME.resolve("azurite/node_modules/.bin/azurite-blob"),
            "--blobHost",
            Ports.LOOPBACK,
            "--blobPort",
            port,
            "--inMemoryPersistence",
            "--disableTelemetry",
            "--skipApiVersionCheck",
            "--silent");
    azurite.awaitThat(() -> azurite.output().contains("successfully listens"));
    createContainer();
  }

  /** With a signature by the shared key. */
  private static void createContainer() throws Exception {
    String date = DateTimeFormatter.RFC_1123_DATE_TIME.format(OffsetDateTime.now(ZoneOffset.UTC));
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(Base64.getDecoder().decode(KEY), "HmacSHA256"));
    String signed =
        "PUT"
            + "\n".repeat(12)
            + "x-ms-date:%s\nx-ms-version:2021-08-06\n/%s/%2$s/lake\nrestype:container"
                .formatted(date, ACCOUNT);
    HttpResponse<String> answer =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .build()
            .send(
                HttpRequest.newBuilder(URI.create(endpoint + "/lake?restype=container"))
                    .PUT(HttpRequest.BodyPublishers.noBody())
                    .headers(
                        "x-ms-date",
                        date,
                        "x-ms-version",
                        "2021-08-06",
                        "Authorization",
                        "SharedKey "
                            + ACCOUNT
                            + ":"
                            + Base64.getEncoder()
                                .encodeToString(mac.doFinal(signed.getBytes(UTF_8))))
                    .build(),
                HttpResponse.BodyHandlers.ofString());
    assertThat(answer.statusCode()).as(answer.body()).isEqualTo(201);
  }

  @AfterAll
  static void stopStore() throws Exception {
    azurite.close();
  }

  @Override
  TableOptions onStore(String name, String... more) {
    return Tables.options("az://lake/" + name, ArrayUtils.addAll(access(), more));
  }

  private static String[] access() {
    return new String[] {
      "endpoint",
      endpoint,
      "allow_http",
      "true",
      "storage.account_name",
      ACCOUNT,
      "storage.account_key",
      KEY
    };
  }

  @Test
  void aWrongKeyIsNeverTakenForNoTable() {
    Tables.append(onStore("denied"), 0, 1);
    assertThatThrownBy(
            () -> TestSink.start(onStore("denied", "storage.account_key", "d3Jvbmcta2V5")))
        .hasMessageContaining("storage.*")
        .hasMessageNotContaining("d3Jvbmcta2V5");
  }
}
