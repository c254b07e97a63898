package io.lancetier.engine.disk;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import io.lancetier.engine.Disk;
import io.lancetier.engine.LakeException;
import io.lancetier.engine.manifest.Manifest;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deals with the versions that a power cut tore before they reached the disk.
 *
 * <p>The newest ones are dropped if they lie above the {@link SyncedVersion}. No sink has taken
 * them for landed, so its checkpoint still holds their commits, and it lands them again. Any other
 * damage is the user's decision.
 */
final class TornVersions {
  private static final Logger LOG = LoggerFactory.getLogger(TornVersions.class);

  private final Path root;

  TornVersions(Path root) {
    this.root = root;
  }

  /** Returns whether there were any to drop, and fails with the cure if that is not safe. */
  boolean drop() throws IOException {
    if (droppable().isEmpty()) {
      return false;
    }
    Path aside = Files.createDirectories(root.resolve(SyncedVersion.FOLDER));
    // Without the locks, a second process could drop a new version that has the same number.
    synchronized (TornVersions.class) {
      try (FileChannel lock = FileChannel.open(aside.resolve("repair.lock"), CREATE, WRITE)) {
        lock.lock();
        for (long version : droppable().descendingSet()) {
          Path kept = aside.resolve(version + "-" + UUID.randomUUID() + ".torn");
          Files.deleteIfExists(root.resolve("_versions/latest_version_hint.json"));
          Files.move(manifest(version), kept);
          LOG.warn(
              "Dropped version {} of {}, which a power cut tore before it was synced. Its manifest"
                  + " is now {}",
              version,
              root,
              kept);
        }
        Disk.syncFolder(root.resolve("_versions"));
      }
    }
    return true;
  }

  private NavigableSet<Long> droppable() throws IOException {
    NavigableSet<Long> versions = TableFolder.versions(root);
    long synced = SyncedVersion.read(root);
    if (versions.equals(new TreeSet<>(List.of(1L))) && !Files.exists(root.resolve("data"))) {
      // The power failed while the table was being created.
      synced = 0;
    }
    TreeSet<Long> torn = new TreeSet<>();
    try {
      for (long version : versions.descendingSet()) {
        // Without the note, any file of the table may be torn, and not only the newest.
        if (isTorn(version, synced == SyncedVersion.UNKNOWN ? null : versions.lower(version))) {
          torn.add(version);
        } else if (version <= synced || synced == SyncedVersion.UNKNOWN) {
          break;
        }
      }
    } catch (NoSuchFileException e) {
      // Another process is dropping versions, or cleaning up.
      return droppable();
    }
    if (torn.isEmpty()) {
      return torn;
    }
    NavigableSet<Long> lost = versions.tailSet(torn.first(), true);
    if (synced == SyncedVersion.UNKNOWN || torn.first() <= synced) {
      throw refusal(versions, lost, "A job may have taken its rows for written.");
    }
    if (!torn.equals(lost)) {
      throw refusal(
          versions, lost, "A later version is whole, and may hold another writer's rows.");
    }
    return torn;
  }

  private boolean isTorn(long version, @Nullable Long before) throws IOException {
    Manifest manifest = TableFolder.read(manifest(version));
    if (manifest == null) {
      return true;
    }
    Manifest earlier = before == null ? null : TableFolder.read(manifest(before));
    return hasTornFiles(manifest, earlier != null ? earlier : Manifest.EMPTY, root);
  }

  /** Whether a file that {@code manifest} adds to {@code earlier} has lost its end. */
  static boolean hasTornFiles(Manifest manifest, Manifest earlier, Path root) throws IOException {
    for (Path file : TableFolder.filesSince(manifest, earlier, root)) {
      String name = String.valueOf(file.getFileName());
      try (RandomAccessFile contents = new RandomAccessFile(file.toFile(), "r")) {
        boolean lance = name.endsWith(".lance") || name.endsWith(".idx");
        if (contents.length() < Integer.BYTES) {
          if (lance || file.startsWith(root.resolve("_deletions"))) {
            return true;
          }
        } else if (lance) {
          contents.seek(contents.length() - Integer.BYTES);
          if (contents.readInt() != Manifest.MAGIC) {
            return true;
          }
        }
      } catch (FileNotFoundException e) {
        // A clone names files of another table.
        LOG.debug("Could not check {}", file, e);
      }
    }
    return false;
  }

  private Path manifest(long version) throws NoSuchFileException {
    Path file = TableFolder.find(root, version);
    if (file == null) {
      throw new NoSuchFileException("version " + version);
    }
    return file;
  }

  private LakeException refusal(NavigableSet<Long> versions, NavigableSet<Long> lost, String why)
      throws IOException {
    Long whole = versions.lower(lost.first());
    String cure =
        whole == null
            ? "No earlier version is whole. Restore the table from a backup, or remove it and"
                + " start the job without its state (--fresh)."
            : ("Restore the table from a backup. Or go back to version %d: move the manifests from"
                    + " %s to %s out of _versions, and restore the job from a savepoint of that"
                    + " time, or with 'on_rewind' = append to accept the loss.")
                .formatted(
                    whole,
                    manifest(lost.first()).getFileName(),
                    manifest(lost.last()).getFileName());
    return new LakeException(
        "Version %d of %s is torn: its manifest or one of its files is empty or cut short, as after a power cut. %s %s"
            .formatted(lost.first(), root, why, cure));
  }
}
