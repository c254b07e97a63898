package io.lancetier.engine.manifest;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.proto.Proto;
import org.lance.index.Index;

/** Decodes the messages that Lance keeps as bytes within others. */
public final class Messages {
  private Messages() {}

  public static <T> T parse(Parser<T> parser, ByteString bytes) {
    try {
      return parser.parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new LakeException("The table's metadata is damaged: " + e.getMessage(), e);
    }
  }

  /** Empty if the index has none. */
  public static Proto.IndexDetails details(Index index) {
    return parse(
        Proto.IndexDetails.parser(), ByteString.copyFrom(index.indexDetails().orElse(new byte[0])));
  }

  public static <T> T settings(Index index, Parser<T> parser) {
    return parse(parser, details(index).getSettings());
  }
}
