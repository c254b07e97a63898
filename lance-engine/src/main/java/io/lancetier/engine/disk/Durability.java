package io.lancetier.engine.disk;

import io.lancetier.engine.Disk;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.store.Store;
import io.lancetier.engine.store.TableLocation;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.lance.Dataset;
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
public final class Durability {
  /** The operating system has long written files that are older. */
  private static final Duration WRITTEN_BACK = Duration.ofHours(1);

  private final Store store;
  private final Path root;
  private final boolean needed;

  public Durability(TableLocation location) {
    this.store = new Store(location);
    this.root = Path.of(location.isLocal() ? location.uri() : "");
    this.needed = location.isLocal() && !Scratch.isScratch(root);
  }

  /** Opens the latest version, after dropping torn ones. This writes no first note in a table. */
  public Dataset open(Callable<Dataset> opener) {
    if (!needed) {
      return store.call("open", opener);
    }
    long synced = store.call("sync", () -> catchUp(false));
    Dataset opened;
    try {
      opened = store.call("open", opener);
    } catch (EngineException e) {
      if (!store.call("open", () -> new TornVersions(root).drop())) {
        throw e;
      }
      opened = store.call("open", opener);
    }
    try {
      if (synced != SyncedVersion.UNKNOWN
          && opened.version() > synced
          && opened.version() > store.call("sync", () -> catchUp(false))) {
        // Another tool has left a gap in the versions.
        store.callVoid("sync", this::syncAll);
      }
      return opened;
    } catch (RuntimeException e) {
      opened.close();
      throw e;
    }
  }

  /** Syncs the versions that are not synced yet. */
  public void syncVersions() {
    if (needed) {
      store.call("sync", () -> catchUp(true));
    }
  }

  public void syncFile(String uri) {
    if (needed) {
      sync(List.of(Path.of(uri)));
    }
  }

  public void syncDataFile(String name) {
    sync(List.of(root.resolve("data").resolve(name)));
  }

  public void syncDataFiles(List<FragmentMetadata> fragments) {
    sync(
        fragments.stream()
            .flatMap(fragment -> fragment.getFiles().stream())
            .map(file -> root.resolve("data").resolve(file.getPath()))
            .toList());
  }

  public void syncDeletions(List<FragmentMetadata> fragments) {
    List<Path> files = new ArrayList<>();
    for (FragmentMetadata fragment : fragments) {
      DeletionFile file = fragment.getDeletionFile();
      if (file != null) {
        boolean bitmap = file.getFileType() == DeletionFileType.BITMAP;
        files.add(
            root.resolve(
                TableFolder.deletionFile(
                    fragment.getId(), file.getReadVersion(), file.getId(), bitmap)));
      }
    }
    sync(files);
  }

  public void syncIndex(UUID folder) {
    if (needed) {
      sync(TableFolder.indexFiles(root, folder));
    }
  }

  private void sync(List<Path> files) {
    if (needed) {
      store.callVoid("sync", () -> Disk.sync(root, files));
    }
  }

  /** Returns the version up to which the table is synced. It lists no folder of the table. */
  private long catchUp(boolean writing) throws IOException {
    long synced = SyncedVersion.read(root);
    if (synced == SyncedVersion.UNKNOWN) {
      return writing ? syncAll() : synced;
    }
    Path file = TableFolder.find(root, synced);
    if (file == null) {
      // Another tool has cleaned that version up, or has replaced the table.
      return syncAll();
    }
    Path next = TableFolder.find(root, synced + 1);
    if (next == null) {
      return synced;
    }
    List<Path> files = new ArrayList<>();
    try {
      Manifest earlier = TableFolder.read(file);
      for (; next != null; next = TableFolder.find(root, ++synced + 1)) {
        Manifest manifest = TableFolder.read(next);
        earlier = earlier != null ? earlier : Manifest.EMPTY;
        if (manifest == null || TornVersions.hasTornFiles(manifest, earlier, root)) {
          new TornVersions(root).drop();
          return syncAll();
        }
        files.addAll(TableFolder.filesSince(manifest, earlier, root));
        files.add(root.resolve("_transactions").resolve(manifest.message().getTransactionFile()));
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
    NavigableSet<Long> versions = TableFolder.versions(root);
    if (versions.isEmpty()) {
      return SyncedVersion.UNKNOWN;
    }
    long recent = System.currentTimeMillis() - WRITTEN_BACK.toMillis();
    List<Path> files = new ArrayList<>();
    for (String folder : List.of("data", "_deletions", "_indices", "_transactions", "_versions")) {
      TableFolder.list(root.resolve(folder)).stream()
          .filter(file -> file.toFile().lastModified() > recent && file.toFile().canRead())
          .forEach(files::add);
    }
    Disk.sync(root, files);
    Disk.syncUpFrom(root);
    SyncedVersion.write(root, versions.last());
    return versions.last();
  }
}
