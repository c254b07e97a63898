package io.lancetier.engine.schema;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.io.NumberOutput;
import io.lancetier.engine.LakeException;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The binary form in which Lance stores JSON. The SDK's file writer does not make it, and only a
 * scan turns it back.
 *
 * <p>A container is a word with its kind and count, a word with each member's kind and length, and
 * then the members. An object has all its keys first, sorted.
 */
public final class Jsonb {
  public static final int MAX_DEPTH = 100;
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(MAX_DEPTH)
                  .maxStringLength(Integer.MAX_VALUE)
                  .build())
          .build();

  private static final int KIND = 0xF000_0000;
  private static final int SCALAR = 0x2000_0000;
  private static final int OBJECT = 0x4000_0000;
  private static final int ARRAY = 0x8000_0000;

  private static final int NULL = 0;
  private static final int STRING = 0x1000_0000;
  private static final int NUMBER = 0x2000_0000;
  private static final int FALSE = 0x3000_0000;
  private static final int TRUE = 0x4000_0000;
  private static final int CONTAINER = 0x5000_0000;

  private static final byte SIGNED = 0x40;
  private static final byte UNSIGNED = 0x50;
  private static final byte DOUBLE = 0x60;

  @SuppressWarnings("ArrayRecordComponent")
  private record Member(int kind, byte[] bytes) {}

  private Jsonb() {}

  /**
   * Encodes one document. Of two equal keys the later counts, as in PostgreSQL.
   *
   * @throws IllegalArgumentException with the reason, if it is malformed or cannot be kept
   */
  public static byte[] encode(byte[] text, int offset, int length) {
    try (JsonParser parser = JSON.createParser(text, offset, length)) {
      if (parser.nextToken() == null) {
        throw new IllegalArgumentException("it is empty");
      }
      Member root = member(parser);
      if (parser.nextToken() != null) {
        throw new IllegalArgumentException("something follows the value");
      }
      return root.kind == CONTAINER ? root.bytes : container(SCALAR, List.of(root)).bytes;
    } catch (IOException e) {
      throw new IllegalArgumentException(
          e instanceof JsonProcessingException bad ? bad.getOriginalMessage() : e.toString(), e);
    }
  }

  private static Member member(JsonParser parser) throws IOException {
    switch (parser.currentToken()) {
      case START_ARRAY -> {
        List<Member> elements = new ArrayList<>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          elements.add(member(parser));
        }
        return container(ARRAY | elements.size(), elements);
      }
      case START_OBJECT -> {
        Map<byte[], Member> sorted = new TreeMap<>(Arrays::compareUnsigned);
        for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
          parser.nextToken();
          sorted.put(utf8(key), member(parser));
        }
        return container(
            OBJECT | sorted.size(),
            Stream.concat(
                    sorted.keySet().stream().map(key -> new Member(STRING, key)),
                    sorted.values().stream())
                .toList());
      }
      case VALUE_STRING -> {
        return new Member(STRING, utf8(parser.getText()));
      }
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> {
        return new Member(NUMBER, number(parser));
      }
      default -> {
        return new Member(
            parser.hasToken(JsonToken.VALUE_NULL) ? NULL : parser.getBooleanValue() ? TRUE : FALSE,
            new byte[0]);
      }
    }
  }

  private static byte[] utf8(String text) {
    if (!Unicode.isWellFormed(text)) {
      throw new IllegalArgumentException("a string has half of a surrogate pair");
    }
    return text.getBytes(UTF_8);
  }

  private static Member container(int head, List<Member> members) {
    long size =
        Integer.BYTES
            + members.stream().mapToLong(member -> Integer.BYTES + member.bytes.length).sum();
    if (size > ~KIND) {
      throw new IllegalArgumentException("it takes more than 256 MiB");
    }
    ByteBuffer out = ByteBuffer.allocate((int) size).putInt(head);
    members.forEach(member -> out.putInt(member.kind | member.bytes.length));
    members.forEach(member -> out.put(member.bytes));
    return new Member(CONTAINER, out.array());
  }

  /**
   * A fraction becomes the nearest double, as in the engine. That would round a long integer too,
   * which is refused.
   */
  private static byte[] number(JsonParser parser) throws IOException {
    if (parser.hasToken(JsonToken.VALUE_NUMBER_FLOAT) && Double.isFinite(parser.getDoubleValue())) {
      return ByteBuffer.allocate(1 + Double.BYTES)
          .put(DOUBLE)
          .putDouble(parser.getDoubleValue())
          .array();
    }
    BigInteger whole =
        parser.hasToken(JsonToken.VALUE_NUMBER_INT) ? parser.getBigIntegerValue() : null;
    int bits = whole == null ? 0 : whole.bitLength() + (whole.signum() < 0 ? 1 : 0);
    if (whole == null || bits > Long.SIZE) {
      throw new IllegalArgumentException("a number does not fit 64 bits");
    }
    int width = bits == 0 ? 0 : Math.max(1, Integer.highestOneBit(2 * bits - 1) / Byte.SIZE);
    byte[] bytes = new byte[1 + width];
    bytes[0] = bits == 0 ? 0 : whole.signum() < 0 ? SIGNED : UNSIGNED;
    for (int i = 0; i < width; i++) {
      bytes[width - i] = (byte) (whole.longValue() >> (i * Byte.SIZE));
    }
    return bytes;
  }

  /** The text of a stored document. */
  public static String decode(byte[] stored) {
    StringWriter text = new StringWriter();
    try (JsonGenerator out = JSON.createGenerator(text)) {
      print(new Member(CONTAINER, stored), out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private static void print(Member value, JsonGenerator out) throws IOException {
    switch (value.kind) {
      case NULL -> out.writeNull();
      case TRUE, FALSE -> out.writeBoolean(value.kind == TRUE);
      case STRING -> out.writeString(new String(value.bytes, UTF_8));
      case NUMBER -> out.writeNumber(digits(value.bytes));
      case CONTAINER -> printContainer(ByteBuffer.wrap(value.bytes), out);
      default -> throw new LakeException("A JSON column holds a kind of value that JSON lacks.");
    }
  }

  private static void printContainer(ByteBuffer in, JsonGenerator out) throws IOException {
    int head = in.getInt();
    int count = head & ~KIND;
    List<Member> members = new ArrayList<>();
    for (int left = head == SCALAR ? 1 : (head & KIND) == OBJECT ? 2 * count : count;
        left > 0;
        left--) {
      int word = in.getInt();
      members.add(new Member(word & KIND, new byte[word & ~KIND]));
    }
    members.forEach(member -> in.get(member.bytes));
    if (head == SCALAR) {
      print(members.get(0), out);
    } else if ((head & KIND) == OBJECT) {
      out.writeStartObject();
      for (int i = 0; i < count; i++) {
        out.writeFieldName(new String(members.get(i).bytes, UTF_8));
        print(members.get(count + i), out);
      }
      out.writeEndObject();
    } else {
      out.writeStartArray();
      for (Member element : members) {
        print(element, out);
      }
      out.writeEndArray();
    }
  }

  private static String digits(byte[] number) {
    int length = number.length - 1;
    return switch (number[0]) {
      case 0 -> "0";
      case SIGNED -> new BigInteger(number, 1, length).toString();
      case UNSIGNED -> new BigInteger(1, number, 1, length).toString();
      case DOUBLE -> NumberOutput.toString(ByteBuffer.wrap(number).getDouble(1), true);
      // Not a number, or infinite. A scan prints the same.
      default -> "null";
    };
  }
}
