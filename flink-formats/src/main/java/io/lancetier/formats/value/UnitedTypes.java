package io.lancetier.formats.value;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.CharType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.table.types.logical.utils.LogicalTypeMerging;

/** The type that holds the values of two files, or those of a table and of a new record. */
public final class UnitedTypes {
  /** The type of a field that has had only nulls. No reader gives it to any other. */
  public static final LogicalType UNKNOWN = new CharType(1);

  /** Decides for two types that differ, and are not both ROWs, ARRAYs or MAPs. */
  public interface Leaves {
    /** {@code path} has the names of the fields on the way there. */
    LogicalType of(LogicalType earlier, LogicalType later, List<String> path);
  }

  private UnitedTypes() {}

  /** The fields of {@code earlier} keep their names and their order, and the others follow. */
  public static RowType of(RowType earlier, RowType later, Leaves leaves) {
    return row(earlier, later, List.of(), leaves);
  }

  private static RowType row(RowType earlier, RowType later, List<String> path, Leaves leaves) {
    int[] places = new NameMatch(earlier.getFieldNames()).places(later.getFieldNames());
    List<RowType.RowField> fields = new ArrayList<>();
    for (RowType.RowField field : earlier.getFields()) {
      int place = places[fields.size()];
      fields.add(
          place < 0
              ? field
              : new RowType.RowField(
                  field.getName(),
                  of(
                      field.getType(),
                      later.getTypeAt(place),
                      Stream.concat(path.stream(), Stream.of(field.getName())).toList(),
                      leaves)));
    }
    IntStream.range(0, later.getFieldCount())
        .filter(place -> !ArrayUtils.contains(places, place))
        .mapToObj(later.getFields()::get)
        .forEach(fields::add);
    return new RowType(earlier.isNullable(), fields);
  }

  private static LogicalType of(
      LogicalType earlier, LogicalType later, List<String> path, Leaves leaves) {
    if (later.equals(UNKNOWN) || earlier.copy(true).equals(later.copy(true))) {
      return earlier;
    }
    if (earlier.equals(UNKNOWN)) {
      return later;
    }
    if (earlier instanceof RowType one && later instanceof RowType other) {
      return row(one, other, path, leaves);
    }
    if (earlier instanceof ArrayType one && later instanceof ArrayType other) {
      return new ArrayType(
          one.isNullable(), of(one.getElementType(), other.getElementType(), path, leaves));
    }
    if (earlier instanceof MapType one && later instanceof MapType other) {
      return new MapType(
          one.isNullable(),
          of(one.getKeyType(), other.getKeyType(), path, leaves),
          of(one.getValueType(), other.getValueType(), path, leaves));
    }
    return leaves.of(earlier, later, path).copy(earlier.isNullable());
  }

  /** The wider of two declared types of one kind, if they are. */
  public static Optional<LogicalType> wider(LogicalType one, LogicalType other) {
    boolean numbers = one.is(LogicalTypeFamily.NUMERIC) && other.is(LogicalTypeFamily.NUMERIC);
    if (numbers
        && (one.is(LogicalTypeFamily.APPROXIMATE_NUMERIC)
            || other.is(LogicalTypeFamily.APPROXIMATE_NUMERIC))) {
      return Optional.of(new DoubleType());
    }
    return numbers || one.is(other.getTypeRoot())
        ? LogicalTypeMerging.findCommonType(List.of(one, other))
        : Optional.empty();
  }

  /**
   * The row without the fields of which nothing is known, as far as that leaves each ROW a field.
   * Those that stay are text.
   */
  public static RowType known(RowType row) {
    return new RowType(
        row.isNullable(),
        row.getFields().stream()
            .filter(field -> !field.getType().equals(UNKNOWN))
            .map(field -> new RowType.RowField(field.getName(), known(field.getType())))
            .toList());
  }

  private static LogicalType known(LogicalType type) {
    if (type instanceof RowType row && !row.getChildren().stream().allMatch(UNKNOWN::equals)) {
      return known(row);
    }
    return type instanceof ArrayType array
        ? new ArrayType(array.isNullable(), known(array.getElementType()))
        : settled(type);
  }

  /** The type with text in each place of which nothing is known. */
  public static LogicalType settled(LogicalType type) {
    return replace(type, each -> each.equals(UNKNOWN) ? VarCharType.STRING_TYPE : each);
  }

  /** Applies {@code change} to the type, and then to the types within what it gives. */
  public static LogicalType replace(LogicalType given, UnaryOperator<LogicalType> change) {
    LogicalType type = change.apply(given);
    if (type instanceof RowType row) {
      return new RowType(
          row.isNullable(),
          row.getFields().stream()
              .map(field -> new RowType.RowField(field.getName(), replace(field.getType(), change)))
              .toList());
    }
    if (type instanceof MapType map) {
      return new MapType(
          map.isNullable(), replace(map.getKeyType(), change), replace(map.getValueType(), change));
    }
    return type instanceof ArrayType array
        ? new ArrayType(array.isNullable(), replace(array.getElementType(), change))
        : type;
  }
}
