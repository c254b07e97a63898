package io.lancetier.flink.internal.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lancetier.engine.StoredJson;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Puts a stored form into Flink's state. The form has its own format number. */
public record JsonSerializer<T>(StoredJson<T> form) implements SimpleVersionedSerializer<T> {
  @Override
  public int getVersion() {
    return 1;
  }

  @Override
  public byte[] serialize(T value) {
    return form.write(value).getBytes(UTF_8);
  }

  @Override
  public T deserialize(int version, byte[] bytes) {
    return form.read(new String(bytes, UTF_8));
  }
}
