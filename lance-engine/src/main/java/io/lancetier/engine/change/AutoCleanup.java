package io.lancetier.engine.change;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.lance.operation.UpdateConfig;
import org.lance.operation.UpdateMap;

/**
 * Suspends the cleanup that a table's config asks of the engine.
 *
 * <p>Index builds, compactions and new columns can only be committed through calls that run it. It
 * would ignore {@code cleanup.retain_for}, and remove versions before their commits are recorded.
 * Its interval moves to another key and back, each in one commit, so a crash in between loses
 * nothing.
 */
public final class AutoCleanup {
  private static final String INTERVAL = "lance.auto_cleanup.interval";
  private static final String SUSPENDED = "lance_tier.suspended." + INTERVAL;

  private AutoCleanup() {}

  public static boolean isSuspended(Snapshot snapshot) {
    return snapshot.read(snapshot.dataset()::getConfig).containsKey(SUSPENDED);
  }

  /** Returns whether the table had it turned on. */
  public static boolean suspend(LanceTable table) {
    return move(table, INTERVAL, SUSPENDED);
  }

  public static void resume(LanceTable table) {
    move(table, SUSPENDED, INTERVAL);
  }

  private static boolean move(LanceTable table, String from, String to) {
    return table.withLatest(
        latest -> {
          Map<String, String> config = latest.read(latest.dataset()::getConfig);
          if (!config.containsKey(from)) {
            return false;
          }
          Map<String, @Nullable String> updates = new HashMap<>();
          updates.put(from, null);
          // An interval that the owner has set meanwhile wins.
          updates.put(to, config.getOrDefault(INTERVAL, config.get(from)));
          table.commit(
              "switch auto cleanup",
              latest.version(),
              UpdateConfig.builder()
                  .configUpdates(UpdateMap.builder().updates(updates).build())
                  .build(),
              Map.of());
          return true;
        });
  }
}
