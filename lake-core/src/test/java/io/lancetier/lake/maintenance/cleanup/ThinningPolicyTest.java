package io.lancetier.lake.maintenance.cleanup;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.lake.metadata.Thinned;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ThinningPolicyTest {
  private static final Duration HOUR = Duration.ofHours(1);

  @Test
  void fewVersionsStayAndEachForAsLongAsItLasted() {
    SplittableRandom random = new SplittableRandom(1);
    List<Thinned.Kept> all = new ArrayList<>();
    List<Thinned.Kept> kept = new ArrayList<>();
    long now = 1_700_000_000_000L;
    for (int version = 1, offered = 0; version < 20_000; version++) {
      long lasts =
          random.nextInt(2000) == 0 ? random.nextLong(Duration.ofDays(2).toMillis()) : 60_000;
      all.add(new Thinned.Kept(version, now, now + lasts, false));
      now += lasts;
      while (all.get(offered).until() < now - HOUR.toMillis()) {
        kept.add(all.get(offered++));
      }
      List<Thinned.Kept> next =
          ThinningPolicy.keep(kept, Set.of(), HOUR, Instant.ofEpochMilli(now));
      for (Thinned.Kept each : kept) {
        if (!next.contains(each)) {
          assertThat(now - each.until()).isGreaterThan(each.until() - each.from());
        }
      }
      kept = new ArrayList<>(next);
      assertThat(kept.size()).isLessThanOrEqualTo(12);
    }
    assertThat(kept).hasSizeGreaterThan(5);
  }

  @Test
  void aJobThatKeepsRestartingKeepsOnlyItsNewestRollbacks() {
    List<Thinned.Kept> marked =
        LongStream.range(1, 200)
            .mapToObj(version -> new Thinned.Kept(version, version, version + 1, true))
            .toList();
    assertThat(ThinningPolicy.keep(marked, Set.of(7L), HOUR, Instant.ofEpochSecond(7200)))
        .hasSize(ThinningPolicy.MOST_FOR_ROLLBACKS + 1)
        .startsWith(marked.get(6))
        .endsWith(marked.get(198));
  }
}
