package io.lancetier.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A Node process with the LanceDB that {@code .ci/e2e} installs. */
final class LanceDb implements AutoCloseable {
  /** A search by vector or by words, a filter, or both. */
  record Query(float[] vector, String words, String filter, int limit) {}

  /** The ids that one table gave for each query, and how long the queries took. */
  record Answers(List<List<Long>> ids, List<Double> millis) {
    double medianMillis() {
      return Meter.median(millis);
    }
  }

  private static final ObjectMapper JSON = new ObjectMapper();

  private final Process process;

  LanceDb() throws IOException {
    try (InputStream script = LanceDb.class.getResourceAsStream("/lancedb.js")) {
      ProcessBuilder builder =
          new ProcessBuilder("node", "-e", new String(script.readAllBytes(), UTF_8))
              .redirectError(ProcessBuilder.Redirect.INHERIT);
      builder
          .environment()
          .put("NODE_PATH", System.getProperty("e2e.tools") + "/lancedb/node_modules");
      builder.environment().put("LANCEDB_LOG", "error");
      process = builder.start();
    }
  }

  JsonNode call(String name, Map<String, ?> arguments) throws IOException {
    String request = JSON.writeValueAsString(Map.of("name", name, "arguments", arguments));
    process.outputWriter(UTF_8).append(request).append('\n').flush();
    String answer = process.inputReader(UTF_8).readLine();
    if (answer == null) {
      throw new IOException("LanceDB ended during " + name);
    }
    return JSON.readTree(answer);
  }

  /** Opens the tables anew, and runs the queries once for their ids and then in timed passes. */
  List<Answers> query(List<Query> queries, int passes, Path... tables) throws IOException {
    List<String> folders = Stream.of(tables).map(Path::toString).toList();
    return JSON.readerForListOf(Answers.class)
        .readValue(call("query", Map.of("folders", folders, "queries", queries, "passes", passes)));
  }

  ProcessHandle process() {
    return process.toHandle();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
