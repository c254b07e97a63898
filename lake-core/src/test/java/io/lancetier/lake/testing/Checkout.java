package io.lancetier.lake.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The project's own folder. */
public final class Checkout {
  public static final Path ROOT = Path.of(System.getProperty("project.root"));
  public static final Path GOLDEN = ROOT.resolve("flink-sink-tests/src/test/resources/golden");

  private Checkout() {}

  /** A copy of the examples, so that a test leaves nothing in the checkout. */
  public static Path examples(Path dir) throws IOException {
    return copy(ROOT.resolve("config-examples"), dir);
  }

  /** Copies a folder's contents, without what running an example leaves there. */
  public static Path copy(Path source, Path dir) throws IOException {
    try (Stream<Path> files = Files.walk(source)) {
      for (Path file :
          files
              .map(source::relativize)
              .filter(file -> !file.startsWith("out") && !file.startsWith(".state"))
              .toList()) {
        if (Files.isDirectory(source.resolve(file))) {
          Files.createDirectories(dir.resolve(file));
        } else {
          Files.copy(source.resolve(file), dir.resolve(file));
        }
      }
    }
    return dir;
  }
}
