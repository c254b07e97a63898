package io.lancetier.flink.internal.write;

import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.flink.internal.route.RowSchema;
import io.lancetier.lake.ingest.AdmittedRows;
import io.lancetier.lake.ingest.TableWriter;
import io.lancetier.lake.write.BadRowException;
import java.time.Instant;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.jspecify.annotations.Nullable;

/**
 * One subtask's rows for a table whose columns follow them. Those that it cannot take are bad rows.
 */
final class EvolvingTable {
  private final TableSchemas schemas;
  private final TableWriter<RowData> writer;
  private @Nullable RowSchema lastSchema;
  private @Nullable AdmittedRows<RowData> lastRows;

  EvolvingTable(TableSchemas schemas, SubtaskTables writers) {
    this.schemas = schemas;
    this.writer = writers.open(schemas.id(), schemas::targetFor);
  }

  /** Whether the last row was of this very schema, which most are. */
  @SuppressWarnings("ReferenceEquality") // Equal schemas that are not the same take the longer way.
  boolean wasLast(RowSchema table) {
    return table == lastSchema;
  }

  void write(RowSchema table, RowData row) {
    if (SpecialRows.isTruncate(row)) {
      writer.truncate(schemas.tableExists(table));
    } else if (row instanceof SpecialRows.Unreadable unreadable) {
      writer.reject(TableSchemas.formatOf(table), null, unreadable.cause());
    } else {
      AdmittedRows<RowData> rows;
      try {
        rows = admit(table, row);
      } catch (BadRowException e) {
        writer.reject(TableSchemas.formatOf(table), row, e);
        return;
      }
      writer.write(rows, row);
    }
  }

  /** Makes the table ready for such rows, or throws. */
  AdmittedRows<RowData> admit(RowSchema table, RowData row) {
    if (row.getRowKind() != RowKind.INSERT && table.primaryKey().isEmpty()) {
      throw new BadRowException(
          "",
          "the table has no primary key, so it takes inserts only, and this is "
              + (row.getRowKind() == RowKind.DELETE ? "a delete" : "an update"));
    }
    if (wasLast(table) && lastRows != null) {
      return lastRows;
    }
    // Asking can void what was admitted before.
    lastRows = null;
    TableSchemas.Verdict verdict = schemas.of(table, row);
    if (verdict.refusal() != null) {
      throw new BadRowException("", verdict.refusal());
    }
    lastSchema = table;
    // Any row can show the length of a vector that has none yet.
    lastRows = verdict.unsized().isEmpty() ? verdict.rows() : null;
    return verdict.rows();
  }

  Instant expiry() {
    return schemas.expiry();
  }

  /** See {@link TableSchemas#expire}. */
  void afterBarrier(boolean inTurn) {
    lastRows = null;
    schemas.expire(inTurn);
  }
}
