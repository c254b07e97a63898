package io.lancetier.lake.config;

import static java.util.Objects.requireNonNull;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.Spelling;
import io.lancetier.engine.schema.ColumnKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.MatchResult;

/**
 * A key as a user typed it, resolved to its one canonical spelling.
 *
 * @param parser checks the key's value
 */
public record OptionKey(String canonical, Function<String, ?> parser) {
  public static final String VECTOR_SUFFIX = ".arrow.fixed-size-list.size";
  public static final String COMPRESSION_SUFFIX = ".compression";
  public static final String TYPE_SUFFIX = ".type";
  static final String STORAGE_PREFIX = "storage.";
  static final String INDEX_PREFIX = "index.";

  private static final String LANCE_PREFIX = "lance.";
  private static final List<String> BARE_STORAGE_KEYS =
      List.of(
          "endpoint",
          "region",
          "allow_http",
          "access_key_id",
          "secret_access_key",
          "session_token");

  /** Resolves {@code typed}, or refuses it and suggests the nearest key. */
  public static OptionKey of(String typed) {
    String key = typed.strip();
    String folded = Values.fold(key);
    String vectorSuffix = Values.fold(VECTOR_SUFFIX);
    // A vector column may itself be called "lance".
    if (folded.startsWith(LANCE_PREFIX) && !folded.equals("lance" + vectorSuffix)) {
      key = key.substring(LANCE_PREFIX.length());
      folded = Values.fold(key);
    }
    for (Property<?> property : Property.all()) {
      if (property.isSpelled(folded)) {
        return new OptionKey(property.key(), property::parse);
      }
    }
    if (folded.endsWith(vectorSuffix) && folded.length() > vectorSuffix.length()) {
      return new OptionKey(
          key.substring(0, key.length() - vectorSuffix.length()) + VECTOR_SUFFIX,
          Values.intFrom(1));
    }
    Optional<MatchResult> embed = EmbedSpec.parse(key);
    Optional<String> setting =
        embed.map(match -> Values.fold(match.group(2))).filter(EmbedSpec.SETTINGS::containsKey);
    if (setting.isPresent()) {
      return new OptionKey(
          EmbedSpec.key(embed.orElseThrow().group(1), setting.get()),
          requireNonNull(EmbedSpec.SETTINGS.get(setting.get())));
    }
    if (BARE_STORAGE_KEYS.contains(folded)) {
      return storage(folded);
    }
    if (folded.startsWith(STORAGE_PREFIX) && folded.length() > STORAGE_PREFIX.length()) {
      return storage(folded.substring(STORAGE_PREFIX.length()));
    }
    if (folded.endsWith(COMPRESSION_SUFFIX)
        && key.indexOf('.') > 0
        && key.indexOf('.') == key.lastIndexOf('.')) {
      return new OptionKey(
          key.substring(0, key.indexOf('.')) + COMPRESSION_SUFFIX, Property.COMPRESSION::parse);
    }
    if (isType(folded)) {
      return new OptionKey(
          key.substring(0, key.indexOf('.')) + TYPE_SUFFIX, Values.oneOf(ColumnKind.class));
    }
    int lastDot = key.lastIndexOf('.');
    List<String> known = new ArrayList<>(BARE_STORAGE_KEYS);
    Property.all().forEach(property -> known.add(property.key()));
    if (folded.startsWith(INDEX_PREFIX) && lastDot >= INDEX_PREFIX.length() + 1) {
      String prefix = INDEX_PREFIX + key.substring(INDEX_PREFIX.length(), lastDot + 1);
      Function<String, ?> parser = IndexSpec.SETTINGS.get(folded.substring(lastDot + 1));
      if (parser != null) {
        return new OptionKey(prefix + folded.substring(lastDot + 1), parser);
      }
      IndexSpec.SETTINGS.keySet().forEach(each -> known.add(prefix + each));
    } else if (folded.startsWith(INDEX_PREFIX)) {
      known.add(key + ".type");
    } else if (lastDot > 0) {
      String column = key.substring(0, key.indexOf('.'));
      known.add(column + VECTOR_SUFFIX);
      known.add(column + TYPE_SUFFIX);
      EmbedSpec.SETTINGS.keySet().forEach(each -> known.add(EmbedSpec.key(column, each)));
    }
    throw new ConfigException(
        typed, "Unknown property '" + typed + "'." + Spelling.suggest(key, known));
  }

  /** Whether it is {@code <column>.type}. */
  public static boolean isType(String key) {
    return key.matches("(?!(index|storage)\\.)[^.]+\\.type");
  }

  private static OptionKey storage(String name) {
    return new OptionKey(
        STORAGE_PREFIX + name, name.equals("allow_http") ? Values::flag : Values::text);
  }
}
