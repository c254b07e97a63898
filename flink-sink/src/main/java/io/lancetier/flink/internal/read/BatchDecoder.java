package io.lancetier.flink.internal.read;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.table.Batches;
import io.lancetier.flink.internal.convert.ArrowTypes;
import io.lancetier.lake.read.RowStream;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.ExtensionTypeVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.NullVector;
import org.apache.arrow.vector.complex.FixedSizeListVector;
import org.apache.arrow.vector.complex.LargeListVector;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.FloatType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeUtils;
import org.jspecify.annotations.Nullable;

/**
 * Turns the engine's batches into rows of the declared columns. A column that a batch lacks is
 * null.
 *
 * @param exact whether a value that would lose digits is an error
 */
public record BatchDecoder(RowType type, boolean exact) implements RowStream.Decoder<RowData> {
  @Override
  public List<RowData> rows(Batches current) {
    int count = current.batch().getRowCount();
    Column[] columns =
        fields(current.batch().getFieldVectors(), count, type, "", current.dictionaries());
    for (int i = 0; i < columns.length; i++) {
      if (!type.getTypeAt(i).isNullable() && columns[i].hasNull(0, count)) {
        throw new LakeException(
            "Column '" + type.getFieldNames().get(i) + "' is declared NOT NULL, and holds a null.");
      }
    }
    RowData[] rows = new RowData[count];
    Arrays.setAll(rows, row -> new BatchRow(columns, row));
    return Arrays.asList(rows);
  }

  private Column[] fields(
      List<FieldVector> vectors,
      int rows,
      RowType row,
      String prefix,
      DictionaryProvider dictionaries) {
    return row.getFields().stream()
        .map(
            field ->
                vectors.stream()
                    .filter(vector -> vector.getName().equals(field.getName()))
                    .findFirst()
                    .map(
                        vector ->
                            column(
                                vector,
                                ArrowTypes.plain(field.getType()),
                                prefix + field.getName(),
                                dictionaries))
                    .orElseGet(() -> Column.allNull(rows)))
        .toArray(Column[]::new);
  }

  private static boolean @Nullable [] nullsOf(FieldVector vector) {
    if (vector.getNullCount() == 0) {
      return null;
    }
    boolean[] nulls = new boolean[vector.getValueCount()];
    for (int row = 0; row < nulls.length; row++) {
      nulls[row] = vector.isNull(row);
    }
    return nulls;
  }

  private Column column(
      FieldVector vector, LogicalType declared, String path, DictionaryProvider dictionaries) {
    if (vector instanceof ExtensionTypeVector<?> extension) {
      return column(extension.getUnderlyingVector(), declared, path, dictionaries);
    }
    if (vector instanceof NullVector) {
      return Column.allNull(vector.getValueCount());
    }
    boolean[] nulls = nullsOf(vector);
    DictionaryEncoding dictionary = vector.getField().getDictionary();
    if (dictionary != null) {
      Column codes = new ScalarColumns(vector, nulls, path, exact).as(new BigIntType());
      return column(
              dictionaries.lookup(dictionary.getId()).getVector(), declared, path, dictionaries)
          .select(codes);
    }
    List<FieldVector> children = vector.getChildrenFromFields();
    if (declared instanceof RowType row) {
      Column[] fields = fields(children, vector.getValueCount(), row, path + ".", dictionaries);
      return Column.of(
          nulls,
          number -> GenericRowData.of(Stream.of(fields).map(field -> field.get(number)).toArray()));
    }
    if (declared instanceof ArrayType array) {
      LogicalType element = ArrowTypes.plain(array.getElementType());
      return arrays(
          nulls,
          offsets(vector),
          column(children.get(0), element, path + ".item", dictionaries),
          element);
    }
    if (declared instanceof MapType map) {
      List<FieldVector> entries = children.get(0).getChildrenFromFields();
      return maps(
          nulls,
          offsets(vector),
          column(entries.get(0), ArrowTypes.plain(map.getKeyType()), path + ".key", dictionaries),
          column(
              entries.get(1), ArrowTypes.plain(map.getValueType()), path + ".value", dictionaries));
    }
    return new ScalarColumns(vector, nulls, path, exact).as(declared);
  }

  private static int[] offsets(FieldVector list) {
    return list instanceof FixedSizeListVector fixed
        ? IntStream.rangeClosed(0, list.getValueCount())
            .map(row -> row * fixed.getListSize())
            .toArray()
        : ScalarColumns.offsets(list, list instanceof LargeListVector);
  }

  private static Column arrays(
      boolean @Nullable [] nulls, int[] offsets, Column elements, LogicalType element) {
    // Flink casts the array of a nested value to that of its class.
    Class<?> boxed = LogicalTypeUtils.toInternalConversionClass(element);
    return Column.of(
        nulls,
        row -> {
          int from = offsets[row];
          int to = offsets[row + 1];
          if (element instanceof FloatType && !elements.hasNull(from, to)) {
            return new GenericArrayData(Arrays.copyOfRange(elements.floats(), from, to));
          }
          @Nullable Object[] values = (Object[]) Array.newInstance(boxed, to - from);
          Arrays.setAll(values, i -> elements.get(from + i));
          return new GenericArrayData(values);
        });
  }

  private static Column maps(
      boolean @Nullable [] nulls, int[] offsets, Column keys, Column values) {
    return Column.of(
        nulls,
        row -> {
          Map<@Nullable Object, @Nullable Object> map = new LinkedHashMap<>();
          IntStream.range(offsets[row], offsets[row + 1])
              .forEach(entry -> map.put(keys.get(entry), values.get(entry)));
          return new GenericMapData(map);
        });
  }
}
