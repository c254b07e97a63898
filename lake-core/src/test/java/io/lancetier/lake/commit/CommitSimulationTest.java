package io.lancetier.lake.commit;

import static org.assertj.core.api.Assertions.assertThat;

import io.lancetier.engine.Scratch;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.testing.Faults;
import io.lancetier.lake.testing.Outside;
import io.lancetier.lake.testing.Tables;
import io.lancetier.lake.testing.TestSink;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs a sink against the real engine under seeded faults and outside traffic, and checks the table
 * against a model after every step. {@code -Dsimulation.faults=10000} is the long mode; {@code
 * -Dsimulation.seed} picks the first seed.
 */
class CommitSimulationTest {
  private static final int STEPS_PER_TABLE = 60;

  @TempDir Path dir;

  @Test
  void noRowIsLostOrDoubled() {
    Map<String, Integer> injected = new TreeMap<>();
    for (long seed = Long.getLong("simulation.seed", 1);
        injected.values().stream().mapToInt(count -> count).sum()
            < Integer.getInteger("simulation.faults", 200);
        seed++) {
      TableOptions options =
          Tables.options(
              dir.resolve("seed-" + seed),
              "cleanup.retain_for",
              "0s",
              "compaction.min_fragments",
              "3");
      try (Faults faults = new Faults(options)) {
        new Run(options, faults, new SplittableRandom(seed), injected).run("seed " + seed);
      }
      Scratch.deleteTree(Path.of(options.location().uri()));
    }
    System.out.println("Injected faults: " + injected);
    assertThat(injected)
        .containsOnlyKeys(
            "crash before checkpoint",
            "crash before commit",
            "crash inside commit",
            "crash inside recovery",
            "crash inside maintenance",
            "lost answer",
            "failed write",
            "zombie",
            "racing writer",
            "cleanup before recovery");
  }

  private static final class Run {
    private final TableOptions options;
    private final Faults faults;
    private final SplittableRandom random;
    private final Map<String, Integer> injected;
    private final Outside outside;
    private final SortedSet<Long> model = new TreeSet<>();
    private TestSink sink;
    private String completed;

    /** The source's position, now and as of the last completed checkpoint. */
    private long position;

    private long completedPosition;
    private long nextForeignId = 1_000_000;

    Run(
        TableOptions options,
        Faults faults,
        SplittableRandom random,
        Map<String, Integer> injected) {
      this.options = options;
      this.faults = faults;
      this.random = random;
      this.injected = injected;
      this.outside = new Outside(options);
      sink = TestSink.start(options);
      completed = sink.checkpoint();
    }

    void run(String name) {
      for (int step = 0; step < STEPS_PER_TABLE; step++) {
        if (random.nextInt(4) == 0) {
          outsideTraffic();
        }
        checkpoint();
        assertThat(Tables.ids(options)).as("%s, step %d", name, step).isEqualTo(List.copyOf(model));
      }
    }

    private void checkpoint() {
      // All but the last of these checkpoints are aborted, or completed without a notification.
      String state = null;
      for (int i = random.nextInt(5) == 0 ? 2 : 1; i > 0; i--) {
        int rows = 1 + random.nextInt(4);
        state = sink.write(position, position + rows).snapshot();
        position += rows;
      }
      int fate = random.nextInt(9);
      if (fate == 0) {
        count("crash before checkpoint");
        recoverAfterCleanup();
        return;
      }
      model.addAll(Tables.range(completedPosition, position));
      completed = state;
      completedPosition = position;
      switch (fate) {
        case 1 -> {
          count("crash before commit");
          recoverAfterCleanup();
        }
        case 2, 3 -> {
          faults.crashAt(random.nextInt(3));
          if (faults.crashes(sink::complete)) {
            count("crash inside commit");
            recover();
          }
        }
        case 4 ->
            completeWith("lost answer", () -> faults.after("commit rows", Faults::storeFails));
        case 5 ->
            completeWith("failed write", () -> faults.before("commit rows", Faults::storeFails));
        case 6 ->
            completeWith(
                "racing writer",
                () ->
                    faults.before(
                        "commit rows",
                        random.nextBoolean() ? this::foreignAppend : this::optimize));
        case 7 -> zombie();
        default -> sink.complete();
      }
    }

    private void completeWith(String fault, Runnable arm) {
      count(fault);
      arm.run();
      sink.complete();
      assertThat(faults.allFired()).isTrue();
    }

    /** The old attempt has passed its check and is about to commit when the new one starts. */
    private void zombie() {
      completeWith("zombie", () -> faults.before("commit rows", this::recoverAfterCleanup));
    }

    private void optimize() {
      outside.compact();
      if (random.nextBoolean()) {
        outside.removeOldVersions();
      }
    }

    /** Not for a crash inside a commit: between it and its receipt, the sink may have to stop. */
    private void recoverAfterCleanup() {
      if (random.nextBoolean()) {
        count("cleanup before recovery");
        optimize();
        outside.removeOldVersions();
      }
      recover();
    }

    private void recover() {
      if (random.nextInt(4) == 0) {
        maintain();
      }
      faults.crashAt(random.nextInt(3) == 0 ? random.nextInt(4) : -1);
      if (faults.crashes(() -> sink = TestSink.restore(options, completed))) {
        count("crash inside recovery");
        recover();
      }
      position = completedPosition;
    }

    private void maintain() {
      faults.crashAt(random.nextInt(30));
      if (faults.crashes(() -> Tables.cycle(options))) {
        count("crash inside maintenance");
      }
    }

    private void foreignAppend() {
      Tables.append(options, nextForeignId, nextForeignId + 2);
      model.addAll(Tables.range(nextForeignId, nextForeignId + 2));
      nextForeignId += 2;
    }

    private void outsideTraffic() {
      switch (random.nextInt(5)) {
        case 0 -> foreignAppend();
        case 1 -> {
          long divisor = 2 + random.nextInt(5);
          outside.delete("id % " + divisor + " = 0");
          model.removeIf(id -> id % divisor == 0);
        }
        case 2 -> outside.compact();
        case 3 -> outside.removeOldVersions();
        default -> maintain();
      }
    }

    private void count(String fault) {
      injected.merge(fault, 1, Integer::sum);
    }
  }
}
