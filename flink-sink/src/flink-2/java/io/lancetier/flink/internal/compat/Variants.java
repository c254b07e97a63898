package io.lancetier.flink.internal.compat;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.types.variant.BinaryVariantInternalBuilder;

/** Flink's VARIANT, which a table holds as JSON. */
public final class Variants {
  private Variants() {}

  public static boolean isOne(LogicalType type) {
    return type.is(LogicalTypeRoot.VARIANT);
  }

  public static String json(RowData row, int position) {
    return row.getVariant(position).toJson();
  }

  public static Object at(ArrayData array, int position) {
    return array.getVariant(position);
  }

  public static Object parse(String json) {
    try {
      return BinaryVariantInternalBuilder.parseJson(json, false);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
