package io.lancetier.engine.rewrite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Allocators;
import io.lancetier.engine.testing.RawRows;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.junit.jupiter.api.Test;

class ColumnDigestTest {
  /** The digest of a column of lists of words, given batch by batch. */
  @SafeVarargs
  private static List<Long> digest(List<List<String>>... batches) {
    ColumnDigest digest = new ColumnDigest();
    for (List<List<String>> batch : batches) {
      try (ListVector lists =
          (ListVector) RawRows.listOf(RawRows.TEXT).createVector(Allocators.SHARED)) {
        lists.allocateNew();
        VarCharVector words = (VarCharVector) lists.getDataVector();
        for (int row = 0; row < batch.size(); row++) {
          if (batch.get(row) != null) {
            int at = lists.startNewValue(row);
            for (String word : batch.get(row)) {
              if (word != null) {
                words.setSafe(at, word.getBytes(UTF_8));
              }
              at++;
            }
            lists.endValue(row, batch.get(row).size());
          }
        }
        lists.setValueCount(batch.size());
        digest.add(lists, new DictionaryProvider.MapDictionaryProvider());
      }
    }
    return digest.value();
  }

  @Test
  void batchesMakeNoDifference() {
    List<List<String>> rows =
        Arrays.asList(List.of("a", "bc"), null, List.of(), Arrays.asList(null, ""), List.of("d"));
    for (int cut = 0; cut <= rows.size(); cut++) {
      assertThat(digest(rows.subList(0, cut), rows.subList(cut, rows.size())))
          .isEqualTo(digest(rows));
    }
  }

  @Test
  void orderBordersAndNullsDo() {
    assertThat(
            Stream.<List<List<String>>>of(
                    List.of(List.of("a", "bc")),
                    List.of(List.of("ab", "c")),
                    List.of(List.of("bc", "a")),
                    List.of(List.of("a", "bd")),
                    List.of(List.of("a"), List.of("bc")),
                    List.of(List.of("a", "bc"), List.of()),
                    List.of(List.of(), List.of("a", "bc")),
                    Arrays.asList(List.of("a", "bc"), null),
                    Arrays.asList(null, List.of("a", "bc")),
                    List.of(List.of("a", "bc", "")),
                    List.of(Arrays.asList("a", "bc", null)),
                    List.of(Arrays.asList("a", null, "bc")))
                .map(rows -> digest(rows)))
        .doesNotHaveDuplicates();
  }
}
