package io.lancetier.lake.config;

import io.lancetier.engine.ConfigException;
import io.lancetier.engine.StoredJson;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** The settings of a full-text index, under the engine's own names. */
final class TextSettings {
  private static final List<String> TOKENIZERS = List.of("simple", "whitespace", "raw", "ngram");
  private static final List<String> LANGUAGES =
      List.of(
          "Arabic",
          "Danish",
          "Dutch",
          "English",
          "Finnish",
          "French",
          "German",
          "Greek",
          "Hungarian",
          "Italian",
          "Norwegian",
          "Portuguese",
          "Romanian",
          "Russian",
          "Spanish",
          "Swedish",
          "Tamil",
          "Turkish");
  private static final Set<String> WITHOUT_STOP_WORDS =
      Set.of("Arabic", "Greek", "Romanian", "Tamil", "Turkish");

  /** The engine would take the "and" in "sandwich", or the country "IT", for a stop word. */
  private static final Set<String> WITHOUT_WORDS = Set.of("ngram", "raw");

  private static final int NGRAM_LENGTH = 3;

  static final Map<String, Function<String, ?>> PARSERS =
      Map.of(
          "with_position",
          Values::flag,
          "base_tokenizer",
          text -> oneOf(TOKENIZERS, text),
          "language",
          text -> oneOf(LANGUAGES, text),
          "stem",
          Values::flag,
          "remove_stop_words",
          Values::flag,
          "ascii_folding",
          Values::flag,
          "lower_case",
          Values::flag,
          "max_token_length",
          Values.intFrom(1),
          "min_ngram_length",
          Values.intFrom(1),
          "max_ngram_length",
          Values.intFrom(1));

  private TextSettings() {}

  private static String oneOf(List<String> choices, String text) {
    return choices.stream()
        .filter(text::equalsIgnoreCase)
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("one of " + String.join(", ", choices)));
  }

  /**
   * The engine's parameters for the given ones of a column's settings, as a JSON object; empty if
   * none is given.
   */
  static String of(String column, Map<String, String> settings) {
    Map<String, Object> params = new TreeMap<>();
    PARSERS.forEach(
        (name, parser) -> {
          if (settings.containsKey(name)) {
            params.put(name, parser.apply(settings.get(name)));
          }
        });
    if (params.isEmpty()) {
      return "";
    }
    params.putIfAbsent("base_tokenizer", "simple");
    params.putIfAbsent("language", "English");
    if (WITHOUT_WORDS.contains(String.valueOf(params.get("base_tokenizer")))) {
      params.putIfAbsent("remove_stop_words", false);
      params.putIfAbsent("stem", false);
    }
    if (WITHOUT_STOP_WORDS.contains(String.valueOf(params.get("language")))
        && Boolean.TRUE.equals(params.putIfAbsent("remove_stop_words", false))) {
      throw refusal(
          column, "remove_stop_words", "has no list of words for " + params.get("language"));
    }
    if ((int) params.getOrDefault("min_ngram_length", NGRAM_LENGTH)
        > (int) params.getOrDefault("max_ngram_length", NGRAM_LENGTH)) {
      throw refusal(
          column,
          "min_ngram_length",
          "must not be above 'max_ngram_length'; both are 3 by default");
    }
    return StoredJson.MAPPER.valueToTree(params).toString();
  }

  private static ConfigException refusal(String column, String setting, String reason) {
    return new ConfigException(
        IndexSpec.key(column, setting), "'" + IndexSpec.key(column, setting) + "' " + reason + ".");
  }
}
