package io.lancetier.formats.change;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.Spelling;
import io.lancetier.formats.avro.SchemaRegistry;
import io.lancetier.formats.value.BadRecords;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;

/** The options of a format of change events, without the format's name in front. */
public record ChangeOptions(String format, Configuration values) implements Serializable {
  public static final String DEBEZIUM = "debezium-json";
  public static final String DEBEZIUM_AVRO = "debezium-avro-confluent";
  public static final String UPSERTS = "upsert-kafka";

  public static final ConfigOption<Boolean> IGNORE_TRUNCATES =
      ConfigOptions.key("ignore-truncates").booleanType().defaultValue(false);
  public static final ConfigOption<Boolean> DECIMALS_AS_TEXT =
      ConfigOptions.key("decimals-as-text").booleanType().defaultValue(false);
  public static final ConfigOption<Boolean> NULL_ARRAYS_ERASE =
      ConfigOptions.key("null-arrays-erase").booleanType().defaultValue(false);
  public static final ConfigOption<String> PLACEHOLDER =
      ConfigOptions.key("unavailable-value-placeholder")
          .stringType()
          .defaultValue("__debezium_unavailable_value");
  static final ConfigOption<String> DATABASES =
      ConfigOptions.key("database.include").stringType().defaultValue("(?s).*");
  static final ConfigOption<String> TABLES =
      ConfigOptions.key("table.include").stringType().defaultValue("(?s).*");

  /**
   * Of an upsert topic: whether its keys are one raw value, and what the names of key columns have
   * in front.
   */
  public static final ConfigOption<Boolean> RAW_KEY =
      ConfigOptions.key("raw-key").booleanType().defaultValue(false);

  public static final ConfigOption<String> KEY_PREFIX =
      ConfigOptions.key("key-prefix").stringType().defaultValue("");

  private static final List<ConfigOption<?>> OF_DEBEZIUM =
      List.of(
          IGNORE_TRUNCATES, DECIMALS_AS_TEXT, NULL_ARRAYS_ERASE, PLACEHOLDER, DATABASES, TABLES);

  private static final Map<String, List<ConfigOption<?>>> OWN =
      Map.of(
          DEBEZIUM,
          OF_DEBEZIUM,
          DEBEZIUM_AVRO,
          Stream.concat(OF_DEBEZIUM.stream(), SchemaRegistry.OPTIONS.stream()).toList(),
          "canal-json",
          List.of(IGNORE_TRUNCATES, DATABASES, TABLES),
          "ogg-json",
          List.of(IGNORE_TRUNCATES, DATABASES, TABLES),
          "maxwell-json",
          List.of(DATABASES, TABLES),
          UPSERTS,
          List.of());

  /**
   * Flink's options that change nothing here: they are for writing, or choose between forms that
   * are all read.
   */
  private static final List<String> UNUSED =
      List.of(
          "timestamp-format.standard",
          "schema-include",
          "map-null-key.mode",
          "map-null-key.literal",
          "encode.decimal-as-plain-number",
          "encode.ignore-null-fields",
          "decode.json-parser.enabled");

  /** The options that the format has. */
  public List<ConfigOption<?>> known() {
    return Stream.concat(
            Stream.of(BadRecords.IGNORE_PARSE_ERRORS, BadRecords.FAIL_ON_MISSING_FIELD),
            requireNonNull(OWN.get(format)).stream())
        .toList();
  }

  public boolean isDebezium() {
    return format.equals(DEBEZIUM) || format.equals(DEBEZIUM_AVRO);
  }

  /** The values can hold secrets. */
  @Override
  public String toString() {
    return "options of " + format;
  }

  public static boolean isFormat(String name) {
    return OWN.containsKey(name) && !name.equals(UPSERTS);
  }

  /**
   * Sets one option.
   *
   * @throws IllegalArgumentException if there is none of this name, or the value is bad
   */
  public void set(String prefix, String key, String value) {
    List<ConfigOption<?>> known = known();
    ConfigOption<?> option =
        known.stream().filter(each -> each.key().equals(key)).findFirst().orElse(null);
    if (option == null && !UNUSED.contains(key)) {
      throw new IllegalArgumentException(
          "the format has no option '"
              + prefix
              + key
              + "'."
              + Spelling.suggest(
                  prefix + key, known.stream().map(each -> prefix + each.key()).toList()));
    }
    if (option != null
        && option.defaultValue() instanceof Boolean
        && !value.matches("(?i)true|false")) {
      throw new IllegalArgumentException("'" + prefix + key + "' must be true or false.");
    }
    if (DATABASES.equals(option) || TABLES.equals(option)) {
      pattern(prefix + key, value);
    }
    values.setString(key, value);
  }

  /** Compiles the value of {@code key}, or names it in an {@link IllegalArgumentException}. */
  public static Pattern pattern(String key, String regex) {
    try {
      return Pattern.compile(regex, Pattern.DOTALL);
    } catch (PatternSyntaxException e) {
      throw new IllegalArgumentException(
          "'%s' must be a regular expression, such as 'public\\..*': %s."
              .formatted(key, e.getDescription()),
          e);
    }
  }

  /** Whether the change is a truncate or a bad record that is to be dropped. */
  public boolean ignores(Change change) {
    return change.truncates()
        ? get(IGNORE_TRUNCATES)
        : change.bad() != null && get(BadRecords.IGNORE_PARSE_ERRORS);
  }

  /** Whether a filter of upstream tables is set. */
  public boolean choosesTables() {
    return values.contains(DATABASES) || values.contains(TABLES);
  }

  public <T> T get(ConfigOption<T> option) {
    return values.get(option);
  }
}
