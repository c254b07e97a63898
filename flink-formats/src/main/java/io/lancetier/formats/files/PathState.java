package io.lancetier.formats.files;

import io.lancetier.engine.LakeException;
import io.lancetier.formats.input.FileCursor;
import io.lancetier.formats.value.Notices;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.commons.lang3.Strings;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.core.fs.FileStatus;
import org.apache.flink.core.fs.Path;

/**
 * Makes marks of the state of Flink's own source, which has only paths. It does not say how long a
 * finished file was, so all that the file now holds counts as read.
 */
final class PathState {
  private PathState() {}

  static List<FileMark> marksOf(WatchState saved, Watch watch) throws IOException {
    Map<Path, List<FileSourceSplit>> left =
        saved.splitsLeft().stream()
            .sorted(Comparator.comparingLong(FileSourceSplit::offset))
            .collect(Collectors.groupingBy(FileSourceSplit::path));
    List<Path> seen = saved.seenPaths().stream().map(Path::new).toList();
    if (!Set.copyOf(seen).containsAll(left.keySet())) {
      throw new LakeException(
          "The saved state is of a run that did not watch %s, so it does not tell which files have been read. Let the job finish without 'source.monitor-interval', or start anew with --fresh."
              .formatted(watch.folder().root()));
    }
    List<FileMark> marks = new ArrayList<>(saved.files());
    Map<String, FileStatus> listed = seen.isEmpty() ? Map.of() : watch.folder().list(true, false);
    Map<String, String> names = new HashMap<>();
    listed.forEach((name, file) -> names.put(file.getPath().getPath(), name));
    String oldRoot = oldRoot(seen, listed.keySet());
    for (Path path : seen) {
      String name =
          watch.folder().holds(path)
              ? names.get(path.getPath())
              : Strings.CS.removeStart(path.getPath(), oldRoot);
      FileStatus file = listed.get(name);
      if (name == null || file == null) {
        continue;
      }
      // If the old file is still there, the listed one is its copy only if it has its records.
      FileStatus read =
          !watch.folder().holds(path) && path.getFileSystem().exists(path)
              ? path.getFileSystem().getFileStatus(path)
              : file;
      List<FileSourceSplit> splits =
          left.getOrDefault(path, List.of()).stream()
              .map(split -> Folder.at(read.getPath(), split))
              .toList();
      long count = splits.isEmpty() ? Long.MAX_VALUE : watch.format().countBefore(splits);
      markOf(marks.size() + 1, name, read, count, watch).ifPresent(marks::add);
    }
    if (!seen.isEmpty()) {
      Notices.warn(
          "the saved state of %s has names of files, and not their lengths. All that its %d known files hold now counts as read, and a file under another name counts as new. Check those that were changed or renamed since the earlier release read them."
              .formatted(watch.folder().root().getPath(), marks.size()));
    }
    return marks;
  }

  /** The folder below which the most saved paths have the name of a listed file. */
  private static String oldRoot(List<Path> seen, Set<String> listed) {
    Map<String, Integer> votes = new TreeMap<>();
    for (Path path : seen) {
      Folder.namesOf(path).stream()
          .filter(listed::contains)
          .forEach(
              name -> votes.merge(Strings.CS.removeEnd(path.getPath(), name), 1, Integer::sum));
    }
    return votes.entrySet().stream()
        .max(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey)
        .orElse("");
  }

  private static Optional<FileMark> markOf(
      long id, String name, FileStatus file, long count, Watch watch) throws IOException {
    Stamp stamp = Stamp.of(file).orElse(null);
    if (stamp == null) {
      return Optional.empty();
    }
    Tally tally = new Tally();
    try (FileCursor records = watch.format().open(file.getPath(), stamp.size(), Long.MAX_VALUE)) {
      FileCursor.Entry next = records.next();
      for (; next != null && tally.count() < count; next = records.next()) {
        tally.add(next);
      }
      boolean done = next == null && records.shortfall().isEmpty();
      return tally.count() == 0
          ? Optional.empty()
          : Optional.of(new FileMark(id, name, stamp, tally.sum(), done, null));
    }
  }
}
