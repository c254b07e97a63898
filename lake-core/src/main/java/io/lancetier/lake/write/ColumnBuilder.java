package io.lancetier.lake.write;

import io.lancetier.engine.schema.FileFormat;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Appends the values of one field to Arrow buffers. A valid value costs no work on the validity
 * bitmap.
 */
public abstract sealed class ColumnBuilder
    permits FixedColumn, BooleanColumn, BytesColumn, ListColumn, VectorColumn, StructColumn {
  /** What the builders of one batch share. */
  record Context(BufferAllocator allocator, BatchMeter meter, FileFormat format) {}

  public static final String NOT_NULL = "the value is null, but the column is NOT NULL";

  final Context context;
  int count;

  private final Field field;
  private final String path;
  private final BitSet nulls = new BitSet();

  ColumnBuilder(Field field, String path, Context context) {
    this.field = field;
    this.path = path;
    this.context = context;
  }

  static ColumnBuilder of(Field field, String path, Context context) {
    return switch (field.getType().getTypeID()) {
      case Bool -> new BooleanColumn(field, path, context);
      case Utf8, LargeUtf8, Binary, LargeBinary -> new BytesColumn(field, path, context);
      case List, LargeList, Map -> new ListColumn(field, path, context);
      case FixedSizeList -> new VectorColumn(field, path, context);
      case Struct -> new StructColumn(field, path, context);
      default -> new FixedColumn(field, path, context);
    };
  }

  public final Field field() {
    return field;
  }

  /** The exception for a value that does not fit this column. */
  public final BadRowException bad(String reason) {
    return new BadRowException(path, reason);
  }

  /**
   * Appends a null, unless the column or, as {@code allowed} says, the stream's own type forbids
   * it.
   */
  public void appendNull(boolean allowed) {
    if (!allowed || !field.isNullable()) {
      throw bad(NOT_NULL);
    }
    appendFiller();
  }

  /**
   * Takes up a slot whose value nobody reads, as under a null parent. The engine refuses a null in
   * a NOT NULL field even there.
   */
  public final void appendFiller() {
    if (field.isNullable()) {
      nulls.set(count);
    }
    appendBlank();
  }

  /** Appends a filler if {@code other} is a value ahead. */
  public final void fillUpTo(ColumnBuilder other) {
    if (count < other.count) {
      appendFiller();
    }
  }

  /** Forgets every value from {@code newCount} on, also one that was left half written. */
  final void truncate(int newCount) {
    nulls.clear(newCount, Math.max(newCount, nulls.length()));
    truncateValues(newCount);
    count = newCount;
  }

  /** Hands over this field's and its children's buffers in Arrow's order, and starts again. */
  final void drain(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    nodes.add(new ArrowFieldNode(count, nulls.cardinality()));
    buffers.add(onesExcept(nulls));
    drainValues(nodes, buffers);
    count = 0;
  }

  /**
   * A bitmap with a bit for each value, set unless it is in {@code zeros}, which is then emptied.
   */
  final ArrowBuf onesExcept(BitSet zeros) {
    int bytes = BitVectorHelper.getValidityBufferSize(count);
    ArrowBuf bitmap = context.allocator.buffer(Math.max(bytes, Long.BYTES));
    bitmap.setOne(0L, bitmap.capacity());
    zeros.stream().forEach(index -> BitVectorHelper.unsetBit(bitmap, index));
    zeros.clear();
    return bitmap.writerIndex(bytes);
  }

  final String path() {
    return path;
  }

  /** The bits that one slot takes whatever its value, validity included. */
  abstract long fixedBits();

  abstract void appendBlank();

  abstract void truncateValues(int newCount);

  abstract void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers);
}
