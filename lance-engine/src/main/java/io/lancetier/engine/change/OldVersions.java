package io.lancetier.engine.change;

import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.Parallel;
import io.lancetier.engine.manifest.Manifest;
import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.lance.Tag;
import org.lance.Version;
import org.lance.cleanup.CleanupPolicy;

/** What keeps the earlier versions of a table, and the calls that remove them or their files. */
public record OldVersions(Snapshot latest) {
  /** Each tag's version, by its name. */
  public Map<String, Long> tags() {
    return latest.read(() -> latest.dataset().tags().list()).stream()
        .collect(toMap(Tag::getName, Tag::getVersion));
  }

  /** Those that are still there. This reads every manifest. */
  public List<Long> below(long version) {
    return latest.read(latest.dataset()::listVersions).stream()
        .map(Version::getId)
        .filter(each -> each < version)
        .toList();
  }

  public boolean hasBranches() {
    return latest.read(() -> !latest.dataset().branches().list().isEmpty());
  }

  /**
   * Removes the untagged versions below {@code version} and returns the bytes freed. Files that no
   * version has ever named go after the engine's fixed seven days; taking them sooner would take
   * the files of pending commits.
   */
  public long removeBefore(long version) {
    latest.requireKnownFeatures();
    CleanupPolicy policy =
        CleanupPolicy.builder()
            .withBeforeVersion(version)
            .withErrorIfTaggedOldVersions(false)
            .build();
    return latest
        .table()
        .change("clean up", () -> latest.dataset().cleanupWithPolicy(policy).getBytesRemoved());
  }

  /**
   * Frees the files that only the {@code spent} versions read, and returns how many there were. The
   * engine cannot: its cleanup passes over all files that are younger than the oldest version kept.
   *
   * <p>The manifests stay. A writer with an old handle finds its conflicts in them, and without
   * them would bring deleted rows back.
   *
   * @param kept further versions that keep their files, beside the tagged ones
   * @param keptFrom so do this version and all later ones
   */
  public int freeFiles(Collection<Long> spent, Collection<Long> kept, long keptFrom) {
    latest.requireKnownFeatures();
    // A branch reads files of the version that it left from.
    if (spent.isEmpty() || hasBranches()) {
      return 0;
    }
    LanceTable table = latest.table();
    Set<VersionFile> files = ConcurrentHashMap.newKeySet();
    eachFile(spent, files::add);
    eachFile(kept, files::remove);
    // A restore brings files back, so no later version can be skipped.
    eachFile(LongStream.rangeClosed(keptFrom, latest.version()).boxed().toList(), files::remove);
    eachFile(
        LongStream.rangeClosed(latest.version(), latest.latestVersion()).boxed().toList(),
        files::remove);
    eachFile(tags().values(), files::remove);
    table.changeVoid(
        "free files", () -> Parallel.map(files, table.width(), file -> file.free(table)));
    return files.size();
  }

  private void eachFile(Collection<Long> versions, Consumer<VersionFile> action) {
    Parallel.map(
        versions,
        latest.table().width(),
        version -> {
          Manifest.find(latest.table().store(), version).stream()
              .flatMap(VersionFile::allOf)
              .forEach(action);
          return version;
        });
  }
}
