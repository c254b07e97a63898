package io.lancetier.cli.console;

import io.lancetier.cli.job.InferredColumns;
import io.lancetier.cli.job.JobFile;
import io.lancetier.formats.value.InputText;
import java.io.PrintStream;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.SerializedThrowable;

/**
 * Results go to standard output. Progress and errors go to standard error, never with a secret in
 * them.
 */
public final class Console {
  private static final String CLEAR_LINE = "\r\033[K";

  private final PrintStream out;
  private final PrintStream err;

  /** The launcher knows whether standard error is a terminal, which Java cannot tell. */
  private final boolean terminal = Boolean.getBoolean("lance-tier.terminal");

  private UnaryOperator<String> secrets = UnaryOperator.identity();
  private boolean statusShown;

  public Console(PrintStream out, PrintStream err) {
    this.out = out;
    this.err = err;
  }

  public synchronized void hide(UnaryOperator<String> hideSecrets) {
    secrets = hideSecrets;
  }

  public boolean isTerminal() {
    return terminal;
  }

  public PrintStream out() {
    return out;
  }

  public synchronized void result(String line) {
    clearStatus();
    out.println(line);
  }

  public synchronized void note(String line) {
    clearStatus();
    err.println(secrets.apply(line));
  }

  /** Asks on the terminal. Without one, the answer is no. */
  public boolean confirms(String question) {
    java.io.Console person = terminal ? System.console() : null;
    return person != null
        && Objects.toString(person.readLine("%s [y/N] ", question), "")
            .strip()
            .matches("(?i)y(es)?");
  }

  public void warn(String warning) {
    note("warning: " + warning);
  }

  /** Says what a job file leaves unsaid, and from now on hides its secrets. */
  public void describe(JobFile job) {
    hide(job::hideSecrets);
    job.warnings().forEach(this::warn);
    for (JobFile.TableJob table : job.tables()) {
      InferredColumns columns = job.inferred().tables().get(table.uid());
      if (columns != null) {
        note(
            "Columns for "
                + table.sink().options().location()
                + ", "
                + columns.origin()
                + ":\n"
                + columns.asYaml());
      }
    }
  }

  /** On a terminal, a line that the next one replaces. */
  public synchronized void status(String line) {
    err.print(terminal ? CLEAR_LINE + line : line + System.lineSeparator());
    err.flush();
    statusShown = terminal;
  }

  public void error(Throwable failure, boolean verbose) {
    note("error: " + explain(failure));
    if (verbose) {
      note(ExceptionUtils.stringifyException(failure));
    }
  }

  /**
   * This product's own words for a failure, or else the deepest cause: the layers of Flink between
   * say nothing.
   */
  public static String explain(Throwable failure) {
    List<Throwable> chain = causes(failure);
    return chain.stream()
        .filter(cause -> cause.getClass().getName().startsWith("io.lancetier."))
        .findFirst()
        .map(Throwable::getMessage)
        .orElseGet(
            () -> {
              Throwable root = chain.get(chain.size() - 1);
              if (root instanceof OutOfMemoryError
                  && String.valueOf(root.getMessage()).matches("(?s).*(Java heap|GC overhead).*")) {
                return "The job ran out of memory, as it does on a very large record. "
                    + InputText.largerHeap();
              }
              String context =
                  chain.stream()
                      .map(cause -> Objects.toString(cause.getMessage(), ""))
                      .filter(
                          message ->
                              message.matches(
                                  "(?s)(Corrupt|Failed to (deserialize|rollback|list|get)|Cannot"
                                      + " (use|make|map)).*"))
                      .findFirst()
                      .map(message -> shorten(message) + "\n  ")
                      .orElse("");
              return context
                  + shorten(root.getClass().getSimpleName() + ": " + root.getMessage())
                  + (root instanceof ClassNotFoundException
                      ? "\n"
                          + "  Name the jar that has it in LANCE_TIER_CLASSPATH, or put it in"
                          + " Flink's lib."
                      : "")
                  + "\n  Run again with --verbose for the stack trace.";
            });
  }

  public static List<Throwable> causes(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .limit(50)
        .map(
            cause ->
                cause instanceof SerializedThrowable serialized
                    ? serialized.deserializeError(Console.class.getClassLoader())
                    : cause)
        .toList();
  }

  private static String shorten(String message) {
    return org.apache.commons.lang3.StringUtils.abbreviate(message, 600);
  }

  private void clearStatus() {
    if (statusShown) {
      err.print(CLEAR_LINE);
    }
    statusShown = false;
  }
}
