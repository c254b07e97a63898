package io.lancetier.formats.avro;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.Parallel;
import io.lancetier.engine.StoredJson;
import io.lancetier.engine.store.Retry;
import io.lancetier.formats.value.Notices;
import io.lancetier.lake.write.BadRowException;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URL;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.TrustManagerFactory;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;
import org.jspecify.annotations.Nullable;

/** Reads schemas from a registry with Confluent's API. It is for one thread. */
public final class SchemaRegistry {
  public static final ConfigOption<String> URL = text("url");
  private static final ConfigOption<String> SUBJECT = text("subject");
  private static final ConfigOption<String> USER_INFO = text("basic-auth.user-info");
  private static final ConfigOption<String> TOKEN = text("bearer-auth.token");
  private static final ConfigOption<String> TRUSTED = text("ssl.truststore.location");
  private static final ConfigOption<String> TRUSTED_PASSWORD = text("ssl.truststore.password");
  private static final ConfigOption<String> KEYS = text("ssl.keystore.location");
  private static final ConfigOption<String> KEYS_PASSWORD = text("ssl.keystore.password");
  private static final ConfigOption<Duration> RETRY_TIMEOUT =
      ConfigOptions.key("retry-timeout").durationType().defaultValue(Duration.ofMinutes(5));

  /** They have the names of Flink's own format, whose last three change nothing here. */
  public static final List<ConfigOption<?>> OPTIONS =
      List.of(
          URL,
          SUBJECT,
          USER_INFO,
          TOKEN,
          TRUSTED,
          TRUSTED_PASSWORD,
          KEYS,
          KEYS_PASSWORD,
          RETRY_TIMEOUT,
          text("basic-auth.credentials-source"),
          text("bearer-auth.credentials-source"),
          text("schema"));

  private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(30);
  private static final int MOST_SCHEMAS = 10_000;
  private static final int MOST_REFERENCES = 1000;
  private static final int HEADER_BYTES = 5;

  private final ReadableConfig options;
  private final List<URI> servers;
  private final HttpClient client;
  private final Map<Integer, GenericDatumReader<Object>> readers = new HashMap<>();
  private final Map<Integer, Instant> unknownUntil = new HashMap<>();

  /**
   * A message's value, and the schema that it was written in. One id always gives the same schema
   * object.
   */
  public record Datum(Schema schema, @Nullable Object value) {}

  private static ConfigOption<String> text(String key) {
    return ConfigOptions.key(key).stringType().noDefaultValue();
  }

  public SchemaRegistry(ReadableConfig options) {
    this.options = options;
    servers = serversIn(options);
    client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(REQUEST_TIMEOUT)
            .sslContext(tls())
            .build();
  }

  /** Checks the option {@code url}, which may list several. */
  public static List<URI> serversIn(ReadableConfig options) {
    List<String> urls = List.of(options.getOptional(URL).orElse("").strip().split("\\s*,\\s*"));
    if (!urls.stream()
        .allMatch(url -> url.matches("https?://[\\w.:\\[\\]@%~!$&*+=;-]+(/[\\w./%~-]*)?"))) {
      throw new ValidationException(
          "The format needs its option 'url': the address of the schema registry, starting with"
              + " http:// or https://.");
    }
    return urls.stream().map(url -> URI.create(StringUtils.stripEnd(url, "/"))).toList();
  }

