package io.lancetier.flink;

import io.lancetier.flink.internal.convert.PartialRow;
import io.lancetier.flink.internal.convert.RowJson;
import io.lancetier.flink.internal.convert.SpecialRows;
import io.lancetier.flink.internal.write.RowDataFormat;
import io.lancetier.lake.ingest.RowFormat;
import io.lancetier.lake.write.BadRowException;
import java.util.BitSet;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/** What a mapper can return in place of a whole row. */
@PublicEvolving
public final class SinkRows {
  private SinkRows() {}

  /**
   * Empties the table. A {@link LanceSink} takes it only {@linkplain LanceSink#withPartialRows if
   * it is told so}.
   */
  public static RowData truncate() {
    return SpecialRows.TRUNCATE;
  }

  public static boolean isTruncate(RowData row) {
    return SpecialRows.isTruncate(row);
  }

  /**
   * A change of which some fields keep the values that the table has.
   *
   * @param unchanged the positions of those fields
   * @param link for the delete and the insert that make up a change of key, a text that only those
   *     two have
   */
  public static RowData partial(RowData row, BitSet unchanged, @Nullable String link) {
    return new PartialRow(row, unchanged, link);
  }

  /** The positions of the fields that keep their values. */
  public static BitSet unchangedIn(RowData row) {
    return row instanceof PartialRow partial ? partial.unchanged() : new BitSet();
  }

  /** A record of a {@link DynamicRow}'s table that could not be read, for {@code on_bad_row}. */
  @Internal
  public static RowData unreadable(BadRowException cause) {
    return new SpecialRows.Unreadable(cause);
  }

  /** The row as the dead-letter table shows it. */
  @Internal
  public static String toJson(RowData row, RowType type) {
    return RowJson.of(row, type);
  }

  /** The same for the first field alone. */
  @Internal
  public static String fieldToJson(RowData row, RowType type) {
    return RowJson.ofField(row, type);
  }

  /** How a writer reads rows of this type, which may be partial. */
  @Internal
  public static RowFormat<RowData> formatOf(RowType type, List<String> key) {
    return new RowDataFormat(type, key, !key.isEmpty());
  }
}
