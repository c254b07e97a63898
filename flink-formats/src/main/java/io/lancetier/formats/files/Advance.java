package io.lancetier.formats.files;

import java.util.List;
import org.apache.flink.table.data.RowData;

/**
 * Rows, and what they change in the saved state. No checkpoint comes between the two.
 *
 * @param forgotten the ids of marks to drop
 */
record Advance(List<RowData> rows, List<FileMark> marks, List<Long> forgotten) {
  /** Takes each advance in turn. */
  interface Taker {
    void take(Advance advance) throws InterruptedException;
  }
}