  private SSLContext tls() {
    try {
      TrustManagerFactory trusted =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trusted.init(store(TRUSTED, TRUSTED_PASSWORD));
      KeyManagerFactory keys =
          KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
      keys.init(
          store(KEYS, KEYS_PASSWORD), options.getOptional(KEYS_PASSWORD).orElse("").toCharArray());
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), trusted.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException | IOException | IllegalArgumentException e) {
      throw new LakeException(
          "The key store or the trust store for the schema registry cannot be read: "
              + e.getMessage());
    }
  }

  private @Nullable KeyStore store(ConfigOption<String> location, ConfigOption<String> password)
      throws GeneralSecurityException, IOException {
    String path = options.get(location);
    return path == null
        ? null
        : KeyStore.getInstance(
            new File(path), options.getOptional(password).map(String::toCharArray).orElse(null));
  }

  /**
   * The newest schema of the option {@code subject}, or else of a topic's values, if the registry
   * has one.
   */
  public Optional<Schema> latestOf(String topic) {
    return get(versionOf(options.getOptional(SUBJECT).orElse(topic + "-value"), "latest"))
        .map(this::parse);
  }

  /** Reads a message that starts with a zero byte and the id of its schema. */
  public Datum read(byte[] message) {
    if (message.length < HEADER_BYTES || message[0] != 0) {
      throw new BadRowException(
          "", "the message does not start with a zero byte and the id of its Avro schema");
    }
    GenericDatumReader<Object> reader = readerOf(ByteBuffer.wrap(message).getInt(1));
    try {
      BinaryDecoder bytes =
          DecoderFactory.get()
              .binaryDecoder(message, HEADER_BYTES, message.length - HEADER_BYTES, null);
      Object value = reader.read(null, bytes);
      if (!bytes.isEnd()) {
        throw new IOException("bytes follow the record");
      }
      return new Datum(reader.getSchema(), value);
    } catch (IOException | RuntimeException | OutOfMemoryError | StackOverflowError e) {
      // A damaged length can ask for any amount of memory.
      throw new BadRowException("", "the message does not fit its Avro schema: " + e);
    }
  }

  private GenericDatumReader<Object> readerOf(int id) {
    if (readers.size() + unknownUntil.size() > MOST_SCHEMAS) {
      readers.clear();
      unknownUntil.clear();
    }
    if (!readers.containsKey(id)
        && Instant.now().isAfter(unknownUntil.getOrDefault(id, Instant.MIN))) {
      get("/schemas/ids/" + id)
          .ifPresentOrElse(
              found -> readers.put(id, new GenericDatumReader<>(parse(found))),
              () -> unknownUntil.put(id, Instant.now().plusSeconds(1)));
    }
    return Optional.ofNullable(readers.get(id))
        .orElseThrow(
            () -> new BadRowException("", this + " has no schema with the message's id, " + id));
  }

  private Schema parse(JsonNode found) {
    if (!found.path("schemaType").asText("AVRO").equals("AVRO")) {
      throw new BadRowException(
          "", "the schema in the registry is " + found.path("schemaType").asText() + ", not Avro");
    }
    try {
      return parse(
          found,
          new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false),
          new HashSet<>());
    } catch (AvroRuntimeException e) {
      throw new LakeException(this + " has a schema that is not valid Avro: " + e.getMessage());
    }
  }

  private Schema parse(JsonNode found, Schema.Parser parser, Set<String> seen) {
    for (JsonNode reference : found.path("references")) {
      String path =
          versionOf(reference.path("subject").asText(), reference.path("version").asText());
      if (seen.size() < MOST_REFERENCES && seen.add(path)) {
        parse(
            get(path)
                .orElseThrow(
                    () ->
                        new LakeException(
                            this
                                + " lacks the schema '"
                                + reference.path("name").asText()
                                + "', to which another refers.")),
            parser,
            seen);
      }
    }
    return parser.parse(found.path("schema").asText());
  }

  /** A schema that others refer to may have been deleted softly. */
  private static String versionOf(String subject, String version) {
    return "/subjects/"
        + URLEncoder.encode(subject, UTF_8).replace("+", "%20")
        + "/versions/"
        + (version.equals("latest")
            ? version
            : URLEncoder.encode(version, UTF_8) + "?deleted=true");
  }

  /**
   * Nothing for what the registry does not have. An outage is waited out, and never makes a bad
   * row.
   */
  private Optional<JsonNode> get(String path) {
    Instant giveUp = Instant.now().plus(options.get(RETRY_TIMEOUT));
    for (int attempt = 0; ; attempt++) {
      try {
        return ask(servers.get(attempt % servers.size()), path);
      } catch (IOException e) {
        String problem =
            this
                + " does not answer: "
                + ExceptionUtils.getRootCauseMessage(e).replaceFirst(": $", "")
                + ".";
        if (Instant.now().isAfter(giveUp) || e instanceof SSLHandshakeException) {
          throw new UncheckedIOException(StringUtils.capitalize(problem), e);
        }
        Notices.warn(problem + " Trying again until the format's 'retry-timeout'.");
        Retry.pause(Duration.ofMillis(100L << Math.min(attempt, 6)));
      } catch (InterruptedException e) {
        throw Parallel.cancelled(e);
      }
    }
  }

  private Optional<JsonNode> ask(URI server, String path) throws IOException, InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(bare(server) + path)).timeout(REQUEST_TIMEOUT);
    options
        .getOptional(TOKEN)
        .map(token -> "Bearer " + token.strip())
        .or(
            () ->
                options
                    .getOptional(USER_INFO)
                    .or(() -> Optional.ofNullable(server.getUserInfo()))
                    .map(
                        user ->
                            "Basic " + Base64.getEncoder().encodeToString(user.getBytes(UTF_8))))
        .ifPresent(value -> request.header("Authorization", value));
    HttpResponse<String> answer =
        client.send(request.build(), HttpResponse.BodyHandlers.ofString());
    int status = answer.statusCode();
    if (status == 401 || status == 403) {
      throw new LakeException(
          "Access to %s was refused with status %d. Check the format's '%s', which is NAME:PASSWORD, or its '%s'."
              .formatted(this, status, USER_INFO.key(), TOKEN.key()));
    }
    if (status >= 500 || status == 408 || status == 429) {
      throw new IOException("status " + status);
    }
    // A server that is no registry answers 404 too, without such a code.
    if (status == 404 && answer.body().matches("(?s).*\"error_code\"\\s*:\\s*404[0-9]{2}.*")) {
      return Optional.empty();
    }
    if (status != 200 || !answer.body().stripLeading().startsWith("{")) {
      throw new LakeException(
          "The answer of %s, with status %d, is not that of a registry. Check the format's 'url'."
              .formatted(this, status));
    }
    return Optional.of(StoredJson.MAPPER.readTree(answer.body()));
  }

  private static String bare(URI server) {
    return server.toString().replaceFirst("//[^/]*@", "//");
  }

  @Override
  public String toString() {
    return "the schema registry " + bare(servers.get(0));
  }
}
