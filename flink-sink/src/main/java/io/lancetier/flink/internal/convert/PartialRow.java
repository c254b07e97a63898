package io.lancetier.flink.internal.convert;

import io.lancetier.lake.ingest.RowFormat;
import java.util.BitSet;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.utils.JoinedRowData;
import org.jspecify.annotations.Nullable;

/**
 * A row of which some fields keep the values that the table has. A mapper makes it after any
 * shuffle.
 */
public final class PartialRow extends JoinedRowData implements RowFormat.Partial {
  private static final RowData NOTHING = new GenericRowData(0);

  private final BitSet unchanged;
  private final @Nullable String link;

  /**
   * Wraps {@code row}.
   *
   * @param unchanged the positions of those fields
   * @param link for the delete and the insert that make up a change of key, a text that only those
   *     two have
   */
  public PartialRow(RowData row, BitSet unchanged, @Nullable String link) {
    super(row.getRowKind(), row, NOTHING);
    this.unchanged = unchanged;
    this.link = link;
  }

  @Override
  public BitSet unchanged() {
    return unchanged;
  }

  @Override
  public @Nullable String link() {
    return link;
  }
}
