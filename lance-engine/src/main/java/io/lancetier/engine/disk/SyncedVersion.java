package io.lancetier.engine.disk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.lancetier.engine.Disk;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.StoredJson;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A note in a local table's folder: this version, all before it and their files are on the disk.
 * Nothing has relied on a later version yet.
 */
public record SyncedVersion(@JsonProperty("version") long version) {
  public static final StoredJson<SyncedVersion> JSON =
      new StoredJson<>("note of the last synced version", SyncedVersion.class, 1);

  static final long UNKNOWN = -1;
  public static final String FOLDER = "_lance_tier";

  private static final Logger LOG = LoggerFactory.getLogger(SyncedVersion.class);

  /** Notes of one length overwrite each other in place, within one sector of the disk. */
  private static final String PADDED = "%-63s\n";

  public static long read(Path table) {
    try {
      return Files.exists(file(table)) ? JSON.read(Files.readString(file(table))).version : UNKNOWN;
    } catch (IOException | LakeException e) {
      LOG.debug("Could not read {}", file(table), e);
      return UNKNOWN;
    }
  }

  public static void write(Path table, long version) throws IOException {
    boolean isNew = table.resolve(FOLDER).toFile().mkdir() || !Files.exists(file(table));
    try (RandomAccessFile note = new RandomAccessFile(file(table).toFile(), "rw")) {
      note.write(PADDED.formatted(JSON.write(new SyncedVersion(version))).getBytes(UTF_8));
    } catch (FileNotFoundException e) {
      // A user who may only read the table syncs the same versions again next time.
      LOG.debug("Could not write {}", file(table), e);
      return;
    }
    Disk.sync(isNew ? table : file(table), List.of(file(table)));
  }

  private static Path file(Path table) {
    return table.resolve(FOLDER).resolve("synced.json");
  }
}
