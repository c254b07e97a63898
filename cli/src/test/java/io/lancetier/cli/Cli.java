package io.lancetier.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.Map;
import java.util.stream.Stream;

/** The outcome of one command. */
public record Cli(int status, String out, String err) {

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
}
