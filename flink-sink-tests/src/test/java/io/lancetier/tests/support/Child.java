package io.lancetier.tests.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lancetier.lake.testing.Checkout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A process that a test started, with its output in a file. Closing it kills it. */
public record Child(Process process, Path log) implements AutoCloseable {
  private static final Duration PATIENCE =
      Duration.ofSeconds(2 * Long.getLong("test.patience", 90));

  public static Child start(Path dir, Map<String, String> environment, Object... command)
      throws IOException {
    Path log = Files.createTempFile(dir, "process", ".log");
    ProcessBuilder builder =
        new ProcessBuilder(Stream.of(command).map(Object::toString).toList())
            .directory(dir.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile());
    builder.environment().putAll(environment);
    return new Child(builder.start(), log);
  }

  /** The command line in a JVM of its own. Its temporary files go in {@code dir}. */
  public static Child cli(Path dir, Map<String, String> environment, Object... args)
      throws IOException {
    String classpath =
        Files.readString(Checkout.ROOT.resolve("flink-sink-dist/target/classpath.txt"));
    Stream<Object> java =
        Stream.of(
            Path.of(System.getProperty("java.home"), "bin", "java"),
            "--add-opens=java.base/java.nio=ALL-UNNAMED",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Djava.io.tmpdir=" + dir,
            "-Dlog4j.configurationFile="
                + Checkout.ROOT.resolve("flink-sink-dist/conf/log4j2.properties"),
            "-cp",
            classpath,
            "io.lancetier.cli.Main");
    return start(dir, environment, Stream.concat(java, Stream.of(args)).toArray());
  }

  public String output() throws IOException {
    return new String(Files.readAllBytes(log), UTF_8);
  }

  /** Waits for the process to end with status 0, and returns its output. */
  public String succeed() throws Exception {
    assertThat(process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS))
        .as("ended: %s", output())
        .isTrue();
    assertThat(process.exitValue()).as(output()).isZero();
    return output();
  }

  /** Sends SIGTERM, and waits for a clean end. */
  public String terminate() throws Exception {
    process.destroy();
    return succeed();
  }

  /** Waits for a condition while the process lives. */
  public void awaitThat(Callable<Boolean> condition) {
    await()
        .atMost(PATIENCE)
        .pollInterval(Duration.ofMillis(200))
        .pollInSameThread()
        .until(
            () -> {
              boolean alive = process.isAlive();
              boolean met = condition.call();
              assertThat(met || alive).as(output()).isTrue();
              return met;
            });
  }

  @Override
  public void close() throws InterruptedException {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly().waitFor();
  }
}
