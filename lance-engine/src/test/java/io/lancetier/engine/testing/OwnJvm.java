package io.lancetier.engine.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import org.apache.commons.lang3.SerializationUtils;

/** Runs a step that would end or hang the tests' JVM in another one. */
public final class OwnJvm {
  private static final int ABORTED = 128 + 6;

  /** A lambda that captures nothing. */
  public interface Step extends Serializable {
    void run(Raw table) throws Exception;
  }

  private OwnJvm() {}

  public static void main(String[] args) throws Exception {
    SerializationUtils.<Step>deserialize(Base64.getDecoder().decode(args[2]))
        .run(new Raw(Path.of(args[0]), args[1]));
  }

  /** Its error stream joins its output. */
  public static ProcessBuilder process(Raw table, Step step) {
    ProcessBuilder builder =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--add-opens=java.base/java.nio=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-XX:-CreateCoredumpOnCrash",
                "-XX:+SuppressFatalErrorMessage",
                "-Djava.io.tmpdir=" + System.getProperty("java.io.tmpdir"),
                "-cp",
                System.getProperty("java.class.path"),
                OwnJvm.class.getName(),
                table.folder().toString(),
                table.format(),
                Base64.getEncoder().encodeToString(SerializationUtils.serialize(step)))
            .directory(table.folder().toFile())
            .redirectErrorStream(true);
    builder.environment().put("RUST_BACKTRACE", "0");
    return builder;
  }

  /** Asserts that a signal ends the JVM, and returns what it has printed. */
  public static String lastWords(Raw table, Step step) throws Exception {
    Path log = table.folder().resolve("output.log");
    Process process = process(table, step).redirectOutput(log.toFile()).start();
    try {
      await().atMost(Duration.ofMinutes(2)).until(() -> !process.isAlive());
      String output = Files.readString(log);
      assertThat(process.exitValue())
          .as("the status after: %s", output)
          .isGreaterThanOrEqualTo(ABORTED);
      return output;
    } finally {
      process.destroyForcibly();
    }
  }
}
