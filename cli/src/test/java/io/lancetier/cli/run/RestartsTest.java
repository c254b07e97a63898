package io.lancetier.cli.run;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RestartsTest {
  private static long restarts(Duration ran, boolean committedRows) {
    Restarts restarts = new Restarts();
    return Stream.generate(() -> restarts.after(ran, committedRows))
        .limit(100)
        .takeWhile(Optional::isPresent)
        .count();
  }

  @Test
  void onlyALongRunEarnsRestartsWithoutEnd() {
    assertThat(restarts(Duration.ofMinutes(6), false)).isEqualTo(3);
    assertThat(restarts(Duration.ofSeconds(4), true)).isEqualTo(10);
    assertThat(restarts(Duration.ofHours(1), false)).isEqualTo(100);
  }
}
