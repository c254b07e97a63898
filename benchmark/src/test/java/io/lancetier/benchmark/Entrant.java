package io.lancetier.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One writer or study in a JVM of its own, which stays warm between its runs. */
final class Entrant implements AutoCloseable {
  /** An argument that limits the allocator as the launcher does. */
  static final String TWO_ARENAS = "two_arenas";

  private static final String ANSWER = "FIGURES ";

  private final Process process;
  private final BufferedReader answers;
  private final Path log;

  Entrant(Path scratch, String classpath, Class<?> main, String arguments) throws IOException {
    log = Files.createTempFile(scratch, "entrant", ".log");
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xms1g",
                "-Xmx1g",
                "-Xmn256m",
                "-XX:+UseParallelGC",
                "-Djava.io.tmpdir=" + scratch,
                "-De2e.tools=" + System.getProperty("e2e.tools"),
                "-Dproject.root=" + Path.of("").toAbsolutePath(),
                "-cp",
                classpath));
    Stream.of("nio", "util", "lang")
        .forEach(name -> command.add("--add-opens=java.base/java." + name + "=ALL-UNNAMED"));
    if (arguments.startsWith("stream")) {
      // With the whole heap resident from the start, any growth is native.
      command.add("-XX:+AlwaysPreTouch");
    }
    if (arguments.startsWith("scale")) {
      command.add("-Dtest.patience=900");
    }
    if (arguments.contains(Shape.LARGE_UPSERT.name())) {
      // Paimon runs out of the usual heap.
      command.add("-Xmx3g");
    }
    boolean soak = arguments.startsWith("soak");
    if (soak || arguments.startsWith("embed")) {
      // Likewise, and a small heap hides less.
      command.addAll(List.of("-Xms256m", "-Xmx256m", "-Xmn64m", "-XX:+AlwaysPreTouch"));
    }
    if (soak) {
      System.getProperties().stringPropertyNames().stream()
          .filter(name -> name.startsWith("soak."))
          .forEach(name -> command.add("-D" + name + "=" + System.getProperty(name)));
    }
    command.add(main.getName());
    Stream.of(arguments.split(" "))
        .filter(argument -> !argument.equals(TWO_ARENAS))
        .forEach(command::add);
    ProcessBuilder builder = new ProcessBuilder(command).redirectError(log.toFile());
    if (arguments.contains(TWO_ARENAS)) {
      builder.environment().put("MALLOC_ARENA_MAX", "2");
    }
    if (soak) {
      builder.environment().putAll(DrivenClock.environment(scratch));
    }
    process = builder.start();
    answers = process.inputReader(UTF_8);
  }

  Map<String, Double> run(Path folder, long rows, boolean check) throws IOException {
    process.outputWriter(UTF_8).append(folder + "\t" + rows + "\t" + check + "\n").flush();
    StringBuilder chatter = new StringBuilder();
    for (String line = answers.readLine(); line != null; line = answers.readLine()) {
      if (line.startsWith(ANSWER)) {
        return Stream.of(line.substring(ANSWER.length()).split(" "))
            .map(pair -> pair.split("="))
            .collect(
                Collectors.toMap(
                    pair -> pair[0], pair -> Double.valueOf(pair[1]), Double::sum, TreeMap::new));
      }
      chatter.append(line).append('\n');
    }
    throw new IOException("A run failed:\n" + chatter + Files.readString(log));
  }

  @Override
  public void close() throws InterruptedException {
    process.destroyForcibly().waitFor();
  }
}
