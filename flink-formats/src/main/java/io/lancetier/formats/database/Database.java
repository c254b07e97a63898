package io.lancetier.formats.database;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Spelling;
import java.io.Serializable;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A database that a mirror reads directly.
 *
 * @param name empty for all databases of a MySQL server
 * @param driver the parameters of its URL
 * @param settings the mirror's other options, by their own names
 */
public record Database(
    Kind kind,
    String host,
    int port,
    String name,
    String username,
    String password,
    Map<String, String> driver,
    Map<String, String> settings)
    implements Serializable {
  static final String SLOT = "slot.name";
  static final String PUBLICATION = "publication.name";
  static final String SERVER_ID = "server-id";
  static final String DEBEZIUM = "debezium.";

  /** The values of {@code connector}. */
  public enum Kind {
    POSTGRES("postgresql", 5432, SLOT, PUBLICATION),
    MYSQL("mysql", 3306, SERVER_ID);

    final String scheme;
    private final int port;

    @SuppressWarnings("ImmutableEnumChecker")
    private final List<String> options;

    Kind(String scheme, int port, String... options) {
      this.scheme = scheme;
      this.port = port;
      this.options = List.of(options);
    }
  }

  public static boolean isConnector(String connector) {
    return connector.matches("postgres|mysql");
  }

  /**
   * Checks a source's options.
   *
   * @throws IllegalArgumentException naming the option at fault
   */
  public static Database of(Map<String, String> source) {
    Kind kind = Kind.valueOf(requireNonNull(source.get("connector")).toUpperCase(Locale.ROOT));
    List<String> known =
        Stream.concat(Stream.of("connector", "url", "username", "password"), kind.options.stream())
            .toList();
    Map<String, String> settings = new HashMap<>();
    source.forEach(
        (key, value) -> {
          if (!known.contains(key) && !key.startsWith(DEBEZIUM)) {
            throw new IllegalArgumentException(
                "the %s connector has no option '%s'.%s"
                    .formatted(source.get("connector"), key, Spelling.suggest(key, known)));
          }
          if (kind.options.contains(key)
              && !value.matches(
                  key.equals(SERVER_ID) ? "[1-9][0-9]{0,8}" : "[a-z_][a-z0-9_]{0,62}")) {
            throw new IllegalArgumentException(
                "'"
                    + key
                    + "' must be "
                    + (key.equals(SERVER_ID)
                        ? "a whole number from 1."
                        : "a name of up to 63 small letters, digits and _."));
          }
          if (kind.options.contains(key) || key.startsWith(DEBEZIUM)) {
            settings.put(key, value);
          }
        });
    Matcher url =
        Pattern.compile(
                "(?:jdbc:)?"
                    + (kind == Kind.POSTGRES ? "postgres(?:ql)?" : "mysql")
                    + "://(?:([^:@/]*)(?::([^@]*))?@)?([\\w.-]+|\\[[0-9a-fA-F:.]+])(?::([0-9]{1,5}))?(?:/([^/?]*))?(?:\\?(.*))?")
            .matcher(source.getOrDefault("url", "").strip());
    if (!url.matches() || (kind == Kind.POSTGRES && decoded(url.group(5)).isEmpty())) {
      throw new IllegalArgumentException(
          "'url' must be such as %s://HOST:%d/DATABASE.".formatted(kind.scheme, kind.port));
    }
    Map<String, String> driver = new HashMap<>();
    for (String pair : StringUtils.split(Objects.toString(url.group(6), ""), '&')) {
      driver.put(
          decoded(StringUtils.substringBefore(pair, '=')),
          decoded(StringUtils.substringAfter(pair, '=')));
    }
    String username =
        source.getOrDefault(
            "username", Objects.requireNonNullElse(driver.remove("user"), decoded(url.group(1))));
    String password =
        source.getOrDefault(
            "password",
            Objects.requireNonNullElse(driver.remove("password"), decoded(url.group(2))));
    if (username.isEmpty()) {
      throw new IllegalArgumentException(
          "the " + source.get("connector") + " connector needs a 'username'.");
    }
    return new Database(
        kind,
        url.group(3),
        url.group(4) == null ? kind.port : Integer.parseInt(url.group(4)),
        decoded(url.group(5)),
        username,
        password,
        driver,
        settings);
  }

  private static String decoded(@Nullable String part) {
    // The decoder's own message would quote the text, which may be a password.
    if (part != null && part.matches("(?s).*%(?!\\p{XDigit}{2}).*")) {
      throw new IllegalArgumentException("'url' must have each % as %25.");
    }
    return part == null ? "" : URLDecoder.decode(part.replace("+", "%2B"), UTF_8);
  }

  Connection connect(Driver jdbc) throws SQLException {
    Properties properties = new Properties();
    properties.putAll(
        Map.of(
            "user",
            username,
            "password",
            password,
            "connectTimeout",
            kind == Kind.MYSQL ? "30000" : "30"));
    properties.putAll(driver);
    return jdbc.connect(
        "jdbc:%s://%s:%d/%s"
            .formatted(kind.scheme, host, port, URLEncoder.encode(name, UTF_8).replace("+", "%20")),
        properties);
  }

  @Override
  public String toString() {
    return kind.scheme + "://" + host + ":" + port + "/" + name;
  }
}
