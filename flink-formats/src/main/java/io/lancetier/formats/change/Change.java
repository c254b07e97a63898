package io.lancetier.formats.change;

import io.lancetier.lake.write.BadRowException;
import java.util.BitSet;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * What an event does to one row, or to the whole table.
 *
 * @param row null for a truncate or a bad record
 * @param unchanged the positions of the columns that keep their stored values
 * @param link joins the delete and the insert of a changed key
 */
public record Change(
    @Nullable RowData row, BitSet unchanged, @Nullable String link, @Nullable BadRowException bad) {
  public static final Change TRUNCATE = new Change(null, new BitSet(), null, null);

  static Change of(RowData row, BitSet unchanged, @Nullable String link) {
    return new Change(row, unchanged, link, null);
  }

  public static Change bad(BadRowException cause) {
    return new Change(null, new BitSet(), null, cause);
  }

  public boolean truncates() {
    return row == null && bad == null;
  }
}
