package io.lancetier.lake.maintenance.index;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.embed.Backlog;
import java.io.Serializable;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The rows that an index may take in.
 *
 * @param fragments null for all of the version's
 */
record Scope(long version, @Nullable Set<Integer> fragments) implements Serializable {
  static Scope of(Snapshot snapshot) {
    return new Scope(
        snapshot.version(), snapshot.isView() ? Set.copyOf(snapshot.fragmentIds()) : null);
  }

  /** Applies {@code action} to the version without the fragments that wait for vectors there. */
  static <T> T within(Snapshot version, String column, Function<Snapshot, T> action) {
    Set<Integer> ids = new HashSet<>(version.fragmentIds());
    return new Scope(
            version.version(), ids.removeAll(Backlog.unindexable(version, column)) ? ids : null)
        .narrow(version, action);
  }

  <T> T open(LanceTable table, Function<Snapshot, T> action) {
    return table.withVersion(version, snapshot -> narrow(snapshot, action));
  }

  private <T> T narrow(Snapshot snapshot, Function<Snapshot, T> action) {
    if (fragments == null) {
      return action.apply(snapshot);
    }
    try (Snapshot view = snapshot.withOnly(fragments)) {
      return action.apply(view);
    }
  }
}
