package io.lancetier.flink.internal.compat;

import org.apache.flink.table.data.RowData;

/** A row of the types that Lance can store. */
public interface RowDataBase extends RowData {
  /** Never called, since this Flink has no VARIANT. */
  Object variantAt(int position);
}
