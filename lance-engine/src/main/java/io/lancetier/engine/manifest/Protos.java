package io.lancetier.engine.manifest;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import io.lancetier.engine.LakeException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Reads and edits Lance's protobuf messages by field number, which keeps the fields of a newer
 * Lance intact.
 */
public final class Protos {
  private Protos() {}

  public static UnknownFieldSet parse(ByteString bytes) {
    try {
      return UnknownFieldSet.parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new LakeException("The table's metadata is damaged: " + e.getMessage(), e);
    }
  }

  static List<ByteString> values(UnknownFieldSet message, int field) {
    return message.getField(field).getLengthDelimitedList();
  }

  public static List<UnknownFieldSet> messages(UnknownFieldSet message, int field) {
    return values(message, field).stream().map(Protos::parse).toList();
  }

  public static ByteString bytes(UnknownFieldSet message, int field) {
    return ByteString.copyFrom(values(message, field));
  }

  public static String text(UnknownFieldSet message, int field) {
    return bytes(message, field).toStringUtf8();
  }

  public static long number(UnknownFieldSet message, int field) {
    List<Long> values = message.getField(field).getVarintList();
    return values.isEmpty() ? 0 : values.get(values.size() - 1);
  }

  /** The values of a repeated {@code int32}, which Lance always packs. */
  static List<Integer> packed(UnknownFieldSet message, int field) throws IOException {
    List<Integer> values = new ArrayList<>();
    CodedInputStream input = bytes(message, field).newCodedInput();
    while (!input.isAtEnd()) {
      values.add(input.readInt32());
    }
    return values;
  }

  static UnknownFieldSet.Field of(long number) {
    return UnknownFieldSet.Field.newBuilder().addVarint(number).build();
  }

  static UnknownFieldSet.Field of(int[] numbers) {
    UnknownFieldSet.Field.Builder field = UnknownFieldSet.Field.newBuilder();
    Arrays.stream(numbers).forEach(field::addVarint);
    return field.build();
  }

  static UnknownFieldSet.Field of(String text) {
    return UnknownFieldSet.Field.newBuilder()
        .addLengthDelimited(ByteString.copyFromUtf8(text))
        .build();
  }

  static UnknownFieldSet.Field of(List<UnknownFieldSet> messages) {
    UnknownFieldSet.Field.Builder field = UnknownFieldSet.Field.newBuilder();
    messages.forEach(message -> field.addLengthDelimited(message.toByteString()));
    return field.build();
  }
}
