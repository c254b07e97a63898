package io.lancetier.engine.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RetryTest {
  @Test
  void anOutageIsKnownWhileItIsTriedAgain() {
    List<Optional<String>> known = new ArrayList<>();
    Retry.run(
        Duration.ofMinutes(1),
        () -> {},
        () -> {
          known.add(Retry.outage());
          if (known.size() == 1) {
            throw new EngineException(EngineException.Kind.STORE, "no route");
          }
          return true;
        });
    assertThat(known).containsExactly(Optional.empty(), Optional.of("no route"));
    assertThat(Retry.outage()).isEmpty();
  }
}
