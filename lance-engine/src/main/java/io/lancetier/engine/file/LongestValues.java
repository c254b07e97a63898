package io.lancetier.engine.file;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.vector.BaseVariableWidthVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * The note in a data file of how long its texts and bytes can be in one row. It spares a compaction
 * the scan that measures them, which costs more than the rewrite.
 */
public final class LongestValues {
  private static final String KEY = "lance_tier.longest_values";

  private final int[] longest;

  /** False once a column has values whose size is not measured here, such as lists. */
  private boolean known = true;

  LongestValues(List<Field> columns) {
    longest = new int[columns.size()];
  }

  /** The sum of each column's longest value in {@code file}, if its writer has noted that. */
  public static Optional<Long> of(LanceFile file) {
    return Optional.of(NumberUtils.toLong(file.schema().getCustomMetadata().get(KEY), -1))
        .filter(bytes -> bytes >= 0);
  }

  void observe(VectorSchemaRoot batch) {
    for (int i = 0; known && i < longest.length; i++) {
      FieldVector column = batch.getVector(i);
      Field field = column.getField();
      if (column instanceof BaseVariableWidthVector
          && !ColumnKind.isJson(field)
          && !ColumnKind.isBlob(field)) {
        longest[i] = Math.max(longest[i], longestOf(column));
      } else {
        known = Fields.fixedBytes(field) > 0;
      }
    }
  }

  private static int longestOf(FieldVector column) {
    int rows = column.getValueCount();
    int most = 0;
    if (rows > 0) {
      // Arrow's own checks at each offset would cost a fiftieth of a narrow row's whole time.
      IntBuffer offsets =
          column
              .getOffsetBuffer()
              .nioBuffer(0, (rows + 1) * Integer.BYTES)
              .order(ByteOrder.LITTLE_ENDIAN)
              .asIntBuffer();
      for (int row = 0; row < rows; row++) {
        most = Math.max(most, offsets.get(row + 1) - offsets.get(row));
      }
    }
    return most;
  }

  /** The metadata for the file. */
  Map<String, String> note() {
    return known
        ? Map.of(KEY, Long.toString(Arrays.stream(longest).asLongStream().sum()))
        : Map.of();
  }
}
