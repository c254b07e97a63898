package io.lancetier.engine;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes local files outlast a power cut. */
public final class Disk {
  private static final Logger LOG = LoggerFactory.getLogger(Disk.class);

  /** A file system joins the syncs that wait at the same time into one write of its journal. */
  private static final int FILES_PER_THREAD = 4;

  private Disk() {}

  private static Path syncFile(Path file) {
    try {
      force(file);
    } catch (NoSuchFileException e) {
      LOG.trace(
          "Cleanup has taken {}, or it belongs to the table that this one was cloned from",
          file,
          e);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return file;
  }

  /** Syncs the files, and then the folders that name them, up to and including {@code root}. */
  public static void sync(Path root, Collection<Path> files) throws IOException {
    try {
      Parallel.map(
          files, Math.min(Parallel.REQUESTS, files.size() / FILES_PER_THREAD), Disk::syncFile);
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
    Set<Path> folders = new LinkedHashSet<>();
    for (Path file : files) {
      for (Path up = file.getParent(); up != null && up.startsWith(root); up = up.getParent()) {
        folders.add(up);
      }
    }
    folders.forEach(Disk::syncFolder);
  }

  /** Syncs a folder and all around it, any of which may be new. */
  public static void syncUpFrom(Path folder) {
    for (Path up = folder.toAbsolutePath(); up != null; up = up.getParent()) {
      if (Files.isWritable(up)) {
        syncFolder(up);
      }
    }
  }

  /** Syncs the names in a folder, where its file system can. Several network ones cannot. */
  public static void syncFolder(Path folder) {
    try {
      force(folder);
    } catch (IOException e) {
      LOG.debug("Could not sync {}", folder, e);
    }
  }

  private static void force(Path path) throws IOException {
    // A cancelled task still gives up its lease, and an interrupt would close the channel.
    boolean interrupted = Thread.interrupted();
    try (FileChannel channel = FileChannel.open(path)) {
      channel.force(true);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
