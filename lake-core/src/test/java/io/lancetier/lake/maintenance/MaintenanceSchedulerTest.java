package io.lancetier.lake.maintenance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.testing.Tables;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MaintenanceSchedulerTest {
  @TempDir Path dir;
  private final MaintenanceScheduler scheduler = new MaintenanceScheduler("test");
  private final Queue<String> cycles = new ConcurrentLinkedQueue<>();

  @AfterEach
  void stop() {
    assertThat(scheduler.stop(true)).isTrue();
  }

  private TableOptions table(String name) {
    return Tables.options(
        dir.resolve(name), "maintenance.interval", "10ms", "compaction.min_fragments", "2");
  }

  private MaintenanceScheduler.Schedule add(String name, Runnable afterCycle) {
    Tables.appendFragments(table(name), 0, 3, 10);
    return scheduler.add(
        table(name),
        Workers.INLINE,
        new MaintenanceScheduler.Listener() {
          @Override
          public void cycleEnded(Maintainer.Outcome outcome) {
            cycles.add(name);
            afterCycle.run();
          }
        });
  }

  private int cyclesOf(String name) {
    return Collections.frequency(cycles, name);
  }

  /** Lets a table have some cycles, so that any other that is due has had its turn. */
  private void awaitCyclesOf(String name) {
    int before = cyclesOf(name);
    await().atMost(Duration.ofMinutes(1)).until(() -> cyclesOf(name) > before + 3);
  }

  @Test
  void tablesTakeTurnsThroughFailuresUntilTheyAreCancelled() {
    MaintenanceScheduler.Schedule failing =
        add(
            "failing",
            () -> {
              throw new AssertionError("injected");
            });
    add("other", () -> {});
    awaitCyclesOf("failing");
    awaitCyclesOf("other");
    assertThat(Tables.report(table("other")).fragments()).isEqualTo(1);

    failing.cancel();
    awaitCyclesOf("other");
    int last = cyclesOf("failing");
    awaitCyclesOf("other");
    assertThat(cyclesOf("failing")).isEqualTo(last);
  }

  @Test
  void whereCommitsAreExpectedACycleWaitsForTheNext() {
    MaintenanceScheduler.Schedule tiered = add("tiered", () -> {});
    tiered.committed(Duration.ofHours(1));
    add("other", () -> {});
    awaitCyclesOf("other");
    int waiting = cyclesOf("tiered");
    awaitCyclesOf("other");
    assertThat(cyclesOf("tiered")).isEqualTo(waiting);

    tiered.committed(Duration.ofHours(1));
    awaitCyclesOf("other");
    assertThat(cyclesOf("tiered")).isEqualTo(waiting + 1);
  }
}
