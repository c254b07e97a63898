package io.lancetier.formats.grow;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.lake.metadata.NumberKinds;
import io.lancetier.lake.write.BadRowException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;

/**
 * Claims each BIGINT in which a row has an integer that no double holds, so that it never becomes a
 * DOUBLE. See {@link NumberKinds}.
 */
final class WholeNumbers {
  private final LanceTable table;
  private final Map<List<String>, Boolean> doubles = new HashMap<>();

  WholeNumbers(LanceTable table) {
    this.table = table;
  }

  /** Whether the place may become a DOUBLE, which it then is for good. */
  boolean mayFloat(List<String> path) {
    return doubles.computeIfAbsent(path, same -> NumberKinds.claim(table, path, true));
  }

  /** What checks the rows of this type. */
  Consumer<Object> checkOf(RowType type) {
    return checkOf(type, List.of());
  }

  private Consumer<Object> checkOf(LogicalType type, List<String> path) {
    if (type instanceof RowType row) {
      int[] places =
          IntStream.range(0, row.getFieldCount())
              .filter(
                  i -> LogicalTypeChecks.hasNested(row.getTypeAt(i), BigIntType.class::isInstance))
              .toArray();
      List<Consumer<Object>> checks =
          Arrays.stream(places)
              .mapToObj(
                  i ->
                      checkOf(
                          row.getTypeAt(i),
                          Stream.concat(path.stream(), Stream.of(row.getFieldNames().get(i)))
                              .toList()))
              .toList();
      RowData.FieldGetter[] getters =
          Arrays.stream(places)
              .mapToObj(i -> RowData.createFieldGetter(row.getTypeAt(i).copy(true), i))
              .toArray(RowData.FieldGetter[]::new);
      return value -> {
        for (int i = 0; i < places.length; i++) {
          Object field = getters[i].getFieldOrNull((RowData) value);
          if (field != null) {
            checks.get(i).accept(field);
          }
        }
      };
    }
    if (type instanceof ArrayType array) {
      Consumer<Object> check = checkOf(array.getElementType(), path);
      ArrayData.ElementGetter getter =
          ArrayData.createElementGetter(array.getElementType().copy(true));
      return value ->
          IntStream.range(0, ((ArrayData) value).size())
              .mapToObj(i -> getter.getElementOrNull((ArrayData) value, i))
              .filter(Objects::nonNull)
              .forEach(check);
    }
    return value -> {
      if (value instanceof Long number
          && NumberKinds.isLarge(number)
          && doubles.computeIfAbsent(path, same -> NumberKinds.claim(table, path, false))) {
        throw new BadRowException(
            String.join(".", path), number + " would lose digits as a DOUBLE");
      }
    };
  }
}
