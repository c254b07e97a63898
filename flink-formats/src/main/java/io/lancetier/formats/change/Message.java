package io.lancetier.formats.change;

import io.lancetier.formats.value.InputText;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One record of a topic or a file.
 *
 * @param text empty for a tombstone
 * @param headers the names of its headers
 * @param topic empty for a file
 * @param place where it is, to follow an error's reason
 * @param schema that of Kafka Connect for the text, if it came apart from it
 * @param renames what a database's own log has shown of the table, as {@code LoggedRenames}; empty
 *     otherwise
 */
@SuppressWarnings("ArrayRecordComponent")
public record Message(
    byte @Nullable [] key,
    String text,
    Set<String> headers,
    String topic,
    String place,
    @Nullable String schema,
    String renames) {
  public Message(
      byte @Nullable [] key, String text, Set<String> headers, String topic, String place) {
    this(key, text, headers, topic, place, null, "");
  }

  /** The key as text, or nothing if there is none. */
  public String keyText() {
    return decode(key);
  }

  public static String decode(byte @Nullable [] bytes) {
    try {
      return bytes == null ? "" : InputText.decode(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
