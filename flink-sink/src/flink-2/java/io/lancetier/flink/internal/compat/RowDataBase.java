package io.lancetier.flink.internal.compat;

import org.apache.flink.table.data.RowData;
import org.apache.flink.types.variant.Variant;

/** A row of the types that Lance can store. */
public interface RowDataBase extends RowData {
  /** A VARIANT, whose class Flink 1.20 lacks. */
  Object variantAt(int position);

  @Override
  default Variant getVariant(int position) {
    return (Variant) variantAt(position);
  }
}
