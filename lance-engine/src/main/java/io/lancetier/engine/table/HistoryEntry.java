package io.lancetier.engine.table;

import java.time.Instant;
import java.util.Map;
import org.lance.Dataset;
import org.lance.Transaction;
import org.lance.operation.Operation;
import org.lance.operation.Restore;

/**
 * One version in a table's history: the kind of transaction that made it.
 *
 * @param restoredVersion the version that a {@link Kind#RESTORE} went back to
 * @param properties the transaction's properties
 */
public record HistoryEntry(
    long version, Instant time, Kind kind, long restoredVersion, Map<String, String> properties) {
  /** The kinds of change that callers tell apart. */
  public enum Kind {
    /** Rows were added, changed or deleted, or the change is unknown. */
    ROWS,
    OVERWRITE,
    RESTORE,
    /** Columns were added, dropped or altered. */
    COLUMNS,
    /** Compaction or index work: the same rows in other files. */
    LAYOUT,
    /** Table metadata or configuration alone. */
    METADATA
  }

  static HistoryEntry of(long version, Instant time, Kind kind) {
    return new HistoryEntry(version, time, kind, 0, Map.of());
  }

  static HistoryEntry of(Dataset dataset) {
    long version = dataset.version();
    Instant time = dataset.getVersion().getDataTime().toInstant();
    try {
      return dataset
          .readTransaction()
          .map(transaction -> of(version, time, transaction))
          .orElse(of(version, time, Kind.ROWS));
    } catch (RuntimeException e) {
      // The SDK cannot read back a Rewrite that remapped indexes inline.
      if (String.valueOf(e.getMessage()).contains("Invalid number or type of arguments")) {
        return of(version, time, Kind.LAYOUT);
      }
      throw e;
    }
  }

  private static HistoryEntry of(long version, Instant time, Transaction transaction) {
    Operation operation = transaction.operation();
    Kind kind =
        switch (operation.name()) {
          case "Overwrite" -> Kind.OVERWRITE;
          case "Restore" -> Kind.RESTORE;
          case "Merge", "Project" -> Kind.COLUMNS;
          case "Rewrite", "CreateIndex" -> Kind.LAYOUT;
          case "UpdateConfig", "ReserveFragments" -> Kind.METADATA;
          default -> Kind.ROWS;
        };
    return new HistoryEntry(
        version,
        time,
        kind,
        operation instanceof Restore restore ? restore.version() : 0,
        transaction.transactionProperties().orElse(Map.of()));
  }
}
