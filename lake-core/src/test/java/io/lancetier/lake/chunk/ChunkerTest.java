package io.lancetier.lake.chunk;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.schema.Unicode;
import io.lancetier.lake.schema.ChunkRule;
import io.lancetier.lake.testing.Texts;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ChunkerTest {
  private static Chunker chunker(int size, int overlap) {
    return new Chunker(new ChunkRule("text", size, overlap));
  }

  @Test
  void itCutsAtParagraphsThenSentencesThenWords() {
    assertThat(
            chunker(26, 0)
                .cut(
                    "One. Two three.\r\n\r\n"
                        + "Four five six. Seven eight nine ten.\n\n"
                        + "Long words here without any ending"))
        .startsWith("One. Two three.\r\n\r\n", "Four five six. ", "Seven eight nine ten.\n\n")
        .hasSize(5)
        .element(3)
        .asString()
        .endsWith(" ");
    assertThat(chunker(12, 6).cut("aaaaa bbbbb ccccc ddddd"))
        .containsExactly("aaaaa ", "aaaaa bbbbb ", "bbbbb ccccc ", "ccccc ddddd");
  }

  @Test
  void anyTextComesBackWholeFromChunksThatFitAndSplitNoCharacter() {
    String family = "\uD83D\uDC68\u200D\uD83D\uDC69\u200D\uD83D\uDC67";
    List<String> pieces =
        List.of(
            "a", "word", " ", "  ", "\n", "\n\n", "\r\n", ". ", "\u3002", "\u4E2D", "e\u0301",
            family);
    SplittableRandom random = new SplittableRandom(1);
    for (int run = 0; run < 2000; run++) {
      int size = random.nextInt(8, 80);
      int overlap = random.nextBoolean() ? 0 : random.nextInt(size - 1);
      int first = random.nextInt(pieces.size());
      String text =
          random
              .ints(random.nextInt(120), first, pieces.size())
              .mapToObj(pieces::get)
              .collect(joining());

      List<String> chunks = chunker(size, overlap).cut(text);

      assertThat(chunker(size, overlap).join(chunks)).isEqualTo(text);
      assertThat(chunks).allMatch(chunk -> chunk.length() <= size && Unicode.isWellFormed(chunk));
      if (size - overlap >= family.length()) {
        assertThat(chunks)
            .noneMatch(
                chunk ->
                    chunk.replace(family, "").contains("\u200D") || chunk.startsWith("\u0301"));
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"1000,0,'\n\n'", "1000,150,'\n\n'", "200,30,'\n\n'", "500,0,' '"})
  void aParagraphAddedToEightyChangesAFewChunks(int size, int overlap, String between) {
    Chunker chunker = chunker(size, overlap);
    for (int place = 0; place < 80; place++) {
      List<String> paragraphs = new ArrayList<>(Texts.paragraphs(place, 80));
      String text = String.join(between, paragraphs);
      List<String> before = chunker.cut(text);
      paragraphs.add(place, Texts.paragraphs(-1, 1).get(0));

      assertThat(chunker.cut(String.join(between, paragraphs)))
          .filteredOn(chunk -> !before.contains(chunk))
          .hasSizeBetween(1, 6);
      assertThat(before.size())
          .as("chunks are half full")
          .isLessThan(2 * text.length() / (size - overlap));
    }
  }
}
