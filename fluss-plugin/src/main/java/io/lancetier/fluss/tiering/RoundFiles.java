package io.lancetier.fluss.tiering;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import io.lancetier.lake.write.WriterOutput;
import java.util.List;
import java.util.Objects;
import org.apache.fluss.lake.serializer.SimpleVersionedSerializer;
import org.jspecify.annotations.Nullable;

/**
 * What some buckets have written in one round. It travels from the writers to the committer, and is
 * never stored.
 *
 * @param logs the stretch of the log that each bucket has read; none for a bucket that was read
 *     from a snapshot
 * @param failure why the round cannot be committed
 */
public record RoundFiles(
    @JsonProperty("outputs") List<WriterOutput> outputs,
    @JsonProperty("dead_letters") List<WriterOutput> deadLetters,
    @JsonProperty("logs") List<Stretch> logs,
    @JsonProperty("failure") @Nullable String failure) {
  private static final StoredJson<RoundFiles> JSON =
      new StoredJson<>("result of a tiering round", RoundFiles.class, 1);

  /**
   * Offsets from {@code first} up to, and without, {@code end}. {@code bucket} names the partition
   * too.
   */
  public record Stretch(
      @JsonProperty("bucket") String bucket,
      @JsonProperty("first") long first,
      @JsonProperty("end") long end) {}

  /** For both a writer's result and a committable. */
  static final class Serializer implements SimpleVersionedSerializer<RoundFiles> {
    @Override
    public int getVersion() {
      return 1;
    }

    @Override
    public byte[] serialize(RoundFiles files) {
      return JSON.write(files).getBytes(UTF_8);
    }

    @Override
    public RoundFiles deserialize(int version, byte[] bytes) {
      return JSON.read(new String(bytes, UTF_8));
    }
  }

  static RoundFiles join(List<RoundFiles> buckets) {
    return new RoundFiles(
        buckets.stream().flatMap(bucket -> bucket.outputs.stream()).toList(),
        buckets.stream().flatMap(bucket -> bucket.deadLetters.stream()).toList(),
        buckets.stream().flatMap(bucket -> bucket.logs.stream()).toList(),
        buckets.stream()
            .map(RoundFiles::failure)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null));
  }
}
