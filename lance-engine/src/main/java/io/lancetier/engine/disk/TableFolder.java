package io.lancetier.engine.disk;

import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.proto.Proto;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The files in the folder of a table on local disk. */
public final class TableFolder {
  private static final String SUFFIX = ".manifest";

  private TableFolder() {}

  /** The manifest of a version, or null. */
  public static @Nullable Path find(Path table, long version) {
    return Manifest.paths(version)
        .map(table::resolve)
        .filter(Files::exists)
        .findFirst()
        .orElse(null);
  }

  /** Lists the table's versions, at a cost that grows with its history. */
  public static NavigableSet<Long> versions(Path table) {
    NavigableSet<Long> versions = new TreeSet<>();
    for (Path file : list(table.resolve("_versions"))) {
      String name = String.valueOf(file.getFileName());
      if (name.matches("(1844[0-6][0-9]{15}|[0-9]{1,18})\\.manifest")) {
        long number = Long.parseUnsignedLong(name.replace(SUFFIX, ""));
        versions.add(number < 0 ? ~number : number);
      }
    }
    return versions;
  }

  /** Null if the file is torn. */
  static @Nullable Manifest read(Path file) throws IOException {
    return Manifest.parse(Files.readAllBytes(file)).orElse(null);
  }

  /** The data, deletion and index files that {@code manifest} adds to {@code earlier}. */
  static List<Path> filesSince(Manifest manifest, Manifest earlier, Path table) {
    List<Path> files = new ArrayList<>();
    for (Proto.Fragment fragment : manifest.fragmentsSince(earlier).toList()) {
      fragment
          .getFilesList()
          .forEach(file -> files.add(table.resolve("data").resolve(file.getName())));
      if (fragment.hasDeletions()) {
        Proto.DeletionFile file = fragment.getDeletions();
        files.add(
            table.resolve(
                deletionFile(
                    fragment.getId(), file.getReadVersion(), file.getId(), file.getType() == 1)));
      }
    }
    manifest.segmentsSince(earlier).forEach(folder -> files.addAll(indexFiles(table, folder)));
    return files;
  }

  static List<Path> indexFiles(Path table, UUID folder) {
    return list(table.resolve("_indices").resolve(folder.toString()));
  }

  public static String deletionFile(long fragment, long readVersion, long id, boolean bitmap) {
    return "_deletions/%s-%s-%s.%s"
        .formatted(fragment, readVersion, Long.toUnsignedString(id), bitmap ? "bin" : "arrow");
  }

  /** The files below a folder. Unlike a walk, this does not mind files that vanish meanwhile. */
  public static List<Path> list(Path folder) {
    List<Path> files = new ArrayList<>();
    File[] entries = folder.toFile().listFiles();
    for (File entry : entries == null ? new File[0] : entries) {
      files.addAll(entry.isDirectory() ? list(entry.toPath()) : List.of(entry.toPath()));
    }
    return files;
  }
}
