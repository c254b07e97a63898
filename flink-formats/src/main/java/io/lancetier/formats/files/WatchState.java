package io.lancetier.formats.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.StoredJson;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.api.connector.source.SourceSplit;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.FileSourceSplitSerializer;
import org.apache.flink.connector.file.src.PendingSplitsCheckpoint;
import org.apache.flink.connector.file.src.PendingSplitsCheckpointSerializer;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/**
 * The saved state of a watched folder, or a part of it. Its one reader holds it as a split.
 *
 * @param started whether it has the enumerator's part, without which no file may be read
 * @param seenPaths the files that Flink's own source had found, in the state of an earlier release
 * @param leftSplits what that source had not read of them, as Flink serializes it, in Base64
 */
record WatchState(
    @JsonProperty("started") boolean started,
    @JsonProperty("files") List<FileMark> files,
    @JsonProperty("seen_paths") List<String> seenPaths,
    @JsonProperty("left_splits") List<String> leftSplits)
    implements SourceSplit {
  static final StoredJson<WatchState> JSON =
      new StoredJson<>("state of a watched folder", WatchState.class, 1);

  static final WatchState NOTHING = new WatchState(false, List.of(), List.of(), List.of());

  /** Flink's own file source has version 1, for its splits and for its enumerator. */
  private static final int FLINKS_VERSION = 1;

  static WatchState of(List<FileMark> files) {
    return new WatchState(true, files, List.of(), List.of());
  }

  @Override
  public String splitId() {
    return "folder";
  }

  WatchState plus(WatchState other) {
    return new WatchState(
        started || other.started,
        joined(files, other.files),
        joined(seenPaths, other.seenPaths),
        joined(leftSplits, other.leftSplits));
  }

  private static <T> List<T> joined(List<T> one, List<T> other) {
    return Stream.concat(one.stream(), other.stream()).toList();
  }

  List<FileSourceSplit> splitsLeft() throws IOException {
    List<FileSourceSplit> splits = new ArrayList<>();
    for (String split : leftSplits) {
      splits.add(
          FileSourceSplitSerializer.INSTANCE.deserialize(
              FLINKS_VERSION, Base64.getDecoder().decode(split)));
    }
    return splits;
  }

  /** Flink logs each split that it hands over. */
  @Override
  public String toString() {
    return "state of " + files.size() + " files";
  }

  /** Writes JSON, and also reads what Flink's own source saved for an enumerator or a reader. */
  record Serializer(boolean ofEnumerator) implements SimpleVersionedSerializer<WatchState> {
    @Override
    public int getVersion() {
      return FLINKS_VERSION + 1;
    }

    @Override
    public byte[] serialize(WatchState state) {
      return JSON.write(state).getBytes(UTF_8);
    }

    @Override
    public WatchState deserialize(int version, byte[] bytes) throws IOException {
      if (version != FLINKS_VERSION) {
        return JSON.read(new String(bytes, UTF_8));
      }
      if (!ofEnumerator) {
        return new WatchState(
            false, List.of(), List.of(), List.of(Base64.getEncoder().encodeToString(bytes)));
      }
      PendingSplitsCheckpoint<FileSourceSplit> saved =
          new PendingSplitsCheckpointSerializer<>(FileSourceSplitSerializer.INSTANCE)
              .deserialize(version, bytes);
      List<String> left = new ArrayList<>();
      for (FileSourceSplit split : saved.getSplits()) {
        left.add(
            Base64.getEncoder()
                .encodeToString(FileSourceSplitSerializer.INSTANCE.serialize(split)));
      }
      return new WatchState(
          true,
          List.of(),
          saved.getAlreadyProcessedPaths().stream().map(Object::toString).toList(),
          left);
    }
  }
}
