package io.lancetier.flink.internal.query;

import io.lancetier.engine.LakeException;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.table.Scan;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.flink.internal.read.BatchDecoder;
import io.lancetier.flink.internal.read.SourceSpec;
import io.lancetier.lake.config.OptionKey;
import io.lancetier.lake.read.LiveVersion;
import io.lancetier.lake.read.VectorSearch;
import java.io.Serializable;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.binary.BinaryArrayData;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * Answers VECTOR_SEARCH. The engine answers a wrong query with the whole table, so each is checked
 * before and after.
 */
public final class NearestRows implements Serializable, AutoCloseable {
  private static final long serialVersionUID = 1L;

  private final SourceSpec spec;
  private final String column;
  private final boolean ofDoubles;
  private final RowType withDistance;
  private transient @Nullable LiveVersion table;
  private transient @Nullable Snapshot searched;
  private transient @Nullable VectorSearch search;

  /** Searches the column at this position of the rows. */
  public NearestRows(SourceSpec spec, int position, List<Field> stored) {
    this.spec = spec;
    column = spec.type().getFieldNames().get(position);
    ofDoubles = spec.type().getTypeAt(position).getChildren().get(0) instanceof DoubleType;
    withDistance =
        new RowType(
            Stream.concat(
                    spec.type().getFields().stream(),
                    Stream.of(new RowType.RowField(Scan.DISTANCE, new DoubleType())))
                .toList());
    lengthIn(stored);
  }

  private int lengthIn(List<Field> columns) {
    Field field = Fields.named(columns, column).orElse(null);
    if (field != null
        && field.getType() instanceof ArrowType.FixedSizeList vector
        && Fields.element(field).getType() instanceof ArrowType.FloatingPoint) {
      return vector.getListSize();
    }
    throw new LakeException(
        "Column '"
            + column
            + "' of "
            + spec.options().location()
            + " is no vector of floats, so it cannot be searched. A table gets one through '"
            + column
            + OptionKey.VECTOR_SUFFIX
            + "' when it is created.");
  }

  /** The nearest rows, each followed by its distance. */
  public List<RowData> search(int count, ArrayData query) {
    float[] vector = floats(query);
    table = table != null ? table : new LiveVersion(spec.selection());
    return table.query(
        (version, schema) -> {
          int length = lengthIn(schema.getFields());
          if (vector.length != length) {
            throw refusal("has " + vector.length + " elements, and the column has " + length);
          }
          if (search == null || !version.equals(searched)) {
            search = VectorSearch.of(version, column, spec.options());
            searched = version;
          }
          return search.nearest(spec.selection().scan(schema), vector, count);
        },
        batch -> {
          if (batch.batch().getVector(Scan.DISTANCE) == null
              || batch.batch().getRowCount() > count) {
            throw refusal("was refused by the engine");
          }
          return new BatchDecoder(withDistance, spec.inferred()).rows(batch);
        });
  }

  private LakeException refusal(String problem) {
    return new LakeException(
        "The vector to search column '"
            + column
            + "' of "
            + spec.options().location()
            + " for "
            + problem
            + ".");
  }

  private float[] floats(ArrayData query) {
    float[] vector = new float[query.size()];
    IntToDoubleFunction elements = elements(query);
    for (int i = 0; i < vector.length; i++) {
      if (query.isNullAt(i)) {
        throw refusal("holds a null");
      }
      double value = elements.applyAsDouble(i);
      vector[i] = (float) value;
      // Whole numbers and decimals that are read as floats come out as NaN, or as numbers too small
      // to be normal.
      if (!Float.isFinite(vector[i]) || (value != 0 && Math.abs(value) < Float.MIN_NORMAL)) {
        throw refusal(
            "holds "
                + value
                + ". Give finite numbers, as an ARRAY<"
                + (ofDoubles ? "DOUBLE" : "FLOAT")
                + ">");
      }
    }
    return vector;
  }

  /** The planner lets any array of numbers through, and neither casts it nor tells its type. */
  private IntToDoubleFunction elements(ArrayData query) {
    if (query instanceof GenericArrayData generic) {
      Object[] values = generic.toObjectArray();
      return i ->
          values[i] instanceof DecimalData decimal
              ? decimal.toBigDecimal().doubleValue()
              : ((Number) values[i]).doubleValue();
    }

    boolean wide =
        (query instanceof BinaryArrayData binary && query.size() > 1)
            ? binary.getSizeInBytes() - BinaryArrayData.calculateHeaderInBytes(query.size())
                >= (long) query.size() * Double.BYTES
            : ofDoubles;
    return wide ? query::getDouble : query::getFloat;
  }

  @Override
  public void close() {
    if (table != null) {
      table.close();
    }
  }
}
