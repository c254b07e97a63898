package io.lancetier.lake.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * Tells what a power cut would take from a folder. The JVM's flight recorder shows which files and
 * folders were really synced, and when.
 */
public final class PowerCut implements AutoCloseable {
  /** What becomes of a file that was not synced. */
  public enum Damage {
    EMPTY,
    CUT_SHORT,
    ZEROS,
    GONE;

    public void to(Path file) throws IOException {
      byte[] bytes = Files.readAllBytes(file);
      switch (this) {
        case EMPTY -> Files.write(file, new byte[0]);
        case CUT_SHORT -> Files.write(file, Arrays.copyOf(bytes, bytes.length / 2));
        case ZEROS -> Files.write(file, new byte[bytes.length]);
        case GONE -> Files.delete(file);
      }
    }
  }

  private final Path root;
  private final Recording recording = new Recording();

  public PowerCut(Path root) {
    this.root = root;
    recording.enable("jdk.FileForce").withThreshold(Duration.ZERO).withoutStackTrace();
    recording.start();
  }

  /** When each file or folder was last synced. */
  public Map<Path, Instant> synced() {
    try {
      Path dump = Files.createTempFile("syncs", ".jfr");
      recording.dump(dump);
      Map<Path, Instant> synced = new HashMap<>();
      for (RecordedEvent event : RecordingFile.readAllEvents(dump)) {
        // The recorder syncs files of its own, which have no path.
        String path = Objects.toString(event.getString("path"), "");
        synced.merge(Path.of(path), event.getEndTime(), (a, b) -> a.isAfter(b) ? a : b);
      }
      Files.delete(dump);
      return synced;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The files that were not synced, or whose folder was not synced after them. */
  public List<Path> atRisk() {
    Map<Path, Instant> synced = synced();
    return Folders.files(root).stream()
        .filter(
            file ->
                !synced.containsKey(file)
                    || !synced.containsKey(file.getParent().getParent())
                    // The note is overwritten in place, so its folder changes only once.
                    || synced
                        .getOrDefault(file.getParent(), Instant.MIN)
                        .isBefore(file.endsWith("synced.json") ? Instant.EPOCH : synced.get(file)))
        .toList();
  }

  public void strike(Damage damage) throws IOException {
    for (Path file : atRisk()) {
      damage.to(file);
    }
  }

  @Override
  public void close() {
    recording.close();
  }
}
