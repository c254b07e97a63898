package io.lancetier.lake.config;

import io.lancetier.engine.ConfigException;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Strings;
import org.jspecify.annotations.Nullable;

/**
 * What the properties say of one column of embeddings. The table stores {@code from} and {@code
 * model}, and either may be left to it.
 *
 * @param length that which the properties expect of the model
 */
public record EmbedSpec(
    String column,
    @Nullable String from,
    @Nullable String model,
    @Nullable URI endpoint,
    @Nullable String apiKey,
    @Nullable String className,
    int batchSize,
    int concurrency,
    Duration timeout,
    boolean retryRefused,
    @Nullable Integer length) {
  static final String INFIX = ".embed.";
  static final Map<String, Function<String, ?>> SETTINGS =
      Map.of(
          "from",
          Values::text,
          "model",
          Values::text,
          "endpoint",
          Values::text,
          "api_key",
          Function.identity(),
          "class",
          Values::text,
          "batch_size",
          Values.intFrom(1),
          "concurrency",
          Values.intFrom(1),
          "timeout",
          Values.durationFrom(1),
          "retry_refused",
          Values::flag);

  private static final Pattern KEY = Pattern.compile("(?i)([^.]+)\\.embed\\.([^.]+)");
  private static final int MOST_CONCURRENCY = 256;
  private static final int MOST_BATCH_SIZE = 2048;

  /** The column and the setting, if {@code key} has that form. */
  static Optional<MatchResult> parse(String key) {
    Matcher match = KEY.matcher(key);
    return match.matches() ? Optional.of(match) : Optional.empty();
  }

  public static boolean isKey(String key) {
    return parse(key).filter(match -> SETTINGS.containsKey(match.group(2))).isPresent();
  }

  /** Whether the key says where texts go. No table may keep one, or it could send them anywhere. */
  public static boolean isAccess(String key) {
    return parse(key)
        .filter(
            match -> Set.of("endpoint", "api_key", "class").contains(Values.fold(match.group(2))))
        .isPresent();
  }

  public static String key(String column, String setting) {
    return column + INFIX + setting;
  }

  public String key(String setting) {
    return key(column, setting);
  }

  /** From canonical keys, whose values have been checked one by one. */
  static List<EmbedSpec> allOf(Map<String, String> values) {
    return values.keySet().stream()
        .filter(EmbedSpec::isKey)
        .map(key -> StringUtils.substringBefore(key, '.'))
        .distinct()
        .map(column -> of(column, values))
        .toList();
  }

  private static EmbedSpec of(String column, Map<String, String> values) {
    Function<String, Optional<String>> given =
        setting -> Optional.ofNullable(values.get(key(column, setting)));
    EmbedSpec spec =
        new EmbedSpec(
            column,
            given.apply("from").orElse(null),
            given.apply("model").orElse(null),
            given
                .apply("endpoint")
                .map(text -> endpoint(key(column, "endpoint"), text))
                .orElse(null),
            given.apply("api_key").filter(key -> !key.isEmpty()).orElse(null),
            given.apply("class").orElse(null),
            given.apply("batch_size").map(Integer::valueOf).orElse(32),
            given.apply("concurrency").map(Integer::valueOf).orElse(4),
            Values.durationFrom(1).apply(given.apply("timeout").orElse("60s")),
            given.apply("retry_refused").map(Values::flag).orElse(false),
            Optional.ofNullable(values.get(column + OptionKey.VECTOR_SUFFIX))
                .map(Integer::valueOf)
                .orElse(null));
    spec.refuse(
        "api_key",
        spec.apiKey != null && !spec.apiKey.matches("[!-~]+"),
        "may hold no space, and only ASCII");
    spec.refuse(
        "class",
        spec.className != null && spec.endpoint != null,
        "takes the place of an endpoint. Set one of the two");
    spec.refuse(
        "concurrency", spec.concurrency > MOST_CONCURRENCY, "may be at most " + MOST_CONCURRENCY);
    spec.refuse(
        "batch_size", spec.batchSize > MOST_BATCH_SIZE, "may be at most " + MOST_BATCH_SIZE);
    spec.refuse(
        "from",
        column.equals(spec.from),
        "must name the column of texts, and not that of the vectors");
    return spec;
  }

  /** The value stays out of the message, since it may hold a credential. */
  private static URI endpoint(String key, String text) {
    String base = Strings.CS.removeEnd(StringUtils.stripEnd(text, "/"), "/embeddings");
    try {
      URI uri = new URI(base + "/embeddings");
      if (base.matches("(?i)https?://[^@?#]+") && uri.getHost() != null) {
        return uri;
      }
    } catch (URISyntaxException e) {
      throw notAnEndpoint(key);
    }
    throw notAnEndpoint(key);
  }

  private static ConfigException notAnEndpoint(String key) {
    return new ConfigException(
        key,
        "'"
            + key
            + "' must be a base URL such as http://localhost:11434/v1, without credentials, '?' or"
            + " '#', or '_' in its host.");
  }

  private void refuse(String setting, boolean condition, String reason) {
    if (condition) {
      throw new ConfigException(key(setting), "'" + key(setting) + "' " + reason + ".");
    }
  }

  /** Whether it makes the column a plain one again. */
  public boolean withdraws() {
    return "none".equalsIgnoreCase(model);
  }

  public boolean reachesModel() {
    return !withdraws() && (endpoint != null || className != null);
  }

  @Override
  public String toString() {
    return "embedding of " + column;
  }
}
