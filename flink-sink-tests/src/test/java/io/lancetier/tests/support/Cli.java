package io.lancetier.tests.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.flink.internal.cli.Main;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/** The outcome of one command. */
public record Cli(int status, String out, String err) {
  public static final Path ROOT = Path.of(System.getProperty("project.root"));

  /** Runs the command line in this JVM. */
  public static Cli run(Object... args) {
    return run(Map.of(), args);
  }

  public static Cli run(Map<String, String> environment, Object... args) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    int status =
        Main.run(
            Stream.of(args).map(Object::toString).toArray(String[]::new),
            new PrintStream(out, true, UTF_8),
            new PrintStream(err, true, UTF_8),
            environment);
    return new Cli(status, out.toString(UTF_8), err.toString(UTF_8));
  }

  public Cli ok() {
    assertThat(status).as(err).isZero();
    return this;
  }

  /** A copy of the examples, so that a test leaves nothing in the checkout. */
  public static Path examples(Path dir) throws IOException {
    return copy(ROOT.resolve("config-examples"), dir);
  }

  /** Copies a folder's contents, without what running an example leaves there. */
  public static Path copy(Path source, Path dir) throws IOException {
    try (Stream<Path> files = Files.walk(source)) {
      for (Path file :
          files
              .map(source::relativize)
              .filter(file -> !file.startsWith("out") && !file.startsWith(".state"))
              .toList()) {
        if (Files.isDirectory(source.resolve(file))) {
          Files.createDirectories(dir.resolve(file));
        } else {
          Files.copy(source.resolve(file), dir.resolve(file));
        }
      }
    }
    return dir;
  }
}
