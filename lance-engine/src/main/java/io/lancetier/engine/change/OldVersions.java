package io.lancetier.engine.change;

import static java.util.stream.Collectors.toMap;

import io.lancetier.engine.table.LanceTable;
import io.lancetier.engine.table.Snapshot;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
    long bytes =
        latest
            .table()
            .change("clean up", () -> latest.dataset().cleanupWithPolicy(policy).getBytesRemoved());
    if (latest.table().location().isLocal() && !tags().isEmpty() && !hasBranches()) {
      new TableFiles(latest).freeAbandoned();
    }
    return bytes;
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
    TableFiles all = new TableFiles(latest);
    Set<String> files = all.namedBy(spent);
    files.removeAll(all.namedBy(kept));
    // A restore brings files back, so no later version can be skipped.
    files.removeAll(
        all.namedBy(LongStream.rangeClosed(keptFrom, latest.version()).boxed().toList()));
    files.removeAll(
        all.namedBy(
            LongStream.rangeClosed(latest.version(), latest.latestVersion()).boxed().toList()));
    files.removeAll(all.namedBy(tags().values()));
    all.free(files);
    return files.size();
  }

  /** Names a version. It fails if the name is taken. */
  public void tag(String name, long version) {
    LanceTable table = latest.table();
    table.changeVoid(
        "tag",
        () -> {
          latest.dataset().tags().create(name, version);
          table.durability().syncFile(table.fileUri("_refs/tags/" + name + ".json"));
        });
  }

  public void untag(String name) {
    latest.table().changeVoid("remove tag", () -> latest.dataset().tags().delete(name));
  }
}
