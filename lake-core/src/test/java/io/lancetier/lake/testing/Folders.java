package io.lancetier.lake.testing;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Lists folders that a job may be writing to. {@code Files.walk} fails when an entry goes under it,
 * as each of the engine's temporary files does.
 */
public final class Folders {
  private Folders() {}

  /** The files and folders at any depth. None if the folder is missing. */
  public static Stream<Path> entries(Path folder) {
    File[] found = folder.toFile().listFiles();
    return Stream.ofNullable(found)
        .flatMap(Arrays::stream)
        .map(File::toPath)
        .flatMap(
            entry ->
                Files.isDirectory(entry, LinkOption.NOFOLLOW_LINKS)
                    ? Stream.concat(Stream.of(entry), entries(entry))
                    : Stream.of(entry));
  }

  public static List<Path> files(Path folder) {
    return entries(folder).filter(Files::isRegularFile).toList();
  }

  public static long bytes(Path folder) {
    return files(folder).stream().mapToLong(file -> file.toFile().length()).sum();
  }
}
