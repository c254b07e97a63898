package io.lancetier.tests.e2e;

import io.lancetier.tests.support.Child;
import io.lancetier.tests.support.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A MySQL server at its defaults. */
final class Mysql implements AutoCloseable {
  private static final Path BIN = Tools.HOME.resolve("mysql/bin");

  final int port = Ports.free();
  private final Path dir;
  private final Child server;

  Mysql(Path dir) throws Exception {
    this.dir = Files.createDirectories(dir);
    try (Child init = start("--initialize-insecure")) {
      init.succeed();
    }
    server = start("--default-time-zone=+00:00");
    server.awaitThat(() -> server.output().contains("ready for connections"));
  }

  private Child start(String option) throws IOException {
    return Child.start(
        dir,
        Map.of(),
        BIN.resolve("mysqld"),
        "--no-defaults",
        "--user=" + System.getProperty("user.name"),
        "--datadir=" + dir.resolve("data"),
        "--socket=s",
        "--mysqlx=off",
        "--bind-address=" + Ports.LOOPBACK,
        "--port=" + port,
        "--secure-file-priv=NULL",
        option);
  }

  /** Runs statements, and returns their rows with tabs between the values. */
  String sql(String statements) throws Exception {
    try (Child client =
        Child.start(
            dir,
            Map.of(),
            BIN.resolve("mysql"),
            "--no-defaults",
            "-BN",
            "--default-character-set=utf8mb4",
            "-h",
            Ports.LOOPBACK,
            "-P",
            port,
            "-u",
            "root",
            "-e",
            statements)) {
      return client.succeed().strip();
    }
  }

  @Override
  public void close() throws InterruptedException {
    server.close();
  }
}
