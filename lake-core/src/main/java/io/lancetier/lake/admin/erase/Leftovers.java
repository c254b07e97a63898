package io.lancetier.lake.admin.erase;

import io.lancetier.engine.change.OldVersions;
import io.lancetier.engine.change.TableFiles;
import io.lancetier.engine.table.Snapshot;
import io.lancetier.lake.fence.FencedCommit;
import io.lancetier.lake.history.CommitNote;
import io.lancetier.lake.history.SinkPosition;
import io.lancetier.lake.history.SpentFiles;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The files of a table that no version names. */
final class Leftovers {
  private Leftovers() {}

  /** The data files that may belong to a commit which is still pending. */
  static Set<String> uncommitted(Snapshot latest) {
    TableFiles files = new TableFiles(latest);
    Set<String> paths = new HashSet<>(files.list());
    paths.removeIf(path -> !TableFiles.isData(path) || !path.endsWith(".lance"));
    List<Long> versions = versions(latest);
    paths.removeAll(files.namedBy(versions));
    paths.removeAll(spent(latest, versions));
    return paths;
  }

  private static List<Long> versions(Snapshot latest) {
    return new OldVersions(latest).below(Long.MAX_VALUE).stream().sorted().toList();
  }

  /**
   * What landed commits were made from. The rows that one has half updated serve its sink's next.
   */
  private static Set<String> spent(Snapshot latest, List<Long> versions) {
    Set<String> spent = new HashSet<>();
    Map<String, List<String>> awaited = new HashMap<>();
    for (long version : versions) {
      latest
          .historyAt(version)
          .ifPresent(
              entry -> {
                SpentFiles.of(entry).forEach(spent::add);
                List<String> halves =
                    FencedCommit.Retracted.JSON
                        .findUnlessNewer(entry.properties(), FencedCommit.Retracted.KEY)
                        .stream()
                        .flatMap(note -> note.files().stream())
                        .map(file -> TableFiles.ofData(file.name()))
                        .toList();
                spent.addAll(halves);
                CommitNote.of(entry).ifPresent(note -> awaited.put(note.id().sink(), halves));
              });
    }
    awaited
        .keySet()
        .removeIf(
            sink ->
                SinkPosition.JSON
                    .findUnlessNewer(latest.metadata(), SinkPosition.KEY_PREFIX + sink)
                    .filter(SinkPosition::finished)
                    .isPresent());
    awaited.values().forEach(halves -> halves.forEach(spent::remove));
    return spent;
  }

  /**
   * Removes the spent files, and the folders of index builds that had failed before {@code start}.
   * Returns the files that a writer has left unfinished.
   */
  static List<Holder> free(Snapshot latest, Instant start) {
    TableFiles files = new TableFiles(latest);
    List<Long> versions = versions(latest);
    Set<String> old = files.untouchedSince(start);
    Set<String> unused = spent(latest, versions);
    unused.retainAll(files.list());
    old.stream().filter(TableFiles::isIndex).forEach(unused::add);
    unused.removeAll(files.namedBy(versions));
    files.free(unused);
    return old.stream()
        .filter(path -> TableFiles.isData(path) && !path.endsWith(".lance"))
        .sorted()
        .map(
            path ->
                new Holder(
                    "unfinished file",
                    path,
                    "It cannot be searched. If its writer has died, delete it."))
        .toList();
  }
}
