package io.lancetier.formats.stream;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.formats.avro.ConnectJson;
import io.lancetier.formats.avro.SchemaRegistry;
import io.lancetier.formats.change.ChangeOptions;
import io.lancetier.formats.change.Message;
import io.lancetier.lake.write.BadRowException;
import java.util.Base64;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Makes the text of a topic's message, whether it is JSON or Avro. It is for one thread. */
final class MessageDecoder {
  private final @Nullable ConnectJson avro;

  MessageDecoder(ChangeOptions options) {
    avro =
        options.format().equals(ChangeOptions.DEBEZIUM_AVRO)
            ? new ConnectJson(new SchemaRegistry(options.values()))
            : null;
  }

  Message read(
      byte @Nullable [] key,
      byte @Nullable [] value,
      Set<String> headers,
      String topic,
      String place) {
    if (avro == null || value == null) {
      return new Message(key, Message.decode(value), headers, topic, place);
    }
    try {
      // A connector can have another converter for its keys.
      byte[] json =
          key != null && key.length > 0 && key[0] == 0
              ? avro.read(key).payload().getBytes(UTF_8)
              : key;
      ConnectJson.Converted event = avro.read(value);
      return new Message(json, event.payload(), headers, topic, place, event.schema(), "");
    } catch (BadRowException e) {
      throw new BadRowException(
          e.column(), e.reason() + place, Base64.getEncoder().encodeToString(value));
    }
  }
}
