package io.lancetier.lake.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeaseTest {
  @TempDir Path dir;

  /** A lease that is left behind keeps the next job from maintaining the table for a whole term. */
  @ParameterizedTest
  @ValueSource(strings = {"take lease", "release lease"})
  void anInterruptLeavesNoLeaseBehind(String step) {
    TableOptions options = Tables.options(dir);
    Tables.append(options, 0, 1);
    LanceTable table = new LanceTable(options);
    Thread holder = Thread.currentThread();
    Runnable fault =
        () -> {
          holder.interrupt();
          Faults.storeFails();
        };
    try (Faults faults = new Faults(options)) {
      if (step.equals("take lease")) {
        faults.after(step, fault);
      } else {
        faults.before(step, fault);
      }
      catchThrowable(() -> Lease.acquire(table, "first job").orElseThrow().close());
      assertThat(Thread.interrupted()).isTrue();
    }
    assertThat(Tables.<Optional<LeaseRecord>>with(options, LeaseRecord::of)).isEmpty();
  }
}
