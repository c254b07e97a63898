package io.lancetier.flink.internal.read;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.read.VersionMark;
import org.jspecify.annotations.Nullable;

/**
 * The version that a reader has open. Its next split is likely of the same, and then finds the
 * indexes cached.
 */
final class OpenVersion implements AutoCloseable {
  private final LanceTable table;
  private @Nullable Snapshot snapshot;

  OpenVersion(LanceTable table) {
    this.table = table;
  }

  synchronized Snapshot get(VersionMark version) {
    if (snapshot == null || !VersionMark.of(snapshot).equals(version)) {
      close();
      snapshot = version.open(table);
    }
    return snapshot;
  }

  synchronized void set(Snapshot next) {
    close();
    snapshot = next;
  }

  @Override
  public synchronized void close() {
    if (snapshot != null) {
      snapshot.close();
      snapshot = null;
    }
  }
}
