package io.lancetier.lake.upsert;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.testing.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KeySpillTest {
  private static final int KEYS = 20_000;
  @TempDir Path dir;

  /** Puts each key twice, and returns how often they were asked for. */
  private int passes(int keyBytes, Path spill) {
    AtomicInteger passes = new AtomicInteger();
    List<Long> values = new ArrayList<>();
    KeyBuffer key = new KeyBuffer();
    KeySpill.inSlices(
        2 * KEYS,
        1 << 18,
        Tables.options(dir.resolve("t"), "spill_dir", spill.toString()),
        keys -> {
          passes.incrementAndGet();
          for (long i = 0; i < 2 * KEYS; i++) {
            key.clear();
            while (key.length() < keyBytes) {
              key.append(i % KEYS, Long.BYTES);
            }
            keys.accept(key, i);
          }
        },
        table -> table.values().forEach(values::add));
    assertThat(values.stream().sorted().toList()).isEqualTo(Tables.range(KEYS, 2 * KEYS));
    return passes.get();
  }

  @Test
  void manySlicesReadTheirInputOnceAlsoIfTheyAreSplit() {
    assertThat(passes(8, dir)).isOne();
    assertThat(passes(800, dir)).isOne();
    assertThat(dir).isEmptyDirectory();
  }

  @Test
  void withoutADiskEachSliceReadsItAgain() throws IOException {
    assertThat(passes(8, Files.createFile(dir.resolve("no folder")))).isEqualTo(16);
  }
}
