package io.lancetier.formats.stream;

import java.io.IOException;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/**
 * A change with what {@link KeyChanges} needs to put it in order.
 *
 * @param topic changes with the same one pass the same subtask
 * @param key the bytes of its message's key
 * @param half which half of which change of key it is, or {@link KeyChanges#WHOLE}
 */
@SuppressWarnings("ArrayRecordComponent")
public record KeyedChange(String topic, byte[] key, String half, ChangeEvent event) {
  public static final TypeInformation<KeyedChange> TYPE =
      new Serializer().typeOf(KeyedChange.class);

  private static final ChangeEvent.Serializer EVENTS = new ChangeEvent.Serializer();

  /** Flink makes one by its name. */
  public static final class Layout extends SimpleTypeSerializerSnapshot<KeyedChange> {
    public Layout() {
      super(Serializer::new);
    }
  }

  static final class Serializer extends RecordSerializer<KeyedChange> {
    private static final long serialVersionUID = 1L;

    @Override
    public void serialize(KeyedChange change, DataOutputView out) throws IOException {
      TEXT.serialize(change.topic, out);
      BYTES.serialize(change.key, out);
      TEXT.serialize(change.half, out);
      EVENTS.serialize(change.event, out);
    }

    @Override
    public KeyedChange deserialize(DataInputView in) throws IOException {
      return new KeyedChange(
          TEXT.deserialize(in),
          BYTES.deserialize(in),
          TEXT.deserialize(in),
          EVENTS.deserialize(in));
    }

    @Override
    public TypeSerializerSnapshot<KeyedChange> snapshotConfiguration() {
      return new Layout();
    }
  }
}
