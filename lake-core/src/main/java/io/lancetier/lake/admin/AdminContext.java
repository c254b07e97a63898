package io.lancetier.lake.admin;

import io.lancetier.engine.change.AutoCleanup;
import io.lancetier.engine.store.Retry;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.config.TableOptions;
import io.lancetier.lake.lease.Lease;
import io.lancetier.lake.maintenance.cycle.Cycle;
import io.lancetier.lake.maintenance.cycle.CycleListener;
import io.lancetier.lake.maintenance.cycle.Workers;
import io.lancetier.lake.maintenance.index.IndexBuilder;
import io.lancetier.lake.maintenance.reuse.ReuseKeeper;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;

/** The table that a command works on, who does its heavy work, and who hears how far it is. */
public record AdminContext(TableOptions options, Workers workers, Consumer<String> progress) {
  private static final Duration LEASE_POLL = Duration.ofMillis(200);

  /** A pause ends with its lease in any case. */
  private static final Duration LONGEST_PAUSE = Duration.ofDays(1);

  public LanceTable table() {
    return new LanceTable(options);
  }

  /** The same for another table. */
  public AdminContext of(TableOptions other) {
    return new AdminContext(other, workers, progress);
  }

  /** The value of {@link CommitNote#COMMAND_KEY} for one commit of a command. */
  public static String idOf(String command) {
    return command + " " + UUID.randomUUID();
  }

  /**
   * Runs {@code work} under the maintenance lease, for which it waits. So nothing is compacted or
   * cleaned up meanwhile. A step that fails is thrown.
   */
  public <T> T exclusively(Function<Cycle, T> work) {
    LanceTable table = table();
    try (Lease lease = awaitLease(table)) {
      CycleListener listener =
          new CycleListener() {
            @Override
            public void progress(String message) {
              progress.accept(message);
            }

            @Override
            public void failed(String step, RuntimeException cause) {
              throw cause;
            }
          };
      boolean suspended = AutoCleanup.suspend(table);
      try {
        return work.apply(new Cycle(table, options, lease, workers, listener, true));
      } finally {
        if (suspended) {
          AutoCleanup.resume(table);
        }
      }
    }
  }

  /**
   * The same while running jobs keep their upserts pending, which would otherwise win every race.
   */
  public <T> T withUpsertsPaused(Function<Cycle, T> work) {
    return exclusively(
        cycle -> {
          cycle.lease().pauseUpserts(LONGEST_PAUSE);
          return work.apply(cycle);
        });
  }

  private Lease awaitLease(LanceTable table) {
    String owner = idOf("command");
    for (boolean told = false; ; told = true) {
      Optional<Lease> lease = Lease.acquire(table, owner);
      if (lease.isPresent()) {
        return lease.get();
      }
      if (!told) {
        progress.accept("waiting for the maintenance of " + table + " to end its cycle");
      }
      Retry.pause(LEASE_POLL);
    }
  }

  /** Leaves the table with no build that awaits its commit, and no reuse entry. */
  public static IndexBuilder settle(Cycle cycle) {
    IndexBuilder builder = new IndexBuilder(cycle);
    ReuseKeeper keeper = new ReuseKeeper(cycle, builder);
    keeper.beginRecord();
    builder.resumePending();
    keeper.attemptSettle();
    return builder;
  }
}
