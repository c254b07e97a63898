package io.lancetier.formats.debezium;

import io.lancetier.lake.write.BadRowException;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Tells for which of PostgreSQL's columns a null may stand for a large value that has not changed.
 * Debezium has a {@linkplain Placeholders marker} only for text, bytes and a few kinds of array.
 */
final class Unchanged {
  /** Debezium adds it under {@code column.propagate.source.type}. */
  private static final String SOURCE_TYPE = "__debezium.source.column.type";

  private static final Pattern MARKED_ARRAYS =
      Pattern.compile("(?i)_(text|varchar|bpchar|jsonb?|bytea|int4|int8|date|uuid)");

  /** PostgreSQL moves no value of fewer bits out of its row. */
  private static final int FEWEST_BITS = 128;

  /** Longer JSON than this may be that of a value which is moved out of its row. */
  private static final int SHORT_CHARS = 256;

  private Unchanged() {}

  /** The event's own {@code schema} decides, since a column may be declared as any wider type. */
  static boolean mayBeNull(@Nullable ConnectField schema, LogicalType declared) {
    if (schema == null) {
      return declared instanceof ArrayType array
          ? !hasMarker(array.getElementType())
          : declared instanceof RowType row && row.getFieldNames().contains("srid");
    }
    if (schema.is("array")) {
      ConnectField items = schema.items();
      return items == null
          || !hasMarker(items)
          || schema.text(SOURCE_TYPE).filter(MARKED_ARRAYS.asMatchPredicate().negate()).isPresent();
    }
    return switch (schema.logical()) {
      case "Geometry", "Geography", "SparseDoubleVector" -> true;
      case "Bits" -> schema.parameter("length").orElse(FEWEST_BITS) >= FEWEST_BITS;
      default -> false;
    };
  }

  /**
   * Refuses a large value of an event without a schema, if its declared type hides that a later
   * update will send null for it.
   */
  static void requireKnownKind(String json, LogicalType declared, String column) {
    if (json.length() > SHORT_CHARS
        && declared.is(LogicalTypeFamily.CHARACTER_STRING)
        && ((json.startsWith("[") && !json.startsWith("[\"")) || json.startsWith("{\"wkb\""))) {
      throw new BadRowException(
          column,
          "an update that leaves this large array or geometry unchanged would erase it, since the"
              + " event has no schema; declare it as an ARRAY or a ROW, or set"
              + " value.converter.schemas.enable=true on the connector");
    }
  }

  private static boolean hasMarker(ConnectField items) {
    return switch (items.logical()) {
      case "" ->
          List.of("string", "bytes", "int32", "int64").contains(String.valueOf(items.type()));
      case "Json", "Uuid", "Date" -> true;
      default -> false;
    };
  }

  private static boolean hasMarker(LogicalType element) {
    return element.isAnyOf(LogicalTypeFamily.CHARACTER_STRING, LogicalTypeFamily.BINARY_STRING)
        || element.isAnyOf(LogicalTypeRoot.INTEGER, LogicalTypeRoot.BIGINT, LogicalTypeRoot.DATE);
  }
}
