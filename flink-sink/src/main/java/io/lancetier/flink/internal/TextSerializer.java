package io.lancetier.flink.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Carries JSON between operators and into state. The JSON has a format number of its own. */
public final class TextSerializer implements SimpleVersionedSerializer<String> {
  @Override
  public int getVersion() {
    return 1;
  }

  @Override
  public byte[] serialize(String text) {
    return text.getBytes(UTF_8);
  }

  @Override
  public String deserialize(int version, byte[] bytes) throws IOException {
    if (version != getVersion()) {
      throw new IOException(
          "The Lance sink's data has serializer version "
              + version
              + ", and this release reads version 1. Run the release that wrote it, or a newer"
              + " one.");
    }
    return new String(bytes, UTF_8);
  }
}
