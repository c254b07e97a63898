package io.lancetier.lake.ingest;

import java.util.Set;

/**
 * Rows that a table has been found to take.
 *
 * @param columns those that their files must have
 * @param adoptsKey whether the rows have no key, and the table has one
 */
public record AdmittedRows<R>(RowFormat<R> format, Set<String> columns, boolean adoptsKey) {
  /** For a table that gets no other rows from this writer. */
  public static <R> AdmittedRows<R> only(RowFormat<R> format) {
    return new AdmittedRows<>(format, Set.copyOf(format.columns()), false);
  }
}
