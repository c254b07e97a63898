package io.lancetier.lake.schema;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.BaseLargeVariableWidthVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Turns the values of one column into bytes that sort as the engine sorts the values, and back.
 *
 * <p>A null is the byte 0 and sorts first. Any other value is the byte 1 and then its content.
 * Floats follow IEEE total order, as in Arrow: -0.0 comes before 0.0, and NaN after infinity.
 */
public final class KeyCodec {
  private final ArrowType type;
  private final int width;
  private final boolean signed;
  private final boolean floating;

  public KeyCodec(Field field) {
    type = field.getType();
    width = Fields.width(type);
    floating = type instanceof ArrowType.FloatingPoint;
    signed = !(type instanceof ArrowType.Int integer) || integer.getIsSigned();
  }

  public static boolean supports(Field field) {
    ArrowType type = field.getType();
    return field.getDictionary() == null
        && !ColumnKind.isJson(field)
        && !ColumnKind.isBlob(field)
        && (Fields.width(type) > 0
            || Fields.isText(type)
            || Fields.isBytes(type)
            || type instanceof ArrowType.Bool);
  }

  /** Appends the value at {@code row} to {@code key}. */
  public void encode(FieldVector vector, int row, KeyBuffer key) {
    encode(vector, row, key, false);
  }

  /**
   * The same for one column of a key.
   *
   * @param followed whether another column comes after it. Text and bytes then start with their
   *     length, so that no content can pass for the next column. Such keys do not sort.
   */
  public void encode(FieldVector vector, int row, KeyBuffer key, boolean followed) {
    if (vector.isNull(row)) {
      key.append(0, 1);
      return;
    }
    key.append(1, 1);
    ArrowBuf data = vector.getDataBuffer();
    long at = (long) row * width;
    if (vector instanceof BitVector bits) {
      key.append(bits.get(row), 1);
    } else if (width == 0) {
      ArrowBuf offsets = vector.getOffsetBuffer();
      boolean large = vector instanceof BaseLargeVariableWidthVector;
      long start = large ? offsets.getLong(8L * row) : offsets.getInt(4L * row);
      int length =
          (int) ((large ? offsets.getLong(8L * row + 8) : offsets.getInt(4L * row + 4)) - start);
      if (followed) {
        key.append(length, Integer.BYTES);
      }
      copy(data, start, length, key);
    } else if (type instanceof ArrowType.FixedSizeBinary) {
      copy(data, at, width, key);
    } else if (width > Long.BYTES) {
      for (int offset = width - Long.BYTES; offset >= 0; offset -= Long.BYTES) {
        key.append(
            data.getLong(at + offset) ^ (offset == width - Long.BYTES ? Long.MIN_VALUE : 0),
            Long.BYTES);
      }
    } else {
      long bits =
          switch (width) {
            case 1 -> data.getByte(at);
            case 2 -> data.getShort(at);
            case 4 -> data.getInt(at);
            default -> data.getLong(at);
          };
      key.append(floating && bits < 0 ? ~bits : bits ^ signBit(), width);
    }
  }

  /** Stores the single value in {@code key} at {@code row}, for which the vector has room. */
  public void decode(KeyBuffer key, FieldVector vector, int row) {
    byte[] bytes = key.bytes();
    if (bytes[0] == 0) {
      vector.setNull(row);
    } else if (vector instanceof BitVector bits) {
      bits.set(row, bytes[1]);
    } else if (vector instanceof VariableWidthFieldVector variable) {
      variable.setSafe(row, bytes, 1, key.length() - 1);
    } else {
      BitVectorHelper.setBit(vector.getValidityBuffer(), row);
      ArrowBuf data = vector.getDataBuffer();
      long at = (long) row * width;
      if (type instanceof ArrowType.FixedSizeBinary) {
        data.setBytes(at, bytes, 1, width);
        return;
      }
      boolean negativeFloat = floating && bytes[1] >= 0;
      if (width == Long.BYTES) {
        data.setLong(at, negativeFloat ? ~key.word(1) : key.word(1) ^ signBit());
        return;
      }
      for (int i = 0; i < width; i++) {
        int flip = negativeFloat ? 0xFF : signed && i == 0 ? 0x80 : 0;
        data.setByte(at + width - 1 - i, bytes[1 + i] ^ flip);
      }
    }
  }

  private long signBit() {
    return signed ? 1L << (8 * width - 1) : 0;
  }

  private static void copy(ArrowBuf data, long start, int length, KeyBuffer key) {
    int at = key.extend(length);
    data.getBytes(start, key.bytes(), at, length);
  }
}
