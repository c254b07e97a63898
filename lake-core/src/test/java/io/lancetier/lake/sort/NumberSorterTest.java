package io.lancetier.lake.sort;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Scratch;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NumberSorterTest {
  /** The budgets hold 1,000 and 4,096 entries, of which the second is a whole block of a file. */
  @ParameterizedTest
  @CsvSource({
    "0, 36000, -1, 0",
    "1000, 36000, -1, 0",
    "20001, 36000, -1, 20",
    "20000, 36000, 3, 19",
    "12288, 147456, -1, 2",
    "30000, 360000, -1, 2"
  })
  void everyEntryComesBackOnceAndInOrder(int count, long budget, long mask, int spills) {
    long[] keys = new SplittableRandom(count).longs(count).map(key -> key & mask).toArray();
    List<Long> sorted = new ArrayList<>();
    List<Long> positions = new ArrayList<>();
    try (Scratch scratch = new Scratch(null);
        NumberSorter sorter = new NumberSorter(scratch, budget)) {
      for (int i = 0; i < count; i++) {
        sorter.add(keys[i], i);
      }
      assertThat(sorter.finish()).isEqualTo(count > 0);
      assertThat(sorter.spills()).isEqualTo(spills);
      long[] someKeys = new long[777];
      long[] values = new long[777];
      for (int read; (read = sorter.read(someKeys, values)) > 0; ) {
        for (int i = 0; i < read; i++) {
          assertThat(someKeys[i]).isEqualTo(keys[(int) values[i]]);
          sorted.add(someKeys[i]);
          positions.add(values[i]);
        }
      }
    }
    assertThat(sorted).isSortedAccordingTo(Long::compareUnsigned);
    assertThat(positions).hasSize(count).doesNotHaveDuplicates();
  }
}
