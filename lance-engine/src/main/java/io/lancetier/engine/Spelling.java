package io.lancetier.engine;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Picks the words of a message, such as the one that a user probably meant. */
public final class Spelling {
  private static final int LONGEST_COMPARED = 200;

  private static final LevenshteinDistance SLIP = new LevenshteinDistance(3);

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

  /** The number, with the noun in the form that goes with it. */
  public static String count(long number, String one, String many) {
    return "%,d %s".formatted(number, number == 1 ? one : many);
  }

  /**
   * The candidate that {@code word} is a slip of at most three characters for, unless it is one
   * itself.
   */
  public static Optional<String> slipOf(String word, Collection<String> candidates) {
    return candidates.contains(word)
        ? Optional.empty()
        : candidates.stream().filter(candidate -> SLIP.apply(word, candidate) > 0).findFirst();
  }
}
