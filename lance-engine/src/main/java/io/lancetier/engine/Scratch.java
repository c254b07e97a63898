package io.lancetier.engine;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A private folder on local disk that disappears with its contents when closed.
 *
 * <p>Its process holds a lock on a file beside it, which the operating system frees however the
 * process ends. Making a folder removes those next to it whose locks are free.
 */
public final class Scratch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Scratch.class);
  private static final String LOCK = ".lock";
  private static final Pattern NAME = Pattern.compile("lance-tier-[0-9]+-[0-9]+-[0-9]+");

  /**
   * Starts the names of this process's folders, in any class loader. A process must never open its
   * own lock files a second time, because closing any handle of a file frees its lock.
   */
  private static final String OWN =
      "lance-tier-%s-%s-"
          .formatted(
              ProcessHandle.current().pid(), ManagementFactory.getRuntimeMXBean().getStartTime());

  /** A sink has a folder for each table, and a sweep for each would make their cost quadratic. */
  private static final int MANY_FOLDERS = 100;

  private static final Duration SWEEP_INTERVAL = Duration.ofMinutes(1);

  /** The last sweep of each parent that held many folders. */
  private static final Map<Path, Sweep> CROWDED = new ConcurrentHashMap<>();

  private record Sweep(List<Path> live, Instant next) {}

  private final Path path;
  private final FileChannel lock;
  private final List<Path> neighbours;

  /** Makes the folder under {@code parent}, or under the JVM's temporary folder. */
  public Scratch(@Nullable String parent) {
    Path base = parent != null ? Path.of(parent).toAbsolutePath() : temporaryFolder();
    try {
      if (!Files.isDirectory(base)) {
        Files.createDirectories(base);
      }
      Path file;
      FileChannel held;
      do {
        file = Files.createTempFile(base, OWN, LOCK);
        held = hold(file);
      } while (held == null);
      lock = held;
      path = folderOf(file);
      // The dead go first, since they may be what fills the disk.
      neighbours = removeDead(base, Files.getOwner(file));
      Files.createDirectory(
          path, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot make a folder under " + base + "; check 'spill_dir'.", e);
    }
  }

  /** The JVM's temporary folder. Where that is itself a scratch folder, the one around it. */
  public static Path temporaryFolder() {
    Path folder = Path.of(System.getProperty("java.io.tmpdir")).toAbsolutePath();
    return isScratch(folder) ? folder.resolve("..").normalize() : folder;
  }

  public static boolean isScratch(Path folder) {
    return NAME.matcher(String.valueOf(folder.getFileName())).matches();
  }

  public Path path() {
    return path;
  }

  /** The folders that this user's other processes had beside this one when it was made. */
  public List<Path> neighbours() {
    return neighbours;
  }

  /** Has the JVM remove the folder at its exit, after the files that are registered later. */
  public void deleteOnExit() {
    lockOf(path).toFile().deleteOnExit();
    path.toFile().deleteOnExit();
  }

  @Override
  public void close() {
    try (lock) {
      remove(path);
    } catch (IOException e) {
      LOG.warn("Could not unlock {}", path, e);
    }
  }

  /** Returns null if another process took the new file for a dead one's before it was locked. */
  private static @Nullable FileChannel hold(Path file) throws IOException {
    FileChannel channel;
    try {
      channel = FileChannel.open(file, WRITE);
    } catch (NoSuchFileException e) {
      return null;
    }
    try {
      if (channel.tryLock() == null || !Files.exists(file)) {
        channel.close();
        return null;
      }
    } catch (IOException e) {
      // Nobody else can lock the file either, so the folder is never taken for a dead one.
      LOG.debug("The file system of {} has no locks", file, e);
    }
    return channel;
  }

  /** Removes the folders that this user's dead processes left, and returns those of live ones. */
  private static List<Path> removeDead(Path base, UserPrincipal user) {
    Sweep last = CROWDED.get(base);
    if (last != null && Instant.now().isBefore(last.next)) {
      return last.live;
    }
    List<Path> live = new ArrayList<>();
    String[] names = base.toFile().list((folder, name) -> name.endsWith(LOCK));
    for (String name : names == null ? new String[0] : names) {
      Path file = base.resolve(name);
      Path folder = folderOf(file);
      if (name.startsWith(OWN) || !isScratch(folder)) {
        continue;
      }
      try {
        if (!Files.getOwner(file, NOFOLLOW_LINKS).equals(user)) {
          continue;
        }
        try (FileChannel channel = FileChannel.open(file, WRITE, NOFOLLOW_LINKS)) {
          if (channel.tryLock() != null) {
            remove(folder);
          } else if (Files.getOwner(folder, NOFOLLOW_LINKS).equals(user)) {
            live.add(folder);
          }
        }
      } catch (IOException | OverlappingFileLockException e) {
        LOG.debug("Left {} alone", folder, e);
      }
    }
    if (names != null && names.length > MANY_FOLDERS) {
      CROWDED.put(base, new Sweep(List.copyOf(live), Instant.now().plus(SWEEP_INTERVAL)));
    }
    return List.copyOf(live);
  }

  /** The lock file goes last, so that a removal that is cut short is taken up again. */
  private static void remove(Path folder) throws IOException {
    deleteTree(folder);
    if (!Files.exists(folder, NOFOLLOW_LINKS)) {
      Files.deleteIfExists(lockOf(folder));
    }
  }

  private static Path lockOf(Path folder) {
    return Path.of(folder + LOCK);
  }

  private static Path folderOf(Path lockFile) {
    String name = lockFile.toString();
    return Path.of(name.substring(0, name.length() - LOCK.length()));
  }

  /** Removes a file or folder. What cannot be removed is logged and left. */
  public static void deleteTree(Path root) {
    try {
      Files.walkFileTree(
          root,
          new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult visitFile(Path file, BasicFileAttributes attributes)
                throws IOException {
              Files.deleteIfExists(file);
              return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
              return e instanceof NoSuchFileException
                  ? FileVisitResult.CONTINUE
                  : super.visitFileFailed(file, e);
            }

            @Override
            public FileVisitResult postVisitDirectory(Path folder, @Nullable IOException e)
                throws IOException {
              Files.deleteIfExists(folder);
              return FileVisitResult.CONTINUE;
            }
          });
    } catch (IOException e) {
      LOG.warn("Could not remove {}", root, e);
    }
  }
}
