package io.lancetier.lake.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.schema.ColumnKind;
import io.lancetier.engine.schema.Fields;
import io.lancetier.engine.schema.Jsonb;
import io.lancetier.engine.schema.Unicode;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Strings and binaries. */
public final class BytesColumn extends ColumnBuilder {
  private static final long HIGH_BITS = 0x8080_8080_8080_8080L;

  private static final VarHandle WORDS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final Offsets offsets;
  private final GrowingBuffer data;
  private final boolean text;
  private final boolean json;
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
    json = ColumnKind.isJson(field);
  }

  public void append(String value) {
    if (!Unicode.isWellFormed(value)) {
      throw bad(Unicode.ILL_FORMED);
    }
    append(value.getBytes(UTF_8));
  }

  public void append(byte[] value) {
    append(value, 0, value.length);
  }

  /** A JSON column takes text. */
  public void append(byte[] source, int offset, int length) {
    if (!json) {
      appendStored(source, offset, length);
      return;
    }
    byte[] stored;
    try {
      stored = Jsonb.encode(source, offset, length);
    } catch (IllegalArgumentException e) {
      throw bad("the text is no JSON that Lance can store: " + e.getMessage());
    }
    appendStored(stored, 0, stored.length);
  }

  /** Appends a value as a file holds it. */
  void appendStored(byte[] source, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, source.length);
    // The engine stores malformed text unchecked, and then no reader can decode the page.
    if (text
        && !isAscii(source, offset, length)
        && !isUtf8(ByteBuffer.wrap(source, offset, length))) {
      throw bad("the text is not valid UTF-8");
    }
    context.meter().add((long) length * Byte.SIZE, path());
    long address = data.claim(length);
    if (length >= Long.BYTES && length <= 2 * Long.BYTES) {
      // Two words that may overlap cost less than a call.
      MemoryUtil.putLong(address, (long) WORDS.get(source, offset));
      MemoryUtil.putLong(
          address + length - Long.BYTES, (long) WORDS.get(source, offset + length - Long.BYTES));
    } else {
      MemoryUtil.copyToMemory(source, offset, address, length);
    }
    appendBlank();
  }

  private static boolean isAscii(byte[] source, int offset, int length) {
    long seen = 0;
    if (length < Long.BYTES) {
      for (int i = 0; i < length; i++) {
        seen |= source[offset + i];
      }
    } else {
      for (int i = 0; i < length; i += Long.BYTES) {
        seen |= (long) WORDS.get(source, offset + Math.min(i, length - Long.BYTES));
      }
    }
    return (seen & HIGH_BITS) == 0;
  }

  private boolean isUtf8(ByteBuffer bytes) {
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
