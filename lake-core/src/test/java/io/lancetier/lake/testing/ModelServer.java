package io.lancetier.lake.testing;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.model.Model;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * OpenAI's /embeddings on loopback. It answers in reverse order, which the protocol allows. Each
 * vector follows from the model's name and the text, and has as many values as that name ends in.
 */
public final class ModelServer implements AutoCloseable {
  public static final String KEY = "sk-loopback-0123";

  /** A failure in the place of an answer. */
  public record Refusal(int status, String retryAfter) {}

  /** A request for other texts than the probe, and its status. */
  public record Call(Instant time, List<String> texts, int status) {}

  private final boolean strict;
  private final HttpServer server;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final BiFunction<String, String, float[]> vectors;
  private final Queue<Call> calls = new ConcurrentLinkedQueue<>();
  private volatile Function<List<String>, Refusal> faults = texts -> null;

  public ModelServer() {
    this(ModelServer::vectorOf, true);
  }

  /** A {@code strict} one wants the {@link #KEY}, and a model whose name ends in its length. */
  public ModelServer(BiFunction<String, String, float[]> vectors, boolean strict) {
    this.strict = strict;
    this.vectors = vectors;
    // Each answer would otherwise wait 40 ms for a delayed ACK.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    try {
      server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/v1/embeddings", this::answer);
    server.setExecutor(threads);
    server.start();
  }

  public static float[] vectorOf(String model, String text) {
    SplittableRandom random = new SplittableRandom((model + text).hashCode());
    float[] vector = new float[Integer.parseInt(model.replaceFirst("^.*-", ""))];
    IntStream.range(0, vector.length).forEach(i -> vector[i] = random.nextInt(1024) / 1024f);
    return vector;
  }

  public String endpoint() {
    return "http://127.0.0.1:" + server.getAddress().getPort() + "/v1";
  }

  /** The properties that have {@code model} fill the column "vector" from "text". */
  public Map<String, String> properties(String model) {
    return Map.of(
        "vector.embed.from",
        "text",
        "vector.embed.model",
        model,
        "vector.embed.endpoint",
        endpoint(),
        "vector.embed.api_key",
        KEY);
  }

  /** {@code faults} sees each request's texts, and returns null to let it pass. */
  public void fail(Function<List<String>, Refusal> faults) {
    this.faults = faults;
  }

  public void heal() {
    fail(texts -> null);
  }

  public List<Call> calls() {
    return List.copyOf(calls);
  }

  /** The texts that have been paid for since the last call of this. */
  public List<String> takePaid() {
    List<String> paid = new ArrayList<>();
    for (Call call = calls.poll(); call != null; call = calls.poll()) {
      paid.addAll(call.status == 200 ? call.texts : List.of());
    }
    return paid;
  }

  private void answer(HttpExchange exchange) throws IOException {
    try (exchange) {
      JsonNode request = StoredJson.MAPPER.readTree(exchange.getRequestBody());
      String model = request.get("model").asText();
      List<String> texts = request.get("input").valueStream().map(JsonNode::asText).toList();
      String key = exchange.getRequestHeaders().getFirst("Authorization");
      Refusal refusal =
          strict && !("Bearer " + KEY).equals(key)
              ? new Refusal(401, null)
              : strict && !model.matches(".*-\\d+")
                  ? new Refusal(404, null)
                  : texts.stream().anyMatch(String::isBlank)
                      ? new Refusal(400, null)
                      : faults.apply(texts);
      int status = refusal == null ? 200 : refusal.status;
      if (!texts.equals(List.of(Model.PROBE))) {
        calls.add(new Call(Instant.now(), texts, status));
      }
      if (refusal != null && refusal.retryAfter != null) {
        exchange.getResponseHeaders().add("Retry-After", refusal.retryAfter);
      }
      byte[] body =
          StoredJson.MAPPER.writeValueAsBytes(
              refusal != null
                  ? Map.of("error", "no, " + key)
                  : Map.of(
                      "model",
                      model,
                      "data",
                      IntStream.iterate(texts.size() - 1, i -> i >= 0, i -> i - 1)
                          .mapToObj(
                              i ->
                                  Map.of(
                                      "object",
                                      "embedding",
                                      "index",
                                      i,
                                      "embedding",
                                      vectors.apply(model, texts.get(i))))
                          .toList()));
      exchange.sendResponseHeaders(status, body.length);
      exchange.getResponseBody().write(body);
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }
}
