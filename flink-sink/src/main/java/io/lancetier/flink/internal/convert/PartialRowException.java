package io.lancetier.flink.internal.convert;

import io.lancetier.lake.write.BadRowException;
import org.apache.flink.table.data.RowData;

/**
 * An element of which only some values could be converted. They are kept, since its key may be
 * among them.
 */
public final class PartialRowException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final transient RowData row;
  private final BadRowException bad;

  PartialRowException(RowData row, BadRowException bad) {
    super(bad);
    this.row = row;
    this.bad = bad;
  }

  /** The row, with nulls for the values that do not fit. */
  public RowData row() {
    return row;
  }

  public BadRowException bad() {
    return bad;
  }
}
