package io.lancetier.engine.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.ConfigException;
import java.io.Serializable;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.lance.Dataset;
import org.lance.OpenDatasetBuilder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where a table is, and the options that open its store. Prints as the address alone.
 *
 * @param uri an absolute local path, or an object store address
 */
public record TableLocation(String uri, Map<String, String> given) implements Serializable {
  private static final Logger LOG = LoggerFactory.getLogger(TableLocation.class);
  private static final Pattern ADDRESS =
      Pattern.compile("([A-Za-z][A-Za-z0-9+.-]+):/(/([^/]*))?(.*)", Pattern.DOTALL);
  private static final Pattern SECRET_KEY =
      Pattern.compile(
          "(?i)secret|token(?!izer)|password|authorization|credential|user.?info|jaas|sas|(access|account|master|api).?key|key.?id");
  private static final Pattern PASSWORD_IN_ADDRESS = Pattern.compile("://[^/@:\\s]*:[^/@\\s]*@");

  /** Shorter values would also match in ordinary words of a message. */
  private static final int SHORTEST_HIDDEN = 4;

  public TableLocation {
    given = Map.copyOf(given);
  }

  /** The options for a call that starts now. */
  public Map<String, String> storage() {
    return VendedCredentials.of(uri, given).map(vended -> vended.beneath(given)).orElse(given);
  }

  /** Starts to open the table, with credentials that the engine renews if they expire. */
  public OpenDatasetBuilder opener() {
    return VendedCredentials.of(uri, given)
        .map(
            vended ->
                Dataset.open().namespaceClient(vended.client(given)).tableId(List.of("table")))
        .orElseGet(() -> Dataset.open().uri(uri))
        .allocator(Allocators.SHARED);
  }

  /** {@code text} without this store's secrets. */
  public String hideSecrets(String text) {
    return hideSecrets(
        hideSecrets(text, given),
        VendedCredentials.of(uri, given).map(VendedCredentials::last).orElse(Map.of()));
  }

  public static TableLocation of(String key, String path, Map<String, String> storage) {
    String uri = normalize(key, path);
    TableLocation location = new TableLocation(uri, StorageKeys.forEngine(uri, storage));
    location.ignoredKeys().ifPresent(ignored -> LOG.warn("{}: {}", uri, ignored));
    return location;
  }

  /**
   * A sentence about the storage keys that mean nothing to this kind of store, if there are any.
   */
  public Optional<String> ignoredKeys() {
    return Optional.of(StorageKeys.ignored(uri, given)).filter(text -> !text.isEmpty());
  }

  public static TableLocation local(Path path) {
    return new TableLocation(path.toAbsolutePath().normalize().toString(), Map.of());
  }

  public boolean isLocal() {
    return !hasScheme(uri);
  }

  /**
   * Whether {@code other} lies below this table's folder, where cleanup takes files that it does
   * not know.
   */
  public boolean encloses(TableLocation other) {
    return other.uri.startsWith(uri + "/");
  }

  /** Whether {@code path} is an address such as {@code s3://bucket/x} and not a plain path. */
  public static boolean hasScheme(String path) {
    return ADDRESS.matcher(path).matches();
  }

  /** Whether the value under {@code key} must stay out of messages. */
  public static boolean isSecret(String key) {
    return SECRET_KEY.matcher(key).find();
  }

  /**
   * {@code text} with the values of the secret keys in {@code options}, and the credentials in any
   * address, blanked out.
   */
  public static String hideSecrets(String text, Map<String, String> options) {
    String hidden = PASSWORD_IN_ADDRESS.matcher(text).replaceAll("://******@");
    for (Map.Entry<String, String> option : options.entrySet()) {
      if (isSecret(option.getKey()) && option.getValue().length() >= SHORTEST_HIDDEN) {
        hidden = hidden.replace(option.getValue(), "******");
      }
    }
    return hidden;
  }

  private static String normalize(String key, String path) {
    Matcher address = ADDRESS.matcher(path);
    if (!address.matches()) {
      return localPath(key, path);
    }
    String scheme = address.group(1).toLowerCase(Locale.ROOT);
    String host = Objects.toString(address.group(3), "");
    String rest = address.group(2) == null ? "/" + address.group(4) : address.group(4);
    if (scheme.equals("file") && (host.isEmpty() || host.equals("localhost"))) {
      return localPath(
          key,
          rest.matches("([^%]|%\\p{XDigit}{2})*+")
              ? URLDecoder.decode(rest.replace("+", "%2B"), UTF_8)
              : rest);
    }
    // The value is left out of these messages, because it may hold a credential.
    if ((host.contains(":") && path.contains("@")) || rest.contains("?") || rest.contains("#")) {
      throw new ConfigException(
          key,
          "'"
              + key
              + "' may not hold credentials, '?' or '#'. Give credentials as storage.*"
              + " properties.");
    }
    if (host.isEmpty() || scheme.equals("file") || scheme.equals("memory")) {
      throw new ConfigException(
          key,
          "'"
              + key
              + "' must be a local path, file:///absolute/path, or an address such as"
              + " s3://bucket/table.lance.");
    }
    return (scheme.matches("s3[anp]") ? "s3" : scheme) + "://" + host + rest.replaceAll("/+$", "");
  }

  private static String localPath(String key, String path) {
    if (path.chars().anyMatch(Character::isISOControl)) {
      throw new ConfigException(key, "'" + key + "' may not hold control characters.");
    }
    return local(
            Path.of(
                path.startsWith("~/") ? System.getProperty("user.home") + path.substring(1) : path))
        .uri;
  }

  @Override
  public String toString() {
    return uri;
  }
}
