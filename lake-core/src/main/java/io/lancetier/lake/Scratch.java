package io.lancetier.lake;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A private folder on local disk that disappears with its contents when closed. */
public final class Scratch implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Scratch.class);

  private final Path path;

  /** Makes the folder under {@code parent}, or under the JVM's temporary folder. */
  public Scratch(@Nullable String parent) {
    Path base =
        Path.of(parent != null ? parent : System.getProperty("java.io.tmpdir")).toAbsolutePath();
    try {
      path =
          Files.createTempDirectory(
              Files.isDirectory(base) ? base : Files.createDirectories(base), "lance-tier-");
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot make a folder under " + base + "; check 'spill_dir'.", e);
    }
  }

  public Path path() {
    return path;
  }

  @Override
  public void close() {
    deleteTree(path);
  }

  /** Removes a file or folder. What cannot be removed is logged and left. */
  public static void deleteTree(Path root) {
    if (!Files.exists(root, LinkOption.NOFOLLOW_LINKS)) {
      return;
    }
    try (Stream<Path> paths = Files.walk(root)) {
      for (Path file : paths.sorted(Comparator.reverseOrder()).toList()) {
        Files.deleteIfExists(file);
      }
    } catch (IOException | UncheckedIOException e) {
      LOG.warn("Could not remove {}", root, e);
    }
  }
}
