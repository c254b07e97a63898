package io.lancetier.lake.maintenance.btree;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.schema.KeyBuffer;
import io.lancetier.lake.sort.KeyRange;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.commons.lang3.SerializationUtils;
import org.junit.jupiter.api.Test;

class KeySampleTest {
  private static KeyBuffer key(long value) {
    KeyBuffer key = new KeyBuffer();
    key.append(value, Long.BYTES);
    return key;
  }

  private static KeySample sample(long from, long until) {
    KeySample sample = new KeySample(1 << 18, 2, 4);
    LongStream.range(from, until).forEach(value -> sample.offer(key(value)));
    return SerializationUtils.clone(sample);
  }

  @Test
  void partsOfUnequalSizesGiveRangesOfEqualOnes() {
    KeySample all = sample(0, 4000).join(sample(4000, 200_000));
    List<KeyRange> ranges = all.ranges(4);
    assertThat(all.count()).isEqualTo(200_000);
    assertThat(ranges)
        .hasSize(4)
        .allSatisfy(
            range ->
                assertThat(
                        LongStream.range(0, 200_000)
                            .mapToObj(KeySampleTest::key)
                            .filter(key -> !range.startsAfter(key) && !range.endsBefore(key))
                            .count())
                    .isBetween(45_000L, 55_000L));
  }
}
