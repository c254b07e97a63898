package io.lancetier.formats.files;

import io.lancetier.engine.Spelling;
import io.lancetier.formats.value.Notices;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.Strings;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * The files of a {@code filesystem} source. Each has a name, which is its path below the root.
 *
 * @param root a folder, or one file
 * @param pattern picks files by their whole path
 * @param anyContent whether files are taken whatever they hold, so that a leading _ hides none
 */
public record Folder(Path root, @Nullable Pattern pattern, boolean anyContent)
    implements Serializable {
  /** What other programs keep beside data, and nobody misses. */
  private static final Pattern BOOKKEEPING =
      Pattern.compile(
          "_(SUCCESS|temporary|(common_|spark_)?metadata|(started|committed)_.*|_MACOSX)"
              + "|\\.(.*\\.crc|DS_Store|_.*|git.*|state|lance-tier-.*)");

  /** The files that are there now, by name and in the order in which they are read. */
  public Map<String, FileStatus> list() throws IOException {
    return list(false, true);
  }

  /**
   * The same.
   *
   * @param changing whether a file may go while the folder is listed
   * @param telling whether to warn of what is passed over
   */
  Map<String, FileStatus> list(boolean changing, boolean telling) throws IOException {
    FileStatus top = root.getFileSystem().getFileStatus(root);
    Map<String, FileStatus> found = new HashMap<>();
    List<String> hidden = new ArrayList<>();
    add(top, top.isDir() ? "" : root.getName(), changing, found, hidden);
    if (telling && !hidden.isEmpty()) {
      Notices.warn(
          "%s has %s passed over for the first character of the name, such as %s. Rename what is to be read."
              .formatted(
                  root,
                  Spelling.count(
                      hidden.size(), "file or folder that is", "files or folders that are"),
                  Collections.min(hidden)));
    }
    Map<String, FileStatus> ordered = new LinkedHashMap<>();
    found.entrySet().stream()
        .map(file -> Map.entry(FilesInOrder.order(file.getKey()), file))
        .sorted(Map.Entry.comparingByKey())
        .map(Map.Entry::getValue)
        .forEach(file -> ordered.put(file.getKey(), file.getValue()));
    return ordered;
  }

  private void add(
      FileStatus entry,
      String name,
      boolean changing,
      Map<String, FileStatus> found,
      List<String> hidden)
      throws IOException {
    if (!entry.isDir()) {
      if (picks(entry)) {
        found.put(name, entry);
      }
      return;
    }
    for (FileStatus child : children(entry.getPath(), changing)) {
      String own = child.getPath().getName();
      String below = name.isEmpty() ? own : name + "/" + own;
      if (BOOKKEEPING.matcher(own).matches()) {
        continue;
      }
      if (!own.startsWith(".") && (anyContent || !own.startsWith("_"))) {
        add(child, below, changing, found, hidden);
      } else if (child.isDir() || picks(child)) {
        hidden.add(below);
      }
    }
  }

  private boolean picks(FileStatus file) {
    return pattern == null || pattern.matcher(file.getPath().getPath()).matches();
  }

  private static List<FileStatus> children(Path folder, boolean changing) throws IOException {
    FileSystem files = folder.getFileSystem();
    if (files.isDistributedFS()) {
      return List.of(files.listStatus(folder));
    }
    // Flink's own listing of a local folder fails if any file goes meanwhile.
    String[] names = new File(folder.getPath()).list();
    if (names == null && (!changing || files.exists(folder))) {
      throw new IOException("The folder " + folder.getPath() + " cannot be read.");
    }
    List<FileStatus> children = new ArrayList<>();
    for (String name : names == null ? new String[0] : names) {
      try {
        children.add(files.getFileStatus(new Path(new File(folder.getPath(), name).toURI())));
      } catch (FileNotFoundException gone) {
        if (!changing) {
          throw gone;
        }
      }
    }
    return children;
  }

  /** Whether {@code file} is the root, or lies below it. */
  boolean holds(Path file) {
    return (file.getPath() + "/").startsWith(Strings.CS.removeEnd(root.getPath(), "/") + "/");
  }

  /** Where a file that saved state names may be if the folder has moved, the likeliest first. */
  static List<String> namesOf(Path saved) {
    List<String> names = new ArrayList<>();
    for (String rest = saved.getPath(); rest.contains("/"); ) {
      rest = StringUtils.substringAfter(rest, "/");
      names.add(rest);
    }
    return names;
  }

  /**
   * The split under the folder's present path. A file that is still at its saved path is read from
   * there, unless the folder has one that could be its copy.
   */
  FileSourceSplit follow(FileSourceSplit saved) throws IOException {
    if (holds(saved.path())) {
      return saved;
    }
    FileSystem files = root.getFileSystem();
    boolean folder = files.getFileStatus(root).isDir();
    for (String name : namesOf(saved.path())) {
      Path moved = folder ? new Path(root + "/" + name) : root;
      if ((folder || name.equals(root.getName()))
          && files.exists(moved)
          && (files.getFileStatus(moved).getLen() == saved.fileSize()
              || !saved.path().getFileSystem().exists(saved.path()))) {
        return at(moved, saved);
      }
    }
    return saved;
  }

  static FileSourceSplit at(Path path, FileSourceSplit split) {
    return new FileSourceSplit(
        split.splitId(),
        path,
        split.offset(),
        split.length(),
        split.fileModificationTime(),
        split.fileSize(),
        new String[0],
        split.getReaderPosition().orElse(null));
  }
}
