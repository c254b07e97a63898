package io.lancetier.engine.manifest;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The files that a manifest on local disk names. The field numbers are those of Lance's {@code
 * table.proto}. Fragments and indexes stay encoded, so that only new ones are decoded.
 */
public record LocalManifest(
    Set<ByteString> fragments, Set<ByteString> indexes, String transaction) {
  public static final LocalManifest EMPTY = new LocalManifest(Set.of(), Set.of(), "");

  /** "LANC", which ends every manifest, data file and index file. */
  public static final int MAGIC = 0x4C414E43;

  private static final String SUFFIX = ".manifest";
  private static final int FOOTER_BYTES = 16;

  /** The manifest of a version under either of Lance's naming schemes, or null. */
  public static @Nullable Path find(Path table, long version) {
    for (String name : List.of(Long.toUnsignedString(~version), Long.toString(version))) {
      Path file = table.resolve("_versions").resolve(name + SUFFIX);
      if (Files.exists(file)) {
        return file;
      }
    }
    return null;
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

  /** Returns null if the file is torn: empty, cut short, or with zeros for its contents. */
  public static @Nullable LocalManifest read(Path file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file));
    if (bytes.limit() < FOOTER_BYTES || bytes.getInt(bytes.limit() - Integer.BYTES) != MAGIC) {
      return null;
    }
    bytes.order(ByteOrder.LITTLE_ENDIAN);
    try {
      UnknownFieldSet manifest = message(bytes, bytes.getLong(bytes.limit() - FOOTER_BYTES));
      if (Protos.number(manifest, 3) == 0) {
        return null;
      }
      return new LocalManifest(
          new HashSet<>(Protos.values(manifest, 2)),
          manifest.hasField(6)
              ? new HashSet<>(Protos.values(message(bytes, Protos.number(manifest, 6)), 1))
              : Set.of(),
          ByteString.copyFrom(Protos.values(manifest, 12)).toStringUtf8());
    } catch (InvalidProtocolBufferException | IndexOutOfBoundsException e) {
      return null;
    }
  }

  /** The data and deletion files of the fragments that {@code earlier} lacks, or has otherwise. */
  public List<Path> rowFilesSince(LocalManifest earlier, Path table) throws IOException {
    List<Path> files = new ArrayList<>();
    for (ByteString encoded : fragments) {
      if (earlier.fragments.contains(encoded)) {
        continue;
      }
      UnknownFieldSet fragment = UnknownFieldSet.parseFrom(encoded);
      for (ByteString file : Protos.values(fragment, 2)) {
        files.add(table.resolve("data").resolve(first(file).toStringUtf8()));
      }
      for (ByteString file : Protos.values(fragment, 3)) {
        UnknownFieldSet deletions = UnknownFieldSet.parseFrom(file);
        files.add(
            table.resolve(
                deletionFile(
                    Protos.number(fragment, 1),
                    Protos.number(deletions, 2),
                    Protos.number(deletions, 3),
                    Protos.number(deletions, 1) == 1)));
      }
    }
    return files;
  }

  public List<Path> indexFilesSince(LocalManifest earlier, Path table) throws IOException {
    Set<UUID> folders = indexFolders();
    folders.removeAll(earlier.indexFolders());
    return folders.stream().flatMap(folder -> indexFiles(table, folder).stream()).toList();
  }

  private Set<UUID> indexFolders() throws IOException {
    Set<UUID> folders = new HashSet<>();
    for (ByteString index : indexes) {
      ByteBuffer uuid = first(first(index)).asReadOnlyByteBuffer();
      folders.add(new UUID(uuid.getLong(), uuid.getLong()));
    }
    return folders;
  }

  public static List<Path> indexFiles(Path table, UUID folder) {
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

  private static UnknownFieldSet message(ByteBuffer bytes, long position) throws IOException {
    int start = (int) position;
    return UnknownFieldSet.parseFrom(
        ByteString.copyFrom(bytes.slice(start + Integer.BYTES, bytes.getInt(start))));
  }

  private static ByteString first(ByteString message) throws IOException {
    return ByteString.copyFrom(Protos.values(UnknownFieldSet.parseFrom(message), 1));
  }
}
