package io.lancetier.lake.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.ObjectReader;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.config.EmbedSpec;
import java.io.IOException;
import java.net.ConnectException;
import java.net.HttpURLConnection;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.jspecify.annotations.Nullable;

/** OpenAI's {@code /embeddings}. It follows no redirect, which could take the key elsewhere. */
final class HttpEmbedder implements Embedder {
  private static final int QUOTED_CHARACTERS = 300;

  /** An answer is mostly numbers, and its request's place stays empty while they are parsed. */
  private static final ObjectReader RESPONSES =
      StoredJson.MAPPER.readerFor(Response.class).with(StreamReadFeature.USE_FAST_DOUBLE_PARSER);

  /** Some servers drop a request that offers to switch to HTTP/2. */
  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  private final EmbedSpec spec;

  record Request(
      @JsonProperty("model") String model,
      @JsonProperty("input") List<String> input,
      @JsonProperty("encoding_format") String format) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Response(@JsonProperty("data") @Nullable List<Item> data) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  @SuppressWarnings("ArrayRecordComponent")
  record Item(
      @JsonProperty("index") @Nullable Integer index,
      @JsonProperty("embedding") float @Nullable [] embedding) {}

  HttpEmbedder(EmbedSpec spec) {
    this.spec = spec;
  }

  @Override
  public List<float[]> embed(String model, List<String> texts)
      throws IOException, InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(requireNonNull(spec.endpoint()))
            .header("Content-Type", "application/json")
            .POST(
                HttpRequest.BodyPublishers.ofByteArray(
                    StoredJson.MAPPER.writeValueAsBytes(new Request(model, texts, "float"))));
    if (spec.apiKey() != null) {
      request.header("Authorization", "Bearer " + spec.apiKey());
    }
    HttpResponse<byte[]> response = send(request.build());
    if (response.statusCode() != HttpURLConnection.HTTP_OK) {
      throw failure(response);
    }
    return inOrder(response.body(), texts.size());
  }

  /** A request's own timeout ends with the headers, and a server can stall after them. */
  private HttpResponse<byte[]> send(HttpRequest request) throws InterruptedException {
    Future<HttpResponse<byte[]>> response =
        client.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray());
    try {
      return response.get(spec.timeout().toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new ModelException(
          ModelException.Kind.UNAVAILABLE,
          "it did not answer within '" + spec.key("timeout") + "'");
    } catch (ExecutionException e) {
      throw new ModelException(
          ModelException.Kind.UNAVAILABLE,
          "'"
              + spec.key("endpoint")
              + "' cannot be reached: "
              + (e.getCause() instanceof ConnectException
                  ? "nothing answers at that address"
                  : quote(String.valueOf(e.getCause()))));
    } finally {
      response.cancel(true);
    }
  }

  /** A server may answer in any order. */
  private List<float[]> inOrder(byte[] body, int count) {
    List<Item> items;
    try {
      items =
          Optional.ofNullable(RESPONSES.<Response>readValue(body))
              .map(Response::data)
              .orElse(List.of());
    } catch (IOException e) {
      items = List.of();
    }
    float[][] vectors = new float[count][];
    for (Item item : items) {
      if (item != null && item.index != null && item.index >= 0 && item.index < count) {
        vectors[item.index] = item.embedding;
      }
    }
    if (items.size() != count || Arrays.asList(vectors).contains(null)) {
      throw new ModelException(
          ModelException.Kind.UNAVAILABLE,
          "its answer lacks a numbered vector for each text: " + quote(new String(body, UTF_8)));
    }
    return List.of(vectors);
  }

  private ModelException failure(HttpResponse<byte[]> response) {
    int status = response.statusCode();
    String answer = "it answered " + status + ": " + quote(new String(response.body(), UTF_8));
    Duration wait =
        response
            .headers()
            .firstValue("Retry-After")
            .map(HttpEmbedder::retryAfter)
            .orElse(Duration.ZERO);
    return switch (status) {
      case 400, 413, 422 -> new ModelException(ModelException.Kind.REFUSED, answer);
      case 401, 403 ->
          new ModelException(
              ModelException.Kind.WRONG, answer + ". Check '" + spec.key("api_key") + "'");
      case 429 -> new ModelException(ModelException.Kind.BUSY, answer, wait);
      default ->
          status >= 500 || status == 408 || status == 409 || status == 424
              ? new ModelException(ModelException.Kind.UNAVAILABLE, answer, wait)
              : new ModelException(
                  ModelException.Kind.WRONG,
                  "%s. Check '%s', and '%s', which usually ends in /v1"
                      .formatted(answer, spec.key("model"), spec.key("endpoint")));
    };
  }

  /** Seconds, or a date. */
  private static Duration retryAfter(String header) {
    try {
      return header.matches("[0-9.]+")
          ? Duration.ofMillis((long) (NumberUtils.toDouble(header) * 1000))
          : Duration.between(
              Instant.now(), ZonedDateTime.parse(header, DateTimeFormatter.RFC_1123_DATE_TIME));
    } catch (DateTimeParseException e) {
      return Duration.ZERO;
    }
  }

  /** Servers repeat a wrong key in their answers. */
  private String quote(String text) {
    String hidden = spec.apiKey() == null ? text : text.replace(spec.apiKey(), "******");
    return StringUtils.abbreviate(StringUtils.normalizeSpace(hidden), QUOTED_CHARACTERS);
  }
}
