package io.lancetier.lake.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.lake.schema.Fields;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Strings and binaries. */
public final class BytesColumn extends ColumnBuilder {
  private static final long HIGH_BITS = 0x8080_8080_8080_8080L;

  private final Offsets offsets;
  private final GrowingBuffer data;
  private final boolean text;
  private final CharsetDecoder decoder = UTF_8.newDecoder();
  private final CharBuffer decoded = CharBuffer.allocate(1024);

  BytesColumn(Field field, String path, Context context) {
    super(field, path, context);
    offsets =
        new Offsets(
            context.allocator(),
            field.getType() instanceof ArrowType.LargeUtf8
                || field.getType() instanceof ArrowType.LargeBinary);
    data = new GrowingBuffer(context.allocator());
    text = Fields.isText(field.getType());
  }

  public void append(byte[] value) {
    long address = begin(value.length);
    MemoryUtil.copyToMemory(value, 0, address, value.length);
    end(address, value.length);
  }

  /** Returns the address to which the caller must copy a value before it calls {@link #end}. */
  public long begin(int length) {
    context.meter().add((long) length * Byte.SIZE, path());
    return data.claim(length);
  }

  public void end(long address, int length) {
    // The engine stores malformed text unchecked, and then no reader can decode the page.
    if (text && !isAscii(address, length) && !isUtf8(address, length)) {
      throw bad("the text is not valid UTF-8");
    }
    appendBlank();
  }

  private static boolean isAscii(long address, int length) {
    long seen = 0;
    int i = 0;
    for (; i + Long.BYTES <= length; i += Long.BYTES) {
      seen |= MemoryUtil.getLong(address + i);
    }
    for (; i < length; i++) {
      seen |= MemoryUtil.getByte(address + i);
    }
    return (seen & HIGH_BITS) == 0;
  }

  private boolean isUtf8(long address, int length) {
    ByteBuffer bytes = MemoryUtil.directBuffer(address, length);
    decoder.reset();
    CoderResult result;
    do {
      result = decoder.decode(bytes, decoded.clear(), true);
    } while (result.isOverflow());
    return !result.isError();
  }

  @Override
  long fixedBits() {
    return 1L + offsets.bits();
  }

  @Override
  void appendBlank() {
    offsets.append(data.size());
    count++;
  }

  @Override
  void truncateValues(int newCount) {
    data.truncate(offsets.truncate(newCount));
  }

  @Override
  void drainValues(List<ArrowFieldNode> nodes, List<ArrowBuf> buffers) {
    buffers.add(offsets.take());
    buffers.add(data.take());
  }
}
