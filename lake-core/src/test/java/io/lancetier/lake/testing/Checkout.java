package io.lancetier.lake.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** The project's own folder. */
public final class Checkout {
  public static final Path ROOT = Path.of(System.getProperty("project.root"));
  public static final Path GOLDEN = golden("flink-sink-tests");

  private Checkout() {}

  /** What earlier releases stored, for the tests of a module. */
  public static Path golden(String module) {
    return ROOT.resolve(module).resolve("src/test/resources/golden");
  }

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
