package io.lancetier.lake.schema;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.BaseLargeVariableWidthVector;
import org.apache.arrow.vector.BitVector;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VariableWidthFieldVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.commons.lang3.Validate;

/**
 * Turns the values of one column into bytes that sort as the engine sorts the values, and back.
 *
 * <p>A null is the byte 0 and sorts first. Any other value is the byte 1 and then its content.
 * Floats follow IEEE total order, as in Arrow: -0.0 comes before 0.0, and NaN after infinity.
 */
public final class KeyCodec {
  private final ArrowType type;
  private final int width;

  /** How far a number moves up to become a word. */
  private final int shift;

  private final long signBit;
  private final boolean floating;

  public KeyCodec(Field field) {
    type = field.getType();
    width = Fields.width(type);
    floating = type instanceof ArrowType.FloatingPoint;
    shift = Long.SIZE - Byte.SIZE * width;
    signBit = type instanceof ArrowType.Int integer && !integer.getIsSigned() ? 0 : Long.MIN_VALUE;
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
      key.append(toWord(data.memoryAddress() + at) >>> shift, width);
    }
  }

  /** Whether each value is a number of up to eight bytes, and so has a word. */
  public boolean isNumber() {
    return width > 0 && width <= Long.BYTES && !(type instanceof ArrowType.FixedSizeBinary);
  }

  /**
   * The word of each row: the bytes of its key after the first, from the highest bits down. That of
   * a null means nothing.
   */
  public long[] toWords(FieldVector numbers) {
    long[] words = new long[numbers.getValueCount()];
    long start = numbers.getDataBufferAddress();
    for (int row = 0; row < words.length; row++) {
      words[row] = toWord(start + (long) row * width);
    }
    return words;
  }

  /** Stores the first {@code count} words in a vector that has room for them. */
  public void fromWords(long[] words, int count, FieldVector numbers) {
    Validate.isTrue(count <= numbers.getValueCapacity(), "The vector is too small");
    long start = numbers.getDataBufferAddress();
    for (int row = 0; row < count; row++) {
      fromWord(words[row], start + (long) row * width);
    }
    numbers.getValidityBuffer().setOne(0L, BitVectorHelper.getValidityBufferSize(count));
  }

  /** The key that has this word. */
  public byte[] keyOf(long word) {
    KeyBuffer key = new KeyBuffer();
    key.append(1, 1);
    key.append(word >>> shift, width);
    return key.copy();
  }

  private long toWord(long address) {
    long bits =
        switch (width) {
          case 1 -> MemoryUtil.getByte(address);
          case 2 -> MemoryUtil.getShort(address);
          case 4 -> MemoryUtil.getInt(address);
          default -> MemoryUtil.getLong(address);
        };
    return floating && bits < 0 ? ~bits << shift : (bits << shift) ^ signBit;
  }

  private void fromWord(long word, long address) {
    long bits = (floating && word >= 0 ? ~word : word ^ signBit) >>> shift;
    switch (width) {
      case 1 -> MemoryUtil.putByte(address, (byte) bits);
      case 2 -> MemoryUtil.putShort(address, (short) bits);
      case 4 -> MemoryUtil.putInt(address, (int) bits);
      default -> MemoryUtil.putLong(address, bits);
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
      } else if (width > Long.BYTES) {
        for (int offset = 0; offset < width; offset += Long.BYTES) {
          data.setLong(
              at + width - Long.BYTES - offset,
              key.word(1 + offset) ^ (offset == 0 ? Long.MIN_VALUE : 0));
        }
      } else {
        data.checkBytes(at, at + width);
        fromWord(key.word(1), data.memoryAddress() + at);
      }
    }
  }

  private static void copy(ArrowBuf data, long start, int length, KeyBuffer key) {
    int at = key.extend(length);
    data.getBytes(start, key.bytes(), at, length);
  }
}
