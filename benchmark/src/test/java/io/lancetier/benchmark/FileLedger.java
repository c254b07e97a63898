package io.lancetier.benchmark;

import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Counts the bytes that are written to a table's folder, by looking at it again and again. */
final class FileLedger {
  /** What a file holds, by the engine's names for files. */
  enum Kind {
    DATA,
    KEY_INDEX,
    TEXT_INDEX,
    VECTOR_INDEX,
    OTHER_INDEX,
    REST;

    static final Kind[] INDEXES = {KEY_INDEX, TEXT_INDEX, VECTOR_INDEX, OTHER_INDEX};

    static Kind of(Path relative) {
      String name = relative.getFileName().toString();
      if (!relative.startsWith("_indices")) {
        return relative.startsWith("data") ? DATA : REST;
      } else if (name.contains("page_")) {
        return KEY_INDEX;
      } else if (name.endsWith(".idx")) {
        return VECTOR_INDEX;
      }
      return name.matches(".*(tokens|invert|docs|metadata)\\.lance") ? TEXT_INDEX : OTHER_INDEX;
    }
  }

  /** Bytes of each kind. */
  record Bytes(Map<Kind, Long> byKind) {
    double of(Kind... kinds) {
      return Stream.of(kinds).mapToLong(kind -> byKind.getOrDefault(kind, 0L)).sum();
    }

    double all() {
      return of(Kind.values());
    }
  }

  /** With its time, since a few files are replaced under the same name. */
  private record Seen(Path path, FileTime time, long bytes) {}

  private final Path table;
  private Set<Seen> present = Set.of();
  private Map<Kind, Long> written = new EnumMap<>(Kind.class);

  FileLedger(Path table) {
    this.table = table;
  }

  void look() throws IOException {
    Set<Seen> found = new HashSet<>();
    Files.walkFileTree(
        table,
        new SimpleFileVisitor<>() {
          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            found.add(
                new Seen(table.relativize(file), attributes.lastModifiedTime(), attributes.size()));
            return FileVisitResult.CONTINUE;
          }
        });
    found.stream()
        .filter(file -> !present.contains(file))
        .forEach(file -> written.merge(Kind.of(file.path()), file.bytes(), Long::sum));
    present = found;
  }

  /** What has appeared since this was last called. */
  Bytes takeWritten() throws IOException {
    look();
    Bytes taken = new Bytes(written);
    written = new EnumMap<>(Kind.class);
    return taken;
  }

  long storedBytes() {
    return present.stream().mapToLong(Seen::bytes).sum();
  }

  int files() {
    return present.size();
  }

  long versions() {
    return present.stream().filter(file -> file.path().toString().endsWith(".manifest")).count();
  }
}
