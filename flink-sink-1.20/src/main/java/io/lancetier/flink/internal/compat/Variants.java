package io.lancetier.flink.internal.compat;

import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;

/** Flink 1.20 has no VARIANT, so only {@link #isOne} is ever called. */
@SuppressWarnings("DoNotCallSuggester") // The shared sources call them.
public final class Variants {
  private Variants() {}

  public static boolean isOne(LogicalType type) {
    return false;
  }

  public static String json(RowData row, int position) {
    throw absent();
  }

  public static Object at(ArrayData array, int position) {
    throw absent();
  }

  public static Object parse(String json) {
    throw absent();
  }

  private static UnsupportedOperationException absent() {
    return new UnsupportedOperationException("VARIANT needs Flink 2.1");
  }
}
