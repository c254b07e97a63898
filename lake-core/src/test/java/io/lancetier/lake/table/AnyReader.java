package io.lancetier.lake.table;

import io.lancetier.engine.table.Batches;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;

/** Reads as a tool does that trusts every index, which the project's own scans do not. */
public final class AnyReader {
  private AnyReader() {}

  public static Batches scan(Snapshot snapshot, Scan scan) {
    return snapshot.scanAsNamed(scan);
  }
}
