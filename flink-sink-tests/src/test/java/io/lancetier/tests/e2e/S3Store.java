package io.lancetier.tests.e2e;

import static java.util.stream.Collectors.joining;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Tables;
import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** SeaweedFS as S3 on loopback, with the bucket {@code lake}. */
public final class S3Store implements AutoCloseable {
  static final String KEY_ID = "test-key-id";
  static final String SECRET = "test-secret-value";

  /** How many keys it has for a namespace to hand out, from vended-0 on. */
  static final int VENDED_KEYS = 100;

  private final Child weed;
  private final int port;

  public S3Store(Path store) throws IOException {
    port = Ports.free();
    Path identities =
        Files.writeString(
            store.resolve("s3.json"),
            """
            {"identities": [{"name": "test", "credentials": [{"accessKey": "%s", "secretKey": "%s"}%s], "actions": ["Admin", "Read", "Write", "List"]}]}
            """
                .formatted(
                    KEY_ID,
                    SECRET,
                    IntStream.range(0, VENDED_KEYS)
                        .mapToObj(
                            key ->
                                ", {\"accessKey\": \"vended-%d\", \"secretKey\": \"%s\"}"
                                    .formatted(key, SECRET))
                        .collect(joining())));
    List<Object> command =
        new ArrayList<>(
            List.of(
                Tools.HOME.resolve("seaweedfs/bin/weed"),
                "server",
                "-dir=" + store,
                "-ip=" + Ports.LOOPBACK,
                "-ip.bind=" + Ports.LOOPBACK,
                "-master.telemetry=false",
                "-master.volumeSizeLimitMB=256",
                "-volume.max=20",
                "-s3",
                "-s3.port.iceberg=0",
                "-s3.config=" + identities,
                "-s3.port=" + port,
                "-s3.port.grpc=" + Ports.free()));
    for (String part : List.of("master", "volume", "filer")) {
      command.addAll(
          List.of("-" + part + ".port=" + Ports.free(), "-" + part + ".port.grpc=" + Ports.free()));
    }
    weed = Child.start(store, Map.of(), command.toArray());
    weed.awaitThat(
        () -> {
          try (Child curl =
              Child.start(
                  store,
                  Map.of(),
                  "curl",
                  "-sf",
                  "--noproxy",
                  "*",
                  "--aws-sigv4",
                  "aws:amz:us-east-1:s3",
                  "-H",
                  "x-amz-content-sha256: UNSIGNED-PAYLOAD",
                  "-u",
                  KEY_ID + ":" + SECRET,
                  "-X",
                  "PUT",
                  endpoint(port) + "/lake")) {
            return curl.process().waitFor() == 0;
          }
        });
  }

  public int port() {
    return port;
  }

  static String endpoint(int through) {
    return "http://" + Ports.LOOPBACK + ":" + through;
  }

  /** The properties that reach the store through this port. */
  public static String[] access(int through) {
    return new String[] {
      "endpoint",
      endpoint(through),
      "region",
      "us-east-1",
      "allow_http",
      "true",
      "access_key_id",
      KEY_ID,
      "secret_access_key",
      SECRET
    };
  }

  public static TableOptions table(String name, int through, String... more) {
    return Tables.options(
        "s3://lake/" + name,
        Stream.concat(Stream.of(access(through)), Stream.of(more)).toArray(String[]::new));
  }

  @Override
  public void close() throws InterruptedException {
    weed.close();
  }
}
