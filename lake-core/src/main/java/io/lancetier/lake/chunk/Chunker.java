package io.lancetier.lake.chunk;

import io.lancetier.lake.schema.ChunkRule;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.Strings;

/**
 * Cuts a text into chunks, and puts them together again. No character is dropped.
 *
 * <p>A piece that is too long falls into its paragraphs, and those that are still too long into
 * sentences, lines, words and characters. Neighbours are then joined while they fit, in the order
 * of a hash of the text around each cut. That order does not depend on where a cut lies, so an edit
 * moves only the cuts near it.
 */
public record Chunker(ChunkRule rule) {
  /** A cut may follow each match. The last is for a cluster that is longer than a chunk. */
  private static final List<Pattern> LEVELS =
      Stream.of(
              "\\n[^\\S\\n]*+\\n\\s*+",
              "[.!?\\u2026][\"')\\]\\u201D\\u2019]*+\\s++|[\\u3002\\uFF01\\uFF1F]",
              "\\n\\s*+",
              "\\s++",
              "\\X",
              "(?s).")
          .map(Pattern::compile)
          .toList();

  private static final Pattern SPACE = LEVELS.get(3);
  private static final Pattern CLUSTER = LEVELS.get(4);
  private static final int CONTEXT = 24;

  /** A text that fits, an empty one too, is its own chunk. */
  public List<String> cut(String text) {
    if (text.length() <= rule.size()) {
      return List.of(text);
    }
    List<String> chunks = new ArrayList<>();
    String overlap = "";
    int start = 0;
    for (int end : ends(text, 0, text.length(), 0)) {
      String chunk = overlap + text.substring(start, end);
      chunks.add(chunk);
      overlap = tail(chunk);
      start = end;
    }
    return chunks;
  }

  public String join(List<String> chunks) {
    StringBuilder text = new StringBuilder();
    String overlap = "";
    for (String chunk : chunks) {
      text.append(Strings.CS.removeStart(chunk, overlap));
      overlap = tail(chunk);
    }
    return text.toString();
  }

  /** What the next chunk repeats: whole words if there are any, and else whole characters. */
  private String tail(String chunk) {
    int from = chunk.length() - rule.overlap();
    if (from <= 0 || rule.overlap() == 0) {
      return rule.overlap() == 0 ? "" : chunk;
    }
    return Stream.of(SPACE, CLUSTER)
        .flatMap(level -> level.matcher(chunk).results())
        .filter(match -> match.end() >= from && match.end() < chunk.length())
        .findFirst()
        .map(match -> chunk.substring(match.end()))
        .orElse("");
  }

  private int[] ends(String text, int start, int end, int level) {
    if (end - start <= room()) {
      return new int[] {end};
    }
    IntStream.Builder pieces = IntStream.builder().add(start);
    Matcher cuts = LEVELS.get(level).matcher(text).region(start, end);
    for (int from = start; from < end; ) {
      int to = cuts.find() ? cuts.end() : end;
      Arrays.stream(ends(text, from, to, level + 1)).forEach(pieces);
      from = to;
    }
    return joinWhileTheyFit(text, pieces.build().toArray());
  }

  private int room() {
    return rule.size() - rule.overlap();
  }

  /** Takes the start and each piece's end, and returns the ends that are left. */
  private int[] joinWhileTheyFit(String text, int[] cuts) {
    int last = cuts.length - 1;
    int[] before = IntStream.range(-1, last).toArray();
    int[] after = IntStream.rangeClosed(1, cuts.length).toArray();
    long[] order =
        IntStream.range(1, last)
            .mapToLong(i -> ((long) rank(text, cuts[i]) << Integer.SIZE) | i)
            .sorted()
            .toArray();
    for (long ranked : order) {
      int i = (int) ranked;
      if (cuts[after[i]] - cuts[before[i]] <= room()) {
        after[before[i]] = after[i];
        before[after[i]] = before[i];
      }
    }
    return IntStream.iterate(after[0], i -> i <= last, i -> after[i]).map(i -> cuts[i]).toArray();
  }

  private static int rank(String text, int cut) {
    int hash =
        text.substring(Math.max(0, cut - CONTEXT), Math.min(text.length(), cut + CONTEXT))
            .hashCode();
    // Similar texts have similar hashes, until this spreads them.
    return (int) ((hash * 0x9E37_79B9_7F4A_7C15L) >>> Integer.SIZE);
  }
}
