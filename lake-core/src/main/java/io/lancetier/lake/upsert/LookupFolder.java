package io.lancetier.lake.upsert;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import com.sun.security.auth.module.UnixSystem;
import io.lancetier.engine.Scratch;
import io.lancetier.engine.store.EngineException;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.read.Pins;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Where a committer's larger lookup files outlast its process, so that a restart need not read
 * their keys again.
 *
 * <p>A file is named after what it was made from, and ends with its format and a checksum. One that
 * does not check out is made again. The table lists each such folder with the last erasure that it
 * has been cleared after, since the files hold keys.
 */
public final class LookupFolder {
  /** In the table's metadata: the version from which on no fragment has an erased row. */
  public static final String ERASED_KEY = "lance_tier.erased";

  private static final Logger LOG = LoggerFactory.getLogger(LookupFolder.class);
  private static final String PREFIX = "lance-tier-lookups-";
  private static final String HOST = hostName();

  /** A smaller fragment's keys are read again in a few milliseconds. */
  private static final int LEAST_ROWS = 10_000;

  private static final Duration UNUSED_FOR = Duration.ofDays(7);
  private static final Set<PosixFilePermission> PRIVATE =
      PosixFilePermissions.fromString("rwx------");

  private final Path path;
  private final Pins folders;
  private long listedAs = -1;

  LookupFolder(Path parent, LanceTable table) {
    this.path =
        parent
            .toAbsolutePath()
            .resolve(
                PREFIX + digest(System.getProperty("user.name") + " " + table.location().uri()));
    this.folders = listOf(table);
  }

  /** Java's own call would ask a name server. */
  private static String hostName() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/hostname")).strip();
    } catch (IOException e) {
      return "localhost";
    }
  }

  private static Pins listOf(LanceTable table) {
    return new Pins(table, "lookups");
  }

  private static String digest(String text) {
    return UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).toString();
  }

  private String entry() {
    return HOST + ":" + path;
  }

  public static long erasedAt(Snapshot table) {
    return NumberUtils.toLong(table.metadata().get(ERASED_KEY));
  }

  /** All parts of a fragment's lookup, or nothing. */
  Optional<List<LookupFile>> find(String contents) {
    List<LookupFile> parts = new ArrayList<>();
    Path folder = path.resolve(digest(contents));
    try {
      if (!Files.isDirectory(folder) || !isPrivate()) {
        return Optional.empty();
      }
      while (parts.isEmpty() || !parts.get(parts.size() - 1).isLast()) {
        parts.add(LookupFile.open(folder.resolve(Integer.toString(parts.size()))));
      }
      return Optional.of(parts);
    } catch (IOException e) {
      LOG.info("Making the lookup files in {} again: {}", folder, e.toString());
      parts.forEach(LookupFile::close);
      Scratch.deleteTree(folder);
      return Optional.empty();
    }
  }

  /**
   * Where a part of a fragment's lookup is to stay; nowhere if that is not worth it, or not
   * possible.
   */
  Optional<Path> placeFor(Snapshot table, String contents, long rows, int part) {
    try {
      if (rows < LEAST_ROWS) {
        return Optional.empty();
      }
      if (!Files.exists(path)) {
        removeUnusedNeighbours();
        list(erasedAt(table));
        Files.createDirectories(path, PosixFilePermissions.asFileAttribute(PRIVATE));
      }
      return isPrivate()
          ? Optional.of(
              Files.createDirectories(path.resolve(digest(contents)))
                  .resolve(Integer.toString(part)))
          : Optional.empty();
    } catch (IOException | EngineException e) {
      LOG.info(
          "The lookup files of {} will not outlast this process: {}", table.table(), e.toString());
      return Optional.empty();
    }
  }

  /** Another user of the machine could have made the folder, to read keys or to plant some. */
  private boolean isPrivate() throws IOException {
    return Files.getPosixFilePermissions(path, LinkOption.NOFOLLOW_LINKS).equals(PRIVATE)
        && Files.getAttribute(path, "unix:uid", LinkOption.NOFOLLOW_LINKS)
            .equals((int) new UnixSystem().getUid());
  }

  /** Removes the files of all other contents than these, which are those of {@code table}. */
  void retainOnly(Snapshot table, Collection<String> contents) {
    File[] entries = path.toFile().listFiles();
    if (entries != null && !Files.isSymbolicLink(path)) {
      Set<String> wanted = contents.stream().map(LookupFolder::digest).collect(toSet());
      Stream.of(entries)
          .filter(entry -> !wanted.contains(entry.getName()))
          .forEach(entry -> Scratch.deleteTree(entry.toPath()));
      path.toFile().setLastModified(System.currentTimeMillis());
      list(erasedAt(table));
    }
  }

  private void list(long erased) {
    if (erased != listedAs) {
      folders.put(entry(), new Pins.Pin(erased, false));
      listedAs = erased;
    }
  }

  /** For a job whose input has ended. */
  void remove() {
    try {
      if (Files.exists(path)) {
        Scratch.deleteTree(path);
        folders.remove(Set.of(entry()));
      }
    } catch (EngineException e) {
      LOG.info("The table still lists {}: {}", path, e.getMessage());
    }
  }

  private void removeUnusedNeighbours() {
    File[] unused =
        requireNonNull(path.getParent())
            .toFile()
            .listFiles(
                other ->
                    other.getName().startsWith(PREFIX)
                        && other.canWrite()
                        && other.lastModified() < Instant.now().minus(UNUSED_FOR).toEpochMilli());
    Stream.ofNullable(unused)
        .flatMap(Stream::of)
        .forEach(other -> Scratch.deleteTree(other.toPath()));
  }

  /**
   * Removes the table's folders that are from before its last erasure and within reach, and returns
   * the others as {@code host:folder}.
   */
  public static Set<String> eraseStale(Snapshot table) {
    Set<String> stale = new TreeSet<>();
    long erased = erasedAt(table);
    Pins list = listOf(table.table());
    list.all()
        .forEach(
            (entry, seen) -> {
              Path folder = Path.of(StringUtils.substringAfter(entry, ":"));
              // The list is the table's, and so can name any folder.
              boolean own =
                  entry.startsWith(HOST + ":")
                      && String.valueOf(folder.getFileName()).startsWith(PREFIX);
              if (seen.version() < erased && own) {
                Scratch.deleteTree(folder);
              }
              if (seen.version() < erased && (!own || Files.exists(folder))) {
                stale.add(entry);
              }
            });
    return stale;
  }

  /** Takes these off the table's list. */
  public static void forget(LanceTable table, Set<String> entries) {
    listOf(table).remove(entries);
  }
}
