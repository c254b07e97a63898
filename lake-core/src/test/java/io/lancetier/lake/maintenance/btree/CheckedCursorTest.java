package io.lancetier.lake.maintenance.btree;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lancetier.engine.Scratch;
import io.lancetier.engine.index.UnusableIndexException;
import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.KeyCursor;
import io.lancetier.lake.sort.KeyRange;
import io.lancetier.lake.sort.RunFile;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class CheckedCursorTest {
  /** Those of the keys, each one byte, that pass for the range from 2 up to 5. */
  private static List<Long> passed(int... keys) {
    try (Scratch scratch = new Scratch(null)) {
      RunFile file = new RunFile(scratch);
      KeyBuffer buffer = new KeyBuffer();
      for (int key : keys) {
        buffer.clear();
        buffer.append(key, 1);
        file.add(buffer, key);
      }
      file.finish();
      List<Long> found = new ArrayList<>();
      try (KeyCursor entries = file.open()) {
        CheckedCursor checked =
            new CheckedCursor(
                entries, KeyRange.between(List.of(new byte[] {2}, new byte[] {5})).get(1));
        while (checked.next()) {
          found.add(checked.address());
        }
        assertThat(checked.rows()).isEqualTo(found.size());
      }
      return found;
    }
  }

  @Test
  void onlyTheRangePassesAndOnlyInOrder() {
    assertThat(passed(1, 2, 2, 4, 5, 6)).containsExactly(2L, 2L, 4L);
    assertThatThrownBy(() -> passed(2, 4, 3)).isInstanceOf(UnusableIndexException.class);
  }
}
