package io.lancetier.lake;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Suggests the word that a user probably meant. */
public final class Spelling {
  private static final int LONGEST_COMPARED = 200;

  private Spelling() {}

  /** A sentence that names the candidate nearest to {@code word}; empty without candidates. */
  public static String suggest(String word, Collection<String> candidates) {
    String typed =
        word.substring(0, Math.min(word.length(), LONGEST_COMPARED)).toLowerCase(Locale.ROOT);
    return candidates.stream()
        .min(
            Comparator.comparingInt(
                c ->
                    LevenshteinDistance.getDefaultInstance()
                        .apply(typed, c.toLowerCase(Locale.ROOT))))
        .map(nearest -> " Did you mean '" + nearest + "'?")
        .orElse("");
  }
}
