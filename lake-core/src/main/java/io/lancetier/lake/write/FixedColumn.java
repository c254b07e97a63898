package io.lancetier.lake.write;

import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.SchemaException;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.Field;

/** Numbers, times and other values of a fixed width. */
public final class FixedColumn extends ColumnBuilder {
  private final GrowingBuffer data;
  private final int width;
  private long nanBits;

  FixedColumn(Field field, String path, Context context) {
    super(field, path, context);
    data = new GrowingBuffer(context.allocator());
    width = Fields.width(field.getType());
    if (width == 0) {
      throw new SchemaException(
          "Column '"
              + path
              + "' has the type "
              + field.getType()
              + ", which this sink does not write.");
    }
  }

  public int width() {
    return width;
  }

  /** Appends the low bytes of {@code bits} to a column of at most eight bytes a value. */
  public void append(long bits) {
    long address = claim(1);
    switch (width) {
      case 8 -> MemoryUtil.putLong(address, bits);
      case 4 -> MemoryUtil.putInt(address, (int) bits);
      case 2 -> MemoryUtil.putShort(address, (short) bits);
      default -> MemoryUtil.putByte(address, (byte) bits);
    }
  }

  /** Appends {@code values} slots and returns the address at which the caller must fill them. */
  public long claim(int values) {
    count += values;
    return data.claim((long) values * width);
  }

  @Override
  long fixedBits() {
    return 1 + (long) width * Byte.SIZE;
  }

  @Override
  void appendBlank() {
    if (nanBits != 0) {
      append(nanBits);
    } else {
      MemoryUtil.setMemory(claim(1), width, (byte) 0);
    }
  }

  /**
   * A search takes no notice of nulls within a vector, and would rank it as if they were zeros.
   * With every bit set but the sign, they are NaN, and the vector has no distance.
   */
  void blankAsNaN() {
    nanBits = -1L >>> (Long.SIZE - Byte.SIZE * width + 1);
  }

  @Override
  void truncateValues(int newCount) {
    data.truncate((long) newCount * width);
  }

  @Override
  void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    buffers.add(data.take());
  }
}
