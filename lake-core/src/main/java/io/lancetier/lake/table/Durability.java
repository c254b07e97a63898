package io.lancetier.lake.table;

import io.lancetier.lake.Disk;
import io.lancetier.lake.Scratch;
import io.lancetier.lake.config.TableLocation;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.lance.FragmentMetadata;
import org.lance.fragment.DeletionFile;
import org.lance.fragment.DeletionFileType;

/**
 * Makes a table on local disk outlast a power cut. The engine syncs nothing itself.
 *
 * <p>Files are synced before a checkpoint or a manifest names them, unless the engine writes both
 * in one call. Versions are synced in order, whoever made them, before a commit returns and before
 * an opened version is used. So nothing relies on a version above the {@link SyncedVersion}, and
 * {@link TornVersions} may drop it. An object store and a scratch folder need none of this.
 */
final class Durability {
  /** The operating system has long written files that are older. */
  private static final Duration WRITTEN_BACK = Duration.ofHours(1);

  private final LanceTable table;
  private final Path root;
  private final boolean needed;

  Durability(LanceTable table, TableLocation location) {
    this.table = table;
    this.root = Path.of(location.isLocal() ? location.uri() : "");
    this.needed = location.isLocal() && !Scratch.isScratch(root);
  }

  /** Opens the latest version, after dropping torn ones. This writes no first note in a table. */
  Snapshot open(Callable<Snapshot> opener) {
    if (!needed) {
      return table.call("open", opener);
    }
    long synced = table.call("sync", () -> catchUp(false));
    Snapshot opened;
    try {
      opened = table.call("open", opener);
    } catch (EngineException e) {
      if (!table.call("open", () -> new TornVersions(root).drop())) {
        throw e;
      }
      opened = table.call("open", opener);
    }
    try {
      if (synced != SyncedVersion.UNKNOWN
          && opened.version() > synced
          && opened.version() > table.call("sync", () -> catchUp(false))) {
        // Another tool has left a gap in the versions.
        table.callVoid("sync", this::syncAll);
      }
      return opened;
    } catch (RuntimeException e) {
      opened.close();
      throw e;
    }
  }

  /** Syncs the versions that are not synced yet. */
  void syncVersions() {
    if (needed) {
      table.call("sync", () -> catchUp(true));
    }
  }

  void syncFile(String uri) {
    if (needed) {
      sync(List.of(Path.of(uri)));
    }
  }

  void syncDataFile(String name) {
    sync(List.of(root.resolve("data").resolve(name)));
  }

  void syncDataFiles(List<FragmentMetadata> fragments) {
    sync(
        fragments.stream()
            .flatMap(fragment -> fragment.getFiles().stream())
            .map(file -> root.resolve("data").resolve(file.getPath()))
            .toList());
  }

  void syncDeletions(List<FragmentMetadata> fragments) {
    List<Path> files = new ArrayList<>();
    for (FragmentMetadata fragment : fragments) {
      DeletionFile file = fragment.getDeletionFile();
      if (file != null) {
        boolean bitmap = file.getFileType() == DeletionFileType.BITMAP;
        files.add(
            root.resolve(
                LocalManifest.deletionFile(
                    fragment.getId(), file.getReadVersion(), file.getId(), bitmap)));
      }
    }
    sync(files);
  }

  void syncIndex(UUID folder) {
    if (needed) {
      sync(LocalManifest.indexFiles(root, folder));
    }
  }

  private void sync(List<Path> files) {
    if (needed) {
      table.callVoid("sync", () -> Disk.sync(root, files));
    }
  }

  /** Returns the version up to which the table is synced. It lists no folder of the table. */
  private long catchUp(boolean writing) throws IOException {
    long synced = SyncedVersion.read(root);
    if (synced == SyncedVersion.UNKNOWN) {
      return writing ? syncAll() : synced;
    }
    Path file = LocalManifest.find(root, synced);
    if (file == null) {
      // Another tool has cleaned that version up, or has replaced the table.
      return syncAll();
    }
    Path next = LocalManifest.find(root, synced + 1);
    if (next == null) {
      return synced;
    }
    List<Path> files = new ArrayList<>();
    try {
      LocalManifest earlier = LocalManifest.read(file);
      for (; next != null; next = LocalManifest.find(root, ++synced + 1)) {
        LocalManifest manifest = LocalManifest.read(next);
        earlier = earlier != null ? earlier : LocalManifest.EMPTY;
        if (manifest == null || TornVersions.hasTornFiles(manifest, earlier, root)) {
          new TornVersions(root).drop();
          return syncAll();
        }
        files.addAll(manifest.rowFilesSince(earlier, root));
        files.addAll(manifest.indexFilesSince(earlier, root));
        files.add(root.resolve("_transactions").resolve(manifest.transaction()));
        files.add(next);
        earlier = manifest;
      }
    } catch (NoSuchFileException e) {
      // Another process has synced these versions meanwhile, and cleaned up.
      return syncAll();
    }
    Disk.sync(root, files);
    if (synced > SyncedVersion.read(root)) {
      SyncedVersion.write(root, synced);
    }
    return synced;
  }

  /** For a new table, and once for one of which it is not known how far it is synced. */
  private long syncAll() throws IOException {
    NavigableSet<Long> versions = LocalManifest.versions(root);
    if (versions.isEmpty()) {
      return SyncedVersion.UNKNOWN;
    }
    long recent = System.currentTimeMillis() - WRITTEN_BACK.toMillis();
    List<Path> files = new ArrayList<>();
    for (String folder : List.of("data", "_deletions", "_indices", "_transactions", "_versions")) {
      LocalManifest.list(root.resolve(folder)).stream()
          .filter(file -> file.toFile().lastModified() > recent && file.toFile().canRead())
          .forEach(files::add);
    }
    Disk.sync(root, files);
    Disk.syncUpFrom(root);
    SyncedVersion.write(root, versions.last());
    return versions.last();
  }
}
