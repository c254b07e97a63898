package io.lancetier.lake.upsert;

import io.lancetier.engine.Allocators;
import java.util.Arrays;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseVariableWidthVector;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.NullVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.types.pojo.Schema;
import org.roaringbitmap.PeekableIntIterator;
import org.roaringbitmap.RoaringBitmap;

/**
 * Drops rows from a file's batches. The engine can skip rows too, but takes microseconds for each
 * gap.
 */
final class RowDropper {
  /** With wider rows, reading the dropped ones would cost more than the gaps do. */
  private static final long MOST_ROW_BYTES = 512;

  private final PeekableIntIterator kept;
  private int rowsBefore;

  RowDropper(RoaringBitmap kept) {
    this.kept = kept.getIntIterator();
  }

  static boolean suits(Schema schema, long rowBytes) {
    return rowBytes <= MOST_ROW_BYTES
        && schema.getFields().stream().allMatch(field -> field.getChildren().isEmpty());
  }

  /** The kept rows of the file's next batch, in a root that the caller closes. */
  VectorSchemaRoot apply(VectorSchemaRoot batch) {
    int[] rows = new int[batch.getRowCount()];
    int count = 0;
    while (kept.hasNext() && kept.peekNext() - rowsBefore < rows.length) {
      rows[count++] = kept.next() - rowsBefore;
    }
    rowsBefore += rows.length;
    VectorSchemaRoot filtered = VectorSchemaRoot.create(batch.getSchema(), Allocators.SHARED);
    try {
      for (int column = 0; column < batch.getFieldVectors().size(); column++) {
        copy(batch.getVector(column), Arrays.copyOf(rows, count), filtered.getVector(column));
      }
      filtered.setRowCount(count);
      return filtered;
    } catch (RuntimeException e) {
      filtered.close();
      throw e;
    }
  }

  private static void copy(FieldVector source, int[] rows, FieldVector target) {
    if (target instanceof BaseFixedWidthVector fixed && fixed.getTypeWidth() > 0) {
      fixed.allocateNew(rows.length);
      copyFixed(
          source.getDataBufferAddress(), rows, fixed.getTypeWidth(), fixed.getDataBufferAddress());
      copyNulls(source, rows, target);
    } else if (target instanceof BaseVariableWidthVector variable) {
      variable.allocateNew(
          ((BaseVariableWidthVector) source).getEndOffset(source.getValueCount() - 1), rows.length);
      copyVariable(source, rows, variable);
      copyNulls(source, rows, target);
    } else {
      for (int i = 0; i < rows.length && !(target instanceof NullVector); i++) {
        target.copyFromSafe(rows[i], i, source);
      }
    }
  }

  private static void copyFixed(long from, int[] rows, long width, long to) {
    for (int i = 0; i < rows.length; i++) {
      if (width == Long.BYTES) {
        MemoryUtil.putLong(to + i * width, MemoryUtil.getLong(from + rows[i] * width));
      } else if (width == Integer.BYTES) {
        MemoryUtil.putInt(to + i * width, MemoryUtil.getInt(from + rows[i] * width));
      } else {
        MemoryUtil.copyMemory(from + rows[i] * width, to + i * width, width);
      }
    }
  }

  private static void copyVariable(FieldVector source, int[] rows, BaseVariableWidthVector target) {
    long sourceOffsets = source.getOffsetBufferAddress();
    long sourceData = source.getDataBufferAddress();
    long offsets = target.getOffsetBufferAddress();
    long data = target.getDataBufferAddress();
    int size = 0;
    for (int i = 0; i < rows.length; i++) {
      long at = sourceOffsets + (long) rows[i] * Integer.BYTES;
      int start = MemoryUtil.getInt(at);
      int length = MemoryUtil.getInt(at + Integer.BYTES) - start;
      MemoryUtil.copyMemory(sourceData + start, data + size, length);
      size += length;
      MemoryUtil.putInt(offsets + (i + 1L) * Integer.BYTES, size);
    }
    target.setLastSet(rows.length - 1);
  }

  private static void copyNulls(FieldVector source, int[] rows, FieldVector target) {
    ArrowBuf validity = target.getValidityBuffer();
    validity.setOne(0L, validity.capacity());
    if (source.getNullCount() > 0) {
      for (int i = 0; i < rows.length; i++) {
        if (source.isNull(rows[i])) {
          BitVectorHelper.unsetBit(validity, i);
        }
      }
    }
  }
}
